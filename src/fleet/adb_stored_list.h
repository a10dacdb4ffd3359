/*
 * A list in Redis. Every change is a compare-and-swap on a connection:
 *
 *     watch -> (decide) -> store
 *
 * and moves the version that it replaces aside, in the same transaction.
 * Nothing that is read here is trusted. These calls block.
 */

#ifndef ADB_STORED_LIST_H
#define ADB_STORED_LIST_H

#include "compile/adb_compile.h"
#include "fleet/adb_keyspace.h"
#include "lists/adb_source.h"


/* What makes an argument the name of a list in Redis. */
#define ADB_REDIS_SOURCE "redis:"

/* Names one version of a list. Times are microseconds on Redis's clock. */
typedef struct {
    uint64_t version;   /* from 1; 0 for no list */
    uint64_t created;   /* of version 1: tells lists under one key apart */
    uint64_t published; /* rises with every version */
    uint64_t checksum;  /* of the text */
    bool improvised;    /* begun by an edit to nothing, and only edited since */
} adb_revision_t;

/* Set the first two fields and zero the rest; free "text" at the end. */
typedef struct {
    const char *key;
    size_t      max_size;

    adb_revision_t revision; /* zero if it is absent or malformed */
    adb_error_t    damage;   /* empty unless it is malformed */
    adb_buf_t      text;
} adb_stored_list_t;

typedef enum {
    ADB_READ_REVISION,
    ADB_READ_TEXT,
    ADB_READ_PREVIOUS /* the text of the version before */
} adb_reading_t;


/* Fails for a bad key, which the message does not quote. */
adb_status_t adb_stored_list_check_key(const char *key, adb_error_t *err);

/* Fails only if Redis does: a list that is absent or malformed is a result. */
adb_status_t adb_stored_list_read(adb_stored_list_t *list, adb_redis_t *redis,
                                  adb_reading_t what, adb_error_t *err);

/* Turns those two results into failures. */
adb_status_t adb_stored_list_require(const adb_stored_list_t *list,
                                     adb_error_t             *err);

/* Reads the text, and has Redis watch it for the next store. */
adb_status_t adb_stored_list_watch(adb_stored_list_t *list, adb_redis_t *redis,
                                   adb_error_t *err);

/*
 * Replaces the watched list by a text. A *revision of version 0 is filled in as
 * the next one, but for "improvised"; any other is stored as it is. Fails, with
 * *conflict set, if another writer came first.
 */
adb_status_t adb_stored_list_store(const adb_stored_list_t *list,
                                   adb_redis_t *redis, adb_str_t text,
                                   adb_revision_t *revision, bool *conflict,
                                   adb_error_t *err);

/* Queues a note of the format that a key's readers expect. */
void adb_stored_list_declare(adb_redis_t *redis, const char *key,
                             adb_list_format_t format);


/* To a list's validator, and back; an empty one gives a zeroed revision. */
adb_validator_t adb_revision_validator(const adb_revision_t *revision);
adb_revision_t  adb_revision_of(const adb_validator_t *validator);

/* Whether "held" is a list that Redis lacks, or a later version of its own. */
static inline bool
adb_revision_is_ahead(const adb_revision_t *held, const adb_revision_t *stored)
{
    return held->version
           && (stored->version == 0
               || (held->created == stored->created
                   && held->published > stored->published));
}


/*
 * Whether Redis's list was begun, after a loss, by a node that knew nothing of
 * the one held. Its few rules must not take that one's place.
 */
static inline bool
adb_revision_is_usurped(const adb_revision_t *held,
                        const adb_revision_t *stored)
{
    return held->version && stored->improvised
           && stored->created > held->published;
}

#endif /* ADB_STORED_LIST_H */

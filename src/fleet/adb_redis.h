/*
 * A connection to Redis. hiredis writes the commands and parses the replies;
 * the socket is ours, so that every wait has a limit and can be called off,
 * and no reply is larger than its reader expects.
 *
 *     put, put, ... -> run -> reply 0, reply 1, ...
 *
 * A connection belongs to one thread, which it blocks. Errors never hold the
 * password.
 */

#ifndef ADB_REDIS_H
#define ADB_REDIS_H

#include "base/adb_buf.h"
#include "fleet/adb_redis_url.h"

#include <hiredis/hiredis.h>
#include <signal.h>


#define ADB_REDIS_PATIENCE 2000 /* ms */

/* Enough for replies that hold no list and no digest. */
#define ADB_REDIS_SMALL ((size_t) 1 << 20)

#define ADB_NEVER_STOP (-1)

/* When to give up. */
typedef struct {
    int patience; /* milliseconds of silence */
    int stop;     /* a descriptor that becomes readable, or ADB_NEVER_STOP */
    const volatile sig_atomic_t *abort; /* a flag that is raised, or NULL */
} adb_redis_limits_t;

/* A zeroed one is closed. */
typedef struct {
    adb_redis_limits_t limits;
    const char        *label;
    redisReader       *reader; /* NULL once it is closed */
    int                fd;
    adb_buf_t          out;
    size_t             queued;
    adb_buf_t          replies; /* redisReply *, of the last run */

    redisReplyObjectFunctions builders;
} adb_redis_t;


/*
 * Connects, logs in and selects the database. The URL must outlive the
 * connection, which must not move. A failure leaves it closed.
 */
adb_status_t adb_redis_open(adb_redis_t *redis, const adb_redis_url_t *url,
                            adb_redis_limits_t limits, adb_error_t *err);

/* Frees everything. It may be closed already. */
void adb_redis_close(adb_redis_t *redis);

/* Queues a command, in the format of redisCommand(). */
void adb_redis_put(adb_redis_t *redis, const char *format, ...);

/*
 * Sends the queue and reads its replies, of about "max" bytes at most in all.
 * A failure closes the connection.
 */
adb_status_t adb_redis_exchange(adb_redis_t *redis, size_t max,
                                adb_error_t *err);

/* The same, but it also fails, and stays open, if any reply is an error. */
adb_status_t adb_redis_run(adb_redis_t *redis, size_t max, adb_error_t *err);


/*
 * Replies last until the next exchange. These take anything for a reply, NULL
 * included, and give NULL, nothing or 0 if it is not what they are asked for.
 */

const redisReply *adb_redis_reply(const adb_redis_t *redis, size_t index);
const redisReply *adb_redis_item(const redisReply *array, size_t index);
size_t            adb_redis_count(const redisReply *array);
adb_str_t         adb_redis_text(const redisReply *reply);

/* An integer, or a string that spells one; never negative. */
uint64_t adb_redis_number(const redisReply *reply);

/* Whether the reply says that its key holds another type of value. */
bool adb_redis_wrong_type(const redisReply *reply);


static inline bool
adb_redis_is_open(const adb_redis_t *redis)
{
    return redis->reader != NULL;
}

#endif /* ADB_REDIS_H */

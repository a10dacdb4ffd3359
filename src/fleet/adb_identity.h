/*
 * A node's id, under which Redis holds its one digest. A node that keeps its
 * counts must keep its id, or remove the old one, lest they be added twice:
 *
 *   - with a chosen name, the id is a hash of the name;
 *   - else it is the one that it last had, in memory or in its state folder;
 *   - else it is a hash of the machine and of the node's place on it.
 *
 * These calls block on small files.
 */

#ifndef ADB_IDENTITY_H
#define ADB_IDENTITY_H

#include "fleet/adb_fleet.h"


/* False, with *id empty, unless the text is an id. */
bool adb_identity_parse(adb_identity_t *id, adb_str_t text);

/* The id in the state folder; empty if there is none. */
adb_identity_t adb_identity_load(const adb_fleet_t *fleet);

/* Does nothing without a state folder. */
adb_status_t adb_identity_save(const adb_fleet_t    *fleet,
                               const adb_identity_t *id, adb_error_t *err);

/* "former" may be empty. */
adb_identity_t adb_identity_choose(const adb_fleet_t    *fleet,
                                   const adb_identity_t *former);


static inline bool
adb_identity_eq(const adb_identity_t *a, const adb_identity_t *b)
{
    return strcmp(a->text, b->text) == 0;
}

#endif /* ADB_IDENTITY_H */

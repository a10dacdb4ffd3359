/*
 * What a node tells the others: a record, which is a little JSON about itself,
 * and a digest of all its statistics. Each replaces the one before, and is
 * never added to it, so sending one again cannot count anything twice.
 *
 * These calls wait for the statistics: use them in a thread.
 */

#ifndef ADB_BULLETIN_H
#define ADB_BULLETIN_H

/* The heaviest templates, keys of each top list's period, and rules. */
#define ADB_DIGEST_BOUNDS ((adb_bounds_t){ 2000, 50, 500 })

#include "fleet/adb_fleet.h"

#include <jansson.h>


/* This node's record: a new value, or NULL when out of memory. */
json_t *adb_bulletin_record(const adb_fleet_t *fleet);

/* Another node's, with the known fields alone. NULL if it is malformed. */
json_t *adb_bulletin_read_record(adb_str_t text);

/* Fills the empty *packed, which the caller frees, with this node's digest. */
adb_status_t adb_bulletin_digest(const adb_fleet_t *fleet, adb_buf_t *packed,
                                 adb_error_t *err);

/* Checks a digest, and adds it to the view unless that is NULL. */
adb_status_t adb_bulletin_merge(adb_stats_t *view, adb_str_t packed,
                                adb_error_t *err);

#endif /* ADB_BULLETIN_H */


/*
 * Counts each client's open connections across processes, without a lock.
 *
 * A slot belongs to one process and one client, and only that process changes
 * its count.  All of a client's slots lie in one short run of the table, so
 * its total is a scan of that run.  A process that dies leaves nothing half
 * done, and its slots are taken back as soon as they stand in someone's way.
 */

#ifndef ADB_CENSUS_H
#define ADB_CENSUS_H


#include <stdatomic.h>
#include <sys/types.h>

#include "net/adb_addr.h"


#define ADB_CENSUS_SLOTS 65536
#define ADB_CENSUS_RUN   256


typedef struct {
    _Atomic uint64_t client; /* a keyed hash of the address */
    _Atomic pid_t    owner;  /* 0 if the slot is free */
    _Atomic uint32_t count;
} adb_census_slot_t;

/* Zeroed memory that the processes share. */
typedef struct {
    _Atomic uint64_t  seed; /* chosen at the first use */
    adb_census_slot_t slots[ADB_CENSUS_SLOTS + ADB_CENSUS_RUN];
} adb_census_t;


/*
 * Counts a connection for the calling process "self", and returns the slot to
 * give to adb_census_leave().  Returns NULL, counting nothing, if the client
 * already has "limit" connections or the table has no room for it.
 */
adb_census_slot_t *adb_census_enter(adb_census_t     *census,
                                    const adb_addr_t *client, pid_t self,
                                    size_t limit);

void adb_census_leave(adb_census_slot_t *slot);


#endif /* ADB_CENSUS_H */

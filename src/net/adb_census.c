
/*
 * Counts connections per client.  A process adds its own connection before it
 * sums the others, so two that race can both be refused, but never both pass
 * the limit.
 */

#include <errno.h>
#include <signal.h>
#include <stdlib.h>

#include "base/adb_hash.h"
#include "net/adb_census.h"


/* The owner of a slot while it is taken back from a dead process. */
#define ADB_CENSUS_REAPING (-1)


static adb_census_slot_t *adb_census_try(adb_census_slot_t *run,
                                         uint64_t client, pid_t self,
                                         size_t limit);
static adb_census_slot_t *adb_census_claim(adb_census_slot_t *run,
                                           uint64_t client, pid_t self);
static bool               adb_census_reap(adb_census_slot_t *run, pid_t self);


adb_census_slot_t *
adb_census_enter(adb_census_t *census, const adb_addr_t *client, pid_t self,
                 size_t limit)
{
    uint64_t           hash;
    adb_census_slot_t *run, *slot;

    if (census->seed == 0) {
        uint64_t unset = 0;

        arc4random_buf(&hash, sizeof(hash));
        atomic_compare_exchange_strong(&census->seed, &unset, hash | 1);
    }

    hash =
        adb_hash(adb_str((const char *) client, sizeof(*client)), census->seed);
    run = &census->slots[hash % ADB_CENSUS_SLOTS];

    slot = adb_census_try(run, hash, self, limit);

    if (slot == NULL && adb_census_reap(run, self)) {
        slot = adb_census_try(run, hash, self, limit);
    }

    return slot;
}


void
adb_census_leave(adb_census_slot_t *slot)
{
    if (--slot->count == 0) {
        slot->owner = 0;
    }
}


static adb_census_slot_t *
adb_census_try(adb_census_slot_t *run, uint64_t client, pid_t self,
               size_t limit)
{
    size_t             i, total;
    adb_census_slot_t *slot;

    slot = adb_census_claim(run, client, self);
    if (slot == NULL) {
        return NULL;
    }

    slot->count++;
    total = 0;

    for (i = 0; i < ADB_CENSUS_RUN; i++) {
        if (run[i].client == client) {
            total += run[i].count;
        }
    }

    if (total > limit) {
        adb_census_leave(slot);
        return NULL;
    }

    return slot;
}


/* Finds this process's slot for the client, or takes a free one. */

static adb_census_slot_t *
adb_census_claim(adb_census_slot_t *run, uint64_t client, pid_t self)
{
    pid_t  owner;
    size_t i;

    for (i = 0; i < ADB_CENSUS_RUN; i++) {
        if (run[i].client == client && run[i].owner == self) {
            return &run[i];
        }
    }

    for (i = 0; i < ADB_CENSUS_RUN; i++) {
        owner = 0;

        if (run[i].owner == 0
            && atomic_compare_exchange_strong(&run[i].owner, &owner, self))
        {
            run[i].client = client;
            return &run[i];
        }
    }

    return NULL;
}


/* Frees the slots of dead processes; false if there were none. */

static bool
adb_census_reap(adb_census_slot_t *run, pid_t self)
{
    bool   freed;
    pid_t  owner;
    size_t i;

    freed = false;

    for (i = 0; i < ADB_CENSUS_RUN; i++) {
        owner = run[i].owner;

        if (owner > 0 && owner != self && kill(owner, 0) == -1 && errno == ESRCH
            && atomic_compare_exchange_strong(&run[i].owner, &owner,
                                              ADB_CENSUS_REAPING))
        {
            run[i].count = 0;
            run[i].owner = 0;
            freed = true;
        }
    }

    return freed;
}

/*
 * The keeper: the background threads that follow the lists' sources, compile
 * once for everybody, and put each new image on the shelf. One process runs
 * it at a time. It takes up where a dead one left off.
 */

#ifndef ADB_KEEPER_H
#define ADB_KEEPER_H

#include "lists/adb_lists.h"


typedef struct adb_keeper_s adb_keeper_t;


/* Starts the threads, with all signals blocked. NULL on failure. */
adb_keeper_t *adb_keeper_start(adb_lists_t *lists, adb_error_t *err);

/* Tells them to end, for good, and does not wait. Accepts NULL. */
void adb_keeper_stop(adb_keeper_t *keeper);

/* Stops the keeper, waits for a running compile, and frees. Accepts NULL. */
void adb_keeper_free(adb_keeper_t *keeper);

#endif /* ADB_KEEPER_H */

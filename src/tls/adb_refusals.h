/*
 * The hosts whose clients have lately refused our certificate. The table holds
 * no pointers, so processes can share it; they bring their own lock.
 */

#ifndef ADB_REFUSALS_H
#define ADB_REFUSALS_H

#include "net/adb_addr.h"
#include "request/adb_host.h"

#include <time.h>


#define ADB_REFUSALS 256


/* The texts are terminated, also in a row that is half written. */
typedef struct {
    char     host[ADB_HOST_ROOM];
    char     client[ADB_ADDR_TEXT_SIZE];
    char     reason[64];
    uint64_t count;
    uint64_t turn; /* larger is more recent; 0 in an unused row */
    time_t   last_seen;
} adb_refusal_t;

/* A zeroed table is empty. */
typedef struct {
    uint64_t      turns;
    adb_refusal_t rows[ADB_REFUSALS];
} adb_refusals_t;


/* Counts a refusal. A full table forgets the host seen longest ago. */
void adb_refusals_note(adb_refusals_t *table, adb_str_t host, adb_str_t client,
                       const char *reason, time_t now);

/* Puts the rows in order, newest first, and returns how many are in use. */
size_t adb_refusals_sort(adb_refusals_t *table);

#endif /* ADB_REFUSALS_H */

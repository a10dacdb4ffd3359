/* A small table of refusals, searched in full: they are rare. */

#include "tls/adb_refusals.h"

#include <stdio.h>
#include <stdlib.h>


static int
adb_refusal_order(const void *one, const void *two)
{
    const adb_refusal_t *a = one, *b = two;

    return (a->turn < b->turn) - (a->turn > b->turn);
}


static adb_refusal_t *
adb_refusals_row(adb_refusals_t *table, adb_str_t host)
{
    adb_refusal_t *oldest = table->rows;

    for (size_t i = 0; i < ADB_REFUSALS; i++) {
        if (adb_str_eq(adb_cstr(table->rows[i].host), host)) {
            return &table->rows[i];
        }

        if (table->rows[i].turn < oldest->turn) {
            oldest = &table->rows[i];
        }
    }

    oldest->count = 0;
    snprintf(oldest->host, sizeof(oldest->host), "%.*s", ADB_FMT(host));

    return oldest;
}


void
adb_refusals_note(adb_refusals_t *table, adb_str_t host, adb_str_t client,
                  const char *reason, time_t now)
{
    adb_refusal_t *row = adb_refusals_row(table, host);

    snprintf(row->client, sizeof(row->client), "%.*s", ADB_FMT(client));
    snprintf(row->reason, sizeof(row->reason), "%s", reason);

    row->count++;
    row->turn = ++table->turns;
    row->last_seen = now;
}


size_t
adb_refusals_sort(adb_refusals_t *table)
{
    size_t n = 0;

    qsort(table->rows, ADB_REFUSALS, sizeof(adb_refusal_t), adb_refusal_order);

    while (n < ADB_REFUSALS && table->rows[n].turn) {
        n++;
    }

    return n;
}

/*
 * What a day of full top lists adds to a node's digest:
 *
 *     digest < KEYS
 *
 * Every built-in list is given its own keys from the lines, again and again,
 * until each of its periods is full. Prints a name and a figure on each line:
 * the packed bytes, and the milliseconds for which the zone would be locked.
 */

#include "fleet/adb_bulletin.h"
#include "input/adb_input.h"

#include <stdio.h>


#define ZONE_SIZE ((size_t) 32 << 20)
#define DAY       (24 * 3600)
#define NOW       1800000000
#define RATE      5 /* keys a second, for each list */
#define REPEATS   20


static void
fill(adb_stats_t *stats, adb_str_t keys)
{
    adb_str_t key, rest = keys;

    for (uint32_t now = NOW - DAY; now <= NOW; now++) {
        for (size_t i = 0; i < (size_t) RATE * stats->top_count; i++) {
            rest = rest.len ? rest : keys;

            if (adb_input_split_line(&rest, &key)) {
                adb_top_add(&stats->tops[i % stats->top_count], key, now);
            }
        }
    }
}


static adb_status_t
measure(const adb_stats_t *stats, adb_error_t *err)
{
    adb_buf_t    bytes = { 0 }, packed = { 0 };
    adb_status_t status = ADB_OK;
    int64_t      spent = -adb_clock_ms(CLOCK_THREAD_CPUTIME_ID);

    for (int i = 0; i < REPEATS && status == ADB_OK; i++) {
        adb_buf_free(&bytes);
        status = adb_snapshot_write(stats, ADB_DIGEST_BOUNDS, NOW, &bytes, err);
    }

    spent += adb_clock_ms(CLOCK_THREAD_CPUTIME_ID);
    status = status ? status : adb_pack(adb_buf_str(&bytes), &packed, err);

    printf("bytes\t%zu\nlocked\t%.2f\n", packed.len, (double) spent / REPEATS);
    adb_buf_free(&bytes);
    adb_buf_free(&packed);

    return status;
}


int
main(void)
{
    adb_buf_t    keys = { 0 };
    adb_error_t  err = { "out of memory" };
    adb_input_t *in = adb_input_open("-", &err);
    adb_stats_t *stats =
        adb_stats_create(ZONE_SIZE, &(adb_layout_t){ 0 }, 1, NOW - DAY);
    bool done = stats && in && !adb_input_whole(in, INT32_MAX, &keys, &err);

    if (done) {
        fill(stats, adb_buf_str(&keys));
        done = measure(stats, &err) == ADB_OK;
    }

    if (!done) {
        fprintf(stderr, "%s\n", err.text);
    }

    adb_input_close(in);
    adb_buf_free(&keys);
    free(stats);

    return !done;
}

/*
 * Scans a URL for shortcuts.
 *
 *     exact    https://Ads.test/a_b.js
 *     lower    https://ads.test/a_b.js
 *     folded   https...ads.test.a.b.js       (each "." is a zero byte)
 *     starts   1       1   1    1 1 1
 *
 * Nearly every pattern shows where one of its words starts, so shortcuts are
 * taken there, and the scan hashes one place in six instead of them all.
 * Folding lets a shortcut run across "^", which stands for many bytes.
 */

#ifndef ADB_SUBJECT_H
#define ADB_SUBJECT_H

#include "match/adb_format.h"
#include "request/adb_url.h"


/* Each copy is followed by at least ADB_SCAN_BLOCK zeros. */
#define ADB_SCAN_BLOCK 64
#define ADB_SCAN_ROOM  (ADB_URL_MAX_ROOM + 2 * ADB_SCAN_BLOCK)

/* Only as much is ever touched as the longest URL so far has needed. */
typedef struct {
    size_t   len;
    size_t   host_start;
    size_t   host_end;
    uint64_t starts[ADB_SCAN_ROOM / ADB_SCAN_BLOCK];
    char     exact[ADB_SCAN_ROOM];
    char     lower[ADB_SCAN_ROOM];
    char     folded[ADB_SCAN_ROOM];
} adb_subject_t;

/* A key that a table's filter has admitted, and where it starts. */
typedef struct {
    uint64_t hash;
    size_t   at;
} adb_hit_t;

/*
 * Fills in all of `subject` but what adb_subject_set() does.  Writes to `hits`,
 * which has ADB_SCAN_ROOM items, the keys that `words` may hold, in the order
 * of the URL, and returns their number.
 */
typedef size_t (*adb_scanner_t)(adb_subject_t     *subject,
                                const adb_table_t *words, adb_hit_t *hits);


/* Sets the lengths and the exact copy. */
void adb_subject_set(adb_subject_t *subject, const adb_url_t *url);

/* The fastest scan that this processor can run, or the one that any can. */
adb_scanner_t adb_subject_scanner(bool portable);

/* After a scan, the same for keys of `width` bytes at every place. */
size_t adb_subject_grams(const adb_subject_t *subject, const adb_table_t *grams,
                         size_t width, adb_hit_t *hits);


#endif /* ADB_SUBJECT_H */

/*
 * How processes hand each other large, unchanging blocks of bytes.
 *
 * A blob is a sealed memory file: it can be mapped, but never changed or cut
 * short. A shelf holds the latest row of blobs for all the descendants of the
 * process that made it. It is a socket pair with one message waiting in it,
 * whose descriptors a reader copies by peeking. So the kernel counts the
 * references: a row outlives the process that put it there, a blob is freed
 * with its last mapping, and neither needs a disk or leaves anything behind.
 */

#ifndef ADB_SHELF_H
#define ADB_SHELF_H

#include "base/adb_str.h"


#define ADB_SHELF_MAX 65 /* blobs in a row */


/* A zeroed one is closed. */
typedef struct {
    adb_str_t bytes; /* mapped, so aligned to a page */
    int       fd;
} adb_blob_t;

typedef struct {
    int in;
    int out;
} adb_shelf_t;


/* Joins the parts, not all empty, into a blob that the caller closes. */
adb_status_t adb_blob_create(adb_blob_t *blob, const adb_str_t *parts, size_t n,
                             adb_error_t *err);

/* Unmaps and zeroes the blob. Accepts a closed one. */
void adb_blob_close(adb_blob_t *blob);

/* Closes *to, and gives it what *from held. */
void adb_blob_move(adb_blob_t *to, adb_blob_t *from);


/* Makes an empty shelf, for the caller to close. */
adb_status_t adb_shelf_open(adb_shelf_t *shelf, adb_error_t *err);

/* Closes this process's handle on it. Accepts { -1, -1 }. */
void adb_shelf_close(adb_shelf_t *shelf);

/*
 * Replaces the row; the caller keeps its blobs. There is one writer at a time.
 * A failure, or the writer's death, leaves the old row or the new one.
 */
adb_status_t adb_shelf_put(const adb_shelf_t *shelf, const adb_blob_t *row,
                           size_t n, adb_error_t *err);

/*
 * Opens the first n blobs of the row, all or none, for the caller to close.
 * Never waits. Safe in any thread of any process.
 */
adb_status_t adb_shelf_get(const adb_shelf_t *shelf, adb_blob_t *row, size_t n,
                           adb_error_t *err);

#endif /* ADB_SHELF_H */

/*
 * The inside of adb_lists_t, for the files of this folder: the board, which is
 * memory that all the processes share, and the steps that opening the lists
 * and keeping them have in common.
 */

#ifndef ADB_BOARD_H
#define ADB_BOARD_H

#include "base/adb_thread.h"
#include "lists/adb_lists.h"

#include <stdatomic.h>


/* One death may be chance. From this many on, the list is held back. */
#define ADB_SLOT_DEADLY 2


typedef struct {
    adb_list_status_t status; /* under the board's lock */

    /* Tickets: the last that was given out, and the last that was served. */
    _Atomic uint64_t wanted;
    _Atomic uint64_t done;
    _Atomic bool     force;

    /* A new text is on its way; and how often in a row that ended a keeper. */
    _Atomic bool     trying;
    _Atomic uint32_t deaths;

    /*
     * Stamps under which a local list's file is known to be whole: as the
     * keeper read it, and as an edit wrote it.
     */
    _Atomic uint64_t quiet;
    _Atomic uint64_t written;
} adb_slot_t;

/* The locks are robust: they pass on when their holder dies. */
typedef struct {
    _Atomic uint64_t generation; /* raised after the shelf has changed */
    _Atomic bool     stopped;    /* the keeper has, for good */
    pthread_mutex_t  lock;       /* held only to copy a few fields */
    pthread_mutex_t  editing;    /* held through an edit, by a thread */
    adb_error_t      compile_error;
    uint64_t         saved_key; /* of the image on disk; the keeper's own */
    adb_slot_t       slots[ADB_MAX_LISTS];
} adb_board_t;

struct adb_lists_s {
    adb_lists_conf_t conf;
    adb_board_t     *board;
    adb_shelf_t      shelf;
    int              bell;    /* an eventfd that wakes the keeper */
    uint64_t         program; /* tells one build of this code from another */
    adb_buf_t        blank; /* with no lists: the image, and no shelf or bell */
};

/* A row of the shelf. */
typedef union {
    adb_blob_t blobs[ADB_SHELF_MAX];
    struct {
        adb_blob_t edition;
        adb_blob_t copies[ADB_MAX_LISTS];
    };
} adb_row_t;


/* Sets a list's error, or clears it with "". Logs a change. */
void adb_lists_report(adb_lists_t *lists, size_t index, const char *error);

/*
 * Makes a copy of a list, and logs its first few bad rules. It fills in the
 * capture's spec, index and observer.
 */
adb_status_t adb_lists_capture(const adb_lists_t *lists, size_t index,
                               adb_capture_t *capture, adb_blob_t *copy,
                               adb_error_t *err);


/* adb_row.c */

void adb_row_close(adb_row_t *row);

/* Names all that the row's copies would compile to. */
uint64_t adb_row_key(const adb_lists_t *lists, const adb_row_t *row);

const adb_edition_head_t *adb_row_head(const adb_row_t *row);

/* Compiles the copies, and puts the row on the shelf with its new image. */
adb_status_t adb_row_compile(adb_lists_t *lists, adb_row_t *row,
                             adb_error_t *err);

/* The saved heads, for captures; they are in *file, which the caller frees. */
adb_str_t adb_row_known(const adb_lists_t *lists, adb_buf_t *file);

/* Publishes the saved image. False if there is none for these copies. */
bool adb_row_restore(adb_lists_t *lists, adb_row_t *row);

/* Saves the row's image, and the heads of its copies, in the folder. */
adb_status_t adb_row_save(const adb_lists_t *lists, const adb_row_t *row,
                          adb_error_t *err);

/* Makes the board tell of the row, which is on the shelf. */
void adb_row_announce(adb_lists_t *lists, const adb_row_t *row);

#endif /* ADB_BOARD_H */

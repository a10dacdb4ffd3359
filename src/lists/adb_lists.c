/* Opening and closing the lists: what the parent process does. */

#include "lists/adb_board.h"

#include "base/adb_file.h"
#include "base/adb_hash.h"
#include "lists/adb_subscriber.h"

#include <dlfcn.h>
#include <malloc.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>


/* A rebuilt compiler may give another image for the same lists. */
static uint64_t
adb_lists_program(void)
{
    static const char version[] = ADB_VERSION;

    Dl_info     self;
    struct stat st;
    bool found = dladdr(version, &self) && stat(self.dli_fname, &st) == 0;

    return adb_hash(adb_cstr(version), found ? adb_file_stamp(&st) : 0);
}


static adb_status_t
adb_lists_share(adb_lists_t *lists, adb_error_t *err)
{
    void *board;

    if (lists->conf.count) {
        lists->bell = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);

        if (lists->bell == -1) {
            return adb_fail_errno(err, "cannot make an eventfd");
        }

        if (adb_shelf_open(&lists->shelf, err) != ADB_OK) {
            return ADB_ERROR;
        }
    }

    board = mmap(NULL, sizeof(adb_board_t), PROT_READ | PROT_WRITE,
                 MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (board == MAP_FAILED) {
        return adb_fail_errno(err, "cannot make shared memory");
    }

    lists->board = board;

    adb_mutex_share(&lists->board->lock);
    adb_mutex_share(&lists->board->editing);

    return ADB_OK;
}


static adb_status_t
adb_lists_read(adb_lists_t *lists, const adb_lists_t *previous, adb_str_t known,
               adb_row_t *row, adb_error_t *err)
{
    for (size_t i = 0; i < lists->conf.count; i++) {
        adb_blob_t            *copy = &row->copies[i];
        adb_capture_t          capture = { .known = known };
        const adb_list_spec_t *spec = &lists->conf.specs[i];

        if (adb_list_is_local(spec)
                ? adb_lists_capture(lists, i, &capture, copy, err)
                : adb_subscriber_recall(lists, i, previous, known, copy, err))
        {
            return adb_fail(err, "list \"%s\": %s", spec->name, err->text);
        }
    }

    return ADB_OK;
}


adb_lists_t *
adb_lists_open(const adb_lists_conf_t *conf, const adb_lists_t *previous,
               adb_error_t *err)
{
    bool         done;
    adb_row_t    row = { 0 };
    adb_buf_t    file = { 0 };
    adb_str_t    known = { 0 };
    bool         saved = conf->count && conf->folder && !conf->compile;
    adb_lists_t *lists = calloc(1, sizeof(adb_lists_t));

    assert(conf->count <= ADB_MAX_LISTS);

    if (lists == NULL) {
        (void) adb_fail_memory(err);
        return NULL;
    }

    lists->conf = *conf;
    lists->shelf = (adb_shelf_t){ -1, -1 };
    lists->bell = -1;
    lists->program = adb_lists_program();

    if (saved) {
        known = adb_row_known(lists, &file);
    }

    done = adb_lists_share(lists, err) == ADB_OK
           && adb_lists_read(lists, previous, known, &row, err) == ADB_OK
           && ((saved && adb_row_restore(lists, &row))
               || adb_row_compile(lists, &row, err) == ADB_OK);

    adb_row_close(&row);
    adb_buf_free(&file);

    /* Or every child would inherit the compiler's scratch space. */
    malloc_trim(0);

    if (!done) {
        adb_lists_close(lists);
        return NULL;
    }

    return lists;
}


void
adb_lists_close(adb_lists_t *lists)
{
    if (lists == NULL) {
        return;
    }

    if (lists->board) {
        munmap(lists->board, sizeof(adb_board_t));
    }

    if (lists->bell != -1) {
        close(lists->bell);
    }

    adb_shelf_close(&lists->shelf);
    adb_buf_free(&lists->blank);
    free(lists);
}


const adb_lists_conf_t *
adb_lists_conf(const adb_lists_t *lists)
{
    return &lists->conf;
}


bool
adb_lists_find(const adb_lists_conf_t *conf, adb_str_t name, size_t *index)
{
    for (*index = 0; *index < conf->count; ++*index) {
        if (adb_str_eq(adb_cstr(conf->specs[*index].name), name)) {
            return true;
        }
    }

    return false;
}

/* The watch: an array of files, in the order in which they were first read. */

#include "lists/adb_watch.h"

#include "base/adb_file.h"
#include "base/adb_hash.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <unistd.h>


#define adb_watch_each(file, watch)                                            \
    for (size_t i_ = 0;                                                        \
         i_ < adb_buf_count(&(watch)->files, adb_watch_file_t)                 \
         && ((file) = adb_buf_items(&(watch)->files, adb_watch_file_t) + i_);  \
         i_++)


typedef struct {
    char    *path;
    size_t   list;
    int      wd;          /* inotify's name for the inode, or -1 */
    uint64_t stamp;       /* at the last look */
    off_t    size;        /* likewise */
    off_t    size_read;   /* when it was last read */
    int64_t  changed_at;  /* by stat() */
    int64_t  modified_at; /* by inotify */
    bool     changed;     /* since it was last read */
    bool     opened;      /* by somebody */
    bool     writing;     /* modified while open, and not closed since */
    bool     stale;       /* not added since adb_watch_begin() */
} adb_watch_file_t;


/*
 * How long a file must rest before it is read, by [writing][shrunk]. One that
 * has shrunk may be half rewritten, and reading it then would drop rules.
 */
static const int64_t adb_watch_rest[2][2] = { { 250, 500 }, { 1400, 30000 } };


void
adb_watch_open(adb_watch_t *watch)
{
    *watch =
        (adb_watch_t){ .inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC) };
}


void
adb_watch_close(adb_watch_t *watch)
{
    adb_watch_file_t *file;

    adb_watch_each(file, watch)
    {
        free(file->path);
    }

    adb_buf_free(&watch->files);

    if (watch->inotify != -1) {
        close(watch->inotify);
    }
}


/* Moves the file to another inode. Two lists may share the one it leaves. */
static void
adb_watch_follow(adb_watch_t *watch, adb_watch_file_t *file, int wd,
                 bool replaced)
{
    int               old = file->wd;
    adb_watch_file_t *other;

    if (wd == old) {
        return;
    }

    file->wd = wd;
    file->opened = replaced; /* whoever made it may have it open still */
    file->writing = false;

    adb_watch_each(other, watch)
    {
        if (other->wd == old) {
            return;
        }
    }

    inotify_rm_watch(watch->inotify, old);
}


/* Whether the file differs from what the last look found. */
static bool
adb_watch_look(adb_watch_t *watch, adb_watch_file_t *file)
{
    uint64_t    before = file->stamp;
    struct stat st = { 0 };

    file->stamp = stat(file->path, &st) == 0 ? adb_file_stamp(&st)
                                             : (uint64_t) errno << 1;
    file->size = st.st_size;

    if (file->stamp == before) {
        return false;
    }

    adb_watch_follow(watch, file,
                     S_ISREG(st.st_mode)
                         ? inotify_add_watch(watch->inotify, file->path,
                                             IN_OPEN | IN_MODIFY | IN_CLOSE)
                         : -1,
                     before != 0);

    return true;
}


void
adb_watch_begin(adb_watch_t *watch, size_t list)
{
    adb_watch_file_t *file;

    adb_watch_each(file, watch)
    {
        file->stale = file->list == list;
    }
}


static adb_watch_file_t *
adb_watch_find(adb_watch_t *watch, size_t list, const char *path)
{
    char             *copy;
    adb_watch_file_t *file;

    adb_watch_each(file, watch)
    {
        if (file->list == list && strcmp(file->path, path) == 0) {
            return file;
        }
    }

    copy = strdup(path);
    file = copy ? adb_buf_push(&watch->files, adb_watch_file_t) : NULL;

    if (file == NULL) {
        free(copy);
        return NULL;
    }

    *file = (adb_watch_file_t){ .path = copy, .list = list, .wd = -1 };

    return file;
}


bool
adb_watch_add(adb_watch_t *watch, size_t list, const char *path)
{
    adb_watch_file_t *file = adb_watch_find(watch, list, path);

    if (file == NULL) {
        return false;
    }

    adb_watch_look(watch, file);

    file->size_read = file->size;
    file->changed = false;
    file->stale = false;

    return true;
}


void
adb_watch_suspect(adb_watch_t *watch, size_t list, const char *path,
                  size_t size, int64_t now)
{
    adb_watch_file_t *file = adb_watch_find(watch, list, path);

    if (file) {
        file->size_read = (off_t) size;
        file->changed = true;
        file->changed_at = now;
    }
}


void
adb_watch_end(adb_watch_t *watch)
{
    size_t            kept = 0;
    adb_watch_file_t *file;

    adb_watch_each(file, watch)
    {
        if (file->stale) {
            adb_watch_follow(watch, file, -1, false);
            free(file->path);
        }
    }

    adb_watch_each(file, watch)
    {
        if (!file->stale) {
            adb_buf_items(&watch->files, adb_watch_file_t)[kept++] = *file;
        }
    }

    watch->files.len = kept * sizeof(adb_watch_file_t);
}


static void
adb_watch_note(adb_watch_file_t *file, uint32_t mask, int64_t now)
{
    if (mask & IN_OPEN) {
        file->opened = true;
    }

    /* truncate() modifies a file without opening it, so never closes it. */
    if (mask & IN_MODIFY) {
        file->writing |= file->opened;
        file->modified_at = now;
        file->changed = true;
        file->changed_at = now;
    }

    if (mask & IN_CLOSE) {
        file->opened = false;
    }

    if (mask & (IN_CLOSE_WRITE | IN_Q_OVERFLOW)) {
        file->writing = false;
    }
}


/* Events on a file, unlike those on a folder, carry no name. */
static void
adb_watch_drain(adb_watch_t *watch, int64_t now)
{
    adb_watch_file_t    *file;
    struct inotify_event event;

    while (read(watch->inotify, &event, sizeof(event)) > 0) {
        adb_watch_each(file, watch)
        {
            if (file->wd == event.wd || event.mask & IN_Q_OVERFLOW) {
                adb_watch_note(file, event.mask, now);
            }
        }
    }
}


static adb_watch_state_t
adb_watch_state(const adb_watch_file_t *file, int64_t now)
{
    bool shrunk = file->size < file->size_read;

    if (!file->changed) {
        return ADB_WATCH_SAME;
    }

    if (now - file->changed_at >= adb_watch_rest[file->writing][shrunk]) {
        return ADB_WATCH_SETTLED;
    }

    return file->writing ? ADB_WATCH_WRITING : ADB_WATCH_SETTLING;
}


adb_watch_state_t
adb_watch_poll(adb_watch_t *watch, size_t list, int64_t now)
{
    adb_watch_file_t *file;
    adb_watch_state_t state = ADB_WATCH_SAME;

    adb_watch_each(file, watch)
    {
        if (file->list == list && adb_watch_look(watch, file)) {
            file->changed = true;
            file->changed_at = now;
        }

        /* A closing can pass unseen, so no writer is waited for for ever. */
        if (now - file->modified_at >= adb_watch_rest[true][true]) {
            file->writing = false;
        }
    }

    adb_watch_drain(watch, now);

    adb_watch_each(file, watch)
    {
        if (file->list == list) {
            state = adb_max(state, adb_watch_state(file, now));
        }
    }

    return state;
}


uint64_t
adb_watch_quiet(const adb_watch_t *watch, size_t list)
{
    adb_watch_file_t *file;

    adb_watch_each(file, watch)
    {
        if (file->list == list) {
            return file->changed || file->writing ? 0 : file->stamp;
        }
    }

    return 0;
}

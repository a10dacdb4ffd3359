/*
 * A list in a local file. An edit takes the right to write the file, and takes
 * nobody else's away.
 *
 * Editors take no lock, so an edit is made safe in another way: the new file
 * and the old one change places in one step, and the one that comes out is
 * checked to be the one that the edit was based on. If not, it goes back.
 *
 * Some files cannot be replaced: one in a closed folder, a mount point, one
 * that its owner or group could no longer use if it were ours. Only those are
 * changed in place, by a single write.
 */

#include "lists/adb_source.h"

#include "base/adb_file.h"
#include "lists/adb_rights.h"
#include "rules/adb_list.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>


/* Between a file's name and the id of the thread that writes its successor. */
#define ADB_STAGED_MARK ".edit-"


adb_status_t
adb_source_read_file(const char *path, adb_buf_t *text, adb_error_t *err)
{
    struct stat st;

    if (stat(path, &st) == 0 && S_ISFIFO(st.st_mode)) {
        return adb_fail(err, "cannot read \"%s\": it is a pipe", path);
    }

    return adb_file_read(path, ADB_LIST_MAX_BYTES, text, err);
}


static adb_status_t
adb_source_file_load(const adb_source_t *source, adb_buf_t *text,
                     adb_error_t *err)
{
    return adb_source_read_file(source->address, text, err);
}


static bool
adb_source_file_holds(const char *path, adb_str_t expected)
{
    adb_buf_t text = { 0 };
    bool      same = adb_source_read_file(path, &text, NULL) == ADB_OK
                && adb_str_eq(adb_buf_str(&text), expected);

    adb_buf_free(&text);

    return same;
}


static bool
adb_source_file_stage(const char *path, const char *staged, adb_str_t text)
{
    int  fd;
    bool done;

    unlink(staged);

    fd = open(staged, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd == -1) {
        return false;
    }

    done = adb_rights_inherit(fd, path) && adb_file_write(fd, text)
           && fsync(fd) == 0;
    close(fd);

    return done;
}


static bool
adb_source_file_exchange(const char *path, const char *staged, adb_str_t before,
                         bool *conflict)
{
    *conflict = !adb_source_file_holds(path, before);

    if (*conflict) {
        return false;
    }

    if (renameat2(AT_FDCWD, staged, AT_FDCWD, path, RENAME_EXCHANGE) != 0) {
        /* NFS cannot exchange; the check above must do. */
        return errno == EINVAL && rename(staged, path) == 0;
    }

    *conflict = !adb_source_file_holds(staged, before);

    if (*conflict) {
        rename(staged, path);
    }

    return !*conflict;
}


static bool
adb_source_file_replace(const char *path, adb_str_t before, adb_str_t after,
                        bool *conflict)
{
    int  cause;
    bool done;
    char staged[PATH_MAX + 32];

    snprintf(staged, sizeof(staged), "%s" ADB_STAGED_MARK "%d", path, gettid());

    done = adb_source_file_stage(path, staged, after)
           && adb_source_file_exchange(path, staged, before, conflict);
    cause = errno;
    unlink(staged);
    errno = cause;

    return done;
}


/*
 * Writes from the first byte that differs. A shorter text is filled up with
 * empty lines, so no scrap of a rule is ever at the end of the file.
 */
static bool
adb_source_file_patch(int fd, adb_str_t before, adb_str_t after)
{
    bool      done;
    size_t    same = 0;
    adb_buf_t tail = { 0 };

    while (same < adb_min(before.len, after.len)
           && before.data[same] == after.data[same])
    {
        same++;
    }

    adb_buf_add(&tail, adb_str_skip(after, same));

    for (size_t i = after.len; i < before.len; i++) {
        adb_buf_add_char(&tail, '\n');
    }

    done = !tail.failed && lseek(fd, (off_t) same, SEEK_SET) != -1
           && adb_file_write(fd, adb_buf_str(&tail))
           && ftruncate(fd, (off_t) after.len) == 0 && fsync(fd) == 0;
    adb_buf_free(&tail);

    return done;
}


static bool
adb_source_file_rewrite(const char *path, adb_str_t before, adb_str_t after,
                        bool *conflict)
{
    int  cause, fd = open(path, O_WRONLY | O_CLOEXEC);
    bool done;

    if (fd == -1) {
        return false;
    }

    *conflict = !adb_source_file_holds(path, before);
    done = !*conflict && adb_source_file_patch(fd, before, after);
    cause = errno;

    if (done) {
        /* An editor may have put another file in its place meanwhile. */
        *conflict = !adb_source_file_holds(path, after);

    } else if (!*conflict) {
        /* A full disk still has room for the old text. */
        adb_source_file_patch(fd, adb_str_head(after, before.len), before);
    }

    close(fd);
    errno = cause;

    return done && !*conflict;
}


static adb_status_t
adb_source_file_swap(const adb_source_t *source, adb_str_t before,
                     adb_str_t after, bool *conflict, adb_error_t *err)
{
    bool done;
    char path[PATH_MAX];

    *conflict = false;

    /* A symbolic link stays one. */
    if (realpath(source->address, path) == NULL || access(path, W_OK) != 0) {
        return adb_fail_errno(err, "cannot write \"%s\"", source->address);
    }

    done = adb_source_file_replace(path, before, after, conflict);

    if (!done && !*conflict
        && (errno == EACCES || errno == EPERM || errno == EROFS
            || errno == EBUSY || errno == EINVAL))
    {
        done = adb_source_file_rewrite(path, before, after, conflict);
    }

    if (*conflict) {
        return adb_fail(err, "\"%s\" has just been changed", path);
    }

    return done ? ADB_OK : adb_fail_errno(err, "cannot write \"%s\"", path);
}


/* Whether "entry" was staged for the file "name" by a thread that is gone. */
static bool
adb_source_file_is_orphan(adb_str_t entry, adb_str_t name)
{
    uint64_t  thread;
    adb_str_t mark = ADB_STR(ADB_STAGED_MARK);

    return adb_str_starts(entry, name)
           && adb_str_starts(adb_str_skip(entry, name.len), mark)
           && adb_str_to_uint(adb_str_skip(entry, name.len + mark.len), INT_MAX,
                              &thread)
           && kill((pid_t) thread, 0) != 0 && errno == ESRCH;
}


void
adb_source_file_tidy(const adb_source_t *source)
{
    DIR           *dir;
    char           path[PATH_MAX], *name;
    struct dirent *entry;

    if (realpath(source->address, path) == NULL) {
        return;
    }

    name = strrchr(path, '/');
    *name++ = '\0';

    dir = opendir(*path ? path : "/");
    if (dir == NULL) {
        return;
    }

    while ((entry = readdir(dir))) {
        if (adb_source_file_is_orphan(adb_cstr(entry->d_name), adb_cstr(name)))
        {
            unlinkat(dirfd(dir), entry->d_name, 0);
        }
    }

    closedir(dir);
}


void
adb_source_file(adb_source_t *source, const char *path)
{
    *source = (adb_source_t){
        .kind = "file",
        .address = path,
        .label = path,
        .load = adb_source_file_load,
        .swap = adb_source_file_swap,
    };
}

/*
 * A list in a local file.
 *
 * Editors take no lock, so an edit is made safe in another way: the new file
 * and the old one change places in one step, and the one that comes out is
 * checked to be the one that the edit was based on. If not, it goes back.
 */

#include "lists/adb_source.h"

#include "base/adb_file.h"
#include "rules/adb_list.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>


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


/* Writes "text" to "staged", with the mode and, if it may, owner of "path". */
static bool
adb_source_file_stage(const char *path, const char *staged, adb_str_t text)
{
    struct stat st;

    if (stat(path, &st) != 0
        || adb_file_replace(staged, text, st.st_mode & 0777, NULL) != ADB_OK)
    {
        return false;
    }

    return lchown(staged, st.st_uid, st.st_gid) == 0
           || lchown(staged, (uid_t) -1, st.st_gid) == 0 || errno == EPERM
           || errno == EINVAL;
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


static adb_status_t
adb_source_file_swap(const adb_source_t *source, adb_str_t before,
                     adb_str_t after, bool *conflict, adb_error_t *err)
{
    char         path[PATH_MAX], staged[PATH_MAX + 32];
    adb_status_t status = ADB_OK;

    *conflict = false;

    /* A symbolic link stays one. */
    if (realpath(source->address, path) == NULL) {
        return adb_fail_errno(err, "cannot find \"%s\"", source->address);
    }

    snprintf(staged, sizeof(staged), "%s.edit-%d", path, (int) gettid());

    if (!adb_source_file_stage(path, staged, after)
        || !adb_source_file_exchange(path, staged, before, conflict))
    {
        status = *conflict
                     ? adb_fail(err, "\"%s\" has just been changed", path)
                     : adb_fail_errno(err, "cannot write a new \"%s\"", path);
    }

    unlink(staged);

    return status;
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

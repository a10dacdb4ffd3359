/*
 * A former owner falls to the rights of the group, or of everybody; a former
 * group, to everybody's. Under an ACL the mode does not show the group's
 * rights, so those are never counted on.
 */

#include "lists/adb_rights.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>


#define ADB_RIGHTS_ACL    "system.posix_acl_access"
#define ADB_RIGHTS_ROOM   4096 /* bytes, for an ACL or a user's entry */
#define ADB_RIGHTS_GROUPS 256
#define ADB_READ_WRITE    (S_IROTH | S_IWOTH)


/* False, too, when that cannot be found out. */
static bool
adb_rights_is_member(uid_t user, gid_t group)
{
    char          room[ADB_RIGHTS_ROOM];
    gid_t         groups[ADB_RIGHTS_GROUPS];
    int           count = ADB_RIGHTS_GROUPS;
    struct passwd entry, *found;

    if (getpwuid_r(user, &entry, room, sizeof(room), &found) != 0 || !found
        || getgrouplist(entry.pw_name, entry.pw_gid, groups, &count) == -1)
    {
        return false;
    }

    while (count && groups[count - 1] != group) {
        count--;
    }

    return count > 0;
}


/* Whether the file could be ours, at no loss to its owner or to us. */
static bool
adb_rights_owner_can_change(const struct stat *st, bool acl)
{
    mode_t left = !acl && adb_rights_is_member(st->st_uid, st->st_gid)
                      ? st->st_mode >> 3
                      : st->st_mode;

    return (st->st_mode >> 6 & ADB_READ_WRITE) == ADB_READ_WRITE
           && (st->st_uid == 0 || (left & ADB_READ_WRITE) == ADB_READ_WRITE);
}


static bool
adb_rights_group_can_change(const struct stat *st, bool acl)
{
    return !acl && ((st->st_mode >> 3 ^ st->st_mode) & ADB_READ_WRITE) == 0;
}


bool
adb_rights_inherit(int fd, const char *path)
{
    char        acl[ADB_RIGHTS_ROOM];
    struct stat st;
    ssize_t     size = getxattr(path, ADB_RIGHTS_ACL, acl, sizeof(acl));

    if ((size == -1 && errno != ENODATA && errno != ENOTSUP)
        || stat(path, &st) != 0)
    {
        return false;
    }

    if ((fchown(fd, st.st_uid, (gid_t) -1) != 0
         && !adb_rights_owner_can_change(&st, size > 0))
        || (fchown(fd, (uid_t) -1, st.st_gid) != 0
            && !adb_rights_group_can_change(&st, size > 0)))
    {
        errno = EPERM;
        return false;
    }

    /* The folder may have given the new file an ACL that the old one lacks. */
    fremovexattr(fd, ADB_RIGHTS_ACL);

    return fchmod(fd, st.st_mode & 0777) == 0
           && (size <= 0 || fsetxattr(fd, ADB_RIGHTS_ACL, acl, size, 0) == 0);
}

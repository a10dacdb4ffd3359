/* Who may read and write a file, and passing that on to its successor. */

#ifndef ADB_RIGHTS_H
#define ADB_RIGHTS_H

#include "base/adb_base.h"


/*
 * Gives our new file "fd" the mode, ACL, owner and group of the one at "path".
 * An owner or group that only root could give is done without, if nobody loses
 * access by that. False, with errno set, otherwise. It blocks.
 */
bool adb_rights_inherit(int fd, const char *path);

#endif /* ADB_RIGHTS_H */

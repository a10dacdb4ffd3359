/* What the start of a file says: whether it is a list at all, and which. */

#ifndef ADB_HEADER_H
#define ADB_HEADER_H

#include "rules/adb_list.h"


/* Fails, naming the file and what it holds, when `text` is no list. */
adb_status_t adb_header_check(const char *name, adb_str_t text,
                              adb_error_t *err);

/* Takes a title, version or expiry from a comment; the first of each counts. */
void adb_header_read(adb_list_info_t *info, adb_str_t comment);


#endif /* ADB_HEADER_H */

/*
 * Where a Redis server is, and how to log in:
 *
 *     redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE]
 *     unix://[[USER]:PASSWORD@]/PATH[?db=DATABASE]
 *
 * Any part of a mistyped URL may be its password, so no error quotes one.
 */

#ifndef ADB_REDIS_URL_H
#define ADB_REDIS_URL_H

#include "base/adb_str.h"


#define ADB_REDIS_SECRET_SIZE 1024

typedef struct {
    char     host[256]; /* empty for a Unix socket */
    char     path[108];
    uint64_t port;
    uint64_t database;
    char     user[256];
    char     password[ADB_REDIS_SECRET_SIZE];
    char     label[320]; /* the URL without user and password */
} adb_redis_url_t;


adb_status_t adb_redis_url_parse(adb_redis_url_t *url, adb_str_t text,
                                 adb_error_t *err);

/* Sets the password, as it is. */
adb_status_t adb_redis_url_password(adb_redis_url_t *url, adb_str_t password,
                                    adb_error_t *err);

/* Sets it to the first line of a file. Blocks. */
adb_status_t adb_redis_url_password_file(adb_redis_url_t *url, const char *path,
                                         adb_error_t *err);

#endif /* ADB_REDIS_URL_H */

/* Sockets to Redis, on which every wait is within limits. These block. */

#ifndef ADB_DIAL_H
#define ADB_DIAL_H

#include "fleet/adb_redis.h"


/* A connected socket that does not block, or -1. */
int adb_dial(const adb_redis_url_t *url, const adb_redis_limits_t *limits,
             adb_error_t *err);

/*
 * Waits for poll() events. False, with errno set, when patience runs out or the
 * wait is called off.
 */
bool adb_dial_wait(int fd, short events, const adb_redis_limits_t *limits);

#endif /* ADB_DIAL_H */

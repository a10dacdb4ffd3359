/*
 * Takes parameters out of a query string, for $removeparam.  Those that stay
 * keep their order and every byte.
 */

#ifndef ADB_QUERY_H
#define ADB_QUERY_H

#include <stdbool.h>

#include "base/adb_str.h"


typedef struct {
    adb_str_t name; /* as it was sent */
    adb_str_t pair; /* "name=value", the value's %XX decoded, for regexes */
} adb_param_t;

/* Whether `param`, which lasts until the call returns, is to be taken out. */
typedef bool (*adb_param_test_t)(void *ctx, const adb_param_t *param);


/*
 * Copies `query`, which has no "?", to `out` without the parameters for which
 * `unwanted` is true.  `out` has room for query.len + 1 bytes and does not
 * overlap it.  Returns the new length: query.len exactly when nothing was
 * taken out, 0 when nothing is left.  Allocates nothing and cannot fail.
 */
size_t adb_query_strip(adb_str_t query, char *out, adb_param_test_t unwanted,
                       void *ctx);


#endif /* ADB_QUERY_H */

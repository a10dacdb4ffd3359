/* Tells from a tunnel's first bytes whether it can be filtered as HTTPS. */

#ifndef ADB_HELLO_H
#define ADB_HELLO_H

#include "base/adb_str.h"


/* One TLS record: this many bytes always give an answer. */
#define ADB_HELLO_MAX (5 + 16384)


typedef enum {
    ADB_HELLO_INCOMPLETE,
    ADB_HELLO_HTTPS,
    ADB_HELLO_OTHER /* not TLS, or TLS that asks only for other protocols */
} adb_hello_t;


/* A ClientHello that leaves doubt counts as HTTPS, for OpenSSL to judge. */
adb_hello_t adb_hello_classify(adb_str_t bytes);

#endif /* ADB_HELLO_H */

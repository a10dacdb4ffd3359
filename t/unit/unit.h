/* cmocka, with the headers that it needs first, and checks on our types. */

#ifndef ADB_UNIT_H
#define ADB_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/adb_str.h"


#define assert_str(actual, expected)                                           \
    do {                                                                       \
        adb_str_t   got_ = (actual);                                           \
        const char *want_ = (expected);                                        \
                                                                               \
        if (!adb_str_eq(got_, adb_cstr(want_))) {                              \
            fail_msg("\"%.*s\" is not \"%s\"", ADB_FMT(got_), want_);          \
        }                                                                      \
    } while (0)

#define assert_mentions(text, part)                                            \
    do {                                                                       \
        if (strstr(text, part) == NULL) {                                      \
            fail_msg("\"%s\" does not mention \"%s\"", text, part);            \
        }                                                                      \
    } while (0)


/* A number below bound, from a seeded sequence (splitmix64). */
static inline uint64_t
unit_random(uint64_t *seed, uint64_t bound)
{
    uint64_t z = *seed += 0x9e3779b97f4a7c15;

    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;

    return (z ^ z >> 31) % bound;
}

#endif /* ADB_UNIT_H */

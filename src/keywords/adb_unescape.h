/* The bytes that escapes in a URL stand for, taken one at a time. */

#ifndef ADB_UNESCAPE_H
#define ADB_UNESCAPE_H

#include <stdbool.h>
#include <stdint.h>


/*
 * Reads two hexadecimal digits.  Without branches between digit and letter,
 * which would be mispredicted on every other escape.
 */
static inline bool
adb_unescape_hex(const char *p, uint8_t *byte)
{
    static const uint8_t digits[256] = {
        ['0'] = 16, 17, 18, 19, 20, 21,         22, 23, 24, 25, ['A'] = 26,
        27,         28, 29, 30, 31, ['a'] = 26, 27, 28, 29, 30, 31,
    };

    unsigned high = digits[(uint8_t) p[0]], low = digits[(uint8_t) p[1]];

    *byte = (uint8_t) (high << 4 | (low & 15));

    return (high & low) >= 16;
}


/*
 * Takes a byte from *pos, which is before end: "%E4", the "\xE4" of a log,
 * "+" as the byte plus, or anything else as itself.
 */
static inline uint8_t
adb_unescape_byte(const char **pos, const char *end, uint8_t plus)
{
    uint8_t     byte;
    const char *p = *pos;

    if (*p == '%' && end - p >= 3 && adb_unescape_hex(p + 1, &byte)) {
        *pos = p + 3;
        return byte;
    }

    if (*p == '\\' && end - p >= 2) {
        if (p[1] == 'x' && end - p >= 4 && adb_unescape_hex(p + 2, &byte)) {
            *pos = p + 4;
            return byte;
        }

        if (p[1] == '"') {
            *pos = p + 2;
            return '"';
        }
    }

    *pos = p + 1;

    return *p == '+' ? plus : (uint8_t) *p;
}


#endif /* ADB_UNESCAPE_H */

/* The bytes that escapes in a URL stand for. */

#ifndef ADB_UNESCAPE_H
#define ADB_UNESCAPE_H

#include "keywords/adb_word.h"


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


/*
 * Decodes a form's value into out, and returns the length. Both have room for
 * a word past the value's length. *ascii is whether all the bytes are ASCII.
 */
static inline size_t
adb_unescape_value(adb_str_t value, uint8_t plus, char *out, bool *ascii)
{
    uint8_t     all = 0, *to = (uint8_t *) out;
    const char *p = value.data, *end = p + value.len;

    while (p < end) {
        /* An ideograph is three escapes, and most of what is escaped. */

        if (*p == '%' && end - p >= 9 && p[3] == '%' && p[6] == '%'
            && adb_unescape_hex(p + 1, to) && adb_unescape_hex(p + 4, to + 1)
            && adb_unescape_hex(p + 7, to + 2))
        {
            all |= to[0] | to[1] | to[2];
            to += 3;
            p += 9;
            continue;
        }

        if (*p == '%' || *p == '\\' || (uint8_t) *p >= 0x80) {
            *to = adb_unescape_byte(&p, end, plus);
            all |= *to++;
            continue;
        }

        uint64_t word = adb_word_load(p);
        size_t   run =
            adb_word_run(adb_word_is(word, '%') | adb_word_is(word, '\\')
                         | (word & ADB_WORD_TOPS));

        adb_word_store(to, word ^ (adb_word_is(word, '+') >> 7) * ('+' ^ plus));
        run = adb_min(run, (size_t) (end - p));
        to += run;
        p += run;
    }

    *ascii = all < 0x80;

    return (size_t) ((char *) to - out);
}


#endif /* ADB_UNESCAPE_H */

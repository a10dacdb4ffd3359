/*
 * Folding, on libunistring's tables.  ASCII and the ideographs, which are
 * nearly all that logs hold, are decided without a call.
 */

#include "keywords/adb_fold.h"

#include <unicase.h>
#include <unictype.h>
#include <unistr.h>

#include "keywords/adb_word.h"


#define ADB_FOLD_FINAL_SIGMA 0x03c2
#define ADB_FOLD_SIGMA       0x03c3
#define ADB_FOLD_ZERO_WIDTH  0x200b
#define ADB_FOLD_BOM         0xfeff


/* U+4000 to U+9FFF, and the Hangul of U+B000 to U+CFFF: no case, no space. */
static inline bool
adb_fold_is_caseless(const uint8_t *p, const uint8_t *end)
{
    return p[0] >= 0xe4 && p[0] <= 0xec && p[0] != 0xea && end - p >= 3
           && (p[1] & 0xc0) == 0x80 && (p[2] & 0xc0) == 0x80;
}


size_t
adb_fold_char(uint32_t c, uint8_t *out)
{
    c = (c == ADB_FOLD_FINAL_SIGMA) ? ADB_FOLD_SIGMA : uc_tolower(c);

    return (size_t) adb_max(u8_uctomb(out, c, 4), 0);
}


size_t
adb_fold_case(adb_str_t text, uint8_t *out, uint64_t *bad)
{
    int            n;
    ucs4_t         c;
    uint8_t       *to = out;
    const uint8_t *p = (const uint8_t *) text.data, *end = p + text.len;

    while (p < end) {
        if (*p < 0x80 && (size_t) (end - p) >= ADB_WORD) {
            uint64_t word = adb_word_load(p);
            size_t   run = adb_word_run(word & ADB_WORD_TOPS);

            adb_word_store(to, adb_word_lower(word));
            to += run;
            p += run;

        } else if (*p < 0x80) {
            *to++ = adb_fold_ascii(*p++);

        } else if (adb_fold_is_caseless(p, end)) {
            memcpy(to, p, 3);
            to += 3;
            p += 3;

        } else if ((n = u8_mbtoucr(&c, p, (size_t) (end - p))) > 0) {
            to += adb_fold_char(c, to);
            p += n;

        } else {
            *to++ = *p++;
            ++*bad;
        }
    }

    return (size_t) (to - out);
}


static bool
adb_fold_is_space(ucs4_t c)
{
    return c <= 0xa0 ? c <= ' ' || c >= 0x7f
                     : c >= 0x1680 && uc_is_property_white_space(c);
}


/* Joiners are not among these: Persian and emoji are spelled with them. */
static bool
adb_fold_is_invisible(ucs4_t c)
{
    return c == ADB_FOLD_ZERO_WIDTH || c == ADB_FOLD_BOM
           || (c >= 0x600 && uc_is_property_bidi_control(c));
}


/* Folds a word, and returns how much of it is printable and singly spaced. */
static inline size_t
adb_fold_tidy_run(const uint8_t *p, uint8_t *out)
{
    uint64_t word = adb_word_load(p), spaces = adb_word_is(word, ' ');

    adb_word_store(out, adb_word_lower(word));

    return adb_word_run((adb_word_between(word, ' ', '~') ^ ADB_WORD_TOPS)
                        | (spaces & spaces << 8));
}


bool
adb_fold_keyword(adb_str_t text, char *out, size_t *len)
{
    int            n;
    ucs4_t         c;
    uint8_t       *start = (uint8_t *) out, *to = start;
    const uint8_t *p = (const uint8_t *) text.data, *end = p + text.len;

    while (p < end) {
        if (*p > ' ' && *p < 0x7f) {
            size_t run = adb_fold_tidy_run(p, to);

            run = adb_min(run, (size_t) (end - p));
            to += run;
            p += run;
            continue;
        }

        if (adb_fold_is_caseless(p, end)) {
            memcpy(to, p, 3);
            to += 3;
            p += 3;
            continue;
        }

        c = *p;
        n = (c < 0x80) ? 1 : u8_mbtoucr(&c, p, (size_t) (end - p));

        if (n < 0) {
            return false;
        }

        p += n;

        if (adb_fold_is_space(c)) {
            if (to > start && to[-1] != ' ') {
                *to++ = ' ';
            }

        } else if (!adb_fold_is_invisible(c)) {
            to += adb_fold_char(c, to);
        }
    }

    *len = (size_t) (to - start) - (to > start && to[-1] == ' ');

    return true;
}


static bool
adb_fold_is_padding(ucs4_t c)
{
    return c == ADB_FOLD_BOM || uc_is_property_white_space(c);
}


adb_str_t
adb_fold_trim(adb_str_t text)
{
    int            n;
    ucs4_t         c;
    const uint8_t *p = (const uint8_t *) text.data, *end = p + text.len, *last;

    for (/* void */; p < end; p += n) {
        n = u8_mbtouc(&c, p, (size_t) (end - p));

        if (!adb_fold_is_padding(c)) {
            break;
        }
    }

    while ((last = u8_prev(&c, end, p)) != NULL && adb_fold_is_padding(c)) {
        end = last;
    }

    return adb_str((const char *) p, (size_t) (end - p));
}

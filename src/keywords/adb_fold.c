/*
 * Folding, on libunistring's tables.  ASCII and the ideographs, which are
 * nearly all that logs hold, are decided without a call.
 */

#include "keywords/adb_fold.h"

#include <unicase.h>
#include <unictype.h>
#include <unistr.h>

#include "base/adb_bytes.h"


#define ADB_FOLD_FINAL_SIGMA 0x03c2
#define ADB_FOLD_SIGMA       0x03c3
#define ADB_FOLD_ZERO_WIDTH  0x200b
#define ADB_FOLD_BOM         0xfeff


/* U+4000 to U+9FFF, and the Hangul of U+B000 to U+CFFF: no case, no space. */
#define adb_fold_leads_caseless(c)                                             \
    (((c) >= 0xe4) & ((c) <= 0xec) & ((c) != 0xea))


static inline bool
adb_fold_is_caseless(const uint8_t *p, const uint8_t *end)
{
    return adb_fold_leads_caseless(p[0]) && end - p >= 3
           && (p[1] & 0xc0) == 0x80 && (p[2] & 0xc0) == 0x80;
}


size_t
adb_fold_char(uint32_t c, uint8_t *out)
{
    c = (c == ADB_FOLD_FINAL_SIGMA) ? ADB_FOLD_SIGMA : uc_tolower(c);

    return (size_t) adb_max(u8_uctomb(out, c, 4), 0);
}


/* Copies 16 bytes with their ASCII folded, and returns them as they were. */
static inline adb_bytes_t
adb_fold_16(const uint8_t *p, uint8_t *out)
{
    adb_bytes_t v = adb_bytes_load((const char *) p);
    adb_bytes_t lower = v | ((adb_bytes_t) adb_bytes_between(v, 'A', 'Z') & 32);

    memcpy(out, &lower, sizeof(lower));

    return v;
}


/* Folds the ASCII at p, in whole vectors, and returns its length. */
static inline size_t
adb_fold_ascii_run(const uint8_t *p, size_t len, uint8_t *out)
{
    size_t run = 0;

    for (; len - run >= ADB_BYTES; run += ADB_BYTES) {
        uint32_t others =
            adb_bytes_mask((adb_truths_t) adb_fold_16(p + run, out + run) < 0);

        if (others != 0) {
            return run + (size_t) __builtin_ctz(others);
        }
    }

    return run;
}


size_t
adb_fold_case(adb_str_t text, uint8_t *out, uint64_t *bad)
{
    int            n;
    ucs4_t         c;
    uint8_t       *to = out;
    const uint8_t *p = (const uint8_t *) text.data, *end = p + text.len;

    while (p < end) {
        if (*p < 0x80 && end - p >= ADB_BYTES) {
            size_t run = adb_fold_ascii_run(p, (size_t) (end - p), to);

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


/*
 * Folds up to 32 of len bytes, without a branch, and returns how many are done
 * with: printable ASCII, singly spaced, and whole ideographs.
 */
static inline size_t
adb_fold_tidy_run(const uint8_t *p, size_t len, bool after_space, uint8_t *out)
{
    uint64_t printable = 0, spaces = 0, leads = 0, trails = 0;
    uint64_t inside = ((uint64_t) 1 << adb_min(len, ADB_FOLD_PADDING)) - 1;

#pragma GCC unroll 2
    for (size_t i = 0; i < ADB_FOLD_PADDING; i += ADB_BYTES) {
        adb_bytes_t v = adb_fold_16(p + i, out + i);

        printable |= adb_bytes_mask(adb_bytes_between(v, ' ', '~')) << i;
        spaces |= adb_bytes_mask(v == ' ') << i;
        leads |= adb_bytes_mask(adb_fold_leads_caseless(v)) << i;
        trails |= adb_bytes_mask(adb_bytes_between(v, 0x80, 0xbf)) << i;
    }

    trails &= inside;
    printable &= inside & ~(spaces & (spaces << 1 | after_space));
    leads &= trails >> 1 & trails >> 2;

    return (size_t) __builtin_ctzll(~(printable | leads * 7));
}


bool
adb_fold_keyword(adb_str_t text, char *out, size_t *len)
{
    int            n;
    ucs4_t         c;
    uint8_t       *start = (uint8_t *) out, *to = start;
    const uint8_t *p = (const uint8_t *) text.data, *end = p + text.len;

    while (p < end) {
        if (*p < 0x80 || *p >= 0xe4) {
            size_t run = adb_fold_tidy_run(p, (size_t) (end - p),
                                           to == start || to[-1] == ' ', to);

            to += run;
            p += run;

            if (run != 0) {
                continue;
            }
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

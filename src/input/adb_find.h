/*
 * memchr() for two bytes at once, inline: log fields are too short to pay for
 * a call, and too long to walk.
 */

#ifndef ADB_FIND_H
#define ADB_FIND_H


#ifdef __SSE2__
#include <emmintrin.h>
#endif


/* The first a or b in [p, end), or end. */
static inline const char *
adb_find_either(const char *p, const char *end, char a, char b)
{
#ifdef __SSE2__
    int     hits;
    __m128i v;

    for (/* void */; end - p >= 16; p += 16) {
        v = _mm_loadu_si128((const __m128i *) p);
        hits = _mm_movemask_epi8(
            _mm_or_si128(_mm_cmpeq_epi8(v, _mm_set1_epi8(a)),
                         _mm_cmpeq_epi8(v, _mm_set1_epi8(b))));

        if (hits != 0) {
            return p + __builtin_ctz((unsigned) hits);
        }
    }
#endif

    while (p < end && *p != a && *p != b) {
        p++;
    }

    return p;
}


/* The first c in [p, end), or end. */
static inline const char *
adb_find(const char *p, const char *end, char c)
{
    return adb_find_either(p, end, c, c);
}


#endif /* ADB_FIND_H */

/*
 * memchr() for two bytes at once, inline: log fields are too short to pay for
 * a call, and too long to walk.
 */

#ifndef ADB_FIND_H
#define ADB_FIND_H


#ifdef __SSE2__
#include <emmintrin.h>

/* A bit for each of 16 bytes that is a or b. */
static inline unsigned
adb_find_in_16(const char *p, char a, char b)
{
    __m128i v = _mm_loadu_si128((const __m128i *) p);

    return (unsigned) _mm_movemask_epi8(
        _mm_or_si128(_mm_cmpeq_epi8(v, _mm_set1_epi8(a)),
                     _mm_cmpeq_epi8(v, _mm_set1_epi8(b))));
}

#endif


/* The first a or b in [p, end), or end. */
static inline const char *
adb_find_either(const char *p, const char *end, char a, char b)
{
#ifdef __SSE2__
    unsigned hits;

    for (; end - p >= 32; p += 32) {
        hits = adb_find_in_16(p, a, b) | adb_find_in_16(p + 16, a, b) << 16;

        if (hits != 0) {
            return p + __builtin_ctz(hits);
        }
    }

    /* The two halves overlap in what is left. */

    if (end - p >= 16) {
        hits = adb_find_in_16(p, a, b)
               | (adb_find_in_16(end - 16, a, b) | 1u << 16) << (end - p - 16);

        return p + __builtin_ctz(hits);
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


/*
 * A bit for each of the 32 places at p that hold a, and b "gap" bytes later.
 * All those bytes must be readable.
 */
static inline unsigned
adb_find_pairs(const char *p, char a, size_t gap, char b)
{
    unsigned hits = 0;

#ifdef __SSE2__
    for (size_t i = 0; i < 32; i += 16) {
        hits |=
            (adb_find_in_16(p + i, a, a) & adb_find_in_16(p + i + gap, b, b))
            << i;
    }
#else
    for (size_t i = 0; i < 32; i++) {
        hits |= (unsigned) (p[i] == a && p[i + gap] == b) << i;
    }
#endif

    return hits;
}

#endif /* ADB_FIND_H */

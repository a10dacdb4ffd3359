/*
 * Eight bytes at a time, in any processor's registers. The first byte is the
 * lowest. A test gives "marks": the top bit of each byte that passes.
 */

#ifndef ADB_WORD_H
#define ADB_WORD_H

#include <endian.h>

#include "base/adb_str.h"


#define ADB_WORD      sizeof(uint64_t)
#define ADB_WORD_ONES ((uint64_t) 0x0101010101010101)
#define ADB_WORD_TOPS (ADB_WORD_ONES << 7)


static inline uint64_t
adb_word_load(const void *p)
{
    uint64_t word;

    memcpy(&word, p, sizeof(word));

    return le64toh(word);
}


static inline void
adb_word_store(void *p, uint64_t word)
{
    word = htole64(word);
    memcpy(p, &word, sizeof(word));
}


/* Marks the bytes from first to last, which are ASCII. */
static inline uint64_t
adb_word_between(uint64_t word, uint8_t first, uint8_t last)
{
    uint64_t low = word & ~ADB_WORD_TOPS;

    /* A top bit comes on from "first" in one sum, past "last" in the other. */

    return ((low + ADB_WORD_ONES * (0x80u - first))
            ^ (low + ADB_WORD_ONES * (0x7fu - last)))
           & ~word & ADB_WORD_TOPS;
}


static inline uint64_t
adb_word_lower(uint64_t word)
{
    return word | adb_word_between(word, 'A', 'Z') >> 2;
}


/* How many bytes come before the first mark. */
static inline size_t
adb_word_run(uint64_t marks)
{
    return marks != 0 ? (size_t) __builtin_ctzll(marks) / 8 : ADB_WORD;
}


/* The value of the first 1 to 8 bytes, which are decimal digits. */
static inline uint64_t
adb_word_decimal(uint64_t word, size_t digits)
{
    word <<= 8 * (ADB_WORD - digits);

    /* Each step joins neighbours: to 2 digits, to 4, to 8. */

    word = (word & 0x0f0f0f0f0f0f0f0f) * (10 << 8 | 1) >> 8;
    word = (word & 0x00ff00ff00ff00ff) * (100 << 16 | 1) >> 16;

    return (word & 0x0000ffff0000ffff) * ((uint64_t) 10000 << 32 | 1) >> 32;
}

#endif /* ADB_WORD_H */

/*
 * Drops the parts of a text in which no keyword can lie, at a fraction of the
 * automaton's cost. Keywords are added, then it is closed, then text is sifted.
 */

#ifndef ADB_SIEVE_H
#define ADB_SIEVE_H

#include "base/adb_buf.h"


#define ADB_SIEVE_BITS 16 /* of a word's number */


/* Starts zeroed. */
typedef struct {
    adb_buf_t heads; /* uint64_t: each keyword's first bytes, until closing */
    size_t    shortest;
    size_t    longest;
    bool      has_ascii_start;
    uint64_t  mask; /* of the bytes in a head that every keyword has */
    uint64_t  words[1 << ADB_SIEVE_BITS];
} adb_sieve_t;


/* Adds a folded keyword, which is not empty. */
void adb_sieve_add(adb_sieve_t *sieve, const uint8_t *keyword, size_t len);

/* Frees all that the sieve allocated. False if memory had run out. */
bool adb_sieve_close(adb_sieve_t *sieve);

/*
 * Shortens folded text in place, and returns its length. Every occurrence of a
 * keyword stays, also one that goes on in the block before or after, and none
 * is made.
 */
size_t adb_sieve_sift(const adb_sieve_t *sieve, uint8_t *text, size_t len);

#endif /* ADB_SIEVE_H */

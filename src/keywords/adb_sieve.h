/*
 * Drops the parts of a text in which no keyword can lie, at a fraction of the
 * automaton's cost.
 */

#ifndef ADB_SIEVE_H
#define ADB_SIEVE_H

#include "keywords/adb_keyword_set.h"


#define ADB_SIEVE_BITS 16 /* of a word's number */


/* Starts zeroed. */
typedef struct {
    size_t   shortest; /* or 8: the bytes in a keyword's head */
    size_t   longest;
    bool     has_ascii_start;
    uint64_t mask; /* of those bytes */
    uint64_t words[1 << ADB_SIEVE_BITS];
} adb_sieve_t;


/* Fills an empty sieve with a builder's keywords, of which there are some. */
void adb_sieve_fill(adb_sieve_t *sieve, const adb_keyword_builder_t *builder);

/*
 * Shortens folded text in place, and returns its length. Every occurrence of a
 * keyword stays, also one that goes on in the block before or after, and none
 * is made.
 */
size_t adb_sieve_sift(const adb_sieve_t *sieve, uint8_t *text, size_t len);

#endif /* ADB_SIEVE_H */

/*
 * A Bloom filter of the keywords' first bytes, with two bits in one word for
 * each. From a place that passes, the longest keyword's length is kept. A NUL,
 * which no keyword holds, stands for each run of text that is dropped.
 */

#include "keywords/adb_sieve.h"

#include "keywords/adb_word.h"


/* After a place that passes, so many are kept untested: hits come in runs. */
#define ADB_SIEVE_STRIDE 16


/* Returns a head's two bits, and sets the word that they are in. */
static inline uint64_t
adb_sieve_bits(uint64_t head, size_t *word)
{
    uint64_t hash = head * 0x9e3779b97f4a7c15;

    *word = hash >> (64 - ADB_SIEVE_BITS);

    return (uint64_t) 1 << (hash >> 42 & 63)
           | (uint64_t) 1 << (hash >> 36 & 63);
}


static void
adb_sieve_measure(void *data, adb_str_t keyword)
{
    adb_sieve_t *sieve = data;

    sieve->has_ascii_start |= (uint8_t) keyword.data[0] < 0x80;
    sieve->shortest = adb_min(sieve->shortest, keyword.len);
    sieve->longest = adb_max(sieve->longest, keyword.len);
}


static void
adb_sieve_add(void *data, adb_str_t keyword)
{
    size_t       word;
    uint64_t     head = 0;
    adb_sieve_t *sieve = data;

    memcpy(&head, keyword.data, sieve->shortest);

    uint64_t bits = adb_sieve_bits(head, &word);

    sieve->words[word] |= bits;
}


void
adb_sieve_fill(adb_sieve_t *sieve, const adb_keyword_builder_t *builder)
{
    sieve->shortest = sizeof(sieve->mask);

    adb_keyword_builder_each(builder, adb_sieve_measure, sieve);
    memset(&sieve->mask, 0xff, sieve->shortest);
    adb_keyword_builder_each(builder, adb_sieve_add, sieve);
}


/* The first place in [at, end) that passes, or end. Reads 7 bytes further. */
static size_t
adb_sieve_seek(const adb_sieve_t *sieve, const uint8_t *text, size_t at,
               size_t end)
{
    size_t   word;
    uint64_t head;

    for (; at < end; at++) {
        memcpy(&head, text + at, sizeof(head));

        if (!sieve->has_ascii_start && (head & ADB_WORD_TOPS) == 0) {
            at += sizeof(head) - 1;
            continue;
        }

        uint64_t bits = adb_sieve_bits(head & sieve->mask, &word);

        if ((sieve->words[word] & bits) == bits) {
            return at;
        }
    }

    return end;
}


size_t
adb_sieve_sift(const adb_sieve_t *sieve, uint8_t *text, size_t len)
{
    size_t reach = ADB_SIEVE_STRIDE + sieve->longest;

    if (len < 2 * reach) {
        return len;
    }

    /* The run [from, until) is to be kept; both ends of the text always are. */

    size_t kept = 0, from = 0, until = reach, last = len - reach, at = 0;

    do {
        at = adb_sieve_seek(sieve, text, at + ADB_SIEVE_STRIDE, last);

        if (at > until) {
            memmove(text + kept, text + from, until - from);
            kept += until - from;
            text[kept++] = '\0';
            from = at;
        }

        until = at + reach;
    } while (at < last);

    memmove(text + kept, text + from, len - from);

    return kept + len - from;
}

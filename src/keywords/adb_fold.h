/*
 * One spelling for text that differs only in case or spacing.
 *
 * Case is folded a character at a time, to lower case, so folding can stop and
 * resume between any two characters.  The functions keep no state.
 */

#ifndef ADB_FOLD_H
#define ADB_FOLD_H

#include "base/adb_str.h"


/* What may be read or written past the end of a text. */
#define ADB_FOLD_PADDING 32

/* Room for the folded form of len bytes: U+023A, of two, folds to three. */
#define ADB_FOLD_SIZE(len) ((len) + (len) / 2 + ADB_FOLD_PADDING)


static inline uint8_t
adb_fold_ascii(uint8_t c)
{
    return (uint8_t) (c + ((uint8_t) (c - 'A') < 26 ? 'a' - 'A' : 0));
}


/* Writes a character, folded, as up to 4 bytes of UTF-8; returns how many. */
size_t adb_fold_char(uint32_t c, uint8_t *out);

/*
 * Folds the case of text into out, which has ADB_FOLD_SIZE() bytes, and
 * returns the length.  Bytes that are not UTF-8 are copied, and added to *bad.
 */
size_t adb_fold_case(adb_str_t text, uint8_t *out, uint64_t *bad);

/*
 * Folds a search into out, likewise.  Besides case, each run of white space
 * and control characters becomes one space, none at either end, and invisible
 * marks such as direction overrides are dropped.  False if text is not UTF-8.
 * ADB_FOLD_PADDING bytes after the text must be readable.
 */
bool adb_fold_keyword(adb_str_t text, char *out, size_t *len);

/* UTF-8 text without the white space of any script at its ends. */
adb_str_t adb_fold_trim(adb_str_t text);


#endif /* ADB_FOLD_H */

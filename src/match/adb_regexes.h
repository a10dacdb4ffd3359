/*
 * Runs an image's regular expressions, as machine code and within a budget.
 *
 * PCRE2's own limit starts afresh at each place in the text, and counts a long
 * repeat as one step, so it allows quadratic time.  A callout before each item
 * meters the work instead.  An expression that uses up its share, or finds the
 * request's budget spent, does not match.
 */

#ifndef ADB_REGEXES_H
#define ADB_REGEXES_H

#include "match/adb_image.h"


/* One expression's share, in steps; a request may spend ADB_REGEX_SHARES. */
#define ADB_REGEX_STEPS(len) (20000 + 4 * (int64_t) (len))
#define ADB_REGEX_SHARES     4

typedef struct adb_regexes_s adb_regexes_t;


/* NULL when memory runs out.  Freeing accepts NULL. */
adb_regexes_t *adb_regexes_create(const adb_image_t *image, bool lazy);
void           adb_regexes_free(adb_regexes_t *regexes);

/* Gives a new budget, for a request whose URL has `len` bytes. */
void adb_regexes_begin(adb_regexes_t *regexes, size_t len);

/* Whether expression `n` is found in `text`. */
bool adb_regexes_match(adb_regexes_t *regexes, uint32_t n, adb_str_t text);


#endif /* ADB_REGEXES_H */

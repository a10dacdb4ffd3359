/*
 * Runs an image's regular expressions, as machine code and within a budget.
 *
 * PCRE2's own limit starts afresh at each place in the text, and counts a long
 * repeat as one step, so it allows quadratic time.  A callout before each item
 * meters the work instead.  An expression that uses up its share does not
 * match.
 *
 * For one request, each list has its own budget, so that no list can silence
 * another.  The first of it goes in full shares.  The rest goes in rations,
 * which are enough for ordinary work and cheap to waste.
 */

#ifndef ADB_REGEXES_H
#define ADB_REGEXES_H

#include "match/adb_image.h"


/* In steps. */
#define ADB_REGEX_SHARE(len) (20000 + 4 * (int64_t) (len))
#define ADB_REGEX_RATION     ((int64_t) 1000)

/* A list's budget. */
#define ADB_REGEX_SHARES  4
#define ADB_REGEX_RATIONS 250

typedef struct adb_regexes_s adb_regexes_t;


/* NULL when memory runs out.  Freeing accepts NULL. */
adb_regexes_t *adb_regexes_create(const adb_image_t *image, bool lazy);
void           adb_regexes_free(adb_regexes_t *regexes);

/* Gives new budgets, for a request whose URL has `len` bytes. */
void adb_regexes_begin(adb_regexes_t *regexes, size_t len);

/* Whether expression `n`, of a rule in `list`, is found in `text`. */
bool adb_regexes_match(adb_regexes_t *regexes, unsigned list, uint32_t n,
                       adb_str_t text);


#endif /* ADB_REGEXES_H */

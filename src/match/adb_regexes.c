/* Compiles an image's regular expressions, and meters their work. */

#include "match/adb_regexes.h"

#include <stdlib.h>

#include "match/adb_format.h"
#include "rules/adb_regex.h"


/* Moving over this many bytes costs as much as one step. */
#define BYTES_PER_STEP 8

#define STACK_BYTES (1 << 20)

typedef struct {
    pcre2_code *code; /* NULL if it does not compile */
    uint32_t    min_length;
    bool        compiled;
} slot_t;

struct adb_regexes_s {
    const adb_image_t   *image;
    pcre2_match_data    *data;
    pcre2_match_context *context;
    pcre2_jit_stack     *stack;
    int64_t              budget;   /* of each list, for full shares */
    adb_list_set_t       spenders; /* the lists whose `spent` is current */
    int64_t              spent[ADB_MAX_LISTS];
    int64_t              share;     /* what is left of the running match's */
    int64_t              surcharge; /* on each of its long items */
    size_t               position;  /* at its latest item */
    slot_t               slots[];
};


static int
meter(pcre2_callout_block *block, void *data)
{
    adb_regexes_t *regexes = data;
    ptrdiff_t moved = (ptrdiff_t) (block->current_position - regexes->position);

    regexes->position = block->current_position;
    regexes->share -= 1 + labs(moved) / BYTES_PER_STEP;

    /* An item like "a{500}" can read far and then fail where it began. */
    if (block->next_item_length >= strlen("a{2}")) {
        regexes->share -= regexes->surcharge;
    }

    return regexes->share < 0 ? PCRE2_ERROR_CALLOUT : 0;
}


/* Where executable memory is denied, PCRE2 interprets the expression. */
static void
compile(adb_regexes_t *regexes, uint32_t n)
{
    const adb_stored_regex_t *stored = &regexes->image->regexes[n];
    slot_t                   *slot = &regexes->slots[n];

    slot->compiled = true;
    slot->code =
        adb_regex_compile(adb_image_text(regexes->image, stored->source),
                          stored->match_case, NULL);

    if (slot->code) {
        (void) pcre2_jit_compile(slot->code, PCRE2_JIT_COMPLETE);
        (void) pcre2_pattern_info(slot->code, PCRE2_INFO_MINLENGTH,
                                  &slot->min_length);
    }
}


adb_regexes_t *
adb_regexes_create(const adb_image_t *image, bool lazy)
{
    uint32_t       count = image->health.regexes;
    adb_regexes_t *regexes =
        calloc(1, sizeof(*regexes) + count * sizeof(slot_t));

    if (regexes == NULL) {
        return NULL;
    }

    regexes->image = image;
    regexes->data = pcre2_match_data_create(1, NULL);
    regexes->context = pcre2_match_context_create(NULL);

    if (regexes->data == NULL || regexes->context == NULL) {
        adb_regexes_free(regexes);
        return NULL;
    }

    regexes->stack = pcre2_jit_stack_create(STACK_BYTES, STACK_BYTES, NULL);
    pcre2_jit_stack_assign(regexes->context, NULL, regexes->stack);
    pcre2_set_heap_limit(regexes->context, STACK_BYTES >> 10);
    pcre2_set_callout(regexes->context, meter, regexes);

    for (uint32_t n = 0; !lazy && n < count; n++) {
        compile(regexes, n);
    }

    return regexes;
}


void
adb_regexes_free(adb_regexes_t *regexes)
{
    if (regexes == NULL) {
        return;
    }

    for (uint32_t n = 0; n < regexes->image->health.regexes; n++) {
        pcre2_code_free(regexes->slots[n].code);
    }

    pcre2_jit_stack_free(regexes->stack);
    pcre2_match_context_free(regexes->context);
    pcre2_match_data_free(regexes->data);
    free(regexes);
}


void
adb_regexes_begin(adb_regexes_t *regexes, size_t len)
{
    regexes->budget = ADB_REGEX_SHARES * ADB_REGEX_SHARE(len);
    regexes->spenders = 0;
}


/* The steps that the list's next expression may take on `len` bytes. */
static int64_t
allowance(adb_regexes_t *regexes, unsigned list, size_t len)
{
    int64_t left;

    if (!(regexes->spenders & ADB_LIST_BIT(list))) {
        regexes->spenders |= ADB_LIST_BIT(list);
        regexes->spent[list] = 0;
    }

    left = regexes->budget - regexes->spent[list];

    if (left + ADB_REGEX_RATIONS * ADB_REGEX_RATION <= 0) {
        return 0;
    }

    return adb_min(adb_max(left, ADB_REGEX_RATION), ADB_REGEX_SHARE(len));
}


bool
adb_regexes_match(adb_regexes_t *regexes, unsigned list, uint32_t n,
                  adb_str_t text)
{
    slot_t *slot = &regexes->slots[n];
    int64_t share = allowance(regexes, list, text.len);
    int     result;

    if (!slot->compiled) {
        compile(regexes, n);
    }

    if (slot->code == NULL || text.len < slot->min_length || share == 0) {
        return false;
    }

    regexes->surcharge = slot->min_length / (8 * BYTES_PER_STEP);
    regexes->share = share;
    regexes->position = 0;

    result = pcre2_match(slot->code, (PCRE2_SPTR) text.data, text.len, 0, 0,
                         regexes->data, regexes->context);

    regexes->spent[list] += share - regexes->share;

    return result >= 0;
}

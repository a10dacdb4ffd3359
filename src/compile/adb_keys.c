/*
 * Picks the key under which each rule is to be found.
 *
 * A rule that names only a host is keyed by it.  Any other offers several keys:
 * its host, each shortcut in its pattern, its pages.  The best is the one that
 * the fewest requests have, and how many rules offer a key is a good guide to
 * that.  So one pass counts the offers and a second takes the cheapest.
 *
 * A key that has BUCKET_CAP rules is full, and sends the next rule to its next
 * key, even to one that is not at the start of a word.  Only when all of its
 * keys are full does a rule overfill the emptiest: that still costs less than
 * the special list, which is left to rules that offer nothing.
 */

#include <stdlib.h>

#include "compile/adb_draft.h"


#define BUCKET_CAP 32

/* So few rules without a word are tried faster than grams are scanned for. */
#define FEW_LOOSE_RULES 8

/* Costs that outweigh any count of offers, and one another. */
#define COST_COMMON ((uint64_t) 1 << 20)
#define COST_GRAM   ((uint64_t) 1 << 28)
#define COST_FULL   ((uint64_t) 1 << 32)
#define COST_NONE   UINT64_MAX

#define PAGE_FLAGS (ADB_RULE_ALLOW_PAGE | ADB_RULE_GENERICBLOCK)

/* Keys that hash alike share a tally, which only blurs the choice. */
typedef struct {
    uint16_t offers;
    uint16_t load;
} tally_t;

typedef struct {
    adb_key_t  key;
    adb_tier_t tier;
    uint64_t   hash;
    size_t     offset;
    uint64_t   cost;
} choice_t;

typedef struct {
    adb_draft_t *draft;
    adb_image_t  view;
    tally_t     *tallies;
    uint32_t     tally_shift;
    bool         counting; /* the first pass */
    adb_buf_t    loose;    /* the numbers of rules that wait for a gram */

    /* The rule in hand. */
    adb_rule_id_t        rule;
    const adb_options_t *options;
    adb_str_t            pattern;
    choice_t             best;

    /* One piece of its pattern, folded as a URL is. */
    char folded[ADB_PATTERN_MAX + 32];
} chooser_t;


/* Words that a great many URLs have, though few rules do. */
static bool
is_common(uint64_t word)
{
    /* clang-format off */
    static const char words[][8] = {
        "com", "www", "net", "org", "js", "css", "png", "jpg", "gif", "svg",
        "webp", "html", "php", "json", "min", "cdn", "static", "assets", "img",
        "images", "image", "media", "api", "wp", "content", "uploads", "google",
        "id", "v", "0", "1", "2"
    };
    /* clang-format on */
    bool common = false;

    for (size_t i = 0; i < adb_countof(words); i++) {
        common |= adb_window(words[i]) == word;
    }

    return common;
}


static tally_t *
tally_of(const chooser_t *c, uint64_t hash)
{
    return &c->tallies[hash >> c->tally_shift];
}


/* Counts a key in the first pass, and prices it in the second. */
static uint64_t
price(const chooser_t *c, uint64_t hash, unsigned weight)
{
    tally_t *tally = tally_of(c, hash);

    if (c->counting) {
        tally->offers += tally->offers < UINT16_MAX;
        return 0;
    }

    return (uint64_t) (tally->offers + tally->load + 1) * weight
           + (tally->load >= BUCKET_CAP ? tally->load * COST_FULL : 0);
}


static void
offer(chooser_t *c, choice_t choice, unsigned weight)
{
    choice.cost += price(c, choice.hash, weight);

    if (choice.cost < c->best.cost) {
        c->best = choice;
    }
}


/* The length of the whole host that a rule starts with, or 0. */
static size_t
host_length(const adb_options_t *options, adb_str_t pattern)
{
    size_t len = 0;

    if (options->form <= ADB_FORM_SUBDOMAINS) {
        return pattern.len;
    }

    if (!(options->flags & ADB_RULE_ANCHOR_HOST)) {
        return 0;
    }

    for (; len < pattern.len; len++) {
        char c = pattern.data[len];

        if (!adb_is_alpha(c) && !adb_is_digit(c) && c != '.' && c != '-'
            && c != '_') {
            break;
        }
    }

    /* Within an IPv6 host, ":" and "^" end nothing; but it starts with "[". */
    return len < pattern.len && strchr("^/:", pattern.data[len]) ? len : 0;
}


/* Whether a word of the URL starts with the pattern, or ends with it. */
static bool
is_bounded(const chooser_t *c, uint32_t anchors)
{
    return c->options->form == ADB_FORM_LABELS || (c->options->flags & anchors);
}


/* Offers the keys at the word that starts `at` bytes into `known` ones. */
static void
offer_word(chooser_t *c, size_t offset, size_t at, size_t known)
{
    uint64_t window = adb_window(c->folded + at),
             word = adb_window_word(window);
    size_t   len = strnlen(c->folded + at, sizeof(window));
    uint64_t common = !c->counting && is_common(word) ? COST_COMMON : 0;

    /* Every URL has its scheme. */
    if (word == adb_window("http\0\0\0") || word == adb_window("https\0\0")) {
        return;
    }

    if (at + sizeof(window) <= known) {
        offer(c,
              (choice_t){ ADB_KEY_WORD, ADB_TIER_SHORTCUT,
                          adb_number_hash(window), offset + at,
                          common ? 64 : 0 },
              4);
    }

    if (len < sizeof(window) && at + len < known) {
        offer(c,
              (choice_t){ ADB_KEY_WORD, ADB_TIER_SHORT_SHORTCUT,
                          adb_number_hash(word), offset + at, common },
              len > 3 ? 12 : 96 / len);
    }
}


static void
offer_grams(chooser_t *c, size_t offset, size_t at, size_t known)
{
    uint64_t window = adb_window(c->folded + at);

    if (at + 8 <= known) {
        offer(c,
              (choice_t){ ADB_KEY_GRAM8, ADB_TIER_SHORTCUT,
                          adb_number_hash(window), offset + at, COST_GRAM },
              1);
    }

    if (at + 4 <= known) {
        offer(c,
              (choice_t){ ADB_KEY_GRAM4, ADB_TIER_SHORT_SHORTCUT,
                          adb_number_hash((uint32_t) window), offset + at,
                          COST_GRAM + COST_COMMON },
              1);
    }
}


static void
offer_piece(chooser_t *c, adb_str_t piece, bool grams)
{
    size_t offset = (size_t) (piece.data - c->pattern.data), known = piece.len;
    bool   after_gap =
        offset == 0
        && is_bounded(c, ADB_RULE_ANCHOR_START | ADB_RULE_ANCHOR_HOST);

    for (size_t i = 0; i < piece.len; i++) {
        char b = piece.data[i];

        c->folded[i] = adb_is_alpha(b) || adb_is_digit(b) ? adb_lower(b) : '\0';
    }

    memset(c->folded + piece.len, 0, sizeof(uint64_t));
    known += offset + piece.len == c->pattern.len
             && is_bounded(c, ADB_RULE_ANCHOR_END);

    for (size_t at = 0; at < piece.len; at++) {
        if (grams) {
            offer_grams(c, offset, at, known);

        } else if (after_gap && c->folded[at]) {
            offer_word(c, offset, at, known);
        }

        after_gap = !c->folded[at];
    }
}


static void
offer_shortcuts(chooser_t *c, bool grams)
{
    for (adb_str_t rest = c->pattern; rest.len;) {
        offer_piece(c, adb_str_cut(&rest, '*'), grams);
    }
}


static const uint64_t *
labels_of(const chooser_t *c, const adb_domain_set_t *set)
{
    return adb_buf_items(&c->draft->labels, uint64_t) + set->first;
}


/* A set of domains is a key if each one that it includes has a label. */
static void
offer_domains(chooser_t *c, adb_key_t key, const adb_domain_set_t *set,
              uint64_t cost)
{
    if (!set->positive || set->regexes) {
        return;
    }

    for (uint32_t i = 0; i < set->names; i++) {
        uint64_t label = labels_of(c, set)[i];

        cost += label ? adb_min(price(c, label, 4), COST_COMMON / 256) : 0;
    }

    if (cost < c->best.cost) {
        c->best = (choice_t){ key, ADB_TIER_PAGE, 0, 0, cost };
    }
}


static void
take_in_hand(chooser_t *c, adb_rule_id_t rule)
{
    c->rule = rule;
    c->options = adb_image_options(&c->view, rule);
    c->pattern = adb_image_pattern(&c->view, rule);
    c->best = (choice_t){ ADB_KEY_TYPE, ADB_TIER_SPECIAL, 0, 0, COST_NONE };
}


static void
offer_all(chooser_t *c)
{
    adb_str_t host =
        adb_str_head(c->pattern, host_length(c->options, c->pattern));

    if (host.len) {
        offer(
            c,
            (choice_t){ ADB_KEY_HOST, ADB_TIER_HOST, adb_name_hash(host), 0,
                        adb_str_index(host, '.') < host.len ? 0 : COST_COMMON },
            2);
    }

    offer_shortcuts(c, false);
    offer_domains(c, ADB_KEY_FROM, &c->options->from, 16);
    offer_domains(c, ADB_KEY_TO, &c->options->to, COST_COMMON / 2);
}


static void
post_to(chooser_t *c, size_t table, uint64_t hash, size_t offset)
{
    adb_posting_t *posting =
        adb_buf_push(&c->draft->postings[table], adb_posting_t);

    if (posting) {
        posting->hash = hash;
        posting->rule = c->rule;
        posting->tag = adb_key_is_shortcut(table % ADB_KEY_COUNT) ? adb_min(offset, ADB_ANYWHERE) : adb_hash_tag(hash);
    }
}


static void
post_key(chooser_t *c, uint64_t hash, size_t offset)
{
    if (c->options->types) {
        post_to(c, ADB_INDEX_REQUEST + c->best.key, hash, offset);
    }

    if (c->options->flags & PAGE_FLAGS) {
        post_to(c, ADB_INDEX_PAGE + c->best.key, hash, offset);
    }
}


static void
post_special(chooser_t *c)
{
    for (uint32_t type = 1; type < 1u << ADB_TYPE_COUNT; type <<= 1) {
        if (c->options->types & type) {
            post_to(c, ADB_INDEX_REQUEST + ADB_KEY_TYPE, adb_number_hash(type),
                    ADB_ANYWHERE);
        }
    }

    if (c->options->flags & PAGE_FLAGS) {
        post_to(c, ADB_INDEX_PAGE + ADB_KEY_TYPE,
                adb_number_hash(1u << ADB_TYPE_DOCUMENT), ADB_ANYWHERE);
    }
}


static void
post_domains(chooser_t *c, const adb_domain_set_t *set)
{
    for (uint32_t i = 0; i < set->names; i++) {
        if (labels_of(c, set)[i]) {
            post_key(c, labels_of(c, set)[i], ADB_ANYWHERE);
        }
    }
}


static void
post_shortcut(chooser_t *c)
{
    tally_t *tally = tally_of(c, c->best.hash);
    bool     placed = c->options->form != ADB_FORM_LABELS
                  && adb_str_index(c->pattern, '*') == c->pattern.len;

    tally->load += tally->load < UINT16_MAX;
    c->draft->largest_bucket = adb_max(c->draft->largest_bucket, tally->load);
    post_key(c, c->best.hash, placed ? c->best.offset : ADB_ANYWHERE);
}


static void
post_best(chooser_t *c)
{
    c->draft->tiers[c->best.tier]++;

    if (c->best.key == ADB_KEY_TYPE) {
        post_special(c);

    } else if (c->best.key == ADB_KEY_FROM) {
        post_domains(c, &c->options->from);

    } else if (c->best.key == ADB_KEY_TO) {
        post_domains(c, &c->options->to);

    } else {
        post_shortcut(c);
    }
}


/* "@@||host" without pages of its own says that the host may be a page. */
static void
post_vouch(chooser_t *c)
{
    const adb_options_t *options = c->options;
    size_t               len;

    if (!(options->flags & ADB_RULE_EXCEPTION) || options->from.positive
        || options->action != ADB_ACTION_BLOCK
        || options->form == ADB_FORM_EXACT_HOST
        || options->form == ADB_FORM_SUBDOMAINS)
    {
        return;
    }

    len = host_length(options, c->pattern);

    if (len) {
        post_to(c, ADB_TABLE_VOUCH,
                adb_name_hash(adb_str_head(c->pattern, len)), 0);
    }
}


static bool
needs_choice(const adb_options_t *options)
{
    return options->form > ADB_FORM_SUBDOMAINS
           && options->form != ADB_FORM_KEYWORD;
}


static void
place_rule(chooser_t *c, adb_keyword_builder_t *keywords)
{
    post_vouch(c);

    if (c->options->form == ADB_FORM_KEYWORD) {
        c->draft->tiers[ADB_TIER_KEYWORD]++;
        adb_keyword_builder_add(keywords, c->pattern, c->rule,
                                ADB_LIST_BIT(c->options->list));
        return;
    }

    if (!needs_choice(c->options)) {
        c->draft->tiers[ADB_TIER_HOST]++;
        c->best.key = ADB_KEY_HOST;
        post_key(c, adb_name_hash(c->pattern), ADB_ANYWHERE);
        return;
    }

    offer_all(c);

    if (c->best.cost < COST_FULL) {
        post_best(c);

    } else {
        adb_buf_append(&c->loose, &c->rule, sizeof(c->rule));
    }
}


/* Places the rules that have no key yet, or only full ones. */
static void
place_loose_rules(chooser_t *c)
{
    const adb_rule_id_t *rules = adb_buf_items(&c->loose, adb_rule_id_t);
    size_t               count = adb_buf_count(&c->loose, adb_rule_id_t);

    c->counting = true;

    for (size_t i = 0; i < count; i++) {
        take_in_hand(c, rules[i]);
        offer_shortcuts(c, true);
    }

    c->counting = false;

    for (size_t i = 0; i < count; i++) {
        choice_t without_grams;

        take_in_hand(c, rules[i]);
        offer_all(c);
        without_grams = c->best;
        offer_shortcuts(c, true);

        if (c->best.cost == COST_NONE) {
            adb_buf_append(&c->draft->keyless, &c->rule, sizeof(c->rule));
        }

        if (count <= FEW_LOOSE_RULES) {
            c->best = without_grams;
        }

        post_best(c);
    }
}


/* Makes about two tallies for each key that will be offered. */
static bool
make_tallies(chooser_t *c)
{
    size_t bytes = 0, count = 1024;

    for (adb_rule_id_t i = 0; i < c->view.health.rules; i++) {
        if (needs_choice(adb_image_options(&c->view, i))) {
            bytes += c->view.rules[i].pattern_len;
        }
    }

    while (count < bytes / 2 && count < (size_t) 1 << 26) {
        count *= 2;
    }

    c->tally_shift = adb_index_shift(count);
    c->tallies = calloc(count, sizeof(tally_t));

    return c->tallies != NULL;
}


static void
place_rules(chooser_t *c, adb_keyword_builder_t *keywords)
{
    c->counting = true;

    for (adb_rule_id_t i = 0; i < c->view.health.rules; i++) {
        if (needs_choice(adb_image_options(&c->view, i))) {
            take_in_hand(c, i);
            offer_all(c);
        }
    }

    c->counting = false;

    for (adb_rule_id_t i = 0; i < c->view.health.rules; i++) {
        take_in_hand(c, i);
        place_rule(c, keywords);
    }

    place_loose_rules(c);
}


adb_status_t
adb_keys_choose(adb_draft_t *draft, adb_error_t *err)
{
    chooser_t c = { .draft = draft, .view = adb_draft_view(draft) };
    adb_keyword_builder_t *keywords = adb_keyword_builder_create();
    bool                   ready = keywords && make_tallies(&c);
    adb_status_t           status;

    if (ready) {
        place_rules(&c, keywords);
    }

    if (!ready || c.loose.failed || draft->keyless.failed) {
        status = adb_fail_memory(err);

    } else {
        status = adb_keyword_builder_finish(
            keywords, &draft->sections[ADB_SECTION_KEYWORDS], err);
    }

    adb_keyword_builder_free(keywords);
    adb_buf_free(&c.loose);
    free(c.tallies);

    return status;
}

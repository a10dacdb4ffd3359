/*
 * The weighing of evidence. Weights are natural logarithms of odds: 3 is 20 to
 * 1. bench/suite_aggregate.py measures the effect of a change to any of them.
 */

#include "stats/adb_evidence.h"

#include <math.h>


/* A prior counts as this many examples. */
#define ADB_PRIOR_WEIGHT 12.0f

/* Some routes stand beside a parameter, so no one word counts for more. */
#define ADB_WORD_FLOOR (-3.5f)

/* More strangers than this are too many to be a site's routes. */
#define ADB_ROUTES_MAX 64

#define ADB_GLOSSARY_PROBES 8

enum {
    ADB_TURN_END = 1,
    ADB_TURN_VALUE
};

/* How a child's requests go on, compared with those of its siblings. */
typedef struct {
    bool shares;  /* some reach a known word that the siblings' do */
    bool differs; /* most go where the siblings' never do */
} adb_likeness_t;

/* clang-format off */

/* The share of each shape among routes, and among values. */
static const float adb_shape_priors[ADB_SHAPE_COUNT][ADB_ROLES] = {
    [ADB_SHAPE_RESERVED] = { 0.080f, 0.001f },
    [ADB_SHAPE_KNOWN]    = { 0.680f, 0.030f },
    [ADB_SHAPE_VERSION]  = { 0.020f, 0.004f },
    [ADB_SHAPE_PARTLY]   = { 0.080f, 0.050f },
    [ADB_SHAPE_PLAIN]    = { 0.090f, 0.420f },
    [ADB_SHAPE_COMPOUND] = { 0.020f, 0.140f },
    [ADB_SHAPE_SLUG]     = { 0.005f, 0.070f },
    [ADB_SHAPE_NUMBERED] = { 0.012f, 0.130f },
    [ADB_SHAPE_CODE]     = { 0.010f, 0.125f },
    [ADB_SHAPE_ODD]      = { 0.003f, 0.030f },
};

/* The same for words seen once, twice, 3-4 times, 5-9 times and more. */
static const float adb_frequency_priors[ADB_FREQUENCIES][ADB_ROLES] = {
    { 0.25f, 0.70f },
    { 0.15f, 0.13f },
    { 0.15f, 0.08f },
    { 0.15f, 0.045f },
    { 0.30f, 0.045f },
};

/* clang-format on */


static unsigned
adb_frequency(const adb_node_t *node)
{
    uint64_t n = node->pass.requests;

    return (n > 1) + (n > 2) + (n > 4) + (n > 9);
}


static float
adb_clamp(float x, float low, float high)
{
    return x < low ? low : x > high ? high : x;
}


/* The label's entry, or the empty one that would be it; NULL if neither. */
static adb_gloss_t *
adb_glossary_slot(const adb_habits_t *habits, const adb_node_t *node)
{
    uint64_t key = node->hash ^ habits->origin;

    for (size_t i = 0; habits->glossary && i < ADB_GLOSSARY_PROBES; i++) {
        adb_gloss_t *gloss =
            &habits->glossary[(key + i) & (habits->glossary_size - 1)];

        if (gloss->key == key || gloss->key == 0) {
            return gloss;
        }
    }

    return NULL;
}


static adb_gloss_t
adb_glossary_read(const adb_habits_t *habits, const adb_node_t *node)
{
    const adb_gloss_t *gloss = adb_glossary_slot(habits, node);

    return gloss ? *gloss : (adb_gloss_t){ 0 };
}


void
adb_habits_learn(adb_habits_t *habits, const adb_node_t *word, adb_role_t role)
{
    adb_gloss_t *gloss = adb_glossary_slot(habits, word);

    if (gloss) {
        gloss->key = word->hash ^ habits->origin;
        gloss->was[role] += gloss->was[role] < UINT16_MAX;
    }

    if (word->shape != ADB_SHAPE_FILE) {
        habits->examples[role]++;
        habits->shapes[role][word->shape]++;
        habits->frequencies[role][adb_frequency(word)]++;
    }
}


void
adb_habits_learn_context(adb_habits_t *habits, const adb_node_t *node,
                         adb_role_t role)
{
    adb_gloss_t *gloss = adb_glossary_slot(habits, node);

    if (gloss && node->shape != ADB_SHAPE_STAR) {
        gloss->key = node->hash ^ habits->origin;
        gloss->led_to[role] += gloss->led_to[role] < UINT16_MAX;
    }
}


bool
adb_habits_expect_value(const adb_habits_t *habits, const adb_node_t *node)
{
    return adb_glossary_read(habits, node).led_to[ADB_ROLE_VALUE] > 0;
}


/* The log-odds for a value of a trait that was seen so often in each role. */
static float
adb_habits_weigh(const adb_habits_t *habits, const float prior[ADB_ROLES],
                 uint32_t in_routes, uint32_t in_values)
{
    float route =
        ((float) in_routes + ADB_PRIOR_WEIGHT * prior[ADB_ROLE_ROUTE])
        / ((float) habits->examples[ADB_ROLE_ROUTE] + ADB_PRIOR_WEIGHT);
    float value =
        ((float) in_values + ADB_PRIOR_WEIGHT * prior[ADB_ROLE_VALUE])
        / ((float) habits->examples[ADB_ROLE_VALUE] + ADB_PRIOR_WEIGHT);

    /* One crowded parameter says little about the next: keep some prior. */
    return logf((0.75f * value + 0.25f * prior[ADB_ROLE_VALUE])
                / (0.9f * route + 0.1f * prior[ADB_ROLE_ROUTE]));
}


static float
adb_spelling_weight(const adb_habits_t *habits, adb_shape_t shape)
{
    return adb_habits_weigh(habits, adb_shape_priors[shape],
                            habits->shapes[ADB_ROLE_ROUTE][shape],
                            habits->shapes[ADB_ROLE_VALUE][shape]);
}


static float
adb_frequency_weight(const adb_habits_t *habits, unsigned frequency)
{
    return adb_habits_weigh(habits, adb_frequency_priors[frequency],
                            habits->frequencies[ADB_ROLE_ROUTE][frequency],
                            habits->frequencies[ADB_ROLE_VALUE][frequency]);
}


static uint64_t
adb_turn_key(const adb_habits_t *habits, const adb_node_t *next)
{
    bool known = adb_shape_is_route(next->shape)
                 || (!adb_shape_is_id(next->shape)
                     && adb_glossary_read(habits, next).was[ADB_ROLE_ROUTE]);

    return known ? next->hash : ADB_TURN_VALUE;
}


/* The turn's index, or that of an empty one; of any, when there is neither. */
static size_t
adb_turn_index(const adb_siblings_t *s, uint64_t key)
{
    size_t i = key % ADB_TURNS_MAX;

    for (size_t n = 0; n < ADB_TURNS_MAX / 8; n++) {
        if (s->turns[i].key == key || s->turns[i].key == 0) {
            break;
        }

        i = (i + 1) % ADB_TURNS_MAX;
    }

    return i;
}


static void
adb_turn_add(adb_siblings_t *s, uint64_t key, uint64_t requests)
{
    adb_turn_t *turn = &s->turns[adb_turn_index(s, key)];

    turn->key = turn->key ? turn->key : key;
    turn->requests += requests;
}


/* The requests that take a turn from other children than the one with "own". */
static uint64_t
adb_turn_others(const adb_siblings_t *s, uint64_t key, uint64_t own)
{
    uint64_t all = s->turns[adb_turn_index(s, key)].requests;

    return all - adb_min(all, own);
}


static void
adb_siblings_survey_turns(adb_siblings_t *s)
{
    s->has_turns = true;
    memset(s->turns, 0, sizeof(s->turns));

    adb_trie_each_child(s->trie, s->parent, child)
    {
        if (child->shape != ADB_SHAPE_STAR && !adb_node_is_open_word(child)) {
            continue;
        }

        s->pooled += child->pass.requests;
        adb_turn_add(s, ADB_TURN_END, child->end.requests);

        adb_trie_each_child(s->trie, child, next)
        {
            adb_turn_add(s, adb_turn_key(s->habits, next), next->pass.requests);
        }
    }
}


void
adb_siblings_survey(adb_siblings_t *s, const adb_trie_t *trie,
                    const adb_habits_t *habits, const adb_node_t *parent)
{
    memset(s, 0, offsetof(adb_siblings_t, turns));
    s->trie = trie;
    s->habits = habits;
    s->parent = parent;

    adb_trie_each_child(trie, parent, child)
    {
        if (adb_node_is_open_word(child)) {
            s->words++;
            s->once += child->pass.requests <= 1;
            s->twice += child->pass.requests == 2;
            s->strangers += adb_shape_is_stranger(child->shape);
            s->files += child->shape == ADB_SHAPE_FILE;
            s->known += child->shape == ADB_SHAPE_KNOWN;
            s->requests += child->pass.requests;
        }
    }

    if (s->words && parent->children > 1) {
        adb_siblings_survey_turns(s);
    }
}


/* Whether, among the siblings' requests, so few are next to none. */
static bool
adb_is_negligible(uint64_t requests, uint64_t of)
{
    return requests <= of / 200;
}


static adb_likeness_t
adb_likeness(const adb_siblings_t *s, const adb_node_t *child)
{
    adb_likeness_t likeness = { false, false };
    uint64_t       others = s->pooled - child->pass.requests;
    uint64_t       to_values = 0, apart = 0;

    if (!s->has_turns) {
        return likeness;
    }

    adb_trie_each_child(s->trie, child, next)
    {
        uint64_t key = adb_turn_key(s->habits, next), n = next->pass.requests;

        if (key == ADB_TURN_VALUE) {
            to_values += n;

        } else if (adb_is_negligible(adb_turn_others(s, key, n), others)) {
            apart += n;

        } else {
            likeness.shares = true;
        }
    }

    if (adb_is_negligible(adb_turn_others(s, ADB_TURN_VALUE, to_values),
                          others)) {
        apart += to_values;
    }

    if (adb_is_negligible(adb_turn_others(s, ADB_TURN_END, child->end.requests),
                          others))
    {
        apart += child->end.requests;
    }

    likeness.differs = others >= 4 && apart > child->pass.requests / 2;

    return likeness;
}


float
adb_siblings_prior(const adb_siblings_t *s)
{
    const adb_node_t *parent = s->parent;
    adb_gloss_t       gloss = adb_glossary_read(s->habits, parent);
    char              buf[ADB_LABEL_MAX];
    float             odds;

    /* A handful of words is no parameter, until the origin has shown some. */
    odds = -11.0f + 3.0f * (float) adb_min(s->habits->word_parameters, 2)
           + 0.5f * (float) adb_min(s->habits->id_parameters, 4)
           + (s->habits->word_parameters > 2 ? 1.0f : 0.0f);

    if (parent->parent == ADB_ROOT) {
        return odds - 6.0f;
    }

    if (parent->star) {
        return odds + (parent->flags & ADB_NODE_FOLDS_TOKENS ? 1.0f : -1.5f);
    }

    if (gloss.led_to[ADB_ROLE_VALUE] > gloss.led_to[ADB_ROLE_ROUTE]) {
        return odds + 3.0f;
    }

    if (parent->shape == ADB_SHAPE_STAR) {
        return odds - 1.0f;
    }

    return adb_str_ends(adb_trie_label(s->trie, parent, buf), ADB_STR("s"))
               ? odds + 2.0f
               : odds;
}


/* "novelty", from 0 to 1, is how far to believe a word that was seen once. */
static float
adb_word_evidence(const adb_siblings_t *s, const adb_node_t *word,
                  float novelty)
{
    adb_gloss_t gloss = adb_glossary_read(s->habits, word);
    unsigned    frequency = adb_frequency(word);
    float       spelling, odds;

    if (word->shape == ADB_SHAPE_FILE) {
        /* It takes hundreds of new names to outgrow a folder of assets. */
        return frequency ? -0.05f : 0.04f * novelty;
    }

    spelling = adb_spelling_weight(s->habits, word->shape);
    odds = spelling + adb_frequency_weight(s->habits, frequency);

    if (gloss.was[ADB_ROLE_VALUE] > gloss.was[ADB_ROLE_ROUTE]) {
        return adb_shape_is_route(word->shape) ? 1.0f : 4.0f;
    }

    if (gloss.was[ADB_ROLE_ROUTE]) {
        return ADB_WORD_FLOOR;
    }

    if (adb_shape_is_stranger(word->shape) && adb_likeness(s, word).shares) {
        odds += 1.0f;

        /* Where routes are known words, strangers that act alike are not. */
        if (s->habits->examples[ADB_ROLE_ROUTE] >= 20 && spelling > 1.0f
            && s->strangers * 10 >= s->words * 9)
        {
            return adb_max(odds, 1.0f);
        }
    }

    if (frequency > 0 && s->words > 3) {
        odds = adb_min(odds, frequency == 1 ? novelty : novelty - 0.5f);
        return adb_max(odds, adb_shape_is_route(word->shape) ? ADB_WORD_FLOOR
                                                             : -1.0f);
    }

    return odds > 0 && s->words > 3 ? odds * novelty
                                    : adb_max(odds, ADB_WORD_FLOOR);
}


float
adb_siblings_evidence(const adb_siblings_t *s)
{
    float words = (float) s->words;
    float novelty = adb_clamp(((float) s->once / words - 0.15f) / 0.35f, 0, 1);
    float odds = 0;

    /* Even a parameter with favourites shows this many values. */
    float expected = adb_min(powf((float) s->requests, 0.55f), 20.0f);

    adb_trie_each_child(s->trie, s->parent, child)
    {
        if (adb_node_is_open_word(child)) {
            odds += adb_word_evidence(s, child, novelty);
        }
    }

    if (s->strangers > ADB_ROUTES_MAX && s->strangers * 4 >= s->words * 3) {
        odds += 2.0f * (float) (s->strangers - ADB_ROUTES_MAX);
    }

    return odds - 1.5f * adb_max(expected - words, 0);
}


/* A heavy row at the top of a site, among the one-off paths of a scanner. */
static bool
adb_stands_out(const adb_siblings_t *s, const adb_node_t *child)
{
    return s->parent->parent == ADB_ROOT && child->pass.requests >= 5
           && s->twice * 20 <= s->once;
}


bool
adb_siblings_spare(const adb_siblings_t *s, const adb_node_t *child)
{
    const adb_habits_t *habits = s->habits;
    adb_gloss_t         gloss = adb_glossary_read(habits, child);
    adb_likeness_t      likeness = adb_likeness(s, child);
    uint64_t            requests = child->pass.requests;

    if (gloss.was[ADB_ROLE_VALUE] > gloss.was[ADB_ROLE_ROUTE]) {
        return false;
    }

    if (child->shape == ADB_SHAPE_FILE) {
        return s->files * 10 <= s->words && (requests > 2 || likeness.differs);
    }

    if (!adb_shape_is_route(child->shape) && !gloss.was[ADB_ROLE_ROUTE]) {
        return likeness.differs ? requests >= 8 && s->pooled >= 2 * requests
                                : !likeness.shares && adb_stands_out(s, child);
    }

    /* Where values are ordinary words, a known one proves nothing. */
    if (s->known > 8 || habits->shapes[ADB_ROLE_VALUE][ADB_SHAPE_KNOWN] > 8) {
        return (likeness.differs && requests > 2)
               || (!likeness.shares && adb_stands_out(s, child));
    }

    return likeness.differs || child->shape == ADB_SHAPE_RESERVED
           || (child->children == 0 && (requests > 2 || s->words < 20));
}

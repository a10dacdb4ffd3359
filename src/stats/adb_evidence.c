/*
 * The weighing of evidence. Weights are natural logarithms of odds: 3 is 20 to
 * 1. bench/suite_aggregate.py measures the effect of a change to any of them.
 */

#include "stats/adb_evidence.h"

#include <math.h>


/* Some routes stand beside a parameter, so no one word counts for more. */
#define ADB_WORD_FLOOR (-3.5f)

/*
 * More recurring strangers than this are too many to be routes, if they are
 * used alike; and more than the second, if nothing tells them apart.
 */
#define ADB_ALIKE_MAX  48
#define ADB_LEAVES_MAX 160

#define ADB_PROFILE_BINS 16

/* The requests that set a path apart from a scanner's. */
#define ADB_HEAVY 5

/* Against an origin's first parameter, where nothing suggests one. */
#define ADB_FIRST_DOUBT 8.0f

/* For a parameter of words, in an origin that has shown 0, 1, 2 or more. */
static const float adb_parameter_odds[] = { -11, -8, -5, -4 };

enum {
    ADB_TURN_END = 1,
    ADB_TURN_VALUE
};

/* How a child's requests go on, compared with those of the likely values. */
typedef struct {
    bool shares;  /* some reach a known word that theirs do */
    bool strays;  /* several go where theirs hardly do */
    bool differs; /* most go where theirs never do */
} adb_likeness_t;


static float
adb_clamp(float x, float low, float high)
{
    return x < low ? low : x > high ? high : x;
}


static uint64_t
adb_turn_key(const adb_habits_t *habits, const adb_node_t *next)
{
    bool known = adb_shape_is_route(next->shape)
                 || (!adb_shape_is_id(next->shape)
                     && adb_habits_gloss(habits, next).was[ADB_ROLE_ROUTE]);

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


static uint64_t
adb_voters(const adb_node_t *child, uint64_t requests)
{
    return child->shape == ADB_SHAPE_STAR ? requests : requests > 0;
}


static void
adb_turn_add(adb_siblings_t *s, const adb_node_t *child, uint64_t key,
             uint64_t requests)
{
    adb_turn_t *turn = &s->turns[adb_turn_index(s, key)];

    turn->key = turn->key ? turn->key : key;
    turn->requests += requests;
    turn->voters += adb_voters(child, requests);
}


static bool
adb_is_likely_value(const adb_node_t *node)
{
    return node->shape == ADB_SHAPE_STAR
           || (adb_node_is_open_word(node)
               && adb_shape_is_stranger(node->shape));
}


static void
adb_siblings_survey_turns(adb_siblings_t *s)
{
    memset(s->turns, 0, sizeof(s->turns));

    adb_trie_each_child(s->trie, s->parent, child)
    {
        if (!adb_is_likely_value(child)) {
            continue;
        }

        s->pooled += child->pass.requests;
        s->voters += adb_voters(child, child->pass.requests);
        adb_turn_add(s, child, ADB_TURN_END, child->end.requests);

        adb_trie_each_child(s->trie, child, next)
        {
            adb_turn_add(s, child, adb_turn_key(s->habits, next),
                         next->pass.requests);
        }
    }
}


static void
adb_census_add(adb_census_t *census, const adb_node_t *word)
{
    census->words++;
    census->strangers += adb_shape_is_stranger(word->shape);
    census->known += word->shape == ADB_SHAPE_KNOWN;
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
        if (!adb_node_is_open_word(child)) {
            continue;
        }

        adb_census_add(&s->all, child);
        s->once += child->pass.requests <= 1;
        s->files += child->shape == ADB_SHAPE_FILE;
        s->requests += child->pass.requests;
        s->known_requests +=
            adb_shape_is_route(child->shape) ? child->pass.requests : 0;

        if (child->pass.requests <= 2) {
            adb_census_add(&s->rare, child);
        }
    }

    if (s->all.words && s->all.strangers + (parent->star != ADB_NO_NODE)) {
        adb_siblings_survey_turns(s);
    }
}


/* Whether a known word proves nothing, as the values are everyday words. */
static bool
adb_values_are_known_words(const adb_siblings_t *s)
{
    return adb_habits_use_known_values(s->habits)
           || (s->rare.known >= 4 && s->rare.known * 30 >= s->rare.words
               && s->pooled >= s->known_requests);
}


/* Compares the n requests of a child that take a turn. Those that are apart. */
static uint64_t
adb_compare_turn(const adb_siblings_t *s, const adb_node_t *child, uint64_t key,
                 uint64_t n, adb_likeness_t *likeness)
{
    bool     pooled = adb_is_likely_value(child);
    uint64_t others = s->pooled - (pooled ? child->pass.requests : 0);
    uint64_t there = s->turns[adb_turn_index(s, key)].requests;
    bool     apart;

    there -= pooled ? adb_min(n, there) : 0;
    apart = there <= others / 200;

    likeness->shares |= !apart && key > ADB_TURN_VALUE;
    likeness->strays |=
        n >= 4
        && (double) n / (double) child->pass.requests
               > 20.0 * (double) (there + 1) / (double) (others + 1);

    return apart && others >= 4 ? n : 0;
}


static adb_likeness_t
adb_likeness(const adb_siblings_t *s, const adb_node_t *child)
{
    adb_likeness_t likeness = { 0 };
    uint64_t       to_values = 0, apart = 0;
    bool           any_word;

    if (s->pooled == 0) {
        return likeness;
    }

    /* If a second parameter follows, its values may be known words too. */
    any_word =
        adb_values_are_known_words(s)
        && s->turns[adb_turn_index(s, ADB_TURN_VALUE)].requests > s->pooled / 2;

    adb_trie_each_child(s->trie, child, next)
    {
        uint64_t key = adb_turn_key(s->habits, next), n = next->pass.requests;

        if (key == ADB_TURN_VALUE
            || (any_word && next->shape != ADB_SHAPE_RESERVED)) {
            to_values += n;

        } else {
            apart += adb_compare_turn(s, child, key, n, &likeness);
        }
    }

    apart += adb_compare_turn(s, child, ADB_TURN_VALUE, to_values, &likeness);
    apart += adb_compare_turn(s, child, ADB_TURN_END, child->end.requests,
                              &likeness);
    likeness.differs = apart > child->pass.requests / 2;

    return likeness;
}


/* Whether known words recur while strangers keep coming: both kinds are here.
 */
static bool
adb_siblings_are_mixed(const adb_siblings_t *s)
{
    uint32_t busy = s->all.words - s->rare.words;
    uint32_t busy_known = s->all.known - s->rare.known;

    return s->rare.strangers >= 8 && busy_known >= 5
           && (uint64_t) busy_known * s->rare.words
                  >= (uint64_t) 2 * busy * (s->rare.known + 1);
}


float
adb_siblings_prior(const adb_siblings_t *s)
{
    const adb_habits_t *habits = s->habits;
    const adb_node_t   *parent = s->parent;
    adb_gloss_t         gloss = adb_habits_gloss(habits, parent);
    char                buf[ADB_LABEL_MAX];

    /* A handful of words is no parameter, until the origin has shown some. */
    float odds = adb_parameter_odds[adb_min(habits->word_parameters, 3)]
                 + 0.5f * (float) adb_min(habits->id_parameters, 4);
    float doubt = habits->word_parameters ? 0 : ADB_FIRST_DOUBT;

    if (parent->parent == ADB_ROOT) {
        return odds - 6.0f - 2 * doubt;
    }

    if (parent->star) {
        return odds - doubt
               + (parent->flags & ADB_NODE_FOLDS_TOKENS ? 1.0f : -1.5f);
    }

    if (gloss.led_to[ADB_ROLE_VALUE] > gloss.led_to[ADB_ROLE_ROUTE]) {
        return odds + 3.0f;
    }

    if (parent->shape == ADB_SHAPE_STAR) {
        return odds - 1.0f - doubt;
    }

    /* A plural names a collection. */
    return adb_str_ends(adb_trie_label(s->trie, parent, buf), ADB_STR("s"))
               ? odds + 2.0f
               : odds - doubt;
}


/* "novelty", from 0 to 1, is how far to believe a word that was seen once. */
static float
adb_word_evidence(const adb_siblings_t *s, const adb_node_t *word,
                  float novelty)
{
    adb_gloss_t gloss = adb_habits_gloss(s->habits, word);
    uint64_t    requests = word->pass.requests;
    float       spelling, odds;

    if (adb_shape_is_route(word->shape) && adb_siblings_are_mixed(s)) {
        return -0.2f;
    }

    if (word->shape == ADB_SHAPE_FILE) {
        /* It takes hundreds of new names to outgrow a folder of assets. */
        return requests > 1 ? -0.05f : 0.04f * novelty;
    }

    spelling = adb_habits_spelling(s->habits, word->shape);
    odds = spelling + adb_habits_frequency(s->habits, word);

    if (gloss.was[ADB_ROLE_VALUE] > gloss.was[ADB_ROLE_ROUTE]) {
        return adb_shape_is_route(word->shape) ? 1.0f : 4.0f;
    }

    if (gloss.was[ADB_ROLE_ROUTE]) {
        return ADB_WORD_FLOOR;
    }

    if (adb_shape_is_stranger(word->shape) && adb_likeness(s, word).shares) {
        odds += 1.0f;

        /* Where routes are known words, strangers that act alike are not. */
        if (adb_habits_use_known_routes(s->habits) && spelling > 1.0f
            && s->all.strangers * 10 >= s->all.words * 9)
        {
            return adb_max(odds, 1.0f);
        }
    }

    if (requests > 1 && s->all.words > 3) {
        odds = adb_min(odds, requests == 2 ? novelty : novelty - 0.5f);
        return adb_max(odds, adb_shape_is_route(word->shape) ? ADB_WORD_FLOOR
                                                             : -1.0f);
    }

    return odds > 0 && s->all.words > 3 ? odds * novelty
                                        : adb_max(odds, ADB_WORD_FLOOR);
}


/* Sorts the requests under a node by the first known word that they reach. */
static void
adb_profile_add(const adb_siblings_t *s, const adb_node_t *node, unsigned depth,
                float profile[ADB_PROFILE_BINS])
{
    profile[depth] += (float) node->end.requests;

    adb_trie_each_child(s->trie, node, next)
    {
        char buf[ADB_LABEL_MAX];

        if (depth < 2 && adb_turn_key(s->habits, next) == ADB_TURN_VALUE) {
            adb_profile_add(s, next, depth + 1, profile);

        } else if (adb_shape_is_id(next->shape)) {
            profile[ADB_PROFILE_BINS - 1] += (float) next->pass.requests;

        } else {
            /* A fixed seed, so that every run gives the same answer. */
            profile[adb_hash(adb_trie_label(s->trie, next, buf), depth)
                    % ADB_PROFILE_BINS] += (float) next->pass.requests;
        }
    }
}


/*
 * Pearson's chi-squared over the strangers' profiles, for each degree of
 * freedom: near 1 if all are used alike, as values are, and far more for
 * routes, which each have ways of their own. Negative if all requests go one
 * way.
 */
static float
adb_siblings_variety(const adb_siblings_t *s)
{
    float all[ADB_PROFILE_BINS] = { 0 }, sum = 0, bins = 0;

    adb_trie_each_child(s->trie, s->parent, child)
    {
        if (adb_is_likely_value(child)) {
            adb_profile_add(s, child, 0, all);
        }
    }

    for (int i = 0; i < ADB_PROFILE_BINS; i++) {
        bins += all[i] > 0 ? 1.0f : 0.0f;
    }

    adb_trie_each_child(s->trie, s->parent, child)
    {
        float own[ADB_PROFILE_BINS] = { 0 };
        float share = (float) child->pass.requests / (float) s->pooled;

        if (!adb_is_likely_value(child) || child->pass.requests == 0) {
            continue;
        }

        adb_profile_add(s, child, 0, own);

        for (int i = 0; i < ADB_PROFILE_BINS; i++) {
            float expected = all[i] * share, gap = own[i] - expected;

            sum += all[i] > 0 ? gap * gap / expected : 0;
        }
    }

    return bins > 1 ? sum / ((bins - 1) * (float) (s->all.strangers - 1)) : -1;
}


/* The evidence of sheer number, for values that have all been seen before. */
static float
adb_crowd_evidence(const adb_siblings_t *s)
{
    float strangers = (float) s->all.strangers, variety;

    if (s->all.strangers <= ADB_ALIKE_MAX
        || s->all.strangers * 4 < s->all.words * 3)
    {
        return 0;
    }

    variety = adb_siblings_variety(s);

    if (variety >= 0) {
        return variety < 1.5f ? 2.0f * strangers : 0;
    }

    if (adb_habits_use_known_routes(s->habits)) {
        return 2.0f * strangers;
    }

    return 5.0f * adb_max(strangers - ADB_LEAVES_MAX, 0);
}


float
adb_siblings_evidence(const adb_siblings_t *s)
{
    float words = (float) s->all.words;
    float fresh =
        (float) s->once
        / (adb_siblings_are_mixed(s) ? (float) s->all.strangers : words);
    float novelty = adb_clamp((fresh - 0.15f) / 0.35f, 0, 1);
    float odds = 0;

    /* Even a parameter with favourites shows this many values. */
    float expected = adb_min(powf((float) s->requests, 0.55f), 20.0f);

    adb_trie_each_child(s->trie, s->parent, child)
    {
        if (adb_node_is_open_word(child)) {
            odds += adb_word_evidence(s, child, novelty);
        }
    }

    return odds + adb_crowd_evidence(s) - 1.5f * adb_max(expected - words, 0);
}


/* A heavy row at the top of a site, among the one-off paths of a scanner. */
static bool
adb_stands_out(const adb_siblings_t *s, const adb_node_t *child, uint64_t heavy)
{
    uint64_t company = 0; /* those that go on to the same known words */

    if (s->parent->parent != ADB_ROOT || child->pass.requests < heavy
        || (s->rare.words - s->once) * 20 > s->once || s->pooled == 0)
    {
        return false;
    }

    adb_trie_each_child(s->trie, child, next)
    {
        uint64_t key = adb_turn_key(s->habits, next);

        company +=
            key > ADB_TURN_VALUE ? s->turns[adb_turn_index(s, key)].voters : 0;
    }

    return company * 4 < s->voters;
}


static bool
adb_spare_known(const adb_siblings_t *s, const adb_node_t *child,
                adb_gloss_t gloss)
{
    adb_likeness_t likeness = adb_likeness(s, child);
    uint64_t       requests = child->pass.requests;
    bool           busy = requests > 2;
    bool           reserved = child->shape == ADB_SHAPE_RESERVED;
    bool was_value = gloss.was[ADB_ROLE_VALUE] > gloss.was[ADB_ROLE_ROUTE];

    /* The parameter is the exception here, among many routes. */
    bool outnumbered = s->all.known >= 5 && s->known_requests >= 2 * s->pooled;

    if (likeness.strays
        || (outnumbered && (busy || !adb_values_are_known_words(s))))
    {
        return true;
    }

    if (likeness.shares) {
        return reserved && !was_value && !adb_values_are_known_words(s);
    }

    if (busy && adb_siblings_are_mixed(s)) {
        return true;
    }

    if (adb_values_are_known_words(s)) {
        return likeness.differs
                   ? (busy || !was_value) && s->pooled >= 20
                   : !was_value
                         && (adb_stands_out(s, child, ADB_HEAVY)
                             || (busy && reserved && child->children == 0));
    }

    return !was_value
           && (likeness.differs || reserved
               || adb_stands_out(s, child, ADB_HEAVY)
               || (child->children == 0
                   && (s->pooled < 40
                       || (busy && requests * 100 >= s->pooled))));
}


bool
adb_siblings_spare(const adb_siblings_t *s, const adb_node_t *child, bool live)
{
    adb_gloss_t    gloss = adb_habits_gloss(s->habits, child);
    uint64_t       requests = child->pass.requests;
    adb_likeness_t likeness;

    if (live
        && (adb_shape_is_route(child->shape) || adb_stands_out(s, child, 2))) {
        return true;
    }

    if (adb_shape_is_route(child->shape) || gloss.was[ADB_ROLE_ROUTE]) {
        return adb_spare_known(s, child, gloss);
    }

    if (gloss.was[ADB_ROLE_VALUE]) {
        return false;
    }

    likeness = adb_likeness(s, child);

    if (child->shape == ADB_SHAPE_FILE) {
        return s->files * 10 <= s->all.words + s->pooled / 10
               && (requests > 2 || likeness.differs);
    }

    return adb_stands_out(s, child, ADB_HEAVY)
           || (likeness.differs && requests >= 8 && s->pooled >= 2 * requests);
}

/*
 * Are the words under one node routes, or values of a parameter? The answer is
 * a sum of log-odds, positive for values, from four kinds of evidence:
 *
 *   novelty    new values keep arriving, while the same few routes recur;
 *   spelling   "settings" is a likelier route than "alice84";
 *   structure  values lead on to the same routes: /alice/repos, /bob/repos;
 *   habit      what the same origin has shown elsewhere: that "alice" is a
 *              value, that a parameter follows "users", how it spells routes.
 *
 * Habits start from priors and are learnt from each decision, so the surest
 * decisions should be made first. Nothing here allocates or changes the trie.
 */

#ifndef ADB_EVIDENCE_H
#define ADB_EVIDENCE_H

#include "stats/adb_trie.h"


#define ADB_FREQUENCIES 5
#define ADB_TURNS_MAX   128

typedef enum {
    ADB_ROLE_ROUTE,
    ADB_ROLE_VALUE,
    ADB_ROLES
} adb_role_t;

/* What one origin has shown of one label. */
typedef struct {
    uint64_t key;
    uint16_t was[ADB_ROLES];
    uint16_t led_to[ADB_ROLES];
} adb_gloss_t;

/* Zeroed, habits know nothing, and remember no label. */
typedef struct {
    adb_gloss_t *glossary;      /* the caller's, zeroed; origins may share it */
    size_t       glossary_size; /* a power of two */
    uint64_t     origin;        /* keeps origins apart in the glossary */
    uint32_t     examples[ADB_ROLES];
    uint32_t     shapes[ADB_ROLES][ADB_SHAPE_COUNT];
    uint32_t     frequencies[ADB_ROLES][ADB_FREQUENCIES];
    uint32_t     id_parameters;
    uint32_t     word_parameters;
} adb_habits_t;

/* Where requests go from a child: on to a known word, to a value, or no
 * further. */
typedef struct {
    uint64_t key;
    uint64_t requests;
} adb_turn_t;

/* The children of one node, less ids and those that are pinned or spared. */
typedef struct {
    const adb_trie_t   *trie;
    const adb_habits_t *habits;
    const adb_node_t   *parent;
    uint32_t            words;
    uint32_t            once; /* the words seen once */
    uint32_t            twice;
    uint32_t            strangers;
    uint32_t            files;
    uint32_t            known;
    uint64_t            requests; /* of the words */
    uint64_t            pooled;   /* of the words and the "*" */
    bool                has_turns;
    adb_turn_t          turns[ADB_TURNS_MAX];
} adb_siblings_t;


void adb_siblings_survey(adb_siblings_t *s, const adb_trie_t *trie,
                         const adb_habits_t *habits, const adb_node_t *parent);

/* The log-odds of a parameter here, before looking at the words. */
float adb_siblings_prior(const adb_siblings_t *s);

/* What the words add to that. */
float adb_siblings_evidence(const adb_siblings_t *s);

/* Given a parameter here, whether this child is a route beside it. */
bool adb_siblings_spare(const adb_siblings_t *s, const adb_node_t *child);

/* Records that a word is a route or a value. */
void adb_habits_learn(adb_habits_t *habits, const adb_node_t *word,
                      adb_role_t role);

/* Records that routes, or a parameter, follow a node. */
void adb_habits_learn_context(adb_habits_t *habits, const adb_node_t *node,
                              adb_role_t role);

/* Whether a parameter has followed this node's label elsewhere. */
bool adb_habits_expect_value(const adb_habits_t *habits,
                             const adb_node_t   *node);


/* Whether a child is among those that a survey is about. */
static inline bool
adb_node_is_open_word(const adb_node_t *node)
{
    return !adb_shape_is_id(node->shape)
           && !(node->flags & (ADB_NODE_PINNED | ADB_NODE_SPARED));
}

#endif /* ADB_EVIDENCE_H */

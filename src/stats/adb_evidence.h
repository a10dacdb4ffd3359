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
 * Nothing here allocates or changes the trie.
 */

#ifndef ADB_EVIDENCE_H
#define ADB_EVIDENCE_H

#include "stats/adb_habits.h"


#define ADB_TURNS_MAX 128

/* Where requests go from a child: on to a known word, to a value, or no
 * further. */
typedef struct {
    uint64_t key;
    uint64_t requests;
    uint64_t voters; /* children, with each request of the "*" as one */
} adb_turn_t;

/* A number of words. */
typedef struct {
    uint32_t words;
    uint32_t strangers;
    uint32_t known;
} adb_census_t;

/* The children of one node, less ids and those that are pinned. */
typedef struct {
    const adb_trie_t   *trie;
    const adb_habits_t *habits;
    const adb_node_t   *parent;
    adb_census_t        all;
    adb_census_t        rare; /* seen once or twice */
    uint32_t            once;
    uint32_t            files;
    uint64_t            requests;
    uint64_t            known_requests;

    /* Of the likely values, strangers and the "*"; unset while "pooled" is 0.
     */
    uint64_t   pooled;
    uint64_t   voters;
    adb_turn_t turns[ADB_TURNS_MAX];
} adb_siblings_t;


void adb_siblings_survey(adb_siblings_t *s, const adb_trie_t *trie,
                         const adb_habits_t *habits, const adb_node_t *parent);

/* The log-odds of a parameter here, before looking at the words. */
float adb_siblings_prior(const adb_siblings_t *s);

/* What the words add to that. */
float adb_siblings_evidence(const adb_siblings_t *s);

/*
 * Given a parameter here, whether this child is a route beside it; in a live
 * trie, whether it may yet prove to be one.
 */
bool adb_siblings_spare(const adb_siblings_t *s, const adb_node_t *child,
                        bool live);


/* Whether a child is among those that a survey is about. */
static inline bool
adb_node_is_open_word(const adb_node_t *node)
{
    return !adb_shape_is_id(node->shape) && !(node->flags & ADB_NODE_PINNED);
}

#endif /* ADB_EVIDENCE_H */

/*
 * Finds the rules that match a request, through every table of an index.
 *
 * A key may recur all through a URL, so the work for one sighting is bounded by
 * the pattern, never by the URL: a pattern without stars is tried only where
 * the key puts it, and whatever costs more is done once for each rule.
 */

#include "match/adb_matcher.h"
#include "match/adb_glob.h"


typedef struct {
    adb_matcher_t     *matcher;
    const adb_table_t *tables;
    uint32_t           type; /* as a bit */
    bool               on_page;
} lookup_t;


static void
add_found(adb_matcher_t *matcher, adb_rule_id_t rule, bool on_page)
{
    matcher->found[matcher->found_count++] = (adb_found_t){
        .options = adb_image_options(matcher->image, rule),
        .rule = rule,
        .on_page = on_page,
    };
}


/* Marks `rule` as tried.  False if it has been already. */
static inline bool
claim(adb_matcher_t *matcher, adb_rule_id_t rule)
{
    uint64_t *word = &matcher->tried[rule / 64],
             bit = (uint64_t) 1 << rule % 64;

    if (*word & bit) {
        return false;
    }

    *word |= bit;
    matcher->trail[matcher->trail_count++] = rule;

    return true;
}


/* Whether the URL matches; for a regular expression, its sketch. */
static inline bool
url_matches(const adb_matcher_t *matcher, const adb_options_t *options,
            adb_str_t pattern)
{
    adb_str_t host = matcher->context.host.host;

    switch (options->form) {
    case ADB_FORM_HOST:
        return adb_host_within(host, pattern);

    case ADB_FORM_EXACT_HOST:
        return adb_str_eq(host, pattern);

    case ADB_FORM_SUBDOMAINS:
        return host.len > pattern.len && adb_host_within(host, pattern);

    case ADB_FORM_LABELS:
        return adb_labels_match(host, pattern);

    default:
        return pattern.len == 0
               || adb_glob_matches(&matcher->subject, pattern, options->flags);
    }
}


/* Tries a rule; if it is `placed`, only with its pattern at `at`. */
static inline void
try_rule(const lookup_t *lookup, adb_rule_id_t rule, bool placed, size_t at)
{
    adb_matcher_t       *matcher = lookup->matcher;
    adb_context_t       *context = &matcher->context;
    const adb_options_t *options =
        adb_image_options(matcher->image, rule);
    adb_str_t pattern = adb_image_pattern(matcher->image, rule);

    if (!(lookup->on_page || (options->types & lookup->type))
        || !(context->lists & ADB_LIST_BIT(options->list)))
    {
        return;
    }

    if (placed
        && !adb_glob_matches_at(&matcher->subject, pattern, options->flags,
                                at))
    {
        return;
    }

    if (claim(matcher, rule) && adb_context_admits(context, options)
        && (placed || url_matches(matcher, options, pattern))
        && (options->form != ADB_FORM_REGEX
            || adb_regexes_match(context->regexes, options->regex,
                                 context->request->url.text)))
    {
        add_found(matcher, rule, lookup->on_page);
    }
}


static void
try_bucket(const lookup_t *lookup, adb_key_t key, uint64_t hash, size_t at)
{
    const adb_table_t *table = &lookup->tables[key];
    const uint32_t    *bucket = &table->starts[hash >> table->bucket_shift];
    const adb_entry_t *end = table->entries + bucket[1];
    bool shortcut = adb_key_is_shortcut(key);

    for (const adb_entry_t *e = table->entries + bucket[0]; e < end; e++) {
        if (shortcut || e->tag == adb_hash_tag(hash)) {
            try_rule(lookup, e->rule, shortcut && e->tag != ADB_ANYWHERE, at - e->tag);
        }
    }
}


static inline void
try_key(const lookup_t *lookup, adb_key_t key, uint64_t hash)
{
    const adb_table_t *table = &lookup->tables[key];

    if (table->filter && adb_filter_admits(table, hash)) {
        try_bucket(lookup, key, hash, 0);
    }
}


static void
try_hits(const lookup_t *lookup, adb_key_t key, size_t count)
{
    const adb_hit_t *hits = lookup->matcher->hits;

    for (size_t i = 0; i < count; i++) {
        try_bucket(lookup, key, hits[i].hash, hits[i].at);
    }
}


static void
try_grams(const lookup_t *lookup, adb_key_t key, size_t width)
{
    adb_matcher_t *matcher = lookup->matcher;

    if (lookup->tables[key].filter) {
        try_hits(lookup, key,
                 adb_subject_grams(&matcher->subject, &lookup->tables[key],
                                   width, matcher->hits));
    }
}


static void
try_labels(const lookup_t *lookup, adb_key_t key, adb_str_t host)
{
    while (lookup->tables[key].filter && host.len) {
        try_key(lookup, key, adb_name_hash(adb_str_cut(&host, '.')));
    }
}


/* The host table can be far larger than the cache: load it during the scan. */
static void
prefetch_hosts(const adb_table_t *table, const adb_suffixes_t *host)
{
    for (size_t i = 0; table->filter && i < host->count; i++) {
        __builtin_prefetch(
            &table->filter[host->hashes[i] >> table->filter_shift]);
    }
}


static void
run(const lookup_t *lookup)
{
    adb_matcher_t  *matcher = lookup->matcher;
    adb_context_t  *context = &matcher->context;
    adb_subject_t  *subject = &matcher->subject;
    adb_suffixes_t *host = &context->host;

    adb_subject_set(subject, &context->request->url);
    adb_suffixes_fill(host);
    prefetch_hosts(&lookup->tables[ADB_KEY_HOST], host);

    try_hits(
        lookup, ADB_KEY_WORD,
        matcher->scan(subject, &lookup->tables[ADB_KEY_WORD], matcher->hits));

    for (size_t i = 0; i < host->count; i++) {
        try_key(lookup, ADB_KEY_HOST, host->hashes[i]);
    }

    try_grams(lookup, ADB_KEY_GRAM8, 8);
    try_grams(lookup, ADB_KEY_GRAM4, 4);
    try_labels(lookup, ADB_KEY_FROM, context->page.host);
    try_labels(lookup, ADB_KEY_TO, host->host);
    try_key(lookup, ADB_KEY_TYPE, adb_number_hash(lookup->type));

    while (matcher->trail_count) {
        matcher->tried[matcher->trail[--matcher->trail_count] / 64] = 0;
    }
}


void
adb_lookup_request(adb_matcher_t *matcher)
{
    run(&(lookup_t){
        .matcher = matcher,
        .tables = &matcher->image->tables[ADB_INDEX_REQUEST],
        .type = 1u << matcher->context.request->type,
    });
}


static bool
is_empty(const adb_table_t *index)
{
    for (adb_key_t key = 0; key < ADB_KEY_COUNT; key++) {
        if (index[key].filter) {
            return false;
        }
    }

    return true;
}


/*
 * Judges the page as the request that loaded it.  A tunnel stands in for its
 * own page, or an exception for a site's pages would leave no way to them.
 */
void
adb_lookup_page(adb_matcher_t *matcher)
{
    adb_context_t       *context = &matcher->context;
    const adb_request_t *request = context->request;
    const adb_table_t   *tables = &matcher->image->tables[ADB_INDEX_PAGE];
    adb_request_t        visit;

    if (!(request->has_page || request->tunnel) || is_empty(tables)) {
        return;
    }

    visit = (adb_request_t){
        .url = request->has_page ? request->page : request->url,
        .type = ADB_TYPE_DOCUMENT,
        .method = ADB_METHOD_GET,
        .has_page = true,
    };
    visit.page = visit.url;

    adb_context_begin(context, &visit, context->lists);
    run(&(lookup_t){ matcher, tables, 1u << ADB_TYPE_DOCUMENT, true });
    adb_context_begin(context, request, context->lists);
}


void
adb_lookup_keyword(adb_matcher_t *matcher)
{
    const adb_keyword_set_t *keywords = &matcher->image->keywords;
    const adb_context_t     *context = &matcher->context;
    adb_rule_id_t            rule;

    if ((keywords->lists & context->lists)
        && adb_keyword_set_find(keywords, context->request->url.text,
                                context->lists, &rule))
    {
        add_found(matcher, rule, false);
    }
}

/*
 * Tests rules' options, cheapest first.  This is also where an unknown page is
 * allowed for: its party is guessed, and the request's own host may be it.
 */

#include "match/adb_context.h"

#include "base/adb_bytes.h"


/* What a domain set says of a host.  Any exclusion outweighs an inclusion. */
enum {
    INCLUDED = 1 << 0,
    EXCLUDED = 1 << 1
};


void
adb_context_begin(adb_context_t *context, const adb_request_t *request,
                  adb_list_set_t lists)
{
    context->request = request;
    context->lists = lists;
    context->party = request->party;
    context->host.host = request->url.host;
    context->host.count = 0;
    context->host.hashed = false;
    context->page.host = request->has_page ? request->page.host : ADB_STR("");
    context->page.count = 0;
    context->page.hashed = false;
}


/* A URL's buffer has room to read two vectors from anywhere in its host. */
void
adb_suffixes_split(adb_suffixes_t *suffixes)
{
    adb_str_t host = suffixes->host;
    size_t    count = 1, step = 2 * (size_t) ADB_BYTES;

    if (suffixes->count) {
        return;
    }

    suffixes->starts[0] = 0;

    for (size_t at = 0; at < host.len; at += step) {
        const char *p = host.data + at;
        uint64_t    dots = adb_bytes_mask(adb_bytes_load(p) == '.')
                        | adb_bytes_mask(adb_bytes_load(p + ADB_BYTES) == '.')
                              << ADB_BYTES;

        dots &= ((uint64_t) 1 << adb_min(host.len - at, step)) - 1;

        for (; dots; dots &= dots - 1) {
            suffixes->starts[count++] =
                (uint8_t) (at + __builtin_ctzll(dots) + 1);
        }
    }

    suffixes->count = count;
}


void
adb_suffixes_hash(adb_suffixes_t *suffixes)
{
    if (suffixes->hashed) {
        return;
    }

    adb_suffixes_split(suffixes);
    suffixes->hashed = true;

    for (size_t i = 0; i < suffixes->count; i++) {
        suffixes->hashes[i] =
            adb_name_hash(adb_str_skip(suffixes->host, suffixes->starts[i]));
    }
}


static unsigned
find_name(const uint64_t *codes, size_t count, uint64_t code)
{
    unsigned said = 0;
    size_t   low = 0;

    for (size_t n = count; n > 1; n -= n / 2) {
        low += codes[low + n / 2 - 1] < code ? n / 2 : 0;
    }

    for (; low < count && codes[low] <= (code | 1); low++) {
        if ((codes[low] | 1) == (code | 1)) {
            said |= codes[low] & 1 ? EXCLUDED : INCLUDED;
        }
    }

    return said;
}


/* Looks for "www.shop" and "shop", given "www.shop.co.uk". */
static unsigned
find_entities(adb_context_t *context, const uint64_t *codes, size_t count,
              adb_str_t host)
{
    adb_str_t site = adb_site_of(context->sites, host);
    adb_str_t name =
        adb_str_head(host, host.len - site.len + adb_str_index(site, '.'));
    unsigned said = 0;

    if (name.len == host.len) {
        return 0;
    }

    for (; name.len; (void) adb_str_cut(&name, '.')) {
        said |=
            find_name(codes, count, adb_domain_code(adb_name_hash(name), true));
    }

    return said;
}


static unsigned
consult(adb_context_t *context, unsigned list, const adb_domain_set_t *set,
        adb_suffixes_t *suffixes)
{
    const uint64_t *regexes = context->image->domains + set->first;
    const uint64_t *names = regexes + set->regexes;
    unsigned        said = 0;

    adb_suffixes_hash(suffixes);

    for (size_t i = 0; i < suffixes->count; i++) {
        said |= find_name(names, set->names,
                          adb_domain_code(suffixes->hashes[i], false));
    }

    if (set->entities) {
        said |= find_entities(context, names, set->names, suffixes->host);
    }

    for (size_t i = 0; i < set->regexes; i++) {
        if (adb_regexes_match(context->regexes, list,
                              (uint32_t) (regexes[i] >> 1), suffixes->host))
        {
            said |= regexes[i] & 1 ? EXCLUDED : INCLUDED;
        }
    }

    return said;
}


static inline bool
set_admits(adb_context_t *context, unsigned list, const adb_domain_set_t *set,
           adb_suffixes_t *suffixes)
{
    return (set->names == 0 && set->regexes == 0)
           || consult(context, list, set, suffixes)
                  == (set->positive ? INCLUDED : 0);
}


bool
adb_rule_repeats(const adb_image_t *image, adb_rule_id_t bad,
                 adb_rule_id_t rule)
{
    const adb_options_t *options = adb_image_options(image, bad);

    return (options->flags & ADB_RULE_BADFILTER)
           && options->identity == adb_image_options(image, rule)->identity
           && adb_str_eq(adb_image_pattern(image, bad),
                         adb_image_pattern(image, rule));
}


/* Whether one of the vouch entries in a bucket disables all of `rule`. */
static bool
is_withdrawn(const adb_context_t *context, const adb_entry_t *entry,
             const adb_entry_t *end, adb_rule_id_t rule)
{
    const adb_image_t *image = context->image;
    unsigned           types = adb_image_options(image, rule)->types;

    for (; entry < end; entry++) {
        const adb_options_t *options = adb_image_options(image, entry->rule);

        if ((context->lists & ADB_LIST_BIT(options->list))
            && (types & ~options->types) == 0
            && adb_rule_repeats(image, entry->rule, rule))
        {
            return true;
        }
    }

    return false;
}


static bool
is_vouched_for(const adb_context_t *context, adb_str_t domain, uint64_t hash)
{
    const adb_image_t *image = context->image;
    const adb_table_t *table = &image->tables[ADB_TABLE_VOUCH];
    const uint32_t    *bucket = &table->starts[hash >> table->bucket_shift];
    const adb_entry_t *first = table->entries + bucket[0];
    const adb_entry_t *end = table->entries + bucket[1];

    for (const adb_entry_t *entry = first; entry < end; entry++) {
        adb_str_t pattern = adb_image_pattern(image, entry->rule);

        if (entry->tag == adb_hash_tag(hash) && adb_str_starts(pattern, domain)
            && (context->lists
                & ADB_LIST_BIT(adb_image_options(image, entry->rule)->list))
            && !is_withdrawn(context, first, end, entry->rule))
        {
            return true;
        }
    }

    return false;
}


/* People visit sites, their "www.", and hosts that lists make room for. */
static bool
may_be_a_page(adb_context_t *context)
{
    const adb_table_t *table = &context->image->tables[ADB_TABLE_VOUCH];
    adb_suffixes_t    *suffixes = &context->host;
    adb_str_t          host = suffixes->host;
    size_t             below = host.len - adb_site_of(context->sites, host).len;

    if (below == 0 || adb_str_eq(adb_str_head(host, below), ADB_STR("www."))) {
        return true;
    }

    adb_suffixes_hash(suffixes);

    for (size_t i = 0; table->filter && i < suffixes->count; i++) {
        if (adb_filter_admits(table, suffixes->hashes[i])
            && is_vouched_for(context, adb_str_skip(host, suffixes->starts[i]),
                              suffixes->hashes[i]))
        {
            return true;
        }
    }

    return false;
}


/* Hosts of one site are equal, or share two labels: most need no lookup. */
static bool
share_a_site(adb_sites_t *sites, adb_str_t a, adb_str_t b)
{
    size_t shared = 0, dots = 0, most = adb_min(a.len, b.len);

    while (shared < most && dots < 2
           && a.data[a.len - 1 - shared] == b.data[b.len - 1 - shared])
    {
        dots += a.data[a.len - 1 - shared++] == '.';
    }

    if (shared < most && dots < 2) {
        return false;
    }

    return adb_str_eq(a, b)
           || adb_str_eq(adb_site_of(sites, a), adb_site_of(sites, b));
}


adb_party_t
adb_context_party(adb_context_t *context)
{
    const adb_request_t *request = context->request;

    if (context->party == ADB_PARTY_UNTOLD) {
        bool first = request->has_page
                         ? share_a_site(context->sites, request->url.host,
                                        request->page.host)
                         : request->cautious || may_be_a_page(context);

        context->party = first ? ADB_PARTY_FIRST : ADB_PARTY_THIRD;
    }

    return context->party;
}


static bool
party_admits(adb_context_t *context, uint32_t flags)
{
    const adb_request_t *request = context->request;
    bool                 first = adb_context_party(context) == ADB_PARTY_FIRST;
    bool                 same_host = request->has_page
                                         ? adb_str_eq(request->url.host, request->page.host)
                                         : first && adb_party_is_guessed(request);
    uint32_t             unmet =
        (first ? ADB_RULE_THIRD_PARTY : ADB_RULE_FIRST_PARTY)
        | (same_host ? ADB_RULE_STRICT_THIRD : ADB_RULE_STRICT_FIRST);

    return (flags & unmet) == 0;
}


bool
adb_context_admits(adb_context_t *context, const adb_options_t *options)
{
    const adb_request_t *request = context->request;

    if (options->methods && !(options->methods & 1u << request->method)) {
        return false;
    }

    if (!request->has_page && options->from.positive) {
        return false;
    }

    return set_admits(context, options->list, &options->from,
                      request->has_page ? &context->page : &context->host)
           && set_admits(context, options->list, &options->to, &context->host)
           && (!(options->flags & ADB_PARTY_FLAGS)
               || party_admits(context, options->flags));
}

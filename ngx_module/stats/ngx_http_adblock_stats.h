/*
 * What the statistics offer to the rest of the module. There is always a zone.
 * Every call is for workers.
 */

#ifndef NGX_HTTP_ADBLOCK_STATS_H
#define NGX_HTTP_ADBLOCK_STATS_H

#include "core/ngx_http_adblock.h"

#include "stats/adb_totals.h"

#include <jansson.h>


/*
 * Counts a judged request; call it once. The request's bytes, and the values
 * of "adblock_top", are read when it ends. Never waits and cannot fail.
 */
void ngx_http_adblock_stats_begin(ngx_http_request_t     *r,
                                  ngx_http_adblock_ctx_t *ctx);


/* These take no lock, and suit the event loop. */

void ngx_http_adblock_stats_figures(adb_figures_t *figures);

/* The requests that rules of the list decided; 0 for an unknown name. */
uint64_t ngx_http_adblock_stats_list_hits(const ngx_str_t *name);


/*
 * The reply of a statistics route, such as "/api/top/hosts" or "/api/urls",
 * to a JSON object of its parameters, whose values are strings (or NULL for
 * none). The caller owns the result. On failure it is NULL, with *status an
 * HTTP status and *err the reason. Waits for the zone: call it from a thread.
 */
json_t *ngx_http_adblock_stats_report(const char *path, const json_t *params,
                                      ngx_uint_t *status, adb_error_t *err);

#endif /* NGX_HTTP_ADBLOCK_STATS_H */

/* Small services of nginx that the gate and interception both need. */

#ifndef NGX_HTTP_ADBLOCK_UTIL_H
#define NGX_HTTP_ADBLOCK_UTIL_H

#include "core/ngx_http_adblock.h"


/*
 * Refuses as ngx_http_adblock_refuse() does, but never returns NGX_OK, which
 * from a guard would let the request go on.
 */
#define ngx_http_adblock_deny(r, ...)                                          \
    ngx_http_adblock_answered(r, ngx_http_adblock_refuse(r, __VA_ARGS__))

/* Turns the outcome of sending a reply into NGX_DONE or NGX_ERROR. */
ngx_int_t ngx_http_adblock_answered(ngx_http_request_t *r, ngx_int_t rc);

/* Zeroed memory that "cleanup" is given at the pool's end; or NULL. */
void *ngx_http_adblock_pool_add(ngx_pool_t *pool, size_t size,
                                ngx_pool_cleanup_pt cleanup);

/* What was last added with that handler, or NULL. */
void *ngx_http_adblock_pool_find(ngx_pool_t *pool, ngx_pool_cleanup_pt cleanup);

/*
 * A shared zone whose "data" will be that many bytes: zeroed at start, and
 * kept over reloads. NULL on failure.
 */
ngx_shm_zone_t *ngx_http_adblock_zone_add(ngx_conf_t *cf, ngx_str_t name,
                                          size_t size);

/* Whether a file differs from *stamp, which starts as 0 and is updated. */
bool ngx_http_adblock_file_changed(const ngx_str_t *path, uint64_t *stamp);

#endif /* NGX_HTTP_ADBLOCK_UTIL_H */

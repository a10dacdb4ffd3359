/* Replies, pools, zones and files, as the gate and interception use them. */

#include "gate/ngx_http_adblock_util.h"

#include "lists/adb_watch.h"


/* Room for the slab allocator's own tables, in pages. */
#define NGX_HTTP_ADBLOCK_ZONE_SLACK 16


ngx_int_t
ngx_http_adblock_answered(ngx_http_request_t *r, ngx_int_t rc)
{
    if (rc == NGX_ERROR) {
        return NGX_ERROR;
    }

    r->main->count++;
    ngx_http_finalize_request(r, rc);

    return NGX_DONE;
}


void *
ngx_http_adblock_pool_add(ngx_pool_t *pool, size_t size,
                          ngx_pool_cleanup_pt cleanup)
{
    ngx_pool_cleanup_t *cln = ngx_pool_cleanup_add(pool, size);

    if (cln == NULL) {
        return NULL;
    }

    ngx_memzero(cln->data, size);
    cln->handler = cleanup;

    return cln->data;
}


void *
ngx_http_adblock_pool_find(ngx_pool_t *pool, ngx_pool_cleanup_pt cleanup)
{
    for (ngx_pool_cleanup_t *cln = pool->cleanup; cln; cln = cln->next) {
        if (cln->handler == cleanup) {
            return cln->data;
        }
    }

    return NULL;
}


static ngx_int_t
ngx_http_adblock_zone_init(ngx_shm_zone_t *zone, void *old)
{
    size_t size = zone->shm.size - NGX_HTTP_ADBLOCK_ZONE_SLACK * ngx_pagesize;

    zone->data =
        old ? old : ngx_slab_calloc((ngx_slab_pool_t *) zone->shm.addr, size);

    return zone->data ? NGX_OK : NGX_ERROR;
}


ngx_shm_zone_t *
ngx_http_adblock_zone_add(ngx_conf_t *cf, ngx_str_t name, size_t size)
{
    static int      tag;
    ngx_shm_zone_t *zone;

    zone = ngx_shared_memory_add(
        cf, &name, size + NGX_HTTP_ADBLOCK_ZONE_SLACK * ngx_pagesize, &tag);

    if (zone) {
        zone->init = ngx_http_adblock_zone_init;
    }

    return zone;
}


bool
ngx_http_adblock_file_changed(const ngx_str_t *path, uint64_t *stamp)
{
    ngx_file_info_t info;
    uint64_t        before = *stamp;

    *stamp = ngx_file_info(path->data, &info) == NGX_FILE_ERROR
                 ? 0
                 : adb_watch_stamp(&info);

    return *stamp != before;
}

/*
 * Pauses, and their routes. The table is in a zone of its own, so that it
 * outlives a reload. Requests read the worker's copy of it, which is taken
 * again whenever the zone's serial number has moved.
 */

#include "lists/ngx_http_adblock_lists_module.h"


typedef struct {
    ngx_atomic_t serial;
    adb_pauses_t table; /* under the zone's mutex */
} ngx_http_adblock_pauses_t;

typedef struct {
    ngx_shm_zone_t           *zone; /* NULL if there is no list */
    ngx_http_adblock_pauses_t copy;
} ngx_http_adblock_pauses_conf_t;


static ngx_int_t ngx_http_adblock_pauses_init(ngx_conf_t *cf);
static void     *ngx_http_adblock_pauses_create_conf(ngx_conf_t *cf);


static ngx_http_module_t ngx_http_adblock_pauses_module_ctx = {
    .postconfiguration = ngx_http_adblock_pauses_init,
    .create_main_conf = ngx_http_adblock_pauses_create_conf,
};


ngx_module_t ngx_http_adblock_pauses_module = {
    NGX_MODULE_V1,
    .ctx = &ngx_http_adblock_pauses_module_ctx,
    .type = NGX_HTTP_MODULE,
};


static ngx_http_adblock_pauses_conf_t *
ngx_http_adblock_pauses_conf(void)
{
    return ngx_http_cycle_get_module_main_conf(ngx_cycle,
                                               ngx_http_adblock_pauses_module);
}


static ngx_shmtx_t *
ngx_http_adblock_pauses_mutex(ngx_shm_zone_t *zone)
{
    return &((ngx_slab_pool_t *) zone->shm.addr)->mutex;
}


int64_t
ngx_http_adblock_pauses_now(void)
{
    ngx_time_t *now = ngx_timeofday();

    return (int64_t) now->sec * 1000 + (int64_t) now->msec;
}


const adb_pauses_t *
ngx_http_adblock_pauses(void)
{
    ngx_http_adblock_pauses_conf_t *pcf = ngx_http_adblock_pauses_conf();
    ngx_http_adblock_pauses_t      *shared = pcf->zone ? pcf->zone->data : NULL;

    if (adb_unlikely(shared && pcf->copy.serial != shared->serial)) {
        ngx_shmtx_lock(ngx_http_adblock_pauses_mutex(pcf->zone));
        pcf->copy = *shared;
        ngx_shmtx_unlock(ngx_http_adblock_pauses_mutex(pcf->zone));
    }

    return &pcf->copy.table;
}


ngx_flag_t
ngx_http_adblock_paused(struct sockaddr *client, adb_str_t host)
{
    adb_addr_t          addr;
    int64_t             now = ngx_http_adblock_pauses_now();
    const adb_pauses_t *table = ngx_http_adblock_pauses();

    return now < table->until
           && adb_pauses_cover(
               table, adb_addr_from_socket(&addr, client) ? &addr : NULL, host,
               now);
}


ngx_flag_t
ngx_http_adblock_pauses_merge(const adb_pause_t *pause)
{
    ngx_flag_t                 merged;
    ngx_shm_zone_t            *zone = ngx_http_adblock_pauses_conf()->zone;
    ngx_http_adblock_pauses_t *shared;

    if (zone == NULL) {
        return 0;
    }

    shared = zone->data;

    ngx_shmtx_lock(ngx_http_adblock_pauses_mutex(zone));
    shared->serial++;
    merged =
        adb_pauses_merge(&shared->table, pause, ngx_http_adblock_pauses_now());
    ngx_shmtx_unlock(ngx_http_adblock_pauses_mutex(zone));

    return merged;
}


/* Every change that is made on this node passes through here. */
static ngx_flag_t
ngx_http_adblock_pauses_change(adb_pause_t *pause)
{
    adb_pauses_supersede(ngx_http_adblock_pauses(), pause);

    return ngx_http_adblock_pauses_merge(pause);
}


static ngx_int_t
ngx_http_adblock_pauses_get(ngx_http_adblock_call_t *call)
{
    json_t *running = adb_pauses_json(ngx_http_adblock_pauses(),
                                      ngx_http_adblock_pauses_now());

    return ngx_http_adblock_api_reply(call,
                                      json_pack("{s:o}", "pauses", running));
}


static ngx_int_t
ngx_http_adblock_pauses_post(ngx_http_adblock_call_t *call)
{
    adb_error_t err;
    adb_pause_t pause;
    int64_t     now = ngx_http_adblock_pauses_now();

    if (adb_pause_parse(&pause, call->body, now, &err) != ADB_OK) {
        return ngx_http_adblock_api_fail(call, NGX_HTTP_BAD_REQUEST,
                                         "bad_request", "%s", err.text);
    }

    if (ngx_http_adblock_pauses_conf()->zone == NULL) {
        return ngx_http_adblock_api_fail(call, NGX_HTTP_CONFLICT, "no_lists",
                                         "there are no lists to pause");
    }

    if (!ngx_http_adblock_pauses_change(&pause)) {
        return ngx_http_adblock_api_fail(call, NGX_HTTP_CONFLICT, "too_many",
                                         "%d pauses are running already",
                                         ADB_PAUSE_MAX);
    }

    return ngx_http_adblock_api_reply(call, adb_pause_json(&pause, now));
}


static ngx_int_t
ngx_http_adblock_pauses_delete(ngx_http_adblock_call_t *call)
{
    adb_pause_t        ended;
    int64_t            now = ngx_http_adblock_pauses_now();
    const adb_pause_t *running = adb_pauses_find(
        ngx_http_adblock_pauses(), ngx_http_adblock_str(call->name), now);

    if (running == NULL) {
        return ngx_http_adblock_api_fail(call, NGX_HTTP_NOT_FOUND, "not_found",
                                         "there is no such pause");
    }

    ended = *running;
    ended.changed = now;
    ended.until = 0;
    ngx_http_adblock_pauses_change(&ended);

    return ngx_http_adblock_pauses_get(call);
}


static ngx_int_t
ngx_http_adblock_pauses_init(ngx_conf_t *cf)
{
    static ngx_str_t name = ngx_string("adblock_pauses");

    static const ngx_http_adblock_route_t routes[] = {
        { NGX_HTTP_GET, "/api/pauses", ngx_http_adblock_pauses_get },
        { NGX_HTTP_POST, "/api/pauses", ngx_http_adblock_pauses_post },
        { NGX_HTTP_DELETE, "/api/pauses/*", ngx_http_adblock_pauses_delete },
        { 0 }
    };

    ngx_http_adblock_pauses_conf_t *pcf =
        ngx_http_conf_get_module_main_conf(cf, ngx_http_adblock_pauses_module);

    if (ngx_http_adblock_lists_conf(cf->cycle)->conf.count) {
        pcf->zone = ngx_http_adblock_zone_add(
            cf, name, sizeof(ngx_http_adblock_pauses_t));
        if (pcf->zone == NULL) {
            return NGX_ERROR;
        }
    }

    return ngx_http_adblock_api_add(cf, routes);
}


static void *
ngx_http_adblock_pauses_create_conf(ngx_conf_t *cf)
{
    return ngx_pcalloc(cf->pool, sizeof(ngx_http_adblock_pauses_conf_t));
}

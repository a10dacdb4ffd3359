/* What the files of the fleet's module share. */

#ifndef NGX_HTTP_ADBLOCK_FLEET_MODULE_H
#define NGX_HTTP_ADBLOCK_FLEET_MODULE_H

#include "api/ngx_http_adblock_api.h"
#include "fleet/adb_member.h"
#include "fleet/adb_roster.h"
#include "fleet/ngx_http_adblock_fleet.h"


typedef struct {
    ngx_flag_t      enabled;    /* "adblock_redis" was seen */
    const char     *first_list; /* the address of a list that needs it */
    adb_fleet_t     fleet;
    ngx_shm_zone_t *zone; /* holds fleet.shared */

    /* In a worker. */
    adb_roster_t *roster;
    adb_member_t *member; /* in the first only */
    ngx_event_t   tick;
    ngx_event_t   join;
} ngx_http_adblock_fleet_conf_t;


extern ngx_module_t ngx_http_adblock_fleet_module;

/* The module's init_process and exit_process handlers. */
ngx_int_t ngx_http_adblock_fleet_start(ngx_cycle_t *cycle);
void      ngx_http_adblock_fleet_stop(ngx_cycle_t *cycle);

/* Registers the routes under /api/fleet. */
ngx_int_t ngx_http_adblock_fleet_routes(ngx_conf_t *cf);

#endif /* NGX_HTTP_ADBLOCK_FLEET_MODULE_H */

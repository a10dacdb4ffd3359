/* What the files of the lists module share. */

#ifndef NGX_HTTP_ADBLOCK_LISTS_MODULE_H
#define NGX_HTTP_ADBLOCK_LISTS_MODULE_H


#include "api/ngx_http_adblock_api.h"
#include "lists/adb_keeper.h"
#include "lists/ngx_http_adblock_lists.h"


typedef struct ngx_http_adblock_rules_s ngx_http_adblock_rules_t;

/* It lasts as long as its cycle, whose pool frees all that it holds. */
typedef struct {
    adb_list_spec_t  specs[ADB_MAX_LISTS];
    adb_lists_conf_t conf;
    adb_lists_t     *lists; /* NULL under "nginx -s" */
    ngx_cycle_t     *cycle;

    /* Messages wait here until the cycle's log is open; then it is NULL. */
    ngx_array_t *held;

    /* In a worker. */
    adb_keeper_t             *keeper; /* in the first only */
    ngx_http_adblock_rules_t *rules;
    uint64_t                  generation; /* the last that it tried to map */
    ngx_event_t               tick;
} ngx_http_adblock_lists_conf_t;


extern ngx_module_t ngx_http_adblock_lists_module;

/* The configuration of a cycle that has an http block. */
static ngx_inline ngx_http_adblock_lists_conf_t *
ngx_http_adblock_lists_conf(const volatile ngx_cycle_t *cycle)
{
    ngx_http_conf_ctx_t *http = (void *) cycle->conf_ctx[ngx_http_module.index];

    return http->main_conf[ngx_http_adblock_lists_module.ctx_index];
}


/* The "adblock_list" directive. */
char *ngx_http_adblock_list(ngx_conf_t *cf, ngx_command_t *cmd, void *conf);

/* The module's init_process and exit_process handlers. */
ngx_int_t ngx_http_adblock_lists_start(ngx_cycle_t *cycle);
void      ngx_http_adblock_lists_stop(ngx_cycle_t *cycle);

/* The newest image; it lasts as ngx_http_adblock_matcher() does. */
const adb_edition_t *ngx_http_adblock_edition(void);

/* Registers the routes under /api/lists. */
ngx_int_t ngx_http_adblock_lists_routes(ngx_conf_t *cf);


#endif /* NGX_HTTP_ADBLOCK_LISTS_MODULE_H */

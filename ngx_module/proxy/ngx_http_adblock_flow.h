/* One direction of a tunnel. For the event loop. */

#ifndef NGX_HTTP_ADBLOCK_FLOW_H
#define NGX_HTTP_ADBLOCK_FLOW_H

#include <ngx_config.h>
#include <ngx_core.h>

#include "base/adb_str.h"


/* A zeroed flow is ready. */
typedef struct {
    u_char  *kept; /* what the receiver has yet to take, or NULL */
    uint32_t sent;
    uint32_t len;
    off_t    received;
    bool     bulk; /* its last read was large */
    bool     ended;
} ngx_http_adblock_flow_t;


/* Prepares a worker. Cannot fail: without a pipe, flows only copy. */
void ngx_http_adblock_flow_init(ngx_log_t *log);

/* Copies two pieces into a flow that keeps nothing. NGX_OK or NGX_ERROR. */
ngx_int_t ngx_http_adblock_flow_keep(ngx_http_adblock_flow_t *flow,
                                     adb_str_t first, adb_str_t second,
                                     ngx_log_t *log);

/* Frees what a flow keeps. */
void ngx_http_adblock_flow_drop(ngx_http_adblock_flow_t *flow);

/*
 * Moves what can be moved now. An end of file ends the flow and is passed on
 * as a half-close; a reset also ends `back`, the flow the other way. Returns
 * NGX_OK if anything happened, else NGX_AGAIN, or NGX_ERROR.
 */
ngx_int_t ngx_http_adblock_flow_pump(ngx_http_adblock_flow_t *flow,
                                     ngx_http_adblock_flow_t *back,
                                     ngx_connection_t        *from,
                                     ngx_connection_t        *to);

#endif /* NGX_HTTP_ADBLOCK_FLOW_H */

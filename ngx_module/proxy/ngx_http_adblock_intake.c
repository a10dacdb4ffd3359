/*
 * Gets a proxy's requests past nginx's parser, and takes back nginx's errors.
 *
 * nginx refuses lines that a proxy must accept: CONNECT before 1.29.3, and in
 * every version "http://a_b.test/" or "/100%/x". It does so before any phase
 * runs, but its error page passes the header filters. There the page is
 * dropped, the target is masked, and the same bytes are parsed again as a
 * pipelined request, which is unmasked in the first phase. The mask is known
 * from that request's context, never from its bytes, so a client that sends a
 * masked line gains nothing. The target is validated later, by the library.
 *
 * The same filter drops the 502 and 504 of nginx's upstream, which makes room
 * for another try or a page that gives the reason.
 */

#include "proxy/ngx_http_adblock_traffic.h"


static ngx_http_output_header_filter_pt next_header_filter;


adb_str_t
ngx_http_adblock_intake_line(ngx_http_request_t *r)
{
    if (r->request_line.data || r->request_start == NULL) {
        return ngx_http_adblock_str(r->request_line);
    }

    adb_str_t line = adb_str((char *) r->request_start,
                             r->header_in->last - r->request_start);

    return adb_str_head(
        line, adb_min(adb_str_index(line, CR), adb_str_index(line, LF)));
}


ngx_http_core_srv_conf_t *
ngx_http_adblock_intake_server(ngx_http_request_t *r)
{
    ngx_http_core_srv_conf_t *cscf =
        r->http_connection->addr_conf->default_server;

    if (!ngx_http_adblock_proxy_enabled(cscf)) {
        return NULL;
    }

    /* A site that shares the port keeps the requests that are no proxy's. */
    if (r->srv_conf != cscf->ctx->srv_conf
        && adb_line_split(ngx_http_adblock_intake_line(r)).form
               == ADB_TARGET_ORIGIN)
    {
        return NULL;
    }

    return cscf;
}


static ngx_http_adblock_proxy_ctx_t *
context(ngx_http_request_t *r)
{
    ngx_http_adblock_proxy_ctx_t *px = ngx_http_adblock_proxy_ctx(r);

    if (px == NULL) {
        px = ngx_pcalloc(r->pool, sizeof(*px));
        ngx_http_set_ctx(r, px, ngx_http_adblock_proxy_module);
    }

    return px;
}


/* Gives the request, and so its variables, what the mask has hidden. */
static void
unmask(ngx_http_request_t *r, ngx_http_adblock_proxy_ctx_t *px)
{
    adb_line_unmask((char *) r->request_line.data, &px->mask);

    adb_line_t line = adb_line_split(ngx_http_adblock_str(r->request_line));
    adb_str_t  rest = line.target;

    if (line.form == ADB_TARGET_AUTHORITY) {
        r->method = NGX_HTTP_CONNECT;
        r->method_name = ngx_http_adblock_ngx_str(line.method);
        rest = ADB_STR("/");

    } else if (line.form == ADB_TARGET_ABSOLUTE) {
        adb_str_cut(&rest, '/');
        adb_str_cut(&rest, '/');
        rest = adb_str_skip(
            rest, adb_min(adb_str_index(rest, '/'), adb_str_index(rest, '?')));
    }

    r->unparsed_uri = ngx_http_adblock_ngx_str(rest);
    r->uri = ngx_http_adblock_ngx_str(adb_str_cut(&rest, '?'));
    r->args = ngx_http_adblock_ngx_str(rest);

    if (r->uri.len == 0) {
        ngx_str_set(&r->uri, "/");
    }
}


static ngx_int_t
post_read_handler(ngx_http_request_t *r)
{
    ngx_http_adblock_proxy_ctx_t *px = ngx_http_adblock_proxy_ctx(r);

    if (px && px->mask.len) {
        unmask(r, px);
    }

    ngx_http_core_srv_conf_t *cscf = ngx_http_adblock_intake_server(r);

    if (cscf == NULL) {
        return NGX_DECLINED;
    }

    px = context(r);

    if (px == NULL) {
        return NGX_HTTP_INTERNAL_SERVER_ERROR;
    }

    r->srv_conf = cscf->ctx->srv_conf;

    px->request = r;
    px->conf = ngx_http_get_module_srv_conf(r, ngx_http_adblock_proxy_module);
    px->line = adb_line_split(ngx_http_adblock_str(r->request_line));

    r->loc_conf = px->conf->loc_conf;
    r->log_handler = ngx_http_adblock_privacy_log;

    /* What follows a CONNECT is never a request, even if it is refused. */
    if (r->method == NGX_HTTP_CONNECT) {
        r->keepalive = 0;
    }

    return NGX_DECLINED;
}


/* Ends the request as if it had been served, with itself next in line. */
static void
parse_again(ngx_http_request_t *r)
{
    ngx_connection_t         *c = r->connection;
    ngx_http_core_loc_conf_t *clcf =
        ngx_http_get_module_loc_conf(r, ngx_http_core_module);

    adb_mask_t mask = ngx_http_adblock_proxy_ctx(r)->mask;
    ngx_msec_t timeout = clcf->keepalive_timeout;
    ngx_uint_t exiting = ngx_exiting;
    unsigned   pipelined = r->pipeline;

    r->header_in->pos = r->request_start;
    r->keepalive = 1;
    r->logged = 1;
    c->requests--;

    /* Either of these would close the connection instead. */
    clcf->keepalive_timeout = 1;
    ngx_exiting = 0;

    ngx_http_finalize_request(r, NGX_DONE);

    clcf->keepalive_timeout = timeout;
    ngx_exiting = exiting;

    if (c->destroyed) {
        return;
    }

    r = c->data;
    r->pipeline = pipelined;

    ngx_http_adblock_proxy_ctx_t *px = context(r);

    if (px == NULL) {
        ngx_http_finalize_request(r, NGX_ERROR);
        return;
    }

    px->mask = mask;
}


/* Undoes the start of an error page. */
static ngx_uint_t
forget_error(ngx_http_request_t *r)
{
    ngx_uint_t status = r->err_status;

    r->err_status = 0;
    r->header_only = 0;
    r->write_event_handler = ngx_http_request_empty_handler;

    ngx_http_clean_header(r);

    return status;
}


static void
admit(ngx_http_request_t *r)
{
    forget_error(r);
    ngx_http_process_request(r);
}


static void
end_exchange(ngx_http_request_t *r)
{
    ngx_http_adblock_forward_ended(ngx_http_adblock_proxy_ctx(r),
                                   forget_error(r));
}


/* True for a whole CONNECT refused only as HTTP/1.0, or for lack of Host. */
static ngx_flag_t
is_sound_connect(ngx_http_request_t *r)
{
    ngx_http_adblock_proxy_ctx_t *px = ngx_http_adblock_proxy_ctx(r);
    ngx_table_elt_t              *length = r->headers_in.content_length;

    return r->http_state == NGX_HTTP_PROCESS_REQUEST_STATE
           && (px ? px->mask.offset == 0 : r->method == NGX_HTTP_CONNECT)
           && r->headers_in.transfer_encoding == NULL
           && (length == NULL || ngx_strcmp(length->value.data, "0") == 0)
           && (r->err_status == NGX_HTTP_NOT_ALLOWED
               || r->headers_in.host == NULL);
}


/* nginx refuses TRACE last, when all else about the head has passed. */
static ngx_flag_t
is_sound_trace(ngx_http_request_t *r)
{
    return r->method == NGX_HTTP_TRACE && r->err_status == NGX_HTTP_NOT_ALLOWED;
}


static ngx_flag_t
pardon(ngx_http_request_t *r)
{
    if (!is_sound_connect(r) && !is_sound_trace(r)) {
        return 0;
    }

    /* Once only: the checks of TLS that follow also answer 400. */
    ngx_http_adblock_proxy_ctx_t *px = context(r);

    if (px == NULL || px->pardoned) {
        return 0;
    }

    px->pardoned = 1;

    return 1;
}


static ngx_flag_t
mask_line(ngx_http_request_t *r)
{
    if (r->headers_in.headers.last || r->request_start == NULL
        || ngx_http_adblock_proxy_ctx(r))
    {
        return 0;
    }

    ngx_http_adblock_proxy_ctx_t *px = context(r);

    return px
           && adb_line_mask((char *) r->request_start,
                            r->header_in->last - r->request_start, &px->mask);
}


/* What to do in place of nginx's error page, or NULL to let it go out. */
static ngx_http_event_handler_pt
remedy(ngx_http_request_t *r)
{
    ngx_http_adblock_proxy_ctx_t *px = ngx_http_adblock_proxy_ctx(r);

    switch (r->err_status) {
    case NGX_HTTP_BAD_GATEWAY:
    case NGX_HTTP_GATEWAY_TIME_OUT:
        return px && px->exchange && px->exchange->running ? end_exchange
                                                           : NULL;

    case NGX_HTTP_BAD_REQUEST:
    case NGX_HTTP_NOT_ALLOWED:
        if (r->http_version > NGX_HTTP_VERSION_11 || (px && px->request)
            || ngx_http_adblock_intake_server(r) == NULL)
        {
            return NULL;
        }

        if (mask_line(r)) {
            return parse_again;
        }

        return pardon(r) ? admit : NULL;

    default:
        return NULL;
    }
}


static ngx_int_t
header_filter(ngx_http_request_t *r)
{
    ngx_http_event_handler_pt handler = r->err_status ? remedy(r) : NULL;

    if (handler == NULL) {
        return next_header_filter(r);
    }

    if (ngx_http_post_request(r, NULL) != NGX_OK) {
        return NGX_ERROR;
    }

    /* No body follows, and finalizing with NGX_DONE only drops a reference. */
    r->write_event_handler = handler;
    r->header_only = 1;
    r->count++;

    return NGX_DONE;
}


ngx_int_t
ngx_http_adblock_intake_init(ngx_conf_t *cf)
{
    ngx_http_core_main_conf_t *cmcf =
        ngx_http_conf_get_module_main_conf(cf, ngx_http_core_module);

    ngx_http_handler_pt *handler =
        ngx_array_push(&cmcf->phases[NGX_HTTP_POST_READ_PHASE].handlers);

    if (handler == NULL) {
        return NGX_ERROR;
    }

    *handler = post_read_handler;

    next_header_filter = ngx_http_top_header_filter;
    ngx_http_top_header_filter = header_filter;

    return NGX_OK;
}

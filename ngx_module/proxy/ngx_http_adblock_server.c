/*
 * Fits a server to being a forward proxy. It has inherited settings that are
 * meant for web sites, and must not apply them to other people's.
 *
 * Proxied requests run under a private copy of the server's location
 * configuration, which has no locations below it and no output filters. The
 * original still serves subrequests, such as those of "auth_request".
 */

#include "proxy/ngx_http_adblock_traffic.h"


#define DEFAULT_MAX_BODY ((off_t) 1 << 20)
#define BODY_BUFFER      ((size_t) 64 << 10)

/* Holds all that a tunnel keeps; nginx's 4 KB would become two such blocks. */
#define REQUEST_POOL ((size_t) 7 << 10)


static void
accept_any_head(ngx_http_core_srv_conf_t *cscf)
{
    ngx_bufs_t *bufs = &cscf->large_client_header_buffers;

    /* A line that does not fit the rest of one buffer moves to the next. */
    bufs->size = ngx_max(bufs->size, ADB_HEAD_MAX);
    bufs->num = 2;

    cscf->ignore_invalid_headers = 0;
    cscf->underscores_in_headers = 1;
    cscf->request_pool_size = ngx_max(cscf->request_pool_size, REQUEST_POOL);

#if (nginx_version >= 1029003)
    cscf->allow_connect = 1;
#endif
}


static ngx_http_core_loc_conf_t *
copy_core_location(ngx_conf_t *cf, ngx_http_core_loc_conf_t *server)
{
    ngx_http_core_loc_conf_t *http =
        ngx_http_conf_get_module_loc_conf(cf, ngx_http_core_module);

    off_t inherited = http->client_max_body_size == NGX_CONF_UNSET
                          ? DEFAULT_MAX_BODY
                          : http->client_max_body_size;

    ngx_http_core_loc_conf_t *clcf = ngx_palloc(cf->pool, sizeof(*clcf));

    if (clcf == NULL) {
        return NULL;
    }

    *clcf = *server;

    clcf->handler = ngx_http_adblock_route_handler;
    clcf->static_locations = NULL;
#if (NGX_PCRE)
    clcf->regex_locations = NULL;
#endif

    if (clcf->client_max_body_size == inherited) {
        clcf->client_max_body_size = 0;
    }

    clcf->client_body_buffer_size = BODY_BUFFER;
    clcf->chunked_transfer_encoding = 1;

    /* A head leaves with the start of its body, which is always flushed. */
    clcf->postpone_output = ADB_HEAD_MAX;

    return clcf;
}


/* Whether the server itself says "add_header", if the module has that. */
static ngx_flag_t
adds_own_fields(ngx_conf_t *cf, ngx_module_t *module, u_char *server)
{
    ngx_http_conf_ctx_t *http = cf->ctx;
    u_char              *inherited = http->loc_conf[module->ctx_index];

    for (ngx_command_t *cmd = module->commands; cmd && cmd->name.len; cmd++) {
        if (ngx_strcmp(cmd->name.data, "add_header") == 0) {
            return ngx_memcmp(server + cmd->offset, inherited + cmd->offset,
                              sizeof(void *))
                   != 0;
        }
    }

    return 0;
}


/* Gives gzip, charset, sub and every other filter its defaults. */
static ngx_int_t
reset_filters(ngx_conf_t *cf, void **loc_conf)
{
    for (ngx_module_t **m = cf->cycle->modules; *m; m++) {
        if ((*m)->type != NGX_HTTP_MODULE
            || !adb_str_ends(adb_cstr((*m)->name), ADB_STR("_filter_module")))
        {
            continue;
        }

        ngx_http_module_t *module = (*m)->ctx;
        void             **slot = &loc_conf[(*m)->ctx_index];

        if (module->merge_loc_conf == NULL || adds_own_fields(cf, *m, *slot)) {
            continue;
        }

        void *unset = module->create_loc_conf(cf);

        *slot = module->create_loc_conf(cf);

        if (unset == NULL || *slot == NULL
            || module->merge_loc_conf(cf, unset, *slot) != NGX_CONF_OK)
        {
            return NGX_ERROR;
        }
    }

    return NGX_OK;
}


/* A proxy's requests name other hosts, so it must be the default server. */
static ngx_int_t
claim_address(ngx_conf_t *cf, ngx_http_conf_addr_t *addr,
              ngx_http_core_srv_conf_t *cscf)
{
    ngx_http_core_srv_conf_t **servers = addr->servers.elts;

    for (ngx_uint_t i = 0; i < addr->servers.nelts; i++) {
        if (servers[i] != cscf || addr->default_server == cscf) {
            continue;
        }

        if (addr->opt.default_server
            || ngx_http_adblock_proxy_enabled(addr->default_server))
        {
            ngx_log_error(NGX_LOG_EMERG, cf->log, 0,
                          "the server with \"adblock_proxy on\" in %s:%ui "
                          "must be the default server for %V",
                          cscf->file_name, cscf->line, &addr->opt.addr_text);
            return NGX_ERROR;
        }

        addr->default_server = cscf;
    }

    return NGX_OK;
}


static ngx_int_t
claim_addresses(ngx_conf_t *cf, ngx_http_core_srv_conf_t *cscf)
{
    ngx_http_core_main_conf_t *cmcf =
        ngx_http_conf_get_module_main_conf(cf, ngx_http_core_module);

    ngx_http_conf_port_t *ports = cmcf->ports->elts;

    for (ngx_uint_t p = 0; p < cmcf->ports->nelts; p++) {
        ngx_http_conf_addr_t *addrs = ports[p].addrs.elts;

        for (ngx_uint_t a = 0; a < ports[p].addrs.nelts; a++) {
            if (claim_address(cf, &addrs[a], cscf) != NGX_OK) {
                return NGX_ERROR;
            }
        }
    }

    return NGX_OK;
}


ngx_int_t
ngx_http_adblock_server_init(ngx_conf_t *cf, ngx_http_core_srv_conf_t *cscf)
{
    ngx_http_adblock_proxy_conf_t *conf =
        ngx_http_get_module_srv_conf(cscf->ctx, ngx_http_adblock_proxy_module);
    ngx_http_core_loc_conf_t *server =
        ngx_http_get_module_loc_conf(cscf->ctx, ngx_http_core_module);

    if (server->locations) {
        ngx_log_error(NGX_LOG_WARN, cf->log, 0,
                      "locations do not apply to the clients of the server "
                      "with \"adblock_proxy on\" in %s:%ui",
                      cscf->file_name, cscf->line);
    }

    accept_any_head(cscf);

    /* Some of nginx's errors are taken back, and none is a site's. */
    server->error_pages = NULL;

    size_t size = sizeof(void *) * ngx_http_max_module;

    conf->loc_conf = ngx_palloc(cf->pool, size);

    ngx_http_core_loc_conf_t *clcf = copy_core_location(cf, server);

    if (conf->loc_conf == NULL || clcf == NULL) {
        return NGX_ERROR;
    }

    ngx_memcpy(conf->loc_conf, cscf->ctx->loc_conf, size);
    conf->loc_conf[ngx_http_core_module.ctx_index] = clcf;

    if (reset_filters(cf, conf->loc_conf) != NGX_OK) {
        return NGX_ERROR;
    }

    return claim_addresses(cf, cscf);
}

/* The core module. */

#include <ngx_config.h>
#include <ngx_core.h>
#include <ngx_http.h>

static ngx_http_module_t ngx_http_adblock_module_ctx;

ngx_module_t ngx_http_adblock_module = {
    NGX_MODULE_V1, &ngx_http_adblock_module_ctx,
    NULL,          NGX_HTTP_MODULE,
    NULL,          NULL,
    NULL,          NULL,
    NULL,          NULL,
    NULL,          NGX_MODULE_V1_PADDING
};

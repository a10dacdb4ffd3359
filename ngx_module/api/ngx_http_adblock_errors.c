/*
 * nginx's own errors in a status location, such as those of "auth_basic",
 * "deny", "limit_req" and a body that is too large, get the API's one shape.
 * An "error_page" that leads elsewhere still applies.
 */

#include "api/ngx_http_adblock_router.h"


static ngx_http_output_header_filter_pt ngx_http_next_header_filter;


typedef struct {
    ngx_uint_t  status;
    const char *code;
    const char *message;
} ngx_http_adblock_error_t;

static const ngx_http_adblock_error_t ngx_http_adblock_errors[] = {
    { NGX_HTTP_BAD_REQUEST, "bad_request", "nginx cannot read the request" },
    { NGX_HTTP_UNAUTHORIZED, "login_required", "a login is needed" },
    { NGX_HTTP_FORBIDDEN, "forbidden", "nginx's configuration forbids this" },
    { NGX_HTTP_NOT_FOUND, "not_found", "there is no such path" },
    { NGX_HTTP_REQUEST_ENTITY_TOO_LARGE, "too_large",
      "a body may have at most " ngx_value(NGX_HTTP_ADBLOCK_BODY_MB) " MB" },
    { NGX_HTTP_REQUEST_URI_TOO_LARGE, "too_large",
      "the URL is too long for nginx; see \"large_client_header_buffers\"" },
    { NGX_HTTP_INTERNAL_SERVER_ERROR, "internal",
      "nginx failed; see its error log" },
    { 0, "refused", "nginx turns this request away; see its error log" },
};


static const ngx_http_adblock_error_t *
ngx_http_adblock_error(ngx_uint_t status)
{
    const ngx_http_adblock_error_t *error = ngx_http_adblock_errors;

    while (error->status && error->status != status) {
        error++;
    }

    return error;
}


const char *
ngx_http_adblock_api_code(ngx_uint_t status)
{
    return ngx_http_adblock_error(status)->code;
}


/* A URL that is too long is refused before it has a location. */
static bool
ngx_http_adblock_error_is_ours(ngx_http_request_t *r)
{
    return ngx_http_adblock_api_location(r)
           || (r->err_status == NGX_HTTP_REQUEST_URI_TOO_LARGE
               && ngx_http_adblock_api_server(
                      ngx_http_get_module_srv_conf(r, ngx_http_core_module))
                      == NGX_HTTP_ADBLOCK_API_WHOLE);
}


/* Sends a whole reply in place of the page whose head this is. */
static ngx_int_t
ngx_http_adblock_error_filter(ngx_http_request_t *r)
{
    ngx_int_t                       rc;
    ngx_http_adblock_call_t        *call;
    const ngx_http_adblock_error_t *error;

    if (r->err_status < NGX_HTTP_BAD_REQUEST || r != r->main
        || !ngx_http_adblock_error_is_ours(r))
    {
        return ngx_http_next_header_filter(r);
    }

    call = ngx_http_get_module_ctx(r, ngx_http_adblock_api_module);

    if (call && call->sent) {
        return ngx_http_next_header_filter(r);
    }

    call = ngx_http_adblock_call_create(r);
    error = ngx_http_adblock_error(r->err_status);

    if (call == NULL
        || ngx_http_adblock_api_fail(call, r->err_status, error->code, "%s",
                                     error->message)
               != NGX_OK)
    {
        return NGX_ERROR;
    }

    rc = ngx_http_adblock_call_send(call);

    /* This keeps nginx from adding its own page. */
    r->header_only = 1;

    return rc;
}


void
ngx_http_adblock_api_errors_init(void)
{
    ngx_http_next_header_filter = ngx_http_top_header_filter;
    ngx_http_top_header_filter = ngx_http_adblock_error_filter;
}

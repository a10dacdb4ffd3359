/* The handlers of the status pages' routes that do not answer in JSON. */

#ifndef NGX_HTTP_ADBLOCK_UI_H
#define NGX_HTTP_ADBLOCK_UI_H


#include "api/ngx_http_adblock_api.h"


/* Each runs on the event loop and ends as a route's handler must. */

ngx_int_t ngx_http_adblock_ui_page(ngx_http_adblock_call_t *call);
ngx_int_t ngx_http_adblock_ui_asset(ngx_http_adblock_call_t *call);

ngx_int_t ngx_http_adblock_ui_metrics(ngx_http_adblock_call_t *call);
ngx_int_t ngx_http_adblock_ui_summary(ngx_http_adblock_call_t *call);
ngx_int_t ngx_http_adblock_ui_csv(ngx_http_adblock_call_t *call);


#endif /* NGX_HTTP_ADBLOCK_UI_H */


/*
 * Interception, as the proxy sees it: taking over a CONNECT, the requests
 * that then arrive inside it, and verified TLS to their origin.
 *
 * Everything here runs on the event loop.
 */

#ifndef NGX_HTTP_ADBLOCK_INTERCEPT_H
#define NGX_HTTP_ADBLOCK_INTERCEPT_H


#include <ngx_config.h>
#include <ngx_core.h>
#include <ngx_http.h>


/*
 * Whether a CONNECT to "host" (normalised) is to be decrypted: false without
 * "adblock_intercept", and for exempt clients and hosts.
 */
ngx_flag_t ngx_http_adblock_intercept_wanted(ngx_http_request_t *r,
                                             ngx_str_t          *host);

/*
 * Takes over a wanted CONNECT that has passed every guard, with the reference
 * to the request that the caller holds.  Sends the 200 and waits for the
 * client.  Traffic that is not TLS goes back to the proxy's tunnel.
 */
void ngx_http_adblock_intercept_start(ngx_http_request_t *r);

/*
 * For a tunnel that was handed back while the client was silent: call this
 * before each read from the client, until a byte has moved either way.
 * NGX_AGAIN: nothing to read yet.  NGX_DECLINED: not TLS, so relay it.
 * NGX_OK: TLS; close the origin's side, drop the tunnel's timers, and call
 * ngx_http_adblock_intercept_take().
 */
ngx_int_t ngx_http_adblock_intercept_sniff(ngx_http_request_t *r);
void      ngx_http_adblock_intercept_take(ngx_http_request_t *r);

/*
 * For a request inside an intercepted tunnel, sets its absolute URL (in the
 * request's pool) and returns NGX_OK; its client is already admitted.  Returns
 * NGX_DECLINED for any other request.  A request that names another host than
 * its CONNECT is refused, and the result is the code to finalize it with.
 */
ngx_int_t ngx_http_adblock_intercept_url(ngx_http_request_t *r, ngx_str_t *url);

/*
 * Prepares TLS on a connection to an origin, for ngx_ssl_handshake(): sets
 * c->ssl, SNI and the session to resume.  The handshake fails unless the
 * certificate is trusted and names "host", a name or an address (IPv6 with or
 * without brackets).  Needs c->pool.  Returns NGX_OK or NGX_ERROR.
 */
ngx_int_t ngx_http_adblock_intercept_secure(ngx_http_request_t *r,
                                            ngx_connection_t   *c,
                                            ngx_str_t          *host);

/*
 * Answers 502 with the reason why that handshake failed; call it before
 * closing "c".  Returns the code to finalize the request with.
 */
ngx_int_t ngx_http_adblock_intercept_refuse_origin(ngx_http_request_t *r,
                                                   ngx_connection_t   *c,
                                                   ngx_str_t          *host);

/* The authority's certificate in PEM; empty if the server does not decrypt. */
ngx_str_t ngx_http_adblock_intercept_ca(ngx_http_core_srv_conf_t *cscf);


#endif /* NGX_HTTP_ADBLOCK_INTERCEPT_H */

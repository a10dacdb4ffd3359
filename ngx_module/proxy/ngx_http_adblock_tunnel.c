/*
 * Relays bytes both ways, after a CONNECT or a switch of protocols.
 *
 * All of a worker's tunnels read into one buffer. A flow keeps only what its
 * receiver would not take, and reads no more until that has gone; so an idle
 * tunnel holds no buffer. The two flows end apart: an end of file is passed on
 * as a half-close. One timer, on the origin's read event, is restarted by
 * traffic either way; it also keeps an old worker alive after a reload.
 */

#include "proxy/ngx_http_adblock_traffic.h"

#include "intercept/ngx_http_adblock_intercept.h"


#define BUFFER_SIZE ((size_t) 256 << 10)

/* Reads in a row, before other connections have their turn. */
#define TURN 4

/* The longest silence once one side has closed, and has perhaps gone. */
#define HALF_CLOSED_TIMEOUT 60000


typedef struct {
    u_char    *kept; /* from malloc(), or NULL */
    uint32_t   sent;
    uint32_t   len;
    off_t      received;
    ngx_flag_t ended;
} flow_t;

struct ngx_http_adblock_tunnel_s {
    flow_t up;   /* from the client */
    flow_t down; /* to the client */
};


static u_char buffer[BUFFER_SIZE];


static void
drop_kept(flow_t *flow)
{
    ngx_free(flow->kept);
    flow->kept = NULL;
}


/* Holds two pieces for sending, in a flow that holds nothing. */
static ngx_int_t
keep(flow_t *flow, adb_str_t first, adb_str_t second, ngx_log_t *log)
{
    flow->sent = 0;
    flow->len = first.len + second.len;

    if (flow->len == 0) {
        return NGX_OK;
    }

    flow->kept = ngx_alloc(flow->len, log);

    if (flow->kept == NULL) {
        return NGX_ERROR;
    }

    ngx_http_adblock_put(ngx_http_adblock_put(flow->kept, first), second);

    return NGX_OK;
}


/* How much of the data the receiver takes. Its failure ends the flow. */
static size_t
offer(flow_t *flow, ngx_connection_t *to, u_char *data, size_t len)
{
    size_t sent = 0;

    while (sent < len && to->write->ready) {
        ssize_t n = to->send(to, data + sent, len - sent);

        if (n == NGX_ERROR) {
            flow->ended = 1;
            return len;
        }

        if (n <= 0) {
            break;
        }

        sent += n;
    }

    return sent;
}


static void
half_close(ngx_connection_t *c)
{
    if (c->ssl) {
        SSL_shutdown(c->ssl->connection);
        ERR_clear_error();
    }

    (void) ngx_shutdown_socket(c->fd, NGX_WRITE_SHUTDOWN);
}


/* Moves what can be moved. NGX_OK if anything was, NGX_AGAIN or NGX_ERROR. */
static ngx_int_t
pump(flow_t *flow, flow_t *back, ngx_connection_t *from, ngx_connection_t *to)
{
    ngx_int_t rc = NGX_AGAIN;

    if (flow->kept) {
        size_t n =
            offer(flow, to, flow->kept + flow->sent, flow->len - flow->sent);

        flow->sent += n;
        rc = n ? NGX_OK : NGX_AGAIN;

        if (flow->sent == flow->len) {
            drop_kept(flow);
        }
    }

    for (int turn = 0; !flow->kept && !flow->ended && from->read->ready; turn++)
    {
        if (turn == TURN) {
            ngx_post_event(from->read, &ngx_posted_next_events);
            break;
        }

        ssize_t n = from->recv(from, buffer, sizeof(buffer));

        if (n == NGX_AGAIN) {
            break;
        }

        rc = NGX_OK;

        if (n <= 0) {
            flow->ended = 1;
            back->ended |= n == NGX_ERROR;

            if (!back->ended) {
                half_close(to);
            }

            break;
        }

        size_t sent = offer(flow, to, buffer, n);

        flow->received += n;

        if (keep(flow, adb_str((char *) buffer + sent, n - sent), ADB_STR(""),
                 to->log)
            != NGX_OK)
        {
            return NGX_ERROR;
        }
    }

    if ((flow->kept && ngx_handle_write_event(to->write, 0) != NGX_OK)
        || ngx_handle_read_event(from->read, flow->ended ? NGX_CLOSE_EVENT : 0)
               != NGX_OK)
    {
        return NGX_ERROR;
    }

    return rc;
}


void
ngx_http_adblock_tunnel_release(ngx_http_adblock_proxy_ctx_t *px)
{
    ngx_http_adblock_tunnel_t *t = px->tunnel;

    if (t) {
        px->request->request_length += t->up.received;
        px->tunnel = NULL;

        drop_kept(&t->up);
        drop_kept(&t->down);
    }
}


static void
leave(ngx_http_adblock_proxy_ctx_t *px)
{
    px->request->read_event_handler = ngx_http_block_reading;
    px->request->write_event_handler = ngx_http_request_empty_handler;

    ngx_http_adblock_tunnel_release(px);
    ngx_http_adblock_dial_release(px);
}


/*
 * A tunnel that interception has handed back may yet turn out to be TLS.
 * NGX_DECLINED when the client may be read, NGX_AGAIN when it may not yet, and
 * NGX_OK when interception has taken it.
 */
static ngx_int_t
sniff(ngx_http_adblock_proxy_ctx_t *px)
{
    ngx_http_request_t *r = px->request;

    if (!px->intercept || px->tunnel->up.received || px->tunnel->down.received)
    {
        return NGX_DECLINED;
    }

    ngx_int_t rc = ngx_http_adblock_intercept_sniff(r);

    if (rc == NGX_OK) {
        leave(px);
        ngx_http_adblock_intercept_take(r);
    }

    return rc;
}


static void
relay(ngx_http_adblock_proxy_ctx_t *px)
{
    ngx_http_request_t        *r = px->request;
    ngx_http_adblock_tunnel_t *t = px->tunnel;
    ngx_connection_t          *client = r->connection;
    ngx_connection_t          *origin = px->origin;

    ngx_int_t down = pump(&t->down, &t->up, origin, client);
    ngx_int_t up = sniff(px);

    if (up == NGX_OK) {
        return;
    }

    if (up != NGX_AGAIN) {
        up = pump(&t->up, &t->down, client, origin);
    }

    if (px->intercept && (t->up.received || t->down.received)) {
        ngx_http_adblock_route_count(px);
    }

    if (up == NGX_ERROR || down == NGX_ERROR) {
        ngx_http_finalize_request(r, NGX_ERROR);
        return;
    }

    if (t->up.ended && t->down.ended) {
        /* If the client is still sending, nginx lingers: no reply is lost. */
        r->lingering_close = !client->read->error;
        leave(px);
        ngx_http_finalize_request(r, NGX_DONE);
        return;
    }

    if (up == NGX_OK || down == NGX_OK || !origin->read->timer_set) {
        ngx_msec_t timeout = px->conf->tunnel_timeout;

        ngx_add_timer(origin->read, t->up.ended || t->down.ended
                                        ? ngx_min(timeout, HALF_CLOSED_TIMEOUT)
                                        : timeout);
    }
}


static void
client_handler(ngx_http_request_t *r)
{
    relay(ngx_http_adblock_proxy_ctx(r));
}


static void
origin_handler(ngx_event_t *ev)
{
    ngx_connection_t             *c = ev->data;
    ngx_http_adblock_proxy_ctx_t *px = c->data;
    ngx_connection_t             *client = px->request->connection;

    if (ev->timedout || c->close) {
        ngx_http_finalize_request(px->request, NGX_ERROR);

    } else {
        relay(px);
    }

    ngx_http_run_posted_requests(client);
}


static void
prepare(ngx_connection_t *c)
{
    if (c->read->timer_set) {
        ngx_del_timer(c->read);
    }

    if (c->write->timer_set) {
        ngx_del_timer(c->write);
    }

    /* An end of file that has been read once must be read again. */
    if (c->read->eof) {
        c->read->ready = 1;
        c->read->available = -1;
    }

    /* A write that must be repeated is repeated from the flow's copy. */
    if (c->ssl) {
        SSL_set_mode(c->ssl->connection, SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER
                                             | SSL_MODE_ENABLE_PARTIAL_WRITE);
    }

    (void) ngx_tcp_nodelay(c);
}


void
ngx_http_adblock_tunnel(ngx_http_adblock_proxy_ctx_t *px, ngx_str_t head)
{
    ngx_http_request_t *r = px->request;
    ngx_connection_t   *client = r->connection;

    /* What either side has sent behind its head. */
    adb_str_t up = ngx_http_adblock_unread(r->header_in);
    adb_str_t down = r->upstream ? ngx_http_adblock_unread(&r->upstream->buffer)
                                 : ADB_STR("");

    ngx_http_adblock_tunnel_t *t = px->tunnel =
        ngx_pcalloc(r->pool, sizeof(*t));

    if (t == NULL || keep(&t->up, up, ADB_STR(""), client->log) != NGX_OK
        || keep(&t->down, ngx_http_adblock_str(head), down, client->log)
               != NGX_OK)
    {
        ngx_http_adblock_route_exhausted(px);
        return;
    }

    t->up.received = (off_t) up.len;
    t->down.received = (off_t) down.len;

    r->header_in->pos = r->header_in->last;
    r->header_size += head.len;
    r->header_sent = 1;
    r->keepalive = 0;
    r->read_event_handler = client_handler;
    r->write_event_handler = client_handler;
    client->log->action = "relaying";

    px->established = 1;
    px->origin->data = px;
    px->origin->read->handler = origin_handler;
    px->origin->write->handler = origin_handler;

    prepare(client);
    prepare(px->origin);
    relay(px);
}

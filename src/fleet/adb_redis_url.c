/*
 * The login ends at the last "@", so a password that holds "/", "?" or "@"
 * unescaped still stays out of the host's name, and so out of the label.
 */

#include "fleet/adb_redis_url.h"

#include "input/adb_input.h"

#include <stdio.h>


#define ADB_REDIS_PORT 6379

#define ADB_REDIS_HOST_CHARS                                                   \
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.:"

#define adb_url_decode(field, text) adb_url_decode_n(field, sizeof(field), text)


/* Undoes percent escapes. False if the result is too long or holds a NUL. */
static bool
adb_url_decode_n(char *field, size_t size, adb_str_t text)
{
    size_t len = 0;

    for (size_t i = 0; i < text.len; i++) {
        char c = text.data[i];

        if (c == '%' && i + 2 < text.len && adb_hex_value(text.data[i + 1]) >= 0
            && adb_hex_value(text.data[i + 2]) >= 0)
        {
            c = (char) (adb_hex_value(text.data[i + 1]) * 16
                        + adb_hex_value(text.data[i + 2]));
            i += 2;
        }

        if (c == '\0' || len + 1 == size) {
            return false;
        }

        field[len++] = c;
    }

    field[len] = '\0';

    return true;
}


/* Drops a prefix, if the text has it. */
static bool
adb_url_take(adb_str_t *text, const char *prefix)
{
    bool found = adb_str_starts_nocase(*text, adb_cstr(prefix));

    *text = adb_str_skip(*text, found ? strlen(prefix) : 0);

    return found;
}


static adb_status_t
adb_url_login(adb_redis_url_t *url, adb_str_t *rest, adb_error_t *err)
{
    adb_str_t   login, user = { 0 };
    const char *at = rest->len && rest->data[0] != '/'
                         ? memrchr(rest->data, '@', rest->len)
                         : NULL;

    if (at == NULL) {
        return ADB_OK;
    }

    login = adb_str_head(*rest, at - rest->data);
    *rest = adb_str_skip(*rest, login.len + 1);

    if (adb_str_contains(login, ADB_STR("password="))) {
        return adb_fail(err, "write \"@\" in a password as %%40");
    }

    if (adb_str_index(login, ':') < login.len) {
        user = adb_str_cut(&login, ':');
    }

    return adb_url_decode(url->user, user)
                   && adb_url_decode(url->password, login)
               ? ADB_OK
               : adb_fail(err,
                          "the user or password is too long, or has a NUL");
}


static adb_status_t
adb_url_database(adb_redis_url_t *url, adb_str_t text, adb_error_t *err)
{
    return adb_str_to_uint(text, INT32_MAX, &url->database)
               ? ADB_OK
               : adb_fail(err, "the database must be a number");
}


static adb_status_t
adb_url_query(adb_redis_url_t *url, adb_str_t query, adb_error_t *err)
{
    while (query.len) {
        adb_str_t value = adb_str_cut(&query, '&');

        if (adb_url_take(&value, "db=")) {
            if (adb_url_database(url, value, err) != ADB_OK) {
                return ADB_ERROR;
            }

        } else if (!adb_url_take(&value, "password=")
                   || !adb_url_decode(url->password, value))
        {
            return adb_fail(err, "only db= and password= may follow \"?\"");
        }
    }

    return ADB_OK;
}


static adb_status_t
adb_url_server(adb_redis_url_t *url, adb_str_t rest, adb_error_t *err)
{
    adb_str_t port = adb_str_cut(&rest, '/');
    bool      bracketed = adb_url_take(&port, "[");
    adb_str_t host = adb_str_cut(&port, bracketed ? ']' : ':');

    if (!adb_url_decode(url->host, host) || host.len == 0
        || url->host[strspn(url->host, ADB_REDIS_HOST_CHARS)] != '\0'
        || (bracketed && port.len && !adb_url_take(&port, ":")))
    {
        return adb_fail(err, "the host is missing or is not a name or address");
    }

    if (port.len
        && (!adb_str_to_uint(port, UINT16_MAX, &url->port) || url->port == 0))
    {
        return adb_fail(err, "the port must be a number from 1 to 65535");
    }

    return rest.len ? adb_url_database(url, rest, err) : ADB_OK;
}


static adb_status_t
adb_url_socket(adb_redis_url_t *url, adb_str_t path, adb_error_t *err)
{
    return adb_str_starts(path, ADB_STR("/")) && adb_url_decode(url->path, path)
               ? ADB_OK
               : adb_fail(err,
                          "a socket needs an absolute path of up to %zu bytes",
                          sizeof(url->path) - 1);
}


static void
adb_url_label(adb_redis_url_t *url)
{
    unsigned database = url->database, port = url->port;
    bool     v6 = strchr(url->host, ':');

    if (*url->path) {
        (void) snprintf(url->label, sizeof(url->label), "unix://%s?db=%u",
                        url->path, database);

    } else {
        (void) snprintf(url->label, sizeof(url->label), "redis://%s%s%s:%u/%u",
                        v6 ? "[" : "", url->host, v6 ? "]" : "", port,
                        database);
    }
}


adb_status_t
adb_redis_url_parse(adb_redis_url_t *url, adb_str_t text, adb_error_t *err)
{
    adb_str_t place;
    bool      local =
        !adb_url_take(&text, "redis://") && !adb_url_take(&text, "valkey://");

    *url = (adb_redis_url_t){ .port = ADB_REDIS_PORT };

    if (local && adb_url_take(&text, "rediss://")) {
        return adb_fail(err, "TLS to Redis is not supported; use a private "
                             "network or a local TLS tunnel");
    }

    if (local && !adb_url_take(&text, "unix://")
        && !adb_url_take(&text, "redis+unix://")
        && !adb_url_take(&text, "unix:"))
    {
        return adb_fail(err, "a Redis URL starts with redis:// or unix://");
    }

    if (adb_url_login(url, &text, err) != ADB_OK) {
        return ADB_ERROR;
    }

    place = adb_str_cut(&text, '?');

    /* "redis:///run/redis.sock", and nginx's own "redis://unix:/run/...". */
    local |= adb_str_starts(place, ADB_STR("unix:/"))
                 ? adb_url_take(&place, "unix:")
                 : adb_str_starts(place, ADB_STR("/"));

    if ((local ? adb_url_socket : adb_url_server)(url, place, err) != ADB_OK
        || adb_url_query(url, text, err) != ADB_OK)
    {
        return ADB_ERROR;
    }

    adb_url_label(url);

    return ADB_OK;
}


adb_status_t
adb_redis_url_password(adb_redis_url_t *url, adb_str_t password,
                       adb_error_t *err)
{
    if (password.len == 0 || password.len >= sizeof(url->password)) {
        return adb_fail(err, "a password has from 1 to %zu bytes",
                        sizeof(url->password) - 1);
    }

    memcpy(url->password, password.data, password.len);
    url->password[password.len] = '\0';

    return ADB_OK;
}


adb_status_t
adb_redis_url_password_file(adb_redis_url_t *url, const char *path,
                            adb_error_t *err)
{
    adb_input_line_t line;
    adb_input_t     *in = adb_input_open(path, err);
    adb_status_t     status = in ? adb_input_line(in, &line, err) : ADB_ERROR;

    if (status == ADB_OK && adb_redis_url_password(url, line.text, err)) {
        status = adb_fail(err, "%s: %s", path, err->text);
    }

    adb_input_close(in);

    return status;
}

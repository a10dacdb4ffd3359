/*
 * Query rewriting.  Each parameter is decoded into the part of the output that
 * is not written yet, which always has room for it, so nothing is allocated.
 */

#include "rules/adb_query.h"


static adb_param_t
decode(adb_str_t field, char *out)
{
    adb_str_t name = adb_str_cut(&field, '=');
    size_t    len = name.len;

    memcpy(out, name.data, name.len);
    out[len++] = '=';

    for (size_t i = 0; i < field.len; i++) {
        const char *c = field.data + i;

        if (c[0] == '%' && i + 2 < field.len && adb_hex_value(c[1]) >= 0
            && adb_hex_value(c[2]) >= 0)
        {
            out[len++] =
                (char) (adb_hex_value(c[1]) * 16 + adb_hex_value(c[2]));
            i += 2;

        } else {
            out[len++] = c[0];
        }
    }

    return (adb_param_t){ name, adb_str(out, len) };
}


size_t
adb_query_strip(adb_str_t query, char *out, adb_param_test_t unwanted,
                void *ctx)
{
    size_t len = 0;
    bool   first = true;

    for (size_t at = 0; at <= query.len; at++) {
        adb_str_t field = adb_str_skip(query, at);

        field.len = adb_str_index(field, '&');
        at += field.len;

        if (field.len) {
            adb_param_t param = decode(field, out + len);

            if (unwanted(ctx, &param)) {
                continue;
            }
        }

        if (!first) {
            out[len++] = '&';
        }

        if (field.len) {
            memcpy(out + len, field.data, field.len);
            len += field.len;
        }

        first = false;
    }

    return len;
}

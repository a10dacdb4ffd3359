/* Reads the head of a response. */

#include "http/adb_response.h"


#define VERSION "HTTP/1."


bool
adb_response_begins(adb_str_t bytes)
{
    return adb_str_starts(ADB_STR(VERSION),
                          adb_str_head(bytes, sizeof(VERSION) - 1));
}


size_t
adb_response_head_length(adb_str_t bytes, size_t seen)
{
    adb_str_t rest = adb_str_skip(bytes, seen < 2 ? 0 : seen - 2);

    while (rest.len) {
        adb_str_cut(&rest, '\n');

        if (adb_str_starts(rest, ADB_STR("\r\n"))) {
            return bytes.len - rest.len + 2;
        }

        if (adb_str_starts(rest, ADB_STR("\n"))) {
            return bytes.len - rest.len + 1;
        }
    }

    return 0;
}


/* "HTTP/1.1 200 OK", with any reason or none. */
static bool
parse_status(adb_response_t *response, adb_str_t line)
{
    uint64_t  status;
    adb_str_t version = adb_str_cut(&line, ' ');

    if (version.len != sizeof(VERSION) || !adb_response_begins(version)
        || !adb_is_digit(version.data[version.len - 1]))
    {
        return false;
    }

    response->persistent = version.data[version.len - 1] != '0';
    response->status_text = line = adb_str_trim(line);

    for (size_t i = 0; i < line.len; i++) {
        if ((unsigned char) line.data[i] < ' ' && line.data[i] != '\t') {
            return false;
        }
    }

    adb_str_t code = adb_str_cut(&line, ' ');

    if (code.len != 3 || !adb_str_to_uint(code, 999, &status) || status < 100) {
        return false;
    }

    response->status = status;

    return true;
}


/* Turns each line end that white space follows into spaces. */
static void
unfold(char *p, const char *end)
{
    while ((p = memchr(p, '\n', end - p)) && ++p < end) {
        if (*p == ' ' || *p == '\t') {
            p[-1] = ' ';

            if (p[-2] == '\r') {
                p[-2] = ' ';
            }
        }
    }
}


/* A length may be repeated, in one field or several, but not changed. */
static bool
parse_length(adb_response_t *response, adb_str_t value)
{
    do {
        uint64_t n;

        if (!adb_str_to_uint(adb_str_trim(adb_str_cut(&value, ',')), INT64_MAX,
                             &n)
            || (response->length != -1 && response->length != (int64_t) n))
        {
            return false;
        }

        response->length = (int64_t) n;
    } while (value.len);

    return true;
}


static const char *
take_field(adb_response_t *response, const adb_field_t *field)
{
    if (!adb_field_is_valid(field)) {
        return "a malformed header field";
    }

    switch (field->kind) {
    case ADB_FIELD_CONTENT_LENGTH:
        return parse_length(response, field->value)
                   ? NULL
                   : "an invalid or conflicting Content-Length";

    case ADB_FIELD_TRANSFER_ENCODING:
        if (response->chunked
            || !adb_str_eq_nocase(field->value, ADB_STR("chunked"))) {
            return "a Transfer-Encoding other than chunked";
        }

        response->chunked = true;
        return NULL;

    case ADB_FIELD_CONNECTION:
        return adb_hop_add(&response->hop, field->value)
                   ? NULL
                   : "too many names in Connection";

    case ADB_FIELD_UPGRADE:
        response->upgrade = field->value;
        return NULL;

    default:
        return NULL;
    }
}


const char *
adb_response_parse(adb_response_t *response, char *head, size_t len)
{
    adb_field_t field;
    adb_str_t   rest = adb_str(head, len);

    if (!parse_status(response, adb_str_cut(&rest, '\n'))) {
        return "a malformed status line";
    }

    unfold(head + len - rest.len, head + len);

    response->fields = rest;
    response->upgrade = adb_str(NULL, 0);
    response->length = -1;
    response->chunked = false;
    adb_hop_init(&response->hop);

    while (adb_field_next(&rest, &field)) {
        const char *problem = take_field(response, &field);

        if (problem) {
            return problem;
        }
    }

    if (response->chunked && response->length != -1) {
        return "both Content-Length and Transfer-Encoding";
    }

    if (!response->persistent) {
        response->persistent = response->hop.keep_alive && !response->chunked;
    }

    response->persistent &= !response->hop.close;

    return NULL;
}

/* Splits, masks and redacts request lines. */

#include "http/adb_line.h"


#define CONNECT        "CONNECT "
#define CONNECT_MASKED "CONNE /?"
#define TARGET_MASKED  "/?"


static adb_str_t
skip_spaces(adb_str_t s)
{
    while (s.len && s.data[0] == ' ') {
        s = adb_str_skip(s, 1);
    }

    return s;
}


/* The length of "scheme://" at the start of s, or 0. */
static size_t
scheme_length(adb_str_t s)
{
    size_t n = 0;

    while (n < s.len && adb_is_alpha(s.data[n])) {
        n++;
    }

    return n && adb_str_starts(adb_str_skip(s, n), ADB_STR("://")) ? n + 3 : 0;
}


adb_line_t
adb_line_split(adb_str_t line)
{
    adb_line_t parts;

    parts.method = adb_str_cut(&line, ' ');
    line = skip_spaces(line);
    parts.target = adb_str_cut(&line, ' ');

    if (adb_str_eq(parts.method, ADB_STR("CONNECT"))) {
        parts.form = ADB_TARGET_AUTHORITY;

    } else if (adb_str_starts(parts.target, ADB_STR("/"))) {
        parts.form = ADB_TARGET_ORIGIN;

    } else if (scheme_length(parts.target)) {
        parts.form = ADB_TARGET_ABSOLUTE;

    } else {
        parts.form = ADB_TARGET_OTHER;
    }

    return parts;
}


static void
hide(char *request, size_t offset, adb_str_t cover, adb_mask_t *mask)
{
    mask->offset = offset;
    mask->len = cover.len;

    memcpy(mask->hidden, request + offset, cover.len);
    memcpy(request + offset, cover.data, cover.len);
}


bool
adb_line_mask(char *request, size_t len, adb_mask_t *mask)
{
    adb_str_t text = adb_str(request, len);

    if (adb_str_starts(text, ADB_STR(CONNECT))) {
        hide(request, 0, ADB_STR(CONNECT_MASKED), mask);
        return true;
    }

    adb_str_t target = adb_line_split(adb_str_cut(&text, '\n')).target;

    /* The parser will not see the hidden bytes, so they are checked here. */
    if (target.len < 2 || !(target.data[0] == '/' || adb_is_alpha(*target.data))
        || (unsigned char) target.data[1] <= ' ' || target.data[1] == 0x7f)
    {
        return false;
    }

    hide(request, target.data - request, ADB_STR(TARGET_MASKED), mask);

    return true;
}


void
adb_line_unmask(char *request, const adb_mask_t *mask)
{
    memcpy(request + mask->offset, mask->hidden, mask->len);
}


static size_t
put(char *out, adb_str_t s)
{
    if (s.len) {
        memcpy(out, s.data, s.len);
    }

    return s.len;
}


size_t
adb_redact_url(adb_str_t text, char *out)
{
    text.len = adb_str_index(text, '?');
    text.len = adb_str_index(text, '#');

    size_t scheme = put(out, adb_str_head(text, scheme_length(text)));

    text = adb_str_skip(text, scheme);

    size_t userinfo = adb_str_index(text, '/');

    while (userinfo && text.data[userinfo - 1] != '@') {
        userinfo--;
    }

    return scheme + put(out + scheme, adb_str_skip(text, userinfo));
}


size_t
adb_redact_line(adb_str_t text, char *out)
{
    const size_t version_len = sizeof(" HTTP/1.1") - 1;

    adb_str_t version = { NULL, 0 };

    if (text.len >= version_len) {
        adb_str_t tail = adb_str_skip(text, text.len - version_len);

        if (adb_str_starts(tail, ADB_STR(" HTTP/"))
            && !adb_str_contains(tail, ADB_STR("?")))
        {
            version = tail;
            text.len -= version_len;
        }
    }

    size_t method = 0;

    while (method < text.len
           && (adb_is_alpha(text.data[method]) || text.data[method] == '-'
               || text.data[method] == '_'))
    {
        method++;
    }

    adb_str_t url = skip_spaces(adb_str_skip(text, method));

    if (url.len + method == text.len) {
        url = text;
    }

    size_t n = put(out, adb_str_head(text, text.len - url.len));

    n += adb_redact_url(url, out + n);

    return n + put(out + n, version);
}

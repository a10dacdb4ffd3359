/* Escaping: one walk over the text, and a table of rewrites for each place. */

#include "base/adb_escape.h"


typedef struct {
    const char *rewrite[128];
    bool        ascii_only;
} adb_escape_t;


size_t
adb_utf8_length(adb_str_t s)
{
    static const uint32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };

    const uint8_t *p = (const uint8_t *) s.data;
    size_t         n;
    uint32_t       code;

    if (s.len == 0 || p[0] < 0x80) {
        return s.len != 0;
    }

    n = p[0] >= 0xf8 ? 0 : p[0] >= 0xf0 ? 4 : p[0] >= 0xe0 ? 3 : 2;

    if (p[0] < 0xc0 || n == 0 || n > s.len) {
        return 0;
    }

    code = p[0] & (0x7f >> n);

    for (size_t i = 1; i < n; i++) {
        if ((p[i] & 0xc0) != 0x80) {
            return 0;
        }

        code = code << 6 | (p[i] & 0x3f);
    }

    return code < least[n] || code > 0x10ffff || code >> 11 == 0x1b ? 0 : n;
}


/* The length of the character that starts s if it may stand as it is, or 0. */
static size_t
adb_escape_plain(adb_str_t s, const adb_escape_t *how)
{
    const uint8_t *p = (const uint8_t *) s.data;
    size_t         n;

    if (p[0] < 0x80) {
        return p[0] >= ' ' && p[0] != 0x7f && how->rewrite[p[0]] == NULL;
    }

    n = how->ascii_only ? 0 : adb_utf8_length(s);

    /* U+0080 to U+009F are control characters too. */
    return n == 2 && p[0] == 0xc2 && p[1] < 0xa0 ? 0 : n;
}


static void
adb_escape(adb_buf_t *out, adb_str_t s, const adb_escape_t *how)
{
    size_t  run, n;
    uint8_t c;

    for (;;) {
        run = 0;

        while (run < s.len && (n = adb_escape_plain(adb_str_skip(s, run), how)))
        {
            run += n;
        }

        adb_buf_append(out, s.data, run);

        if (run == s.len) {
            return;
        }

        c = s.data[run];
        s = adb_str_skip(s, run + 1);

        if (c < 0x80 && how->rewrite[c]) {
            adb_buf_add(out, adb_cstr(how->rewrite[c]));

        } else {
            adb_buf_printf(out, "%%%02X", c);
        }
    }
}


void
adb_escape_text(adb_buf_t *out, adb_str_t s)
{
    static const adb_escape_t how;

    adb_escape(out, s, &how);
}


void
adb_escape_html(adb_buf_t *out, adb_str_t s)
{
    static const adb_escape_t how = {
        .rewrite = { ['&'] = "&amp;",
                     ['<'] = "&lt;",
                     ['>'] = "&gt;",
                     ['"'] = "&quot;",
                     ['\''] = "&#39;" },
    };

    adb_escape(out, s, &how);
}


void
adb_escape_quoted(adb_buf_t *out, adb_str_t s)
{
    static const adb_escape_t how = {
        .rewrite = { ['"'] = "\\\"", ['\\'] = "\\\\" },
        .ascii_only = true,
    };

    adb_escape(out, s, &how);
}

/*
 * The CSV export. The one cell of text is quoted and first on its line, so it
 * stays whole in a spreadsheet that splits at semicolons instead of commas.
 */

#include "report/adb_csv.h"

#include "base/adb_escape.h"

#include <inttypes.h>
#include <time.h>


static void
adb_csv_text(adb_buf_t *out, adb_str_t text)
{
    adb_str_t bare = adb_str_trim(text);

    adb_buf_add_char(out, '"');

    /* Quotes do not keep a spreadsheet from evaluating; an apostrophe does. */

    if (bare.len && strchr("=+-@", bare.data[0])) {
        adb_buf_add_char(out, '\'');
    }

    while (adb_str_index(text, '"') < text.len) {
        adb_escape_text(out, adb_str_cut(&text, '"'));
        adb_buf_add(out, ADB_STR("\"\""));
    }

    adb_escape_text(out, text);
    adb_buf_add_char(out, '"');
}


void
adb_csv_urls_head(adb_buf_t *out)
{
    adb_buf_add(out, ADB_STR("template,requests,blocked,bytes,last_seen,"
                             "lower_bound\r\n"));
}


void
adb_csv_urls_row(adb_buf_t *out, adb_str_t template, const adb_url_row_t *row)
{
    char      date[64];
    size_t    len = 0;
    time_t    seen = row->last_seen;
    struct tm utc;

    if (seen && gmtime_r(&seen, &utc)) {
        len = strftime(date, sizeof(date), "%FT%TZ", &utc);
    }

    adb_csv_text(out, template);
    adb_buf_printf(out, ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%.*s,%s\r\n",
                   row->counts.requests, row->counts.blocked, row->counts.bytes,
                   ADB_FMT(adb_str(date, len)),
                   row->lower_bound ? "true" : "false");
}

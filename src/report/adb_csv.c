/*
 * The CSV export. The one cell of text is quoted and first on its line, so it
 * stays whole in a spreadsheet that splits at semicolons instead of commas.
 */

#include "report/adb_csv.h"

#include "base/adb_escape.h"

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


static long long
adb_csv_number(const json_t *row, const char *key)
{
    return json_integer_value(json_object_get(row, key));
}


void
adb_csv_urls_head(adb_buf_t *out)
{
    adb_buf_add(out, ADB_STR("template,requests,blocked,bytes,last_seen,"
                             "lower_bound\r\n"));
}


void
adb_csv_urls_row(adb_buf_t *out, const json_t *row)
{
    char      date[64];
    size_t    len = 0;
    time_t    seen = adb_csv_number(row, "last_seen");
    struct tm utc;

    if (seen && gmtime_r(&seen, &utc)) {
        len = strftime(date, sizeof(date), "%FT%TZ", &utc);
    }

    adb_csv_text(out, adb_json_str(json_object_get(row, "template")));
    adb_buf_printf(
        out, ",%lld,%lld,%lld,%.*s,%s\r\n", adb_csv_number(row, "requests"),
        adb_csv_number(row, "blocked"), adb_csv_number(row, "bytes"),
        ADB_FMT(adb_str(date, len)),
        json_is_true(json_object_get(row, "lower_bound")) ? "true" : "false");
}

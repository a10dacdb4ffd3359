/* The metrics, the text summary and the CSV. */

#include "unit.h"

#include "report/adb_csv.h"
#include "report/adb_overview.h"

#include <stdlib.h>


/* JSON, with ' for ". */
static const char overview[] =
    "{'summary': {'requests': 5000000000, 'blocked': 1250000000, 'tunnels': 7,"
    "             'would_block': 2, 'bytes': 1536, 'since': 1000, 'now': "
    "11800},"
    " 'zone': {'size': 33554432, 'used': 100, 'nodes': 3, 'capacity': 9,"
    "          'snapshot': {'saved': null, 'error': 'disk\\nfull'}},"
    " 'image': {'rules': 12, 'bytes': 2048, 'compile_ms': 71, 'error': null},"
    " 'pauses': [{'client': '10.0.0.2', 'host': null, 'remaining': 300}],"
    " 'lists': [{'name': 'a\\'b\\\\', 'rules': 12, 'skipped': 1, 'hits': 4,"
    "            'updated': 11770, 'error': null},"
    "           {'name': 'new', 'rules': 0, 'updated': null, 'error': '404'}],"
    " 'top': [{'name': 'words', 'window': 'hour', 'items':"
    "          [{'key': '\\u001b[2Jx\\ny', 'count': 3, 'error': 0},"
    "           {'key': 'z', 'count': 2, 'error': 1}]},"
    "         {'name': 'unused', 'window': 'hour', 'items': []}]}";


static adb_buf_t
render(void (*view)(adb_buf_t *, const json_t *), const char *source)
{
    char     *text = strdup(source);
    json_t   *json;
    adb_buf_t out = { 0 };

    for (char *p = text; (p = strchr(p, '\''));) {
        *p = '"';
    }

    json = json_loads(text, 0, NULL);
    assert_non_null(json);

    view(&out, json);
    adb_buf_add_char(&out, '\0');

    json_decref(json);
    free(text);

    return out;
}


static void
metrics_are_exact_and_in_base_units(void **state)
{
    adb_buf_t out = render(adb_overview_metrics, overview);

    (void) state;

    assert_mentions(out.data, "# TYPE adblock_requests_total counter\n"
                              "adblock_requests_total 5000000000\n");
    assert_mentions(out.data, "# TYPE adblock_pauses gauge\n"
                              "adblock_pauses 1\n");
    assert_mentions(out.data, "\nadblock_image_compile_seconds 0.071\n");
    assert_mentions(out.data, "\nadblock_image_failing 0\n");
    assert_mentions(out.data, "\nadblock_snapshot_failing 1\n");
    assert_mentions(out.data, "\nadblock_list_failing{list=\"new\"} 1\n");
    assert_mentions(out.data, "\nadblock_list_rules{list=\"a\\\"b\\\\\"} 12\n");

    adb_buf_free(&out);
}


static void
what_never_happened_has_no_timestamp(void **state)
{
    adb_buf_t out = render(adb_overview_metrics, overview);

    (void) state;

    assert_null(strstr(out.data, "\nadblock_snapshot_saved_timestamp"));
    assert_null(strstr(out.data, "timestamp_seconds{list=\"new\"}"));
    assert_mentions(out.data, "timestamp_seconds{list=\"a\\\"b\\\\\"} 11770\n");

    adb_buf_free(&out);
}


static void
the_summary_has_no_control_characters(void **state)
{
    adb_buf_t out = render(adb_overview_text, overview);

    (void) state;

    assert_string_equal(
        out.data,
        "ngx-adblock " ADB_VERSION "\n\n"
        "requests  5000000000 in 3 h, 7 of them tunnels, 1.5 KB\n"
        "blocked   1250000000 (25.0%), and 2 only reported\n"
        "rules     12 in 2.0 KB, compiled in 71 ms\n"
        "zone      100 B of 32.0 MB, 3 of 9 nodes; FAILING: disk%0Afull\n"
        "paused    another 5 min for 10.0.0.2\n\n"
        "     rules  skipped       hits  list\n"
        "        12        1          4  a\"b\\, 30 s old\n"
        "         0        0          0  new; FAILING: 404\n\n"
        "top words, last hour\n"
        "         3  %1B[2Jx%0Ay\n"
        "         2+ z\n");

    adb_buf_free(&out);
}


static void
csv_cells_are_never_formulas_or_new_rows(void **state)
{
    static const char *const cases[][2] = {
        { "http://a.test/*", "\"http://a.test/*\"" },
        { "/\",=1;\"", "\"/\"\",=1;\"\"\"" },
        { "/a\r\n=1", "\"/a%0D%0A=1\"" },
        { "=1+1", "\"'=1+1\"" },
        { " @SUM(A1)", "\"' @SUM(A1)\"" },
        { "+1", "\"'+1\"" },
        { "\t-1", "\"'%09-1\"" },
    };
    const adb_url_row_t row = {
        .counts = { .requests = 3, .blocked = 1, .bytes = 9 },
        .last_seen = 86461,
        .lower_bound = true
    };

    (void) state;

    for (size_t i = 0; i < adb_countof(cases); i++) {
        adb_buf_t out = { 0 };
        size_t    len = strlen(cases[i][1]);

        adb_csv_urls_row(&out, adb_cstr(cases[i][0]), &row);
        adb_buf_add_char(&out, '\0');

        assert_memory_equal(out.data, cases[i][1], len);
        assert_string_equal(out.data + len,
                            ",3,1,9,1970-01-02T00:01:01Z,true\r\n");
        adb_buf_free(&out);
    }
}


int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(metrics_are_exact_and_in_base_units),
        cmocka_unit_test(what_never_happened_has_no_timestamp),
        cmocka_unit_test(the_summary_has_no_control_characters),
        cmocka_unit_test(csv_cells_are_never_formulas_or_new_rows),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

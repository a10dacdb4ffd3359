/* What the reader learns of a list as a whole, and how callers steer it. */

#include "unit.h"

#include "rules/adb_list.h"


static adb_list_info_t
info_of(const char *text)
{
    adb_list_source_t source = { .name = "list", .text = adb_cstr(text) };
    adb_list_info_t   info;
    adb_error_t       err;

    assert_int_equal(
        adb_list_read(&source, &(adb_list_handler_t){ 0 }, &info, &err),
        ADB_OK);

    return info;
}


static void
the_head_gives_title_and_version(void **state)
{
    adb_list_info_t info = info_of("[Adblock Plus 2.0]\n! TITLE : Ads: Köln \n"
                                   "!Version: 7\n! Title: Second\n/a\n"
                                   "! Expires: 1 day\n");

    (void) state;
    assert_string_equal(info.title, "Ads: Köln");
    assert_string_equal(info.version, "7");
    assert_int_equal(info.expires, 0);
    assert_string_equal(info_of("# Title: caf\xE9").title, "caf");
}


static void
expiry_is_in_seconds(void **state)
{
    (void) state;
    assert_int_equal(info_of("! Expires: 4 days (update)").expires, 4 * 86400);
    assert_int_equal(info_of("# Expires: 12h").expires, 12 * 3600);
    assert_int_equal(info_of("! Expires: 30 minutes").expires, 1800);
    assert_int_equal(info_of("! Expires: 2").expires, 2 * 86400);
    assert_int_equal(info_of("! Expires: 99999999999 days").expires, 0);
    assert_int_equal(info_of("! Diff-Expires: 317 minutes").expires, 0);
}


static adb_status_t
load(void *ctx, const char *path, adb_str_t *bytes, adb_error_t *err)
{
    (void) ctx;

    if (strcmp(path, "/nowhere/sub/a.txt") == 0) {
        *bytes =
            ADB_STR("!#include b.txt\n!#include c.txt\n!#include a.txt\n/a");
        return ADB_OK;
    }

    return strcmp(path, "/nowhere/sub/b.txt") == 0 ? ADB_OK
                                                   : adb_fail(err, "gone");
}


static void
the_caller_can_supply_included_files(void **state)
{
    adb_list_source_t source = { .name = "/nowhere/list.txt",
                                 .text = ADB_STRING("!#include sub/a.txt\n/b"),
                                 .may_include = true,
                                 .load = load };
    adb_list_info_t   info;
    adb_error_t       err;

    (void) state;
    assert_int_equal(
        adb_list_read(&source, &(adb_list_handler_t){ 0 }, &info, &err),
        ADB_OK);
    assert_int_equal(info.includes, 2);
    assert_int_equal(info.rules, 2);
    assert_int_equal(info.invalid, 2);
}


static adb_status_t
refuse(void *ctx, const adb_rule_t *rule, adb_error_t *err)
{
    (void) ctx;

    return adb_fail(err, "no room for %.*s", ADB_FMT(rule->text));
}


static void
a_failing_handler_ends_the_reading(void **state)
{
    adb_list_source_t  source = { .name = "list",
                                  .text = ADB_STRING("0.0.0.0\ta.test b.test") };
    adb_list_handler_t handler = { .rule = refuse };
    adb_list_info_t    info;
    adb_error_t        err;

    (void) state;
    assert_int_equal(adb_list_read(&source, &handler, &info, &err), ADB_ERROR);
    assert_string_equal(err.text, "no room for 0.0.0.0 a.test");
}


int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_head_gives_title_and_version),
        cmocka_unit_test(expiry_is_in_seconds),
        cmocka_unit_test(the_caller_can_supply_included_files),
        cmocka_unit_test(a_failing_handler_ends_the_reading),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

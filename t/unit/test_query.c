/* Taking parameters out of a query. */

#include "unit.h"

#include "rules/adb_query.h"

#include <stdlib.h>


static bool
is_named(void *ctx, const adb_param_t *param)
{
    return adb_str_eq(param->name, adb_cstr(ctx));
}


static bool
has_pair(void *ctx, const adb_param_t *param)
{
    return adb_str_eq(param->pair, adb_cstr(ctx));
}


/* The output gets no more room than it is promised, for ASan to watch. */
static void
check(const char *query, adb_param_test_t test, const char *unwanted,
      const char *expected)
{
    char  *out = malloc(strlen(query) + 1);
    size_t len = adb_query_strip(adb_cstr(query), out, test, (void *) unwanted);

    assert_str(adb_str(out, len), expected);
    free(out);
}


static void
a_parameter_goes_from_anywhere(void **state)
{
    (void) state;
    check("x=1&a=2&b", is_named, "x", "a=2&b");
    check("a=2&x&b=", is_named, "x", "a=2&b=");
    check("x=1&a=2&x=3", is_named, "x", "a=2");
    check("x=1&x", is_named, "x", "");
}


static void
the_rest_keeps_every_byte(void **state)
{
    (void) state;
    check("", is_named, "x", "");
    check("&a=%41+%&&X=1&xx&=&", is_named, "x", "&a=%41+%&&X=1&xx&=&");
    check("a=x%26x=1&&x=2&b==", is_named, "x", "a=x%26x=1&&b==");
}


static void
a_regex_sees_the_decoded_value(void **state)
{
    (void) state;
    check("k=1&u=a%2Fb%3d", has_pair, "u=a/b=", "k=1");
    check("k=1&u=%zz%4", has_pair, "u=%zz%4", "k=1");
    check("k=1&flag", has_pair, "flag=", "k=1");
    check("flag", has_pair, "flag=", "");
}


int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_parameter_goes_from_anywhere),
        cmocka_unit_test(the_rest_keeps_every_byte),
        cmocka_unit_test(a_regex_sees_the_decoded_value),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

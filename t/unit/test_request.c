/* URLs, hosts, sites, and what header fields say about a request. */

#include <stdlib.h>

#include "request/adb_request.h"
#include "request/adb_site.h"
#include "unit.h"


static char room[ADB_QUESTION_MAX_ROOM];


static void
test_urls_have_one_spelling(void **state)
{
    static const char *const cases[][2] = {
        { "HTTP://me:pw@Shop.TEST.:80", "http://shop.test/" },
        { "https://a.test:443?q", "https://a.test/?q" },
        { "https://a.test:0080/", "https://a.test:80/" },
        { "wss://a.test:/x#y", "wss://a.test/x" },
        { "http://a.test#/x", "http://a.test/" },
        { "http://b.test@c@a.test/", "http://a.test/" },
        { "http://a.test/a/./b/../../../c/.", "http://a.test/c/" },
        { "http://a.test/a/b/%2e%2E", "http://a.test/a/" },
        { "http://a.test/a//../.b/..c?/../", "http://a.test/a/.b/..c?/../" },
        { "http://a.test/a\\b?c\\d", "http://a.test/a/b?c\\d" },
        { "http://a.test/%61%2f%2D%7e?%5F%25%3d",
          "http://a.test/a%2f-~?_%25%3d" },
        { "http://a.test/100%/|{}\"^`<>[]%4",
          "http://a.test/100%/|{}\"^`<>[]%4" },
        { "http://a.test/a b\t\x7f\xc3\xa9",
          "http://a.test/a%20b%09%7F%C3%A9" },
        { "http://B\xc3\x9c"
          "cher.test/",
          "http://xn--bcher-kva.test/" },
        { "http://a\xe3\x80\x82test/", "http://a.test/" },
        { "http://%41.test/", "http://a.test/" },
        { "http://a_b.1x.0xg/", "http://a_b.1x.0xg/" },
        { "http://0x7f.1/", "http://127.0.0.1/" },
        { "http://0X7F000001/", "http://127.0.0.1/" },
        { "http://2130706433./", "http://127.0.0.1/" },
        { "http://0177.0.0.01/", "http://127.0.0.1/" },
        { "http://[2001:DB8:0::0005]:81/", "http://[2001:db8::5]:81/" },
    };
    adb_url_t url;

    (void) state;

    for (size_t i = 0; i < adb_countof(cases); i++) {
        assert_true(adb_url_parse(&url, adb_cstr(cases[i][0]), room));
        assert_str(url.text, cases[i][1]);
    }
}


static void
test_what_is_no_url_is_refused(void **state)
{
    static const char *const cases[] = { "",
                                         "a.test",
                                         "ftp://a.test/",
                                         "http:/a.test/",
                                         "http:///x",
                                         "http://./",
                                         "http://a..test/",
                                         "http://.a.test/",
                                         "http://a.test../",
                                         "http://a b/",
                                         "http://a.test:0/",
                                         "http://a.test:65536/",
                                         "http://a.test:8x/",
                                         "http://a.test\\@b.test/",
                                         "http://[a.test]/",
                                         "http://[::1/",
                                         "http://[::1]x/",
                                         "http://::1/",
                                         "http://1.2.3.256/",
                                         "http://a.1/",
                                         "http://a%00.test/",
                                         "http://a%2Fb/",
                                         "http://\xff.test/",
                                         "http://0123456789abcde..test/" };
    adb_url_t                url;

    (void) state;

    for (size_t i = 0; i < adb_countof(cases); i++) {
        if (adb_url_parse(&url, adb_cstr(cases[i]), room)) {
            fail_msg("%s is taken for %.*s", cases[i], ADB_FMT(url.text));
        }
    }
}


static void
test_parts_are_told_apart_and_the_target_is_kept(void **state)
{
    adb_url_t url;

    (void) state;

    assert_true(
        adb_url_parse(&url, ADB_STR("ws://[::1]:81/a/../%62?c?d#e"), room));
    assert_int_equal(url.scheme, ADB_SCHEME_WS);
    assert_int_equal(url.host_kind, ADB_HOST_IPV6);
    assert_int_equal(url.port, 81);
    assert_str(url.host, "[::1]");
    assert_str(url.authority, "[::1]:81");
    assert_str(url.path, "/b");
    assert_str(url.query, "c?d");
    assert_str(url.target, "/a/../%62?c?d");

    assert_true(adb_url_parse_tunnel(&url, ADB_STR("A.test.:443"), room));
    assert_str(url.text, "https://a.test/");
    assert_null(url.query.data);
    assert_false(adb_url_parse_tunnel(&url, ADB_STR("a.test"), room));
    assert_false(adb_url_parse_tunnel(&url, ADB_STR("a.test:443/"), room));
    assert_false(adb_url_parse_tunnel(&url, ADB_STR("me@a.test:443"), room));
}


static void
test_limits_are_exact(void **state)
{
    static char raw[ADB_URL_MAX + 1] = "http://a.test/";
    char        host[ADB_HOST_ROOM];
    size_t      head = strlen(raw);
    adb_url_t   url;

    (void) state;

    memset(raw + head, ' ', sizeof(raw) - head);
    assert_false(adb_url_parse(&url, adb_str(raw, ADB_URL_MAX + 1), room));
    assert_true(adb_url_parse(&url, adb_str(raw, ADB_URL_MAX), room));
    assert_int_equal(url.text.len, head + 3 * (ADB_URL_MAX - head));

    memset(raw, 'a', ADB_HOST_MAX + 1);
    assert_int_equal(adb_host_normalize(adb_str(raw, ADB_HOST_MAX), host, NULL),
                     ADB_HOST_MAX);
    assert_int_equal(
        adb_host_normalize(adb_str(raw, ADB_HOST_MAX + 1), host, NULL), 0);
}


static void
test_sites_follow_the_public_suffixes(void **state)
{
    static const char *const cases[][2] = {
        { "a.b.shop.co.uk", "shop.co.uk" },
        { "co.uk", "co.uk" },
        { "x.me.github.io", "me.github.io" },
        { "a.b.test", "b.test" },
        { "localhost", "localhost" },
        { "10.0.0.1", "10.0.0.1" },
        { "[::ffff:1.2.3.4]", "[::ffff:1.2.3.4]" },
    };
    adb_sites_t *sites = adb_sites_create();

    (void) state;

    /* The second time round, from the cache. */
    for (size_t i = 0; i < 2 * adb_countof(cases); i++) {
        const char *const *c = cases[i % adb_countof(cases)];

        assert_str(adb_site_of(sites, adb_cstr(c[0])), c[1]);
    }

    adb_sites_free(sites);
}


static adb_request_t
describe(const char *url, adb_request_fields_t fields)
{
    adb_request_t request;

    assert_true(adb_url_parse(&request.url, adb_cstr(url), room));
    adb_request_describe(&request, &fields, room + ADB_URL_MAX_ROOM);

    return request;
}


static void
test_type_is_by_destination_then_accept_then_extension(void **state)
{
    static const char *const cases[][4] = {
        { "http://a.test/x.js", "iframe", "image/png", "subdocument" },
        { "http://a.test/x.js", "empty", "*/*", "xmlhttprequest" },
        { "http://a.test/x.js", "manifest", "*/*", "other" },
        { "http://a.test/x.js", "", "image/avif,*/*", "image" },
        { "http://a.test/x.js", "", "text/html,*/*", "document" },
        { "http://a.test/x", "", "text/css,*/*;q=0.1", "stylesheet" },
        { "http://a.test/x.JS?y.png", "", "*/*", "script" },
        { "http://a.test/x.js/y", "", "*/*", "other" },
        { "ws://a.test/", "", "", "websocket" },
    };

    (void) state;

    for (size_t i = 0; i < adb_countof(cases); i++) {
        adb_request_fields_t fields = {
            .sec_fetch_dest = adb_cstr(cases[i][1]),
            .accept = adb_cstr(cases[i][2]),
        };

        assert_string_equal(adb_type_name(describe(cases[i][0], fields).type),
                            cases[i][3]);
    }
}


static void
test_page_is_by_origin_then_referer_then_fetch_site(void **state)
{
    static const char *const cases[][5] = {
        { "http://o.test", "http://r.test/p", "", "", "http://o.test/" },
        { "http://o.test", "http://o.test/p", "", "", "http://o.test/p" },
        { "http://o.test", "http://o.test.x/", "", "", "http://o.test/" },
        { "null", "http://r.test/p", "", "", "http://r.test/p" },
        { "", "http://r.test/p", "document", "", "http://a.test/x" },
        { "", "", "", "same-origin", "http://a.test/" },
        { "", "android-app://x", "", "", "" },
        { "", "", "", "cross-site", "" },
    };

    (void) state;

    for (size_t i = 0; i < adb_countof(cases); i++) {
        adb_request_fields_t fields = {
            .origin = adb_cstr(cases[i][0]),
            .referer = adb_cstr(cases[i][1]),
            .sec_fetch_dest = adb_cstr(cases[i][2]),
            .sec_fetch_site = adb_cstr(cases[i][3]),
        };
        adb_request_t request = describe("http://a.test/x", fields);

        assert_str(request.has_page ? request.page.text : ADB_STR(""),
                   cases[i][4]);
        assert_int_equal(adb_party_is_guessed(&request),
                         !*cases[i][3] && !*cases[i][4]);
    }
}


int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_urls_have_one_spelling),
        cmocka_unit_test(test_what_is_no_url_is_refused),
        cmocka_unit_test(test_parts_are_told_apart_and_the_target_is_kept),
        cmocka_unit_test(test_limits_are_exact),
        cmocka_unit_test(test_sites_follow_the_public_suffixes),
        cmocka_unit_test(
            test_type_is_by_destination_then_accept_then_extension),
        cmocka_unit_test(test_page_is_by_origin_then_referer_then_fetch_site),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* What a fleet does without a server: URLs, codings, identities and pauses. */

#include "unit.h"

#include "fleet/adb_bulletin.h"
#include "fleet/adb_identity.h"
#include "fleet/adb_pause_post.h"


static void
urls_give_their_parts_and_a_label_without_the_login(void **state)
{
    static const struct {
        const char *text, *label, *user, *password;
    } cases[] = {
        { "redis://cache", "redis://cache:6379/0", "", "" },
        { "REDIS://10.0.0.5:7000/3", "redis://10.0.0.5:7000/3", "", "" },
        { "valkey://cache/", "redis://cache:6379/0", "", "" },
        { "redis://[::1]:7000", "redis://[::1]:7000/0", "", "" },
        { "redis://:pw@cache", "redis://cache:6379/0", "", "pw" },
        { "redis://pw@cache", "redis://cache:6379/0", "", "pw" },
        { "redis://me:a%40b%@cache", "redis://cache:6379/0", "me", "a@b%" },
        { "redis://:a@b/c?d:e@cache/1", "redis://cache:6379/1", "",
          "a@b/c?d:e" },
        { "redis://cache?password=a+b&db=2", "redis://cache:6379/2", "",
          "a+b" },
        { "unix:/run/r.sock", "unix:///run/r.sock?db=0", "", "" },
        { "unix:///run/r@1.sock?db=4", "unix:///run/r@1.sock?db=4", "", "" },
        { "redis+unix://:pw@/r.sock", "unix:///r.sock?db=0", "", "pw" },
        { "redis:///run/r.sock", "unix:///run/r.sock?db=0", "", "" },
        { "redis://:pw@unix:/r.sock", "unix:///r.sock?db=0", "", "pw" },
    };

    adb_redis_url_t url;

    (void) state;

    for (size_t i = 0; i < adb_countof(cases); i++) {
        assert_int_equal(
            adb_redis_url_parse(&url, adb_cstr(cases[i].text), NULL), ADB_OK);
        assert_string_equal(url.label, cases[i].label);
        assert_string_equal(url.user, cases[i].user);
        assert_string_equal(url.password, cases[i].password);
    }
}


static void
a_bad_url_is_refused_without_being_quoted(void **state)
{
    static const char *const cases[][2] = {
        { "sesame", "starts with" },
        { "rediss://:sesame@cache", "TLS" },
        { "redis://", "host" },
        { "redis://:sesame", "host" },
        { "redis://me:sesame", "port" },
        { "redis://cache:65536", "port" },
        { "redis://[::1]sesame", "host" },
        { "redis://cache/sesame", "database" },
        { "redis://cache?pass=sesame", "only db=" },
        { "redis://cache?password=a@sesame", "%40" },
        { "redis://:sesame%00@cache", "NUL" },
        { "redis://:/sesame", "host" },
        { "unix://sesame", "absolute" },
    };

    adb_redis_url_t url;
    adb_error_t     err;

    (void) state;

    for (size_t i = 0; i < adb_countof(cases); i++) {
        assert_int_equal(adb_redis_url_parse(&url, adb_cstr(cases[i][0]), &err),
                         ADB_ERROR);
        assert_mentions(err.text, cases[i][1]);
        assert_null(strstr(err.text, "sesame"));
    }
}


static void
only_a_whole_frame_within_the_limit_is_unpacked(void **state)
{
    adb_str_t text = ADB_STR("||ads.test^\n||ads.test^\n||ads.test^\n");
    adb_buf_t packed = { 0 }, out = { 0 };

    (void) state;

    assert_int_equal(adb_pack(text, &packed, NULL), ADB_OK);

    for (size_t len = 0; len < packed.len; len++) {
        assert_int_equal(
            adb_unpack(adb_str(packed.data, len), text.len, &out, NULL),
            ADB_ERROR);
    }

    assert_int_equal(adb_unpack(adb_buf_str(&packed), text.len - 1, &out, NULL),
                     ADB_ERROR);
    assert_int_equal(adb_unpack(adb_buf_str(&packed), text.len, &out, NULL),
                     ADB_OK);
    assert_true(adb_str_eq(adb_buf_str(&out), text));

    adb_buf_free(&packed);
    adb_buf_free(&out);
}


static void
a_node_is_ahead_only_of_nothing_or_of_its_own_past(void **state)
{
    adb_revision_t none = { 0 }, held = { 5, 100, 500, UINT64_MAX, false };
    adb_revision_t past = { 4, 100, 400, 1, false },
                   rewritten = { 3, 100, 600, 1, false };
    adb_revision_t  stranger = { 1, 50, 50, 1, false };
    adb_validator_t validator = adb_revision_validator(&held);
    adb_revision_t  recalled = adb_revision_of(&validator);

    (void) state;

    assert_string_equal(adb_revision_validator(&recalled).tag, validator.tag);
    assert_true(recalled.checksum == UINT64_MAX);
    assert_true(adb_revision_is_ahead(&held, &none));
    assert_true(adb_revision_is_ahead(&held, &past));
    assert_false(adb_revision_is_ahead(&held, &held));
    assert_false(adb_revision_is_ahead(&held, &rewritten));
    assert_false(adb_revision_is_ahead(&held, &stranger));
    assert_false(adb_revision_is_ahead(&none, &none));
}


static void
an_identity_follows_a_name_then_the_past_then_the_place(void **state)
{
    adb_fleet_t          here = { .name = "a", .place = 1 };
    adb_fleet_t          there = { .name = "a", .place = 2 };
    adb_saved_identity_t saved = { 0 };
    adb_identity_t       a, b;

    (void) state;

    a = saved.id = adb_identity_choose(&here, &saved);
    b = adb_identity_choose(&there, &saved);
    assert_string_not_equal(a.text, b.text);

    saved.here = true;
    assert_string_equal(adb_identity_choose(&there, &saved).text, a.text);

    here.named = there.named = true;
    b = adb_identity_choose(&here, &saved);
    assert_string_not_equal(a.text, b.text);
    assert_string_equal(adb_identity_choose(&there, &saved).text, b.text);

    assert_true(adb_identity_parse(&b, adb_cstr(a.text)));
    assert_false(adb_identity_parse(&b, ADB_STR("0123456789abcde ")));
}


static void
a_record_keeps_only_its_known_and_well_formed_fields(void **state)
{
    json_t *record = adb_bulletin_read_record(
        ADB_STR("{\"name\": \"a\", \"program\": \"9\", \"requests\": 2, "
                "\"blocked\": 1, \"lists\": [], \"self\": true}"));

    (void) state;

    assert_int_equal(json_object_size(record), 5);
    assert_null(json_object_get(record, "self"));
    json_decref(record);

    assert_null(adb_bulletin_read_record(
        ADB_STR("{\"name\": \"a\", \"program\": \"9\", \"requests\": 2, "
                "\"blocked\": 1, \"lists\": [7]}")));
    assert_null(adb_bulletin_read_record(ADB_STR("[]")));
    assert_null(adb_bulletin_read_record(adb_str(NULL, 0)));
}


static void
refuse_pause(const adb_pause_t *pause)
{
    fail_msg("pause %s came back", pause->id);
}


static void
a_pause_is_posted_once_and_does_not_come_back(void **state)
{
    static adb_pause_post_t post = { .lock = PTHREAD_MUTEX_INITIALIZER };
    static adb_pauses_t     table;

    adb_pause_t pause = { .id = "1", .changed = 1, .until = 9, .forget = 9 };

    (void) state;

    adb_pauses_merge(&table, &pause, 1);
    adb_pause_post_trade(&post, &table, refuse_pause, 1);
    assert_true(post.outgoing);

    post.outgoing = false;
    post.incoming = true;
    adb_pause_post_trade(&post, &table, refuse_pause, 2);
    assert_false(post.outgoing);
}


int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(urls_give_their_parts_and_a_label_without_the_login),
        cmocka_unit_test(a_bad_url_is_refused_without_being_quoted),
        cmocka_unit_test(only_a_whole_frame_within_the_limit_is_unpacked),
        cmocka_unit_test(a_node_is_ahead_only_of_nothing_or_of_its_own_past),
        cmocka_unit_test(
            an_identity_follows_a_name_then_the_past_then_the_place),
        cmocka_unit_test(a_record_keeps_only_its_known_and_well_formed_fields),
        cmocka_unit_test(a_pause_is_posted_once_and_does_not_come_back),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

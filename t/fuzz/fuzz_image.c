/*
 * Any list, compiled and then forged: an image must open as it was written, and
 * whatever else opens must be safe to match with and to explain from.
 *
 * An input is a list, a zero byte, and edits of three bytes each: a place in
 * the image and a value.  Each edit comes with a correct checksum.
 */

#include <stdlib.h>

#include "compile/adb_compile.h"
#include "match/adb_format.h"
#include "report/adb_explain.h"


int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);


static void
compile(adb_str_t text, adb_buf_t *bytes)
{
    adb_compiler_t   *compiler = adb_compiler_create(NULL);
    adb_list_source_t rules = { .name = "rules", .text = text };
    adb_list_source_t words = { .name = "words",
                                .text = ADB_STRING("banner\t7") };

    (void) adb_compiler_add(compiler, ADB_STR("rules"), ADB_FORMAT_ADBLOCK,
                            &rules, NULL, NULL, NULL);
    (void) adb_compiler_add(compiler, ADB_STR("words"), ADB_FORMAT_KEYWORDS,
                            &words, NULL, NULL, NULL);

    if (adb_compiler_finish(compiler, bytes, NULL) != ADB_OK) {
        abort();
    }

    adb_compiler_free(compiler);
}


static void
use(const adb_image_t *image)
{
    static const char *const cases[][3] = {
        { "http://ads.test/ad/Banner.js?u=1&v=2", "www.site.example",
          "script" },
        { "https://www.site.example/tracking/?u=1", "", "document" },
        { "px.ads.test:443", "", "" },
    };
    static char    room[ADB_QUESTION_MAX_ROOM];
    adb_matcher_t *matcher = adb_matcher_create(image, ADB_MATCHER_LAZY, NULL);
    adb_request_t  request;

    for (size_t i = 0; i < adb_countof(cases); i++) {
        adb_question_t question = {
            .url = adb_cstr(cases[i][0]),
            .page = adb_cstr(cases[i][1]),
            .type = adb_cstr(cases[i][2]),
        };
        json_t *answer;

        (void) adb_request_parse(&request, &question, room);
        answer = adb_explain(matcher, &request, ADB_ALL_LISTS);
        assert(answer);
        json_decref(answer);
    }

    adb_matcher_free(matcher);
}


static bool
opens(adb_str_t bytes)
{
    adb_image_t *image = adb_image_open(bytes, NULL);

    if (image == NULL) {
        return false;
    }

    use(image);
    adb_image_close(image);

    return true;
}


int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    adb_str_t edits = adb_str(size ? (const char *) data : "", size);
    adb_buf_t bytes = { 0 };
    char     *copy;

    compile(adb_str_cut(&edits, '\0'), &bytes);

    /* Of just the image's size, so that ASan sees a read past its end. */
    copy = malloc(bytes.len);
    assert(copy);
    memcpy(copy, bytes.data, bytes.len);

    if (!opens(adb_str(copy, bytes.len))) {
        abort();
    }

    for (const uint8_t *edit = data + size - edits.len; edit + 3 <= data + size;
         edit += 3)
    {
        copy[(size_t) (edit[0] | edit[1] << 8) % bytes.len] = (char) edit[2];
    }

    ((adb_header_t *) (void *) copy)->checksum =
        adb_image_checksum(adb_str(copy, bytes.len));
    (void) opens(adb_str(copy, bytes.len));

    free(copy);
    adb_buf_free(&bytes);

    return 0;
}

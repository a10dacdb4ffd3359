/* Any bytes as a URL: it stays in its room and keeps adb_url.h's promises. */

#include <stdlib.h>

#include "request/adb_request.h"


int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);


static void
check_url(const adb_url_t *url)
{
    char      host[ADB_HOST_ROOM];
    adb_str_t path = url->path;

    for (size_t i = 0; i < url->text.len; i++) {
        assert(url->text.data[i] > ' ' && url->text.data[i] <= '~');
        assert(url->text.data[i] != '#');
    }

    assert(url->port != 0 && path.data[0] == '/');
    assert(adb_str_eq(
        url->host, adb_str(host, adb_host_normalize(url->host, host, NULL))));

    while (path.len) {
        adb_str_t segment = adb_str_cut(&path, '/');

        assert(!adb_str_eq(segment, ADB_STR(".")));
        assert(!adb_str_eq(segment, ADB_STR("..")));
    }
}


/* A capital in the scheme and a fragment each keep a URL off a fast path. */
static void
check_slow_path(adb_str_t raw, const adb_url_t *fast)
{
    char *copy = malloc(raw.len + 1), *room = malloc(ADB_URL_ROOM(raw.len + 1));
    adb_url_t slow;
    bool      parsed;

    assert(copy && room);
    memcpy(copy, raw.data, raw.len);
    copy[0] = (char) (adb_is_alpha(copy[0]) ? copy[0] & ~0x20 : copy[0]);
    copy[raw.len] = '#';

    parsed = adb_url_parse(&slow, adb_str(copy, raw.len + 1), room);
    assert(parsed == (fast != NULL));
    assert(!parsed || adb_str_eq(slow.text, fast->text));

    free(copy);
    free(room);
}


int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    adb_str_t      rest = adb_str((const char *) data, size);
    adb_question_t question = { .url = adb_str_cut(&rest, '\t') };
    adb_request_t  request;
    char          *room;

    question.page = adb_str_cut(&rest, '\t');
    question.type = rest;
    room = malloc(ADB_QUESTION_ROOM(&question));

    if (adb_request_parse(&request, &question, room) == NULL) {
        check_url(&request.url);
        check_url(request.has_page ? &request.page : &request.url);
    }

    free(room);

    if (question.url.len > 0 && question.url.len < ADB_URL_MAX) {
        room = malloc(ADB_URL_ROOM(question.url.len));
        check_slow_path(question.url,
                        adb_url_parse(&request.url, question.url, room)
                            ? &request.url
                            : NULL);
        free(room);
    }

    return 0;
}

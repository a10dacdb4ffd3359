/* A Redis URL, whose label names the same server; and a node's bulletin. */

#include "fleet/adb_bulletin.h"


int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);


int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    adb_error_t     err;
    adb_redis_url_t url, again;
    adb_str_t       text = adb_str((const char *) data, size);

    if (adb_redis_url_parse(&url, text, &err) == ADB_OK && *url.host) {
        adb_status_t status =
            adb_redis_url_parse(&again, adb_cstr(url.label), &err);

        assert(status == ADB_OK && strcmp(again.host, url.host) == 0);
        assert(again.port == url.port && again.database == url.database);
        assert(!*again.user && !*again.password);
    }

    json_decref(adb_bulletin_read_record(text));
    adb_bulletin_merge(NULL, text, &err);

    return 0;
}

/* An origin's response head: nothing that passes can split the client's. */

#include "http/adb_response.h"

#include <stdlib.h>


int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);


static void
check_one_line(adb_str_t text)
{
    assert(adb_str_index(text, '\r') == text.len);
    assert(adb_str_index(text, '\n') == text.len);
    assert(adb_str_index(text, '\0') == text.len);
}


int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    adb_response_t response;
    adb_field_t    field;

    adb_str_t bytes = adb_str((const char *) data, size);
    size_t    len = adb_response_head_length(bytes, 0);

    if (len == 0) {
        return 0;
    }

    assert(adb_response_head_length(adb_str_head(bytes, len - 1), 0) == 0);
    assert(adb_response_head_length(bytes, len - 1) == len);

    char *head = memcpy(malloc(len), data, len);

    if (adb_response_parse(&response, head, len) == NULL) {
        assert(!response.chunked || response.length == -1);
        check_one_line(response.status_text);

        while (adb_field_next(&response.fields, &field)) {
            check_one_line(field.name);
            check_one_line(field.value);
        }

        assert(response.fields.len == 0);
    }

    free(head);

    return 0;
}

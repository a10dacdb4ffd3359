/* A tunnel's first bytes: one record decides, and more bytes change nothing. */

#include "tls/adb_hello.h"


int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);


int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    adb_str_t   bytes = adb_str((const char *) data, size);
    adb_hello_t whole = adb_hello_classify(bytes);
    adb_hello_t half = adb_hello_classify(adb_str_head(bytes, size / 2 + 3));

    assert(whole != ADB_HELLO_INCOMPLETE || size < ADB_HELLO_MAX);
    assert(half == ADB_HELLO_INCOMPLETE || half == whole);

    return 0;
}

/* The growing buffer. It doubles, and always keeps one byte spare. */

#include "base/adb_buf.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>


#define ADB_BUF_FIRST_SIZE 128


bool
adb_buf_grow(adb_buf_t *buf, size_t n)
{
    char  *data;
    size_t size;

    if (buf->failed || n > SIZE_MAX / 4 - buf->len) {
        buf->failed = true;
        return false;
    }

    size = adb_max(buf->len + n + 1, buf->size * 2);
    size = adb_max(size, ADB_BUF_FIRST_SIZE);

    data = realloc(buf->data, size);
    if (data == NULL) {
        buf->failed = true;
        return false;
    }

    buf->data = data;
    buf->size = size;

    return true;
}


void
adb_buf_printf(adb_buf_t *buf, const char *fmt, ...)
{
    int     n = 0;
    va_list args;

    while (adb_buf_reserve(buf, n)) {
        va_start(args, fmt);
        n = vsnprintf(buf->data + buf->len, buf->size - buf->len, fmt, args);
        va_end(args);

        if (n < 0) {
            buf->failed = true;

        } else if ((size_t) n < buf->size - buf->len) {
            buf->len += n;
            return;
        }
    }
}


void
adb_buf_free(adb_buf_t *buf)
{
    free(buf->data);
    *buf = (adb_buf_t){ 0 };
}

/* Error messages. One that is too long is cut. */

#include "base/adb_base.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>


void
adb_error_set(adb_error_t *err, bool with_errno, const char *fmt, ...)
{
    int         saved = errno, n;
    va_list     args;
    adb_error_t made;

    if (err == NULL) {
        return;
    }

    va_start(args, fmt);
    n = vsnprintf(made.text, sizeof(made.text), fmt, args);
    va_end(args);

    if (with_errno && n >= 0 && (size_t) n < sizeof(made.text)) {
        errno = saved;
        (void) snprintf(made.text + n, sizeof(made.text) - n, ": %m");
    }

    *err = made;
    errno = saved;
}

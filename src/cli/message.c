/* The command's messages, which may quote a stranger's file. */

#include "cli/cli.h"

#include "base/adb_escape.h"

#include <stdarg.h>
#include <stdio.h>


ADB_PRINTF(1, 0)
static void
adb_cli_say(const char *fmt, va_list args)
{
    char      line[2048];
    adb_buf_t text = { 0 };

    (void) vsnprintf(line, sizeof(line), fmt, args);
    adb_escape_text(&text, adb_cstr(line));
    fprintf(stderr, "ngx-adblock: %.*s\n", ADB_FMT(text));
    adb_buf_free(&text);
}


void
adb_cli_warn(const char *fmt, ...)
{
    va_list args;

    va_start(args, fmt);
    adb_cli_say(fmt, args);
    va_end(args);
}


int
adb_cli_fail(const char *fmt, ...)
{
    va_list args;

    va_start(args, fmt);
    adb_cli_say(fmt, args);
    va_end(args);

    return ADB_EXIT_FAILURE;
}


int
adb_cli_usage(const adb_command_t *command, const char *fmt, ...)
{
    va_list args;

    if (fmt) {
        va_start(args, fmt);
        adb_cli_say(fmt, args);
        va_end(args);
    }

    fprintf(stderr, "usage: ngx-adblock %s %s\n", command->name,
            command->synopsis);

    return ADB_EXIT_USAGE;
}

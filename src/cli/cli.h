/*
 * What the commands of ngx-adblock share. Each cmd_NAME.c defines
 *
 *     const adb_command_t adb_command_NAME = { ... };
 *
 * Results go to standard output as tab-separated lines, all else to standard
 * error. main() flushes standard output and reports a failure to write it.
 */

#ifndef ADB_CLI_H
#define ADB_CLI_H

#include "base/adb_str.h"

#include <getopt.h>


enum {
    ADB_EXIT_OK = 0,
    ADB_EXIT_FAILURE = 1,
    ADB_EXIT_USAGE = 2
};

typedef struct {
    const char *name;
    const char *summary;  /* one line, for the list of commands */
    const char *synopsis; /* the arguments, on one line */
    const char *help;     /* what --help adds; ends with a newline */

    /* argv[0] is "ngx-adblock NAME", ready for getopt_long(). */
    int (*run)(int argc, char **argv);
} adb_command_t;


/* Each writes a line to standard error, with control characters escaped. */
void adb_cli_warn(const char *fmt, ...) ADB_PRINTF(1, 2);

/* Returns ADB_EXIT_FAILURE. */
int adb_cli_fail(const char *fmt, ...) ADB_PRINTF(1, 2);

/* Adds the synopsis and returns ADB_EXIT_USAGE. fmt may be NULL. */
int adb_cli_usage(const adb_command_t *command, const char *fmt, ...)
    ADB_PRINTF(2, 3);

#endif /* ADB_CLI_H */

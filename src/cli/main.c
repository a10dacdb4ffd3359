/* ngx-adblock: finds the command. The build lists them in ADB_COMMANDS. */

#include "cli/cli.h"

#include <stdio.h>


#define ADB_DECLARE(name) extern const adb_command_t adb_command_##name;
#define ADB_ADDRESS(name) &adb_command_##name,

ADB_COMMANDS(ADB_DECLARE)

static const adb_command_t *const adb_commands[] = { ADB_COMMANDS(ADB_ADDRESS)
                                                         NULL };


static void
adb_list_commands(FILE *out)
{
    fputs("usage: ngx-adblock COMMAND [ARGUMENT...]\n\n", out);

    for (const adb_command_t *const *c = adb_commands; *c; c++) {
        fprintf(out, "  %-10s %s\n", (*c)->name, (*c)->summary);
    }

    fputs("\n\"ngx-adblock COMMAND --help\" describes one.\n", out);
}


static bool
adb_is_help(const char *arg)
{
    return strcmp(arg, "--help") == 0 || strcmp(arg, "-h") == 0;
}


static int
adb_run_command(const adb_command_t *command, int argc, char **argv)
{
    static char name[64];

    for (int i = 1; i < argc && strcmp(argv[i], "--") != 0; i++) {
        if (adb_is_help(argv[i])) {
            printf("usage: ngx-adblock %s %s\n\n%s", command->name,
                   command->synopsis, command->help);
            return ADB_EXIT_OK;
        }
    }

    (void) snprintf(name, sizeof(name), "ngx-adblock %s", command->name);
    argv[0] = name;

    return command->run(argc, argv);
}


static int
adb_run(int argc, char **argv)
{
    if (argc < 2) {
        adb_list_commands(stderr);
        return ADB_EXIT_USAGE;
    }

    if (adb_is_help(argv[1]) || strcmp(argv[1], "help") == 0) {
        adb_list_commands(stdout);
        return ADB_EXIT_OK;
    }

    if (strcmp(argv[1], "--version") == 0) {
        puts("ngx-adblock " ADB_VERSION);
        return ADB_EXIT_OK;
    }

    for (const adb_command_t *const *c = adb_commands; *c; c++) {
        if (strcmp(argv[1], (*c)->name) == 0) {
            return adb_run_command(*c, argc - 1, argv + 1);
        }
    }

    adb_cli_warn("unknown command \"%s\"", argv[1]);
    adb_list_commands(stderr);

    return ADB_EXIT_USAGE;
}


int
main(int argc, char **argv)
{
    int status = adb_run(argc, argv);

    if ((fflush(stdout) != 0 || ferror(stdout)) && status == ADB_EXIT_OK) {
        return adb_cli_fail("cannot write the output: %m");
    }

    return status;
}

/* ngx-adblock ca: makes the authority for "adblock_intercept". */

#include "cli/cli.h"

#include "base/adb_file.h"
#include "tls/adb_authority.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>


typedef struct {
    adb_buf_t path;
    adb_buf_t pem;
} adb_ca_file_t;


static int adb_ca_run(int argc, char **argv);


const adb_command_t adb_command_ca = {
    .name = "ca",
    .summary = "make the certificate authority for filtering inside HTTPS",
    .synopsis = "--out DIR",
    .help = "Writes DIR/ca.crt, which clients install, and DIR/ca.key, which\n"
            "only its owner can read. Neither is ever overwritten.\n"
            "\n"
            "  -o, --out DIR  the folder, which is made if it is missing\n",
    .run = adb_ca_run,
};


/* Makes each folder on the way to a file. */
static adb_status_t
adb_ca_make_folders(char *path, adb_error_t *err)
{
    for (char *p = strchr(path + 1, '/'); p; p = strchr(p + 1, '/')) {
        *p = '\0';

        if (mkdir(path, 0755) == -1 && errno != EEXIST) {
            return adb_fail_errno(err, "cannot make %s", path);
        }

        *p = '/';
    }

    return ADB_OK;
}


/* Leaves both files, or neither. */
static adb_status_t
adb_ca_write(adb_ca_file_t *cert, adb_ca_file_t *key, adb_error_t *err)
{
    const char *paths[] = { key->path.data, cert->path.data };
    struct stat info;

    if (cert->path.failed || key->path.failed) {
        return adb_fail_memory(err);
    }

    for (size_t i = 0; i < adb_countof(paths); i++) {
        if (lstat(paths[i], &info) == 0) {
            return adb_fail(err,
                            "%s already exists, and an authority is never "
                            "overwritten: move it away or name another folder",
                            paths[i]);
        }
    }

    if (adb_authority_make(&cert->pem, &key->pem, time(NULL), err) != ADB_OK
        || adb_ca_make_folders(key->path.data, err) != ADB_OK
        || adb_file_create(key->path.data, adb_buf_str(&key->pem), 0600, err)
               != ADB_OK)
    {
        return ADB_ERROR;
    }

    if (adb_file_create(cert->path.data, adb_buf_str(&cert->pem), 0644, err)
        != ADB_OK)
    {
        unlink(key->path.data);
        return ADB_ERROR;
    }

    return ADB_OK;
}


static int
adb_ca_make(const char *folder)
{
    adb_ca_file_t cert = { 0 }, key = { 0 };
    adb_error_t   err;
    int           status = ADB_EXIT_OK;

    adb_buf_printf(&cert.path, "%s/ca.crt", folder);
    adb_buf_printf(&key.path, "%s/ca.key", folder);

    if (adb_ca_write(&cert, &key, &err) == ADB_OK) {
        adb_cli_warn("wrote %s, for clients to install, and %s, to keep secret",
                     cert.path.data, key.path.data);

    } else {
        status = adb_cli_fail("%s", err.text);
    }

    adb_buf_free(&cert.path);
    adb_buf_free(&cert.pem);
    adb_buf_free(&key.path);
    adb_buf_free(&key.pem);

    return status;
}


static int
adb_ca_run(int argc, char **argv)
{
    static const struct option options[] = {
        { "out", required_argument, NULL, 'o' },
        { 0 },
    };

    const char *folder = "";
    int         option;

    while ((option = getopt_long(argc, argv, "o:", options, NULL)) != -1) {
        if (option != 'o') {
            return adb_cli_usage(&adb_command_ca, NULL);
        }

        folder = optarg;
    }

    if (optind < argc) {
        return adb_cli_usage(&adb_command_ca, "unexpected argument \"%s\"",
                             argv[optind]);
    }

    if (folder[0] == '\0') {
        return adb_cli_usage(&adb_command_ca, "name a folder with --out");
    }

    return adb_ca_make(folder);
}

/*
 * The certificate authority that interception rests on: making one, and
 * issuing certificates from one. An authority has no lock.
 */

#ifndef ADB_AUTHORITY_H
#define ADB_AUTHORITY_H

#include "base/adb_buf.h"

#include <openssl/ssl.h>


#define ADB_AUTHORITY_DAYS  3650
#define ADB_HOST_CERT_DAYS  30
#define ADB_HOST_CERT_CACHE 2048


typedef struct adb_authority_s adb_authority_t;


/*
 * Makes a new authority, and appends its certificate and its private key in
 * PEM. The caller frees both buffers in any case.
 */
adb_status_t adb_authority_make(adb_buf_t *cert, adb_buf_t *key, time_t now,
                                adb_error_t *err);

/*
 * Loads an authority from PEM files; certificates after the first are its
 * chain. NULL, naming the file, unless the certificate is a CA's, is valid
 * "now" and belongs to the key.
 */
adb_authority_t *adb_authority_open(const char *cert_path, const char *key_path,
                                    time_t now, adb_error_t *err);

/* Accepts NULL. */
void adb_authority_close(adb_authority_t *ca);

/* What clients install: the last certificate of the file, and never a key. */
adb_str_t adb_authority_pem(const adb_authority_t *ca);

/*
 * The certificate for a normalised host, from the cache or newly issued. It is
 * the authority's, and valid until the next call. NULL on failure.
 */
X509 *adb_authority_certificate(adb_authority_t *ca, adb_str_t host, time_t now,
                                adb_error_t *err);

/* Gives a server's connection that certificate, its key and its chain. */
adb_status_t adb_authority_present(adb_authority_t *ca, SSL *ssl,
                                   adb_str_t host, time_t now,
                                   adb_error_t *err);

#endif /* ADB_AUTHORITY_H */

/*
 * Blobs and the shelf. A new row is queued behind the old one, which is then
 * dropped, so the socket is never empty. A message's text is a serial number
 * by which the writer knows its own.
 */

#include "lists/adb_shelf.h"

#include "base/adb_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>


#define ADB_BLOB_SEALS                                                         \
    (F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK | F_SEAL_SEAL)


typedef struct {
    struct msghdr   header;
    struct iovec    iov;
    struct timespec serial;
    _Alignas(
        struct cmsghdr) char control[CMSG_SPACE(ADB_SHELF_MAX * sizeof(int))];
} adb_shelf_message_t;


/* Takes over fd, and closes it on failure. */
static bool
adb_blob_map(adb_blob_t *blob, int fd)
{
    void       *p = MAP_FAILED;
    struct stat st;

    if (fstat(fd, &st) == 0) {
        p = mmap(NULL, st.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    }

    if (p == MAP_FAILED) {
        close(fd);
        *blob = (adb_blob_t){ 0 };
        return false;
    }

    *blob = (adb_blob_t){ adb_str(p, st.st_size), fd };

    return true;
}


adb_status_t
adb_blob_create(adb_blob_t *blob, const adb_str_t *parts, size_t n,
                adb_error_t *err)
{
    int  fd = memfd_create("adblock", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    bool done = fd != -1;

    for (size_t i = 0; done && i < n; i++) {
        done = adb_file_write(fd, parts[i]);
    }

    if (done && fcntl(fd, F_ADD_SEALS, ADB_BLOB_SEALS) == 0) {
        done = adb_blob_map(blob, fd);

    } else if (fd != -1) {
        done = false;
        close(fd);
    }

    return done ? ADB_OK : adb_fail_errno(err, "cannot make shared memory");
}


void
adb_blob_close(adb_blob_t *blob)
{
    if (blob->bytes.data) {
        munmap((void *) blob->bytes.data, blob->bytes.len);
        close(blob->fd);
    }

    *blob = (adb_blob_t){ 0 };
}


void
adb_blob_move(adb_blob_t *to, adb_blob_t *from)
{
    adb_blob_close(to);
    *to = *from;
    *from = (adb_blob_t){ 0 };
}


adb_status_t
adb_shelf_open(adb_shelf_t *shelf, adb_error_t *err)
{
    int fd[2];

    if (socketpair(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, fd)) {
        return adb_fail_errno(err, "cannot make a socket pair");
    }

    *shelf = (adb_shelf_t){ fd[0], fd[1] };

    return ADB_OK;
}


void
adb_shelf_close(adb_shelf_t *shelf)
{
    if (shelf->in != -1) {
        close(shelf->in);
        close(shelf->out);
    }
}


/* Prepares a message with room for exactly n descriptors. */
static struct cmsghdr *
adb_shelf_message(adb_shelf_message_t *m, size_t n)
{
    assert(n > 0 && n <= ADB_SHELF_MAX);

    memset(m, 0, sizeof(*m));

    m->iov = (struct iovec){ &m->serial, sizeof(m->serial) };
    m->header.msg_iov = &m->iov;
    m->header.msg_iovlen = 1;
    m->header.msg_control = m->control;
    m->header.msg_controllen = CMSG_LEN(n * sizeof(int));

    return (struct cmsghdr *) (void *) m->control;
}


adb_status_t
adb_shelf_put(const adb_shelf_t *shelf, const adb_blob_t *row, size_t n,
              adb_error_t *err)
{
    struct timespec     first;
    adb_shelf_message_t m;
    struct cmsghdr     *rights = adb_shelf_message(&m, n);

    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    rights->cmsg_len = m.header.msg_controllen;

    for (size_t i = 0; i < n; i++) {
        memcpy(CMSG_DATA(rights) + i * sizeof(int), &row[i].fd, sizeof(int));
    }

    clock_gettime(CLOCK_MONOTONIC, &m.serial);

    if (sendmsg(shelf->in, &m.header, MSG_NOSIGNAL) == -1) {
        return adb_fail_errno(err, "cannot share the rules");
    }

    while (recv(shelf->out, &first, sizeof(first), MSG_PEEK) > 0
           && memcmp(&first, &m.serial, sizeof(first)) != 0)
    {
        recv(shelf->out, &first, sizeof(first), 0);
    }

    return ADB_OK;
}


adb_status_t
adb_shelf_get(const adb_shelf_t *shelf, adb_blob_t *row, size_t n,
              adb_error_t *err)
{
    int                 fd;
    size_t              got = 0, mapped = 0;
    adb_shelf_message_t m;
    struct cmsghdr     *rights = adb_shelf_message(&m, n);

    if (recvmsg(shelf->out, &m.header, MSG_PEEK | MSG_CMSG_CLOEXEC) != -1) {
        /* The kernel leaves out what would pass the limit on open files. */
        errno = EMFILE;

        if (m.header.msg_controllen >= CMSG_LEN(0)) {
            got = (rights->cmsg_len - CMSG_LEN(0)) / sizeof(int);
        }
    }

    for (size_t i = 0; i < got; i++) {
        memcpy(&fd, CMSG_DATA(rights) + i * sizeof(int), sizeof(int));
        mapped += adb_blob_map(&row[i], fd);
    }

    if (mapped == n) {
        return ADB_OK;
    }

    while (got) {
        adb_blob_close(&row[--got]);
    }

    return adb_fail_errno(err, "cannot open the shared rules");
}

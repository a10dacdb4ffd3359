/*
 * getaddrinfo() cannot be called off, so a name is looked up by a detached
 * thread. It shares nothing with its caller but a pair of sockets, and so may
 * be left behind.
 */

#include "fleet/adb_dial.h"

#include "base/adb_thread.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/un.h>
#include <unistd.h>


#define ADB_DIAL_ADDRESSES 4
#define ADB_DIAL_GLANCE    20 /* ms between looks at the abort flag */


typedef struct {
    int  fd;
    char host[256];
    char port[8];
} adb_lookup_t;

typedef struct {
    int                     failure; /* getaddrinfo()'s */
    size_t                  count;
    socklen_t               sizes[ADB_DIAL_ADDRESSES];
    struct sockaddr_storage addresses[ADB_DIAL_ADDRESSES];
} adb_answer_t;


bool
adb_dial_wait(int fd, short events, const adb_redis_limits_t *limits)
{
    struct pollfd fds[] = { { fd, events, 0 }, { limits->stop, POLLIN, 0 } };
    int64_t       left = limits->patience;
    int64_t       deadline = adb_clock_ms(CLOCK_MONOTONIC) + left;

    for (; left > 0; left = deadline - adb_clock_ms(CLOCK_MONOTONIC)) {
        poll(fds, 2, limits->abort ? ADB_DIAL_GLANCE : (int) left);

        if (fds[0].revents) {
            return true;
        }

        if (fds[1].revents || (limits->abort && *limits->abort)) {
            errno = ECANCELED;
            return false;
        }
    }

    errno = ETIMEDOUT;

    return false;
}


static void
adb_dial_resolve(const adb_lookup_t *lookup, int flags, adb_answer_t *answer)
{
    struct addrinfo *found, *a;
    struct addrinfo  hints = { .ai_flags = flags, .ai_socktype = SOCK_STREAM };

    *answer = (adb_answer_t){ 0 };
    answer->failure = getaddrinfo(lookup->host, lookup->port, &hints, &found);

    if (answer->failure) {
        return;
    }

    for (a = found; a && answer->count < ADB_DIAL_ADDRESSES; a = a->ai_next) {
        memcpy(&answer->addresses[answer->count], a->ai_addr, a->ai_addrlen);
        answer->sizes[answer->count++] = a->ai_addrlen;
    }

    freeaddrinfo(found);
}


static void *
adb_dial_look_up(void *data)
{
    adb_lookup_t *lookup = data;
    adb_answer_t  answer;

    adb_dial_resolve(lookup, 0, &answer);
    send(lookup->fd, &answer, sizeof(answer), MSG_NOSIGNAL);
    close(lookup->fd);
    free(lookup);

    return NULL;
}


/* Starts the thread. Returns the socket on which it will answer, or -1. */
static int
adb_dial_ask(const adb_lookup_t *question)
{
    int           pair[2];
    pthread_t     thread;
    adb_lookup_t *lookup = malloc(sizeof(adb_lookup_t));

    if (lookup
        && socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) == 0) {
        *lookup = *question;
        lookup->fd = pair[1];

        if (adb_thread_start(&thread, "adblock lookup", adb_dial_look_up,
                             lookup, NULL)
            == ADB_OK)
        {
            pthread_detach(thread);
            return pair[0];
        }

        close(pair[0]);
        close(pair[1]);
    }

    free(lookup);

    return -1;
}


static adb_status_t
adb_dial_find(const adb_redis_url_t *url, const adb_redis_limits_t *limits,
              adb_answer_t *answer, adb_error_t *err)
{
    int          fd;
    adb_status_t status = ADB_OK;
    adb_lookup_t lookup = { 0 };

    memcpy(lookup.host, url->host, sizeof(lookup.host));
    (void) snprintf(lookup.port, sizeof(lookup.port), "%u",
                    (uint16_t) url->port);

    adb_dial_resolve(&lookup, AI_NUMERICHOST, answer);

    if (answer->count) {
        return ADB_OK;
    }

    fd = adb_dial_ask(&lookup);

    if (fd == -1 || !adb_dial_wait(fd, POLLIN, limits)
        || recv(fd, answer, sizeof(*answer), 0) != sizeof(*answer))
    {
        status = adb_fail_errno(err, "cannot look up %s", url->label);

    } else if (answer->failure) {
        status = adb_fail(err, "cannot look up %s: %s", url->label,
                          gai_strerror(answer->failure));
    }

    if (fd != -1) {
        close(fd);
    }

    return status;
}


/* -1, with errno set, on failure. */
static int
adb_dial_connect(const void *address, socklen_t size,
                 const adb_redis_limits_t *limits)
{
    const struct sockaddr *to = address;

    int       cause = 0, on = 1;
    socklen_t len = sizeof(cause);
    int       fd =
        socket(to->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    if (fd == -1) {
        return -1;
    }

    if (connect(fd, to, size) != 0
        && (errno != EINPROGRESS || !adb_dial_wait(fd, POLLOUT, limits)
            || getsockopt(fd, SOL_SOCKET, SO_ERROR, &cause, &len) != 0))
    {
        cause = errno;
    }

    if (cause) {
        close(fd);
        errno = cause;
        return -1;
    }

    if (to->sa_family != AF_UNIX) {
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
    }

    return fd;
}


int
adb_dial(const adb_redis_url_t *url, const adb_redis_limits_t *limits,
         adb_error_t *err)
{
    int                fd = -1;
    adb_answer_t       answer = { 0 };
    struct sockaddr_un local = { .sun_family = AF_UNIX };

    if (*url->path) {
        memcpy(local.sun_path, url->path, sizeof(local.sun_path));
        fd = adb_dial_connect(&local, sizeof(local), limits);

    } else if (adb_dial_find(url, limits, &answer, err) != ADB_OK) {
        return -1;
    }

    for (size_t i = 0; fd == -1 && i < answer.count; i++) {
        fd = adb_dial_connect(&answer.addresses[i], answer.sizes[i], limits);
    }

    if (fd == -1) {
        (void) adb_fail_errno(err, "cannot connect to %s", url->label);
    }

    return fd;
}

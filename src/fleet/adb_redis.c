/* Pipelines of commands, and their replies. */

#include "fleet/adb_redis.h"

#include "base/adb_thread.h"
#include "fleet/adb_dial.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>


#define ADB_REDIS_ITEMS_MAX 65536 /* in an array */
#define ADB_REDIS_SLOWEST   50    /* bytes a millisecond */
#define ADB_REDIS_BLOCK     16384
#define ADB_REDIS_QUOTED    200 /* bytes of an error reply */


/* An exchange in progress. */
typedef struct {
    adb_str_t unsent;
    size_t    received;
    size_t    items; /* that arrays have announced */
    void *(*build_array)(const redisReadTask *task, int count);
} adb_exchange_t;


/* hiredis would allocate for as many items as a server cares to announce. */
static void *
adb_redis_build_array(const redisReadTask *task, int count)
{
    adb_exchange_t *x = task->privdata;

    x->items += count;

    return x->items <= ADB_REDIS_ITEMS_MAX ? x->build_array(task, count) : NULL;
}


static void
adb_redis_forget(adb_redis_t *redis)
{
    for (size_t i = 0; i < adb_buf_count(&redis->replies, void *); i++) {
        freeReplyObject(adb_buf_items(&redis->replies, void *)[i]);
    }

    adb_buf_free(&redis->replies);
}


void
adb_redis_close(adb_redis_t *redis)
{
    if (redis->reader) {
        redisReaderFree(redis->reader);
        close(redis->fd);
    }

    adb_redis_forget(redis);
    adb_buf_free(&redis->out);
    redis->reader = NULL;
    redis->queued = 0;
}


void
adb_redis_put(adb_redis_t *redis, const char *format, ...)
{
    int     len;
    char   *command;
    va_list args;

    va_start(args, format);
    len = redisvFormatCommand(&command, format, args);
    va_end(args);

    if (len < 0) {
        redis->out.failed = true;
        return;
    }

    adb_buf_append(&redis->out, command, len);
    redisFreeCommand(command);
    redis->queued++;
}


/* Moves each whole reply from the reader to the array. */
static adb_status_t
adb_redis_collect(adb_redis_t *redis, adb_error_t *err)
{
    void *reply;

    while (redis->queued) {
        if (redisReaderGetReply(redis->reader, &reply) != REDIS_OK) {
            return adb_fail(err, "%s does not answer as Redis does",
                            redis->label);
        }

        if (reply == NULL) {
            break;
        }

        adb_buf_append(&redis->replies, &reply, sizeof(reply));
        redis->queued--;

        if (redis->replies.failed) {
            freeReplyObject(reply);
            return adb_fail_memory(err);
        }
    }

    return ADB_OK;
}


/* Sends what the socket takes, waits, and reads what has come. */
static adb_status_t
adb_redis_step(adb_redis_t *redis, adb_exchange_t *x, adb_error_t *err)
{
    char    block[ADB_REDIS_BLOCK];
    ssize_t n = x->unsent.len ? send(redis->fd, x->unsent.data, x->unsent.len,
                                     MSG_NOSIGNAL)
                              : 0;

    /* If that failed, so will the read, or it brings the server's reason. */
    x->unsent = adb_str_skip(x->unsent, adb_max(n, 0));

    if (!adb_dial_wait(redis->fd, POLLIN | (x->unsent.len ? POLLOUT : 0),
                       &redis->limits))
    {
        return adb_fail_errno(err, "no answer from %s", redis->label);
    }

    n = recv(redis->fd, block, sizeof(block), 0);

    if (n == -1 && errno == EAGAIN) {
        return ADB_OK;
    }

    if (n <= 0) {
        return adb_fail(err, "%s closed the connection", redis->label);
    }

    x->received += n;

    return redisReaderFeed(redis->reader, block, n) == REDIS_OK
               ? adb_redis_collect(redis, err)
               : adb_fail_memory(err);
}


static adb_status_t
adb_redis_converse(adb_redis_t *redis, adb_exchange_t *x, size_t max,
                   adb_error_t *err)
{
    int64_t due = adb_clock_ms(CLOCK_MONOTONIC) + redis->limits.patience;

    while (redis->queued) {
        size_t moved = redis->out.len - x->unsent.len + x->received;

        if (x->received > max) {
            return adb_fail(err, "%s sends more than %zu bytes", redis->label,
                            max);
        }

        if (moved
            && adb_clock_ms(CLOCK_MONOTONIC)
                   > due + (int64_t) (moved / ADB_REDIS_SLOWEST))
        {
            return adb_fail(err, "%s is too slow", redis->label);
        }

        if (adb_redis_step(redis, x, err) != ADB_OK) {
            return ADB_ERROR;
        }
    }

    return ADB_OK;
}


adb_status_t
adb_redis_exchange(adb_redis_t *redis, size_t max, adb_error_t *err)
{
    adb_status_t   status;
    adb_exchange_t x = { .unsent = adb_buf_str(&redis->out),
                         .build_array = redis->builders.createArray };

    adb_redis_forget(redis);

    if (!adb_redis_is_open(redis)) {
        status = adb_fail(err, "the connection to Redis is closed");

    } else if (redis->out.failed) {
        status = adb_fail_memory(err);

    } else {
        redis->reader->privdata = &x;
        redis->builders.createArray = adb_redis_build_array;
        status = adb_redis_converse(redis, &x, max, err);
        redis->builders.createArray = x.build_array;
        redis->reader->privdata = NULL;
    }

    adb_buf_free(&redis->out);

    if (status != ADB_OK) {
        adb_redis_close(redis);
    }

    return status;
}


static adb_str_t
adb_redis_complaint(const redisReply *reply)
{
    return reply && reply->type == REDIS_REPLY_ERROR
               ? adb_str(reply->str, adb_min(reply->len, ADB_REDIS_QUOTED))
               : adb_str(NULL, 0);
}


adb_status_t
adb_redis_run(adb_redis_t *redis, size_t max, adb_error_t *err)
{
    const redisReply *reply;

    if (adb_redis_exchange(redis, max, err) != ADB_OK) {
        return ADB_ERROR;
    }

    for (size_t i = 0; (reply = adb_redis_reply(redis, i)); i++) {
        adb_str_t complaint = adb_redis_complaint(reply);

        /* The replies of a transaction come as one array. */
        for (size_t j = 0; !complaint.data && j < adb_redis_count(reply); j++) {
            complaint = adb_redis_complaint(adb_redis_item(reply, j));
        }

        if (complaint.data) {
            return adb_fail(err, "%s refuses: %.*s", redis->label,
                            ADB_FMT(complaint));
        }
    }

    return ADB_OK;
}


/* A refusal of AUTH is never quoted: a server may echo its arguments. */
static adb_status_t
adb_redis_log_in(adb_redis_t *redis, const adb_redis_url_t *url,
                 adb_error_t *err)
{
    if (*url->user) {
        adb_redis_put(redis, "AUTH %s %s", url->user, url->password);

    } else if (*url->password) {
        adb_redis_put(redis, "AUTH %s", url->password);
    }

    if (adb_redis_exchange(redis, ADB_REDIS_SMALL, err) != ADB_OK) {
        return ADB_ERROR;
    }

    if (adb_redis_complaint(adb_redis_reply(redis, 0)).data) {
        return adb_fail(err, "%s does not accept the user or password",
                        url->label);
    }

    if (url->database) {
        adb_redis_put(redis, "SELECT %u", (unsigned) url->database);
    }

    adb_redis_put(redis, "PING");

    return adb_redis_run(redis, ADB_REDIS_SMALL, err);
}


adb_status_t
adb_redis_open(adb_redis_t *redis, const adb_redis_url_t *url,
               adb_redis_limits_t limits, adb_error_t *err)
{
    *redis = (adb_redis_t){ .limits = limits, .label = url->label };
    redis->fd = adb_dial(url, &limits, err);

    if (redis->fd == -1) {
        return ADB_ERROR;
    }

    redis->reader = redisReaderCreate();

    if (redis->reader == NULL) {
        close(redis->fd);
        return adb_fail_memory(err);
    }

    redis->builders = *redis->reader->fn;
    redis->reader->fn = &redis->builders;

    if (adb_redis_log_in(redis, url, err) != ADB_OK) {
        adb_redis_close(redis);
        return ADB_ERROR;
    }

    return ADB_OK;
}


const redisReply *
adb_redis_reply(const adb_redis_t *redis, size_t index)
{
    return index < adb_buf_count(&redis->replies, void *)
               ? adb_buf_items(&redis->replies, void *)[index]
               : NULL;
}


size_t
adb_redis_count(const redisReply *array)
{
    return array && array->type == REDIS_REPLY_ARRAY ? array->elements : 0;
}


const redisReply *
adb_redis_item(const redisReply *array, size_t index)
{
    return index < adb_redis_count(array) ? array->element[index] : NULL;
}


adb_str_t
adb_redis_text(const redisReply *reply)
{
    return reply
                   && (reply->type == REDIS_REPLY_STRING
                       || reply->type == REDIS_REPLY_STATUS)
               ? adb_str(reply->str, reply->len)
               : adb_str(NULL, 0);
}


uint64_t
adb_redis_number(const redisReply *reply)
{
    uint64_t number = 0;

    if (reply && reply->type == REDIS_REPLY_INTEGER) {
        return adb_max(reply->integer, 0);
    }

    adb_str_to_uint(adb_redis_text(reply), UINT64_MAX, &number);

    return number;
}


bool
adb_redis_wrong_type(const redisReply *reply)
{
    return adb_str_starts(adb_redis_complaint(reply), ADB_STR("WRONGTYPE"));
}

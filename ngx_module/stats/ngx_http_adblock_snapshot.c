/*
 * The snapshot in the state folder. Only workers read and write it, so the
 * master never trusts a file that they could have made. Writers take turns by a
 * lock file from their copy to its rename, so the newest copy always wins.
 */

#include "stats/ngx_http_adblock_stats_module.h"

#include "base/adb_file.h"

#include <sys/file.h>


#define NGX_HTTP_ADBLOCK_SNAPSHOT_MAX ((size_t) 16 << 30)


static void
ngx_http_adblock_snapshot_set_aside(ngx_http_adblock_stats_conf_t *scf,
                                    const adb_error_t *why, ngx_log_t *log)
{
    adb_error_t *err = &scf->zone->load_error;

    if (ngx_rename_file(scf->snapshot.data, scf->damaged.data) == 0) {
        adb_error_set(err, false,
                      "the saved statistics could not be used (%s) and were "
                      "set aside as \"%s\"",
                      why->text, scf->damaged.data);

    } else {
        adb_error_set(err, true,
                      "the saved statistics \"%s\" could not be used (%s) or "
                      "set aside",
                      scf->snapshot.data, why->text);
    }

    ngx_log_error(NGX_LOG_ERR, log, 0, "adblock: %s", err->text);
}


static void
ngx_http_adblock_snapshot_read(ngx_http_adblock_stats_conf_t *scf,
                               ngx_log_t                     *log)
{
    ngx_http_adblock_zone_t *zone = scf->zone;
    const char              *path = (const char *) scf->snapshot.data;
    adb_buf_t                bytes = { 0 };
    adb_error_t              err;
    ngx_file_info_t          info;

    if (ngx_file_info(path, &info) == NGX_FILE_ERROR) {
        return;
    }

    /* A worker may have died here, with a part of the snapshot merged. */
    adb_stats_reset(zone->stats, ngx_time());

    if (adb_file_read(path, NGX_HTTP_ADBLOCK_SNAPSHOT_MAX, &bytes, &err)
            == ADB_OK
        && adb_snapshot_merge(zone->stats, adb_buf_str(&bytes), ngx_time(),
                              &err)
               == ADB_OK)
    {
        zone->saved = ngx_file_mtime(&info);

    } else {
        ngx_http_adblock_snapshot_set_aside(scf, &err, log);
    }

    zone->saved_changes = zone->stats->changes;
    adb_buf_free(&bytes);
}


void
ngx_http_adblock_snapshot_load(ngx_http_adblock_stats_conf_t *scf,
                               ngx_log_t                     *log)
{
    ngx_http_adblock_zone_t *zone = scf->zone;

    zone->next_save = ngx_time() + scf->save_interval;

    if (zone->loaded) {
        return;
    }

    ngx_http_adblock_zone_lock(zone);

    if (!zone->loaded && scf->snapshot.len) {
        ngx_http_adblock_snapshot_read(scf, log);
    }

    zone->loaded = !scf->off; /* so that the next zone reads the snapshot */
    ngx_http_adblock_zone_unlock(zone);
}


/* The caller holds the lock file. */
static adb_status_t
ngx_http_adblock_snapshot_write(ngx_http_adblock_stats_conf_t *scf,
                                adb_error_t                   *err)
{
    ngx_http_adblock_zone_t *zone = scf->zone;
    adb_buf_t                bytes = { 0 };
    adb_status_t             status = ADB_OK;
    uint64_t                 changes;

    ngx_http_adblock_zone_lock(zone);
    changes = zone->stats->changes;

    if (!zone->retired && changes != zone->saved_changes) {
        status = adb_snapshot_write(zone->stats, ADB_UNBOUNDED, ngx_time(),
                                    &bytes, err);
    }

    ngx_http_adblock_zone_unlock(zone);

    if (status == ADB_OK && bytes.len) {
        status = adb_file_replace((const char *) scf->snapshot.data,
                                  adb_buf_str(&bytes), 0600, err);
    }

    if (status == ADB_OK && bytes.len) {
        zone->saved_changes = changes;
        zone->saved = ngx_time();
    }

    adb_buf_free(&bytes);

    return status;
}


/* Logs a failure once, however often it recurs. */
static void
ngx_http_adblock_snapshot_note(ngx_http_adblock_zone_t *zone,
                               const adb_error_t *err, ngx_log_t *log)
{
    bool news;

    ngx_http_adblock_zone_lock(zone);
    news = err->text[0] && !zone->save_error.text[0];
    zone->save_error = *err;
    ngx_http_adblock_zone_unlock(zone);

    if (news) {
        ngx_log_error(NGX_LOG_ERR, log, 0, "adblock: %s", err->text);
    }
}


static bool
ngx_http_adblock_snapshot_is_stale(ngx_http_adblock_stats_conf_t *scf)
{
    return scf->snapshot.len && !scf->zone->retired
           && scf->zone->stats->changes != scf->zone->saved_changes;
}


adb_status_t
ngx_http_adblock_snapshot_save(ngx_http_adblock_stats_conf_t *scf,
                               ngx_log_t *log, adb_error_t *err)
{
    const char  *lock_file = (const char *) scf->lock_file.data;
    adb_status_t status;
    int          fd;

    if (!ngx_http_adblock_snapshot_is_stale(scf)) {
        return ADB_OK;
    }

    err->text[0] = '\0';
    fd = open(lock_file, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);

    if (fd == -1 || TEMP_FAILURE_RETRY(flock(fd, LOCK_EX)) == -1) {
        status = adb_fail_errno(err, "cannot lock \"%s\"", lock_file);

    } else {
        status = ngx_http_adblock_snapshot_write(scf, err);
    }

    if (fd != -1) {
        close(fd);
    }

    if (status != ADB_OK) {
        adb_error_set(err, false, "the statistics were not saved: %s",
                      err->text);
    }

    ngx_http_adblock_snapshot_note(scf->zone, err, log);

    return status;
}


static void
ngx_http_adblock_snapshot_thread(void *data, ngx_log_t *log)
{
    adb_error_t err;

    ngx_http_adblock_snapshot_save(data, log, &err);
}


static void
ngx_http_adblock_snapshot_done(ngx_event_t *event)
{
    /* The thread has recorded its outcome in the zone. */
}


void
ngx_http_adblock_snapshot_tick(ngx_http_adblock_stats_conf_t *scf)
{
    static ngx_thread_task_t task = {
        .handler = ngx_http_adblock_snapshot_thread,
        .event.handler = ngx_http_adblock_snapshot_done,
    };

    ngx_atomic_uint_t due = scf->zone->next_save, now = ngx_time();
    ngx_atomic_uint_t next = now + scf->save_interval;

    /* A time past the next one is from before the clock was set back. */
    if (task.event.active || (now < due && due <= next + 1)
        || !ngx_http_adblock_snapshot_is_stale(scf)
        || !ngx_atomic_cmp_set(&scf->zone->next_save, due, next))
    {
        return;
    }

    task.ctx = scf;
    task.event.log = ngx_cycle->log;
    ngx_thread_task_post(scf->threads, &task);
}

/*
 * What the files of the statistics' module share.
 *
 *     request ──▶ the worker's batch ──▶ zone ──▶ reports, snapshots
 *                         │               ▲
 *                         └───▶ relay ────┘   (old workers, after a reload
 *                                              that replaced the zone)
 *
 * The event loop only ever tries the zone's lock; threads wait for it.
 */

#ifndef NGX_HTTP_ADBLOCK_STATS_MODULE_H
#define NGX_HTTP_ADBLOCK_STATS_MODULE_H

#include "api/ngx_http_adblock_api.h"
#include "stats/ngx_http_adblock_stats.h"

#include <ngx_thread_pool.h>


/* In shared memory. What is not atomic is under the lock. */
typedef struct {
    ngx_shmtx_t *mutex; /* the slab's: nginx frees it from a dead worker */
    adb_stats_t *stats;
    size_t       size;

    ngx_atomic_t loaded;  /* holds what there was before it */
    ngx_atomic_t retired; /* a newer zone has taken its contents */
    ngx_atomic_t wanted;  /* by an event loop, so threads let it go first */
    ngx_atomic_t next_save;

    uint64_t    saved_changes;
    time_t      saved;
    adb_error_t save_error;
    adb_error_t load_error;
} ngx_http_adblock_zone_t;

/* In a shared zone of its own, which no reload replaces. */
typedef struct {
    ngx_shmtx_t *mutex;
    adb_batch_t  batch;
} ngx_http_adblock_relay_t;

typedef struct {
    ngx_flag_t required;
    ngx_flag_t configured; /* "adblock_stats" was seen */
    ngx_flag_t off;        /* there may be a zone, but nothing is counted */
    size_t     size;
    ngx_int_t  recent;
    time_t     save_interval;

    adb_layout_t             layout;
    adb_policy_t             policy;
    ngx_http_complex_value_t keys[ADB_TOPS_MAX]; /* of layout.tops */
    ngx_array_t              excluded;           /* adb_str_t hosts */
    ngx_flag_t               exclude_all;

    /* Null-terminated; empty without a state folder. */
    ngx_str_t          snapshot;
    ngx_str_t          damaged;
    ngx_str_t          lock_file;
    ngx_thread_pool_t *threads;

    /* NULL when nothing could read them. */
    ngx_http_adblock_zone_t  *zone;
    ngx_http_adblock_relay_t *relay;
} ngx_http_adblock_stats_conf_t;


extern ngx_module_t ngx_http_adblock_stats_module;

extern const ngx_http_adblock_route_t ngx_http_adblock_stats_routes[];


/* The cycle's configuration if it has a zone, else NULL. */
ngx_http_adblock_stats_conf_t *ngx_http_adblock_stats_conf(
    volatile ngx_cycle_t *cycle);

/* Asks nginx for the zone and the relay. */
ngx_int_t ngx_http_adblock_stats_add_zones(ngx_conf_t                    *cf,
                                           ngx_http_adblock_stats_conf_t *scf);

/* In the master: moves the last cycle's statistics into a new zone. */
void ngx_http_adblock_zone_inherit(ngx_cycle_t             *cycle,
                                   ngx_http_adblock_zone_t *zone);

/* For threads. Taking the lock leaves the statistics whole. */
void ngx_http_adblock_zone_lock(ngx_http_adblock_zone_t *zone);

/* Polls for a lock for about that long, which may be 0. False on giving up. */
bool ngx_http_adblock_await(ngx_shmtx_t *mutex, ngx_msec_t patience);

/* The same for the zone's lock, going ahead of threads. */
bool ngx_http_adblock_zone_await(ngx_http_adblock_zone_t *zone,
                                 ngx_msec_t               patience);

/* A worker's start and end. */
ngx_int_t ngx_http_adblock_stats_start(ngx_cycle_t *cycle);
void      ngx_http_adblock_stats_stop(ngx_cycle_t *cycle);

/* At a worker's start: fills a new zone from the snapshot. Blocks. */
void ngx_http_adblock_snapshot_load(ngx_http_adblock_stats_conf_t *scf,
                                    ngx_log_t                     *log);

/* Saves the zone if it has changed. Blocks; a failure is logged. */
adb_status_t ngx_http_adblock_snapshot_save(ngx_http_adblock_stats_conf_t *scf,
                                            ngx_log_t *log, adb_error_t *err);

/* Starts that in a thread if it is time, and no other worker has. */
void ngx_http_adblock_snapshot_tick(ngx_http_adblock_stats_conf_t *scf);


static ngx_inline void
ngx_http_adblock_zone_unlock(ngx_http_adblock_zone_t *zone)
{
    ngx_shmtx_unlock(zone->mutex);
}

#endif /* NGX_HTTP_ADBLOCK_STATS_MODULE_H */

/*
 * Rings of periods. In writing, each ring is its live periods, a start and a
 * content each, and then a 0.
 */

#include "stats/adb_window.h"

#include "stats/adb_totals.h"


/* Another machine's clock may be this far ahead, and still count as now. */
#define ADB_CLOCK_SKEW 60

static const adb_ring_t adb_top_rings[ADB_WINDOWS] = {
    { 10, 7, 0 },
    { 300, 13, 7 },
    { 3600, 25, 7 + 13 },
};

static const adb_ring_t adb_series_rings[ADB_WINDOWS] = {
    { 1, 60, 0 },
    { 60, 60, 60 },
    { 600, 144, 60 + 60 },
};


static inline uint32_t
adb_ring_slot(const adb_ring_t *ring, uint32_t time)
{
    return ring->first + time / ring->step % ring->count;
}


static bool
adb_ring_holds(const adb_ring_t *ring, uint32_t number, uint32_t now)
{
    return number && now / ring->step - number < ring->count;
}


/* Reads a period's start, which becomes 0 if it is outside the window. */
static bool
adb_ring_read(const adb_ring_t *ring, adb_reader_t *in, uint32_t now,
              uint32_t *time)
{
    *time = adb_get_time(in);

    if (*time == 0) {
        return false;
    }

    if (*time > now && *time - now <= ADB_CLOCK_SKEW) {
        *time = now;
    }

    if (!adb_ring_holds(ring, *time / ring->step, now)) {
        *time = 0;
    }

    return true;
}


void
adb_top_init(adb_top_t *top, adb_str_t name, void *memory, uint32_t capacity,
             uint64_t seed)
{
    assert(name.len <= ADB_NAME_MAX);

    memset(top, 0, sizeof(adb_top_t));
    memcpy(top->name, name.data, name.len);

    for (size_t i = 0; i < ADB_TOP_PERIODS; i++) {
        adb_summary_init(&top->periods[i].summary,
                         (char *) memory + i * ADB_SUMMARY_SIZE(capacity),
                         capacity, seed);
    }
}


void
adb_top_clear(adb_top_t *top)
{
    for (size_t i = 0; i < ADB_TOP_PERIODS; i++) {
        top->periods[i].number = 0;
        adb_summary_clear(&top->periods[i].summary);
    }
}


void
adb_top_repair(adb_top_t *top)
{
    for (size_t i = 0; i < ADB_TOP_PERIODS; i++) {
        adb_summary_repair(&top->periods[i].summary);
    }
}


static inline adb_summary_t *
adb_top_summary(adb_top_t *top, const adb_ring_t *ring, uint32_t time)
{
    adb_period_t *period = &top->periods[adb_ring_slot(ring, time)];

    if (period->number != time / ring->step) {
        adb_summary_clear(&period->summary);
        adb_in_order();
        period->number = time / ring->step;
    }

    return &period->summary;
}


void
adb_top_add(adb_top_t *top, adb_str_t key, uint32_t now)
{
    if (key.len == 0) {
        return;
    }

#pragma GCC unroll 3 /* so that the divisions are by constants */
    for (int w = 0; w < ADB_WINDOWS; w++) {
        adb_summary_add(adb_top_summary(top, &adb_top_rings[w], now), key);
    }
}


adb_summary_t *
adb_top_collect(const adb_top_t *top, adb_window_t window, uint32_t now,
                uint32_t *from)
{
    const adb_ring_t   *ring = &adb_top_rings[window];
    const adb_period_t *periods = &top->periods[ring->first];
    adb_summary_t      *all;
    uint32_t            capacity = 0;

    for (uint32_t i = 0; i < ring->count; i++) {
        capacity += adb_summary_load(&periods[i].summary);
    }

    all = adb_summary_create(capacity, periods[0].summary.seed);

    for (uint32_t i = 0; all && i < ring->count; i++) {
        if (adb_ring_holds(ring, periods[i].number, now)) {
            adb_summary_merge(all, &periods[i].summary);
        }
    }

    *from = (now / ring->step - (ring->count - 1)) * ring->step;

    return all;
}


void
adb_top_write(const adb_top_t *top, uint32_t limit, uint32_t now,
              adb_buf_t *out)
{
    for (int w = 0; w < ADB_WINDOWS; w++) {
        const adb_ring_t *ring = &adb_top_rings[w];

        for (uint32_t i = 0; i < ring->count; i++) {
            const adb_period_t *period = &top->periods[ring->first + i];

            if (adb_ring_holds(ring, period->number, now)) {
                adb_put_number(out, (uint64_t) period->number * ring->step);
                adb_summary_write(&period->summary, limit, out);
            }
        }

        adb_put_number(out, 0);
    }
}


void
adb_top_read(adb_top_t *top, adb_reader_t *in, uint32_t now)
{
    for (int w = 0; w < ADB_WINDOWS; w++) {
        const adb_ring_t *ring = &adb_top_rings[w];
        uint32_t          time;

        while (adb_ring_read(ring, in, now, &time)) {
            adb_summary_read(
                top && time ? adb_top_summary(top, ring, time) : NULL, in);
        }
    }
}


static inline void
adb_series_count(adb_series_t *series, const adb_ring_t *ring, uint32_t time,
                 uint64_t requests, uint64_t blocked)
{
    adb_point_t *point = &series->points[adb_ring_slot(ring, time)];

    if (point->number != time / ring->step) {
        point->requests = point->blocked = 0;
        adb_in_order();
        point->number = time / ring->step;
    }

    point->requests += requests;
    point->blocked += blocked;
}


void
adb_series_add(adb_series_t *series, bool blocked, uint32_t now)
{
#pragma GCC unroll 3
    for (int w = 0; w < ADB_WINDOWS; w++) {
        adb_series_count(series, &adb_series_rings[w], now, 1, blocked);
    }
}


const adb_ring_t *
adb_series_ring(adb_window_t window)
{
    return &adb_series_rings[window];
}


adb_point_t
adb_series_at(const adb_series_t *series, adb_window_t window, uint32_t time)
{
    const adb_ring_t *ring = &adb_series_rings[window];
    adb_point_t       point = series->points[adb_ring_slot(ring, time)];
    uint32_t          number = time / ring->step;

    return point.number == number ? point : (adb_point_t){ .number = number };
}


void
adb_series_write(const adb_series_t *series, uint32_t now, adb_buf_t *out)
{
    for (int w = 0; w < ADB_WINDOWS; w++) {
        const adb_ring_t *ring = &adb_series_rings[w];

        for (uint32_t i = 0; i < ring->count; i++) {
            const adb_point_t *point = &series->points[ring->first + i];

            if (adb_ring_holds(ring, point->number, now)) {
                adb_put_number(out, (uint64_t) point->number * ring->step);
                adb_put_number(out, point->requests);
                adb_put_number(out, point->blocked);
            }
        }

        adb_put_number(out, 0);
    }
}


void
adb_series_read(adb_series_t *series, adb_reader_t *in, uint32_t now)
{
    for (int w = 0; w < ADB_WINDOWS; w++) {
        const adb_ring_t *ring = &adb_series_rings[w];
        uint32_t          time;

        while (adb_ring_read(ring, in, now, &time)) {
            uint64_t requests = adb_get_count(in);
            uint64_t blocked = adb_get_count(in);

            if (series && time) {
                adb_series_count(series, ring, time, requests, blocked);
            }
        }
    }
}

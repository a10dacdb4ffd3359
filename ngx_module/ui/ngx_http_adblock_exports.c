/*
 * /metrics, /summary.txt and /api/urls.csv. Each gathers replies of the JSON
 * API and has the library lay them out. The statistics are read, and all text
 * is written, in a thread.
 */

#include "ui/ngx_http_adblock_ui.h"

#include "lists/ngx_http_adblock_lists.h"
#include "report/adb_csv.h"
#include "report/adb_overview.h"
#include "stats/ngx_http_adblock_stats.h"


static void
ngx_http_adblock_export_free(void *json)
{
    json_decref(json);
}


/* Hands "json", which may be NULL, to a thread as call->data. */
static ngx_int_t
ngx_http_adblock_export_defer(ngx_http_adblock_call_t *call, json_t *json,
                              ngx_http_adblock_api_pt work,
                              ngx_http_adblock_api_pt next)
{
    ngx_pool_cleanup_t *cln = ngx_pool_cleanup_add(call->request->pool, 0);

    if (cln == NULL || json == NULL) {
        json_decref(json);
        return NGX_ERROR;
    }

    cln->handler = ngx_http_adblock_export_free;
    cln->data = json;
    call->data = json;

    return ngx_http_adblock_api_defer(call, work, next);
}


/* The part of the overview that only the event loop may read. */
static json_t *
ngx_http_adblock_overview_begin(ngx_http_request_t *r)
{
    json_t *overview = ngx_http_adblock_lists_report(r);
    json_t *pauses = adb_pauses_json(ngx_http_adblock_pauses(),
                                     ngx_http_adblock_pauses_now());

    if (json_object_set_new(overview, "pauses", pauses) != 0) {
        json_decref(overview);
        return NULL;
    }

    return overview;
}


/* A reply to a question that is always valid; NULL when out of memory. */
static json_t *
ngx_http_adblock_overview_ask(const char *path, const json_t *params)
{
    ngx_uint_t  status;
    adb_error_t err;

    return ngx_http_adblock_stats_report(path, params, &status, &err);
}


static bool
ngx_http_adblock_overview_add(json_t *overview, const char *key,
                              const char *path)
{
    json_t *reply = ngx_http_adblock_overview_ask(path, NULL);

    return json_object_set_new(overview, key, reply) == 0;
}


static bool
ngx_http_adblock_overview_add_figures(json_t *overview)
{
    return ngx_http_adblock_overview_add(overview, "summary", "/api/summary")
           && ngx_http_adblock_overview_add(overview, "zone", "/api/zone");
}


static bool
ngx_http_adblock_overview_add_tops(json_t *overview)
{
    json_t *index = ngx_http_adblock_overview_ask("/api/top", NULL);
    json_t *lists = json_object_get(index, "lists");
    json_t *params = json_pack("{s:s}", "limit", "5");
    json_t *tops = json_array();
    bool    ok =
        json_object_set_new(overview, "top", tops) == 0 && lists && params;

    for (size_t i = 0; ok && i < json_array_size(lists); i++) {
        json_t *name = json_object_get(json_array_get(lists, i), "name");
        json_t *path = json_sprintf("/api/top/%s", json_string_value(name));

        ok =
            path
            && json_array_append_new(tops, ngx_http_adblock_overview_ask(
                                               json_string_value(path), params))
                   == 0;
        json_decref(path);
    }

    json_decref(params);
    json_decref(index);

    return ok;
}


static ngx_int_t
ngx_http_adblock_metrics_write(ngx_http_adblock_call_t *call)
{
    if (!ngx_http_adblock_overview_add_figures(call->data)) {
        return NGX_ERROR;
    }

    adb_overview_metrics(&call->text, call->data);

    return ngx_http_adblock_api_text(
        call, "text/plain; version=0.0.4; charset=utf-8");
}


ngx_int_t
ngx_http_adblock_ui_metrics(ngx_http_adblock_call_t *call)
{
    return ngx_http_adblock_export_defer(
        call, ngx_http_adblock_overview_begin(call->request),
        ngx_http_adblock_metrics_write, NULL);
}


static ngx_int_t
ngx_http_adblock_summary_write(ngx_http_adblock_call_t *call)
{
    if (!ngx_http_adblock_overview_add_figures(call->data)
        || !ngx_http_adblock_overview_add_tops(call->data))
    {
        return NGX_ERROR;
    }

    adb_overview_text(&call->text, call->data);

    return ngx_http_adblock_api_text(call, "text/plain; charset=utf-8");
}


ngx_int_t
ngx_http_adblock_ui_summary(ngx_http_adblock_call_t *call)
{
    return ngx_http_adblock_export_defer(
        call, ngx_http_adblock_overview_begin(call->request),
        ngx_http_adblock_summary_write, NULL);
}


static void
ngx_http_adblock_csv_row(void *text, const json_t *row)
{
    adb_csv_urls_row(text, row);
}


static ngx_int_t
ngx_http_adblock_csv_write(ngx_http_adblock_call_t *call)
{
    ngx_uint_t  status;
    adb_error_t err;

    adb_csv_urls_head(&call->text);

    if (ngx_http_adblock_stats_rows(call->data, ngx_http_adblock_csv_row,
                                    &call->text, &status, &err)
        != ADB_OK)
    {
        return ngx_http_adblock_api_fail(call, status, "bad_request", "%s",
                                         err.text);
    }

    return ngx_http_adblock_api_text(call, "text/csv; charset=utf-8");
}


static ngx_int_t
ngx_http_adblock_csv_attach(ngx_http_adblock_call_t *call)
{
    if (call->status != NGX_HTTP_OK) {
        return NGX_OK;
    }

    return ngx_http_adblock_add_field(
        call->request, "Content-Disposition",
        ngx_http_adblock_literal("attachment; filename=\"urls.csv\""));
}


ngx_int_t
ngx_http_adblock_ui_csv(ngx_http_adblock_call_t *call)
{
    json_t           *params = json_pack("{s:s}", "limit", "1000000");
    const char *const names[] = { "search", "prefix", "sort", "order",
                                  "scope" };

    for (size_t i = 0; i < adb_countof(names); i++) {
        ngx_str_t value = ngx_http_adblock_api_arg(call, names[i]);

        if (value.len
            && json_object_set_new(params, names[i],
                                   adb_json_text(ngx_http_adblock_str(value))))
        {
            json_decref(params);
            return NGX_ERROR;
        }
    }

    return ngx_http_adblock_export_defer(
        call, params, ngx_http_adblock_csv_write, ngx_http_adblock_csv_attach);
}

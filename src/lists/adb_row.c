/* From a row of copies to an image on the shelf, and back off it. */

#include "lists/adb_board.h"

#include "base/adb_hash.h"
#include "lists/adb_store.h"


#define ADB_ROW_FILE  "image"
#define ADB_ROW_HEADS "heads"


void
adb_row_close(adb_row_t *row)
{
    for (size_t i = 0; i < adb_countof(row->blobs); i++) {
        adb_blob_close(&row->blobs[i]);
    }
}


uint64_t
adb_row_key(const adb_lists_t *lists, const adb_row_t *row)
{
    uint64_t key = lists->program;

    for (size_t i = 0; i < lists->conf.count; i++) {
        key = adb_hash(adb_cstr(lists->conf.specs[i].name),
                       key + adb_copy_head(&row->copies[i])->hash);
    }

    return key;
}


static const adb_edition_head_t *
adb_edition_head(const adb_blob_t *blob)
{
    return (const adb_edition_head_t *) (const void *) blob->bytes.data;
}


static adb_str_t
adb_edition_image(const adb_blob_t *blob)
{
    return adb_str_skip(blob->bytes, sizeof(adb_edition_head_t));
}


const adb_edition_head_t *
adb_row_head(const adb_row_t *row)
{
    return adb_edition_head(&row->edition);
}


void
adb_row_announce(adb_lists_t *lists, const adb_row_t *row)
{
    adb_board_t *board = lists->board;

    board->generation = adb_row_head(row)->generation;

    adb_mutex_lock(&board->lock);

    for (size_t i = 0; i < lists->conf.count; i++) {
        board->slots[i].status.copy = *adb_copy_head(&row->copies[i]);
    }

    pthread_mutex_unlock(&board->lock);
}


/* After a failure the row has its old image still. */
static adb_status_t
adb_row_publish(adb_lists_t *lists, adb_row_t *row, adb_str_t image,
                int64_t started, adb_error_t *err)
{
    adb_row_t next = *row;

    adb_edition_head_t head = {
        .generation = lists->board->generation + 1,
        .key = adb_row_key(lists, row),
        .compiled_at = time(NULL),
        .compile_ms = adb_clock_ms(CLOCK_MONOTONIC) - started,
    };

    adb_str_t parts[] = { adb_str((char *) &head, sizeof(head)), image };

    if (adb_blob_create(&next.edition, parts, 2, err) != ADB_OK) {
        return ADB_ERROR;
    }

    if (adb_shelf_put(&lists->shelf, next.blobs, 1 + lists->conf.count, err)) {
        adb_blob_close(&next.edition);
        return ADB_ERROR;
    }

    adb_blob_move(&row->edition, &next.edition);
    adb_row_announce(lists, row);

    return ADB_OK;
}


adb_status_t
adb_row_compile(adb_lists_t *lists, adb_row_t *row, adb_error_t *err)
{
    int64_t         started = adb_clock_ms(CLOCK_MONOTONIC);
    adb_buf_t       image = { 0 };
    adb_compiler_t *compiler = adb_compiler_create(err);
    adb_status_t    status = compiler ? ADB_OK : ADB_ERROR;

    for (size_t i = 0; status == ADB_OK && i < lists->conf.count; i++) {
        const adb_list_spec_t *spec = &lists->conf.specs[i];
        adb_list_source_t      source = adb_copy_source(&row->copies[i], spec);

        status = adb_compiler_add(compiler, adb_cstr(spec->name), spec->format,
                                  &source, NULL, NULL, err);
    }

    if (status == ADB_OK) {
        status = adb_compiler_finish(compiler, &image, err);
    }

    adb_compiler_free(compiler);

    if (status == ADB_OK && lists->conf.count == 0) {
        lists->blank = image;
        return ADB_OK;
    }

    if (status == ADB_OK) {
        status = adb_row_publish(lists, row, adb_buf_str(&image), started, err);
    }

    adb_buf_free(&image);

    return status;
}


adb_str_t
adb_row_known(const adb_lists_t *lists, adb_buf_t *file)
{
    adb_error_t  err;
    adb_stored_t item = { .key = lists->program };

    adb_store_load(lists->conf.folder, ADB_ROW_HEADS, &item, file, &err);

    return item.bytes;
}


bool
adb_row_restore(adb_lists_t *lists, adb_row_t *row)
{
    bool         done;
    int64_t      started = adb_clock_ms(CLOCK_MONOTONIC);
    adb_buf_t    file = { 0 };
    adb_error_t  err;
    adb_image_t *image = NULL;
    adb_stored_t item = { .key = adb_row_key(lists, row) };

    if (!adb_store_load(lists->conf.folder, ADB_ROW_FILE, &item, &file, &err)) {
        image = adb_image_open(item.bytes, &err);
    }

    done = image && adb_image_health(image)->lists == lists->conf.count
           && adb_row_publish(lists, row, item.bytes, started, &err) == ADB_OK;

    if (done) {
        lists->board->saved_key = item.key;

    } else if (*err.text) {
        adb_lists_log(lists, ADB_LOG_WARNING, NULL, "%s", err.text);
    }

    adb_image_close(image);
    adb_buf_free(&file);

    return done;
}


adb_status_t
adb_row_save(const adb_lists_t *lists, const adb_row_t *row, adb_error_t *err)
{
    adb_copy_head_t heads[ADB_MAX_LISTS];
    const char     *folder = lists->conf.folder;

    adb_stored_t image = { .key = adb_row_head(row)->key,
                           .bytes = adb_edition_image(&row->edition) };

    adb_stored_t known = {
        .key = lists->program,
        .bytes = adb_str((char *) heads, lists->conf.count * sizeof(*heads)),
    };

    for (size_t i = 0; i < lists->conf.count; i++) {
        heads[i] = *adb_copy_head(&row->copies[i]);
    }

    return adb_store_save(folder, ADB_ROW_HEADS, &known, err) == ADB_OK
               ? adb_store_save(folder, ADB_ROW_FILE, &image, err)
               : ADB_ERROR;
}


adb_status_t
adb_edition_open(adb_edition_t *edition, const adb_lists_t *lists,
                 adb_error_t *err)
{
    *edition = (adb_edition_t){ 0 };

    if (lists->conf.count == 0) {
        edition->image =
            adb_image_open_trusted(adb_buf_str(&lists->blank), err);
        return edition->image ? ADB_OK : ADB_ERROR;
    }

    if (adb_shelf_get(&lists->shelf, &edition->blob, 1, err) != ADB_OK) {
        return ADB_ERROR;
    }

    edition->head = *adb_edition_head(&edition->blob);
    edition->image =
        adb_image_open_trusted(adb_edition_image(&edition->blob), err);

    if (edition->image == NULL) {
        adb_blob_close(&edition->blob);
        return ADB_ERROR;
    }

    return ADB_OK;
}


void
adb_edition_close(adb_edition_t *edition)
{
    adb_image_close(edition->image);
    adb_blob_close(&edition->blob);
    edition->image = NULL;
}


adb_status_t
adb_lists_copy(const adb_lists_t *lists, size_t index, adb_blob_t *copy,
               adb_error_t *err)
{
    adb_row_t row = { 0 };

    if (adb_shelf_get(&lists->shelf, row.blobs, 2 + index, err) != ADB_OK) {
        return ADB_ERROR;
    }

    *copy = (adb_blob_t){ 0 };
    adb_blob_move(copy, &row.copies[index]);
    adb_row_close(&row);

    return ADB_OK;
}

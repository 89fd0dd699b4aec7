#include "server/support/gzip.h"

#define ZLIB_CONST
#include <zlib.h>

enum { BLOCK_BYTES = 64 << 10, GZIP_WINDOW_BITS = 16 + MAX_WBITS, MEMORY_LEVEL = 8 };

// Runs zlib once, on what input is `left`. Returns its status; Z_STREAM_END only when all is done.
typedef int Step(z_stream *stream, size_t left);

static int inflate_step(z_stream *stream, size_t left) {
    int status = inflate(stream, Z_NO_FLUSH);
    // A gzip file may be several members in a row.
    if (status == Z_STREAM_END && (stream->avail_in > 0 || left > 0))
        return inflateReset(stream);
    return status;
}

static int deflate_step(z_stream *stream, size_t left) {
    return deflate(stream, left == 0 ? Z_FINISH : Z_NO_FLUSH);
}

static GzipResult keep_output(const GzipTask *task, const unsigned char *block, size_t count) {
    if (task->output->size + count > task->output_limit)
        return GZIP_TOO_LARGE;
    BytesResult result = bytes_append(task->output, block, count);
    if (result != BYTES_OK)
        return result == BYTES_OVER_QUOTA ? GZIP_OVER_QUOTA : GZIP_NO_MEMORY;
    return task->is_cancelled && task->is_cancelled(task->cancel_state) ? GZIP_CANCELLED : GZIP_OK;
}

static GzipResult pump(const GzipTask *task, z_stream *stream, Step *step) {
    unsigned char block[BLOCK_BYTES];
    size_t left = task->input_size;
    stream->next_in = (const unsigned char *)task->input;
    for (;;) {
        if (stream->avail_in == 0) {
            stream->avail_in = left < BLOCK_BYTES ? (uInt)left : BLOCK_BYTES;
            left -= stream->avail_in;
        }
        stream->next_out = block;
        stream->avail_out = sizeof block;
        int status = step(stream, left);
        if (status != Z_OK && status != Z_STREAM_END)
            return status == Z_MEM_ERROR ? GZIP_NO_MEMORY : GZIP_CORRUPT;
        GzipResult result = keep_output(task, block, sizeof block - stream->avail_out);
        if (result != GZIP_OK || status == Z_STREAM_END)
            return result;
    }
}

GzipResult gzip_inflate(const GzipTask *task) {
    z_stream stream = {0};
    if (inflateInit2(&stream, GZIP_WINDOW_BITS) != Z_OK)
        return GZIP_NO_MEMORY;
    GzipResult result = pump(task, &stream, inflate_step);
    inflateEnd(&stream);
    return result;
}

GzipResult gzip_deflate(const GzipTask *task) {
    z_stream stream = {0};
    if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
        return GZIP_NO_MEMORY;
    GzipResult result = pump(task, &stream, deflate_step);
    deflateEnd(&stream);
    return result;
}

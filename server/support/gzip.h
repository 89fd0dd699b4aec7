#ifndef SHARDD_SERVER_SUPPORT_GZIP_H
#define SHARDD_SERVER_SUPPORT_GZIP_H

#include "server/support/bytes.h"

typedef enum {
    GZIP_OK,
    GZIP_CORRUPT,
    GZIP_TOO_LARGE,
    GZIP_OVER_QUOTA,
    GZIP_NO_MEMORY,
    GZIP_CANCELLED,
} GzipResult;

typedef struct {
    const char *input;
    size_t input_size;
    ByteBuffer *output; // Appended to. The caller frees it, after a failure too.
    size_t output_limit;
    bool (*is_cancelled)(void *state); // May be NULL.
    void *cancel_state;
} GzipTask;

GzipResult gzip_inflate(const GzipTask *task);
GzipResult gzip_deflate(const GzipTask *task);

#endif

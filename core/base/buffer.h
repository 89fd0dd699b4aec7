// Text that grows in an arena. Start one as (Buffer){.arena = arena}.
#ifndef SHARDD_BASE_BUFFER_H
#define SHARDD_BASE_BUFFER_H

#include "core/base/arena.h"

typedef struct {
    Arena *arena;
    char *data;
    size_t size, capacity;
} Buffer;

void buffer_grow(Buffer *buffer, size_t more);

// Room for `more` bytes at the end. The caller adds what it wrote to `size`.
static inline char *buffer_reserve(Buffer *buffer, size_t more) {
    if (more >= buffer->capacity - buffer->size)
        buffer_grow(buffer, more);
    return buffer->data + buffer->size;
}

static inline void buffer_add(Buffer *buffer, Str text) {
    if (text.size)
        memcpy(buffer_reserve(buffer, text.size), text.data, text.size);
    buffer->size += text.size;
}

static inline void buffer_add_text(Buffer *buffer, const char *text) {
    buffer_add(buffer, str_from(text));
}

static inline void buffer_add_char(Buffer *buffer, char c) {
    *buffer_reserve(buffer, 1) = c;
    buffer->size++;
}

// The digits go straight to their places: read back from a scratch array, they would stall the processor.
static inline void buffer_add_u32(Buffer *buffer, uint32_t value) {
    size_t count = 1;
    for (uint64_t bound = 10; value >= bound; bound *= 10)
        count++;
    char *first = buffer_reserve(buffer, count);
    buffer->size += count;
    for (; count > 0; value /= 10)
        first[--count] = (char)('0' + value % 10);
}

void buffer_add_int(Buffer *buffer, int64_t value);
void buffer_format(Buffer *buffer, const char *format, ...) __attribute__((format(printf, 2, 3)));
// `text` as an MLIR string literal, quotes and escapes included.
void buffer_add_quoted(Buffer *buffer, Str text);
// The contents so far, followed by a NUL.
Str buffer_str(Buffer *buffer);

#endif

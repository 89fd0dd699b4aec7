#include "core/base/buffer.h"

#include <stdarg.h>
#include <stdio.h>

void buffer_grow(Buffer *buffer, size_t more) {
    // Large buffers move without a copy, so they can grow in smaller steps and hold less spare room.
    size_t wanted = buffer->size + more + 64;
    size_t capacity = wanted + (wanted < (size_t)16 << 20 ? wanted : wanted / 8);
    buffer->data = arena_grow(buffer->arena, buffer->data, buffer->capacity, capacity);
    buffer->capacity = capacity;
}

void buffer_add_int(Buffer *buffer, int64_t value) {
    if (value >= 0 && value <= UINT32_MAX) {
        buffer_add_u32(buffer, (uint32_t)value);
        return;
    }
    char digits[20], *first = digits + sizeof digits;
    uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;
    do {
        *--first = (char)('0' + rest % 10);
        rest /= 10;
    } while (rest);
    if (value < 0)
        *--first = '-';
    buffer_add(buffer, (Str){first, (size_t)(digits + sizeof digits - first)});
}

void buffer_format(Buffer *buffer, const char *format, ...) {
    for (size_t room = 128;;) {
        char *end = buffer_reserve(buffer, room);
        va_list arguments;
        va_start(arguments, format);
        size_t size = (size_t)vsnprintf(end, room + 1, format, arguments);
        va_end(arguments);
        if (size <= room) {
            buffer->size += size;
            return;
        }
        room = size;
    }
}

void buffer_add_quoted(Buffer *buffer, Str text) {
    buffer_add_char(buffer, '"');
    for (size_t i = 0; i < text.size; i++) {
        unsigned char c = (unsigned char)text.data[i];
        if (c < ' ' || c > '~' || c == '"' || c == '\\')
            buffer_format(buffer, "\\%02X", c);
        else
            buffer_add_char(buffer, (char)c);
    }
    buffer_add_char(buffer, '"');
}

Str buffer_str(Buffer *buffer) {
    *buffer_reserve(buffer, 0) = '\0';
    return (Str){buffer->data, buffer->size};
}

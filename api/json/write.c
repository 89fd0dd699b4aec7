#include "api/json/write.h"

#include <endian.h>
#include <math.h>

#include "core/base/context.h"

enum {
    LONGEST_ESCAPE = 6,
    CHUNK_SIZE = 16,
    LEAST_GAP = CHUNK_SIZE, // which has room for an escape too
    MOST_FIRST_GAP = 2 << 20,
};

typedef signed char Chunk __attribute__((vector_size(CHUNK_SIZE)));

// How many bytes at the start of a chunk can stand in a JSON string as they are. Those past ASCII are negative.
static inline size_t plain_in_chunk(Chunk chunk) {
    Chunk special = (chunk < ' ') | (chunk == '"') | (chunk == '\\');
    uint64_t halves[2];
    memcpy(halves, &special, sizeof halves);
    if (!(halves[0] | halves[1]))
        return CHUNK_SIZE;
    return (size_t)(halves[0] ? __builtin_ctzll(le64toh(halves[0])) : 64 + __builtin_ctzll(le64toh(halves[1]))) / 8;
}

// How many bytes at the start of `text` are plain. If `copy` is not NULL they go there, with up to a chunk of rubbish
// after them; it must be at least a chunk before `text`.
static inline size_t take_plain(char *copy, const char *text) {
    for (size_t at = 0;; at += CHUNK_SIZE) {
        Chunk chunk;
        memcpy(&chunk, text + at, CHUNK_SIZE);
        if (copy)
            memcpy(copy + at, &chunk, CHUNK_SIZE);
        size_t plain = plain_in_chunk(chunk);
        if (plain < CHUNK_SIZE)
            return at + plain;
    }
}

// A chunk of zeros, which are not plain, stops take_plain at the end.
static void end_with_zeros(Buffer *out) {
    memset(buffer_reserve(out, CHUNK_SIZE), 0, CHUNK_SIZE);
}

// The length of the well-formed sequence of two to four bytes at the start (RFC 3629), or 0.
static size_t utf8_length(const unsigned char *text, size_t size) {
    unsigned lead = text[0];
    size_t length = lead < 0xC2 ? 0 : lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : lead < 0xF5 ? 4 : 0;
    if (length == 0 || length > size)
        return 0;
    unsigned least = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
    unsigned most = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
    bool is_valid = text[1] >= least && text[1] <= most;
    for (size_t i = 2; i < length; i++)
        is_valid &= (text[i] & 0xC0) == 0x80;
    return is_valid ? length : 0;
}

// Rewrites the character at `from`, which is not plain, at `to`, and moves both on.
static void escape_character(Buffer *out, size_t *to, size_t *from) {
    static const char SHORT_ESCAPES[0x80] = {['"'] = '"', ['\\'] = '\\', ['\n'] = 'n', ['\r'] = 'r', ['\t'] = 't'};
    static const char HEX[] = "0123456789abcdef";
    const unsigned char *text = (const unsigned char *)out->data + *from;
    char *end = out->data + *to;
    size_t length = *text < 0x80 ? 1 : utf8_length(text, out->size - *from);
    if (length > 1)
        end = mempcpy(end, text, length);
    else if (length == 0)
        end = mempcpy(end, "\\ufffd", LONGEST_ESCAPE);
    else if (SHORT_ESCAPES[*text])
        end = mempcpy(end, (char[]){'\\', SHORT_ESCAPES[*text]}, 2);
    else
        end = mempcpy(end, (char[]){'\\', 'u', '0', '0', HEX[*text >> 4], HEX[*text & 15]}, LONGEST_ESCAPE);
    *to = (size_t)(end - out->data);
    *from += length ? length : 1;
}

// When the gap runs out, the text still to be escaped is moved ahead. Each new gap is larger than the last.
void escape_for_json(Buffer *out, size_t start) {
    if (start == out->size)
        return;
    end_with_zeros(out);
    size_t to = start + take_plain(NULL, out->data + start), from = to;
    size_t gap = (size_t)int_min((int64_t)(out->size - from) / 8, MOST_FIRST_GAP) + 2 * (size_t)LEAST_GAP;
    while (from < out->size) {
        context_tick(out->arena->cx);
        if (from - to < LEAST_GAP) {
            buffer_reserve(out, gap + CHUNK_SIZE);
            memmove(out->data + from + gap, out->data + from, out->size - from);
            from += gap;
            out->size += gap;
            gap *= 2;
            end_with_zeros(out);
        }
        size_t plain = take_plain(out->data + to, out->data + from);
        to += plain;
        from += plain;
        if (from < out->size)
            escape_character(out, &to, &from);
    }
    out->size = to;
}

void put_key(Buffer *out, Str key) {
    put_string(out, NULL, key);
    buffer_add_char(out, ':');
}

void put_number(Buffer *out, const char *key, double value) {
    if (!isfinite(value)) {
        put_null(out, key);
    } else if (fabs(value) < 0x1p63 && value == (double)(int64_t)value) {
        put_int(out, key, (int64_t)value);
    } else {
        put_start(out, key);
        buffer_format(out, "%.12g", value);
    }
}

void put_ints(Buffer *out, const char *key, Ints values) {
    put_list(out, key);
    FOR_EACH (value, values)
        put_int(out, NULL, *value);
    put_list_end(out);
}

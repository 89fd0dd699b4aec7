// A slice of text that it does not own, and which need not end in NUL.
#ifndef SHARDD_BASE_STR_H
#define SHARDD_BASE_STR_H

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

typedef struct {
    const char *data;
    size_t size;
} Str;

#define STR(literal) ((Str){"" literal, sizeof(literal) - 1})
// The arguments for "%.*s" in a message. Long text is cut.
#define STR_ARG(s) (int)((s).size < 400 ? (s).size : 400), ((s).data ? (s).data : "")

static inline Str str_from(const char *text) {
    return (Str){text, strlen(text)};
}

static inline bool str_equal(Str a, Str b) {
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool str_is(Str s, const char *text) {
    return str_equal(s, str_from(text));
}

static inline bool str_starts_with(Str s, Str prefix) {
    return s.size >= prefix.size && str_equal((Str){s.data, prefix.size}, prefix);
}

#endif

// A list of integers that it does not own, and small integer helpers.
#ifndef SHARDD_BASE_INTS_H
#define SHARDD_BASE_INTS_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    const int64_t *items;
    uint32_t count;
} Ints;

// A list that lives until the end of the enclosing block.
#define INTS(...) ((Ints){(const int64_t[]){__VA_ARGS__}, sizeof((const int64_t[]){__VA_ARGS__}) / sizeof(int64_t)})

// Where `value` first stands, or -1.
static inline int ints_find(Ints list, int64_t value) {
    for (uint32_t i = 0; i < list.count; i++)
        if (list.items[i] == value)
            return (int)i;
    return -1;
}

static inline bool ints_contain(Ints list, int64_t value) {
    return ints_find(list, value) >= 0;
}

static inline bool ints_equal(Ints a, Ints b) {
    return a.count == b.count && (a.count == 0 || memcmp(a.items, b.items, a.count * sizeof *a.items) == 0);
}

// For optional attributes such as strides, whose absence stands for a default in every place.
static inline int64_t ints_at(Ints list, uint32_t index, int64_t otherwise) {
    return index < list.count ? list.items[index] : otherwise;
}

static inline int64_t int_min(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t int_max(int64_t a, int64_t b) {
    return a > b ? a : b;
}

// For a >= 0 and b > 0.
static inline int64_t ceil_div(int64_t a, int64_t b) {
    return a / b + (a % b != 0);
}

static inline int64_t int_gcd(int64_t a, int64_t b) {
    while (b) {
        int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

// For a > 0 and b > 0.
static inline int64_t int_lcm(int64_t a, int64_t b) {
    return a / int_gcd(a, b) * b;
}

#endif

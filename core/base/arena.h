// Bump allocation, freed all at once. Allocation never returns NULL: it fails the job.
#ifndef SHARDD_BASE_ARENA_H
#define SHARDD_BASE_ARENA_H

#include <stddef.h>
#include <stdint.h>

#include "core/base/str.h"

typedef struct Context Context;
typedef struct ArenaBlock ArenaBlock;

typedef struct Arena {
    Context *cx;
    char *next, *end;
    ArenaBlock *blocks, *current; // `next` points into the second
    size_t next_block_size;
    struct Arena *sibling; // the context lists its open arenas, to free them after a failure
} Arena;

// From this size an allocation has a block to itself, so that realloc can grow it.
#ifndef ARENA_OWN_BLOCK_SIZE // `make sweep` sets it to 1
#define ARENA_OWN_BLOCK_SIZE (16 << 10)
#endif

// An arena that can be closed before its context is.
Arena *arena_open(Context *cx);
void arena_close(Arena *arena);
// Each ends all that is in the arena, which stays usable. The first keeps a block for what comes next.
void arena_clear(Arena *arena);
void arena_free(Arena *arena);

// What arena_alloc_raw does when it cannot simply move `next`.
void *arena_alloc_slowly(Arena *arena, size_t count, size_t item_size);

// Memory for `count` items, aligned to 8 bytes: as it comes, zeroed, or copied from `items`.
static inline void *arena_alloc_raw(Arena *arena, size_t count, size_t item_size) {
#ifndef __SANITIZE_ADDRESS__
    size_t size;
    if (!__builtin_mul_overflow(count, item_size, &size) && size < ARENA_OWN_BLOCK_SIZE &&
        size + 8 < (uintptr_t)arena->end - (uintptr_t)arena->next) {
        char *memory = arena->next;
        arena->next += (size + 7) & ~(size_t)7;
        return memory;
    }
#endif
    return arena_alloc_slowly(arena, count, item_size);
}

static inline void *arena_alloc(Arena *arena, size_t count, size_t item_size) {
    void *memory = arena_alloc_raw(arena, count, item_size);
    return memset(memory, 0, count * item_size);
}

static inline void *arena_copy(Arena *arena, const void *items, size_t count, size_t item_size) {
    void *memory = arena_alloc_raw(arena, count, item_size);
    return count ? memcpy(memory, items, count * item_size) : memory;
}

// Enlarges an allocation of exactly `old_size` bytes. Large ones move without leaving a copy behind.
void *arena_grow(Arena *arena, void *old, size_t old_size, size_t new_size);
// Takes an allocation of at least ARENA_OWN_BLOCK_SIZE bytes out of its arena. Returns what to give to free().
void *arena_detach(Arena *arena, void *memory);

// Both results are followed by a NUL.
Str arena_str(Arena *arena, Str text);
Str arena_format(Arena *arena, const char *format, ...) __attribute__((format(printf, 2, 3)));

#define NEW(arena, Item) ((Item *)arena_alloc(arena, 1, sizeof(Item)))
#define NEW_ARRAY(arena, Item, count) ((Item *)arena_alloc(arena, count, sizeof(Item)))
#define COPY_ARRAY(arena, items, count) arena_copy(arena, items, count, sizeof *(items))
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

// A growing array. Zeroed, it is empty. Give it the same arena each time; a push may move its items.
#define VEC(Item)                                                                                                      \
    struct {                                                                                                           \
        Item *items; /* NOLINT(bugprone-macro-parentheses) */                                                          \
        uint32_t count, capacity;                                                                                      \
    }

void *arena_grow_items(Arena *arena, void *items, uint32_t *capacity, size_t wanted, size_t item_size);

#define VEC_RESERVE(arena, vec, wanted)                                                                                \
    ((wanted) > (vec).capacity                                                                                         \
         ? (void)((vec).items = arena_grow_items(arena, (vec).items, &(vec).capacity, wanted, sizeof *(vec).items))    \
         : (void)0)
// The item is evaluated after the array has grown, and must not itself push to it.
#define VEC_PUSH(arena, vec, ...)                                                                                      \
    (VEC_RESERVE(arena, vec, (size_t)(vec).count + 1), (vec).items[(vec).count] = (__VA_ARGS__), (void)(vec).count++)

// Visits a pointer to each item of anything with `items` and `count`.
#define FOR_EACH(item, list)                                                                                           \
    for (__typeof__(&*(list).items) item = (list).count ? (list).items : NULL; /* NOLINT(*-macro-parentheses) */       \
         (item) && (item) < (list).items + (list).count; (item)++)

#endif

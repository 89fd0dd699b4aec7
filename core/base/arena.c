#include "core/base/arena.h"

#include <sanitizer/asan_interface.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/base/context.h"
#include "core/base/huge_pages.h"

struct ArenaBlock {
    ArenaBlock *previous, *next;
    size_t size;
};

enum {
    FIRST_BLOCK_SIZE = 32 << 10,
    LARGEST_BLOCK_SIZE = 1 << 20,
#ifdef __SANITIZE_ADDRESS__
    GUARD_SIZE = 16, // poisoned, so that overruns inside a block are caught
#else
    GUARD_SIZE = 0,
#endif
};

static _Noreturn void fail_over_limit(Context *cx) {
    fail(cx, FAULT_LIMIT, "memory_limit", NOWHERE,
         "the job needs more than %zu bytes of memory; raise --max-job-memory or send a smaller graph",
         cx->limits.memory_bytes);
}

static _Noreturn void fail_out_of_memory(Context *cx) {
    fail(cx, FAULT_UNAVAILABLE, "out_of_memory", NOWHERE, "the machine is out of memory; try again later");
}

// Makes a block, or enlarges `old`, and links it into the arena.
static ArenaBlock *resize_block(Arena *arena, ArenaBlock *old, size_t size) {
    Context *cx = arena->cx;
    size_t added = size - (old ? old->size : 0);
    if (size > SIZE_MAX / 2 || added > cx->limits.memory_bytes - cx->bytes_held)
        fail_over_limit(cx);
    ArenaBlock *block = realloc(old, sizeof *block + size);
    if (!block)
        fail_out_of_memory(cx);
    if (size >= REMAPPED_BYTES)
        advise_huge_pages(block);
    if (!old)
        *block = (ArenaBlock){.next = arena->blocks};
    block->size = size;
    *(block->previous ? &block->previous->next : &arena->blocks) = block;
    if (block->next)
        block->next->previous = block;
    cx->bytes_held += added;
    if (cx->bytes_held > cx->most_bytes_held)
        cx->most_bytes_held = cx->bytes_held;
    return block;
}

static void start_block(Arena *arena) {
    size_t size = arena->next_block_size ? arena->next_block_size : FIRST_BLOCK_SIZE;
    arena->current = resize_block(arena, NULL, size);
    arena->next = (char *)(arena->current + 1);
    arena->end = arena->next + size;
    arena->next_block_size = size < LARGEST_BLOCK_SIZE ? 2 * size : size;
    ASAN_POISON_MEMORY_REGION(arena->next, size);
}

Arena *arena_open(Context *cx) {
    Arena *arena = malloc(sizeof *arena);
    if (!arena)
        fail_out_of_memory(cx);
    *arena = (Arena){.cx = cx, .sibling = cx->open_arenas};
    return cx->open_arenas = arena;
}

static void free_blocks_but(Arena *arena, ArenaBlock *kept) {
    for (ArenaBlock *block = arena->blocks, *next; block; block = next) {
        next = block->next;
        if (block == kept)
            continue;
        arena->cx->bytes_held -= block->size;
        free(block);
    }
    arena->blocks = arena->current = kept;
    arena->next = kept ? (char *)(kept + 1) : NULL;
    arena->end = kept ? arena->end : NULL;
    if (kept) {
        kept->previous = kept->next = NULL;
        ASAN_POISON_MEMORY_REGION(arena->next, kept->size);
    }
}

void arena_clear(Arena *arena) {
    free_blocks_but(arena, arena->current);
}

void arena_free(Arena *arena) {
    free_blocks_but(arena, NULL);
}

void arena_close(Arena *arena) {
    Arena **link = &arena->cx->open_arenas;
    while (*link != arena)
        link = &(*link)->sibling;
    *link = arena->sibling;
    arena_free(arena);
    free(arena);
}

void *arena_alloc_slowly(Arena *arena, size_t count, size_t item_size) {
    size_t size;
    if (__builtin_mul_overflow(count, item_size, &size))
        fail_over_limit(arena->cx);
    if (size >= ARENA_OWN_BLOCK_SIZE)
        return resize_block(arena, NULL, size) + 1;
    size_t taken = ((size + 7) & ~(size_t)7) + GUARD_SIZE;
    if (taken >= (uintptr_t)arena->end - (uintptr_t)arena->next)
        start_block(arena);
    char *memory = arena->next;
    arena->next += taken;
    ASAN_UNPOISON_MEMORY_REGION(memory, size);
    return memory;
}

void *arena_grow(Arena *arena, void *old, size_t old_size, size_t new_size) {
    if (old_size >= ARENA_OWN_BLOCK_SIZE)
        return resize_block(arena, (ArenaBlock *)old - 1, new_size) + 1;
    void *memory = arena_alloc_raw(arena, new_size, 1);
    return old_size ? memcpy(memory, old, old_size) : memory;
}

void *arena_detach(Arena *arena, void *memory) {
    ArenaBlock *block = (ArenaBlock *)memory - 1;
    *(block->previous ? &block->previous->next : &arena->blocks) = block->next;
    if (block->next)
        block->next->previous = block->previous;
    arena->cx->bytes_held -= block->size;
    return block;
}

void *arena_grow_items(Arena *arena, void *items, uint32_t *capacity, size_t wanted, size_t item_size) {
    size_t grown = *capacity < 4 ? 4 : (size_t)*capacity + (*capacity < 4096 ? *capacity : *capacity / 2);
    if (grown < wanted)
        grown = wanted;
    if (grown >= UINT32_MAX)
        fail_over_limit(arena->cx);
    items = arena_grow(arena, items, *capacity * item_size, grown * item_size);
    *capacity = (uint32_t)grown;
    return items;
}

Str arena_str(Arena *arena, Str text) {
    char *copy = arena_alloc_raw(arena, text.size + 1, 1);
    if (text.size)
        memcpy(copy, text.data, text.size);
    copy[text.size] = '\0';
    return (Str){copy, text.size};
}

Str arena_format(Arena *arena, const char *format, ...) {
    char small[256];
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(small, sizeof small, format, arguments);
    va_end(arguments);
    if (size < sizeof small)
        return arena_str(arena, (Str){small, size});
    char *text = arena_alloc_raw(arena, size + 1, 1);
    va_start(arguments, format);
    vsnprintf(text, size + 1, format, arguments);
    va_end(arguments);
    return (Str){text, size};
}

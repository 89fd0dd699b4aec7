#include "core/base/table.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

uint32_t table_hash(const void *key, size_t key_size) {
    return (uint32_t)XXH3_64bits(key, key_size);
}

static inline uint64_t word_at(const char *bytes) {
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

// Most keys are a few words, for which a call to memcmp would cost more than the rest of a look-up.
static inline bool same_key(const char *a, const char *b, size_t size) {
    if (size < 8 || size > 64)
        return size == 0 || memcmp(a, b, size) == 0;
    uint64_t difference = word_at(a + size - 8) ^ word_at(b + size - 8);
    for (size_t at = 0; at < size - 8; at += 8)
        difference |= word_at(a + at) ^ word_at(b + at);
    return difference == 0;
}

static inline TableEntry *find(const Table *table, const void *key, size_t key_size, uint32_t hash) {
    uint32_t mask = table->capacity - 1;
    for (uint32_t i = hash & mask;; i = (i + 1) & mask) {
        TableEntry *entry = &table->entries[i];
        if (!entry->key || (entry->hash == hash && entry->key_size == key_size && same_key(entry->key, key, key_size)))
            return entry;
    }
}

__attribute__((noinline)) static void grow(Arena *arena, Table *table) {
    uint32_t capacity = table->capacity ? 2 * table->capacity : 16, mask = capacity - 1;
    TableEntry *entries = NEW_ARRAY(arena, TableEntry, capacity);
    for (uint32_t i = 0; i < table->capacity; i++) {
        if (!table->entries[i].key)
            continue;
        uint32_t place = table->entries[i].hash & mask;
        while (entries[place].key)
            place = (place + 1) & mask;
        entries[place] = table->entries[i];
    }
    table->entries = entries;
    table->capacity = capacity;
}

void *table_get(const Table *table, const void *key, size_t key_size) {
    return table->count ? find(table, key, key_size, table_hash(key, key_size))->value : NULL;
}

void **table_slot(Arena *arena, Table *table, const void *key, size_t key_size) {
    if (table->count >= table->capacity / 2)
        grow(arena, table);
    uint32_t hash = table_hash(key, key_size);
    TableEntry *entry = find(table, key, key_size, hash);
    if (!entry->key) {
        *entry = (TableEntry){arena_copy(arena, key, key_size, 1), NULL, hash, (uint32_t)key_size};
        table->count++;
    }
    return &entry->value;
}

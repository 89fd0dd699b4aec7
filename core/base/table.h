// A hash table from byte strings to pointers, for interning and memos. Zeroed, it is empty.
#ifndef SHARDD_BASE_TABLE_H
#define SHARDD_BASE_TABLE_H

#include "core/base/arena.h"

typedef struct {
    void *value;
    size_t key_size;
    char key[];
} TableEntry;

// The hashes are apart from the entries, so that looking for a new key reads little memory.
typedef struct {
    uint32_t *hashes; // 0 where there is no entry
    TableEntry **entries;
    uint32_t count, capacity;
} Table;

// The key's value, or NULL. A struct used as a key must have no padding.
void *table_get(const Table *table, const void *key, size_t key_size);
// Where the key's value is kept, holding NULL if the key is new. The place does not move.
// A new key is copied into `arena`, which must be the same each time.
void **table_slot(Arena *arena, Table *table, const void *key, size_t key_size);
// Makes room for `count` keys at once, to spare a large table its many doublings.
void table_reserve(Arena *arena, Table *table, uint32_t count);

static inline uint64_t table_word_at(const char *bytes) {
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

// For a look-up that has found no entry with this key up to the free `place`.
void **table_insert(Arena *arena, Table *table, Str key, uint32_t hash, uint32_t place);

// Like table_slot, for a table whose keys are all lists of addresses and small numbers, of eight bytes each. Every op
// of a graph is looked up in several of these, and a call to a general hash would be most of the cost.
static inline void **table_slot_of_words(Arena *arena, Table *table, const void *key, size_t count) {
    const char *words = key;
    uint64_t mixed = 0x9E3779B97F4A7C15 + count;
    for (size_t i = 0; i < count; i++)
        mixed = (mixed << 23 | mixed >> 41) + table_word_at(words + 8 * i) * 0x9E3779B97F4A7C15;
    mixed = (mixed ^ mixed >> 32) * 0x9E3779B97F4A7C15;
    uint32_t hash = (uint32_t)(mixed >> 33) | 1U << 31, mask = table->capacity - 1, place = hash & mask;
    for (; table->capacity && table->hashes[place]; place = (place + 1) & mask) {
        TableEntry *entry = table->entries[place];
        if (table->hashes[place] != hash || entry->key_size != 8 * count)
            continue;
        uint64_t difference = 0;
        for (size_t i = 0; i < count; i++)
            difference |= table_word_at(entry->key + 8 * i) ^ table_word_at(words + 8 * i);
        if (!difference)
            return &entry->value;
    }
    return table_insert(arena, table, (Str){words, 8 * count}, hash, place);
}

#endif

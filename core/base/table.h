// A hash table from byte strings to pointers, for interning and memos. Zeroed, it is empty.
#ifndef SHARDD_BASE_TABLE_H
#define SHARDD_BASE_TABLE_H

#include "core/base/arena.h"

typedef struct {
    const void *key;
    void *value;
    uint32_t hash, key_size;
} TableEntry;

typedef struct {
    TableEntry *entries;
    uint32_t count, capacity;
} Table;

// For tables of other shapes.
uint32_t table_hash(const void *key, size_t key_size);

// The key's value, or NULL. A struct used as a key must have no padding.
void *table_get(const Table *table, const void *key, size_t key_size);
// Where the key's value is kept, holding NULL if the key is new. The place is valid until the next insertion.
// A new key is copied into `arena`, which must be the same each time.
void **table_slot(Arena *arena, Table *table, const void *key, size_t key_size);

#endif

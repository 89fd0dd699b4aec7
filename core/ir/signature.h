// A key under which equal things meet in a table. Interned objects stand for their contents.
#ifndef SHARDD_IR_SIGNATURE_H
#define SHARDD_IR_SIGNATURE_H

#include "core/ir/graph.h"

typedef struct {
    Arena *arena;
    VEC(uint64_t) words;
} Signature;

static inline void signature_add(Signature *key, uint64_t word) {
    VEC_PUSH(key->arena, key->words, word);
}

// Makes it `count` words long, and returns the first. The caller fills the new ones.
static inline uint64_t *signature_of_size(Signature *key, size_t count) {
    VEC_RESERVE(key->arena, key->words, count);
    key->words.count = (uint32_t)count;
    return key->words.items;
}

static inline void **signature_slot(const Signature *key, Arena *arena, Table *table) {
    return table_slot_of_words(arena, table, key->words.items, key->words.count);
}

// Starts anew with the types of an op's operands and results.
void signature_start_with_types(Signature *key, const Graph *graph, const Op *op);
// Likewise with all that an op is, but for which values it reads: those types, its opcode, attributes and regions.
void signature_start(Signature *key, const Graph *graph, const Op *op);
void signature_add_rule(Signature *key, const Rule *rule);

#endif

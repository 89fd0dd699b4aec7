// Ops that only move elements, in a pattern that is known before the program runs, as one kind of map.
//
// Slices, pads, reverses and concatenations are such ops, as are dynamic slices, updates, gathers and scatters whose
// indices are known. A chain of them is one map too. To roll 8 elements by 2, JAX concatenates two slices:
//
//   result[0..2) = x[6..8)   result[2..8) = x[0..6)
//
// Run op by op, each slice would be spread over all shards and then moved again. As one map, only the elements that
// cross a shard's edge move.
#ifndef SHARDD_PARTITION_MOVEMENT_MOVEMENT_H
#define SHARDD_PARTITION_MOVEMENT_MOVEMENT_H

#include "core/analysis/liveness.h"
#include "core/analysis/stretch.h"
#include "core/ir/signature.h"

// What one tensor gives to a result. Each dimension is mapped on its own, so it writes every combination of the
// positions that the dimensions list.
typedef struct {
    ValueId source;
    const Type *type; // of the result
    // By the result's dimension. One that is -1 in the source reads offset 0. The source's others have size 1.
    int *dims;
    Stretches *stretches;
} Portion;

typedef enum {
    PORTIONS_SIDE_BY_SIDE, // of one result, along `joined`; along the other dimensions they write the same positions
    PORTIONS_IN_TURN,      // of one source, each combined with the base after the one before
    PORTIONS_APART,        // of one source, each a result of its own
} Arrangement;

// Its operands are the sources and then the base, if it has one.
typedef struct {
    const Type *type; // of the first result
    VEC(Portion) portions;
    Arrangement arrangement;
    uint32_t joined;
    ValueId base;    // gives the elements that no portion writes; or NO_ID
    bool updates;    // the base is a tensor like the result, and not a scalar
    Opcode combiner; // of a base's element and what is written there; OP_UNKNOWN to replace it
} Movement;

static inline bool op_may_be_movement(const Op *op) {
    return op->opcode == OP_SLICE || op->opcode == OP_PAD || op->opcode == OP_REVERSE || op->opcode == OP_CONCATENATE ||
           (op_family(op) == FAMILY_INDEXING && op->result_count == 1);
}

// of_op.c
// NULL if its pattern is not known, or is no such map.
Movement *movement_of_op(Arena *arena, const Graph *graph, const Op *op);
// Slices have pads for gradients, which are then added. Where those do not overlap, that only puts them side by side.
// `terms` are the movements that make the operands. NULL for any other sum.
Movement *movement_of_sum(Arena *arena, const Graph *graph, const Op *op, const Movement *const terms[2]);

// movement.c
// Each dimension is the source's own, and nothing is written yet.
Portion portion_new(Arena *arena, ValueId source, const Type *type);
// It writes where `like` does, what the source has in those same places.
Portion portion_in_place(Arena *arena, const Portion *like, ValueId source);
// Whether each dimension is the source's own.
bool portion_keeps_order(const Portion *portion);
// How many elements it writes.
int64_t portion_size(const Portion *portion);
// How many dimensions the two map differently, and the last of them; NO_ID if they do not order them alike.
uint32_t portions_differ(const Portion *a, const Portion *b, uint32_t *last);
// Whether it has one source, of its result's type and with the same dimensions, as a reverse or a roll does.
bool movement_only_reorders(const Graph *graph, const Movement *movement);
// Drops the portions that write nothing, and a base that is all replaced.
void movement_tidy(Arena *arena, Movement *movement);
// Adds all but which values its operands are.
void signature_add_movement(Signature *key, const Graph *graph, const Movement *movement);

// siblings.c
typedef struct Siblings Siblings;
// Adds a movement of one portion to the groups that read its source, which are NULL at first. Returns the op before it
// in its group, or NO_ID.
OpId siblings_join(Arena *arena, const Graph *graph, Siblings **groups, const Movement *movement, OpId op);

// chains.c
typedef struct {
    const Movement **of_op; // by OpId, or NULL. It includes the ops before it that only serve it.
    OpId *next_sibling;     // by OpId: 1 + a later op that is best run with it, since they read one source; or 0
} Movements;

// Marks the ops that have become part of others as not `live`. `pinned` is as in PartitionerSetup.
// The movements are in `arena`, and the lists in `scratch`.
Movements movements_find(Arena *arena, Arena *scratch, const Graph *graph, const bool *pinned, Liveness *live);

// Whether the result has each element of a source of this `size` along the dimension, in its place, and no other.
static inline bool portion_keeps_dim(const Portion *portion, uint32_t dim, int64_t size) {
    Stretch first = portion->stretches[dim].items[0];
    return portion->dims[dim] >= 0 && portion->type->shape[dim] == size && first.length == size && first.step == 1;
}

static inline uint32_t movement_source_count(const Movement *movement) {
    return movement->arrangement == PORTIONS_SIDE_BY_SIDE ? movement->portions.count : 1;
}

static inline uint32_t movement_operand_count(const Movement *movement) {
    return movement_source_count(movement) + (movement->base != NO_ID);
}

static inline ValueId movement_operand(const Movement *movement, uint32_t index) {
    return index < movement_source_count(movement) ? movement->portions.items[index].source : movement->base;
}

#endif

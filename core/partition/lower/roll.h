// A roll, or padding that wraps around, is a concatenation of slices of one tensor. Run op by op, each slice would be
// spread over all shards and then moved again. Run as one op, only what crosses a shard's edge moves.
#ifndef SHARDD_PARTITION_LOWER_ROLL_H
#define SHARDD_PARTITION_LOWER_ROLL_H

#include "core/partition/lower/lowering.h"

// A view of `graph`, with the same ids, in which each such concatenation is a roll: its one operand is that tensor,
// and its start_indices and limit_indices list the parts. Allocated in `arena`; `graph` itself if it has none.
const Graph *graph_with_rolls(Arena *arena, const Graph *graph);

static inline bool op_is_roll(const Op *op) {
    return op->opcode == OP_CONCATENATE && op->operand_count == 1 && attrs_find(op->attrs, KEY_LIMIT_INDICES);
}

// With any sharding, or none: StableHLO has no such op to copy.
bool roll_emit(Site *site);

#endif

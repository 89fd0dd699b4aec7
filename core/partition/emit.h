// Writes the per-device program that a search has chosen.
#ifndef SHARDD_PARTITION_EMIT_H
#define SHARDD_PARTITION_EMIT_H

#include "core/partition/search/search.h"

typedef struct {
    Search *search;
    const Flow *flow;
    Spmd *spmd;
    ValueId *value_of;   // by wire: its shard, in the layout that its node gives it
    RegionId *region_of; // by scope
    Table inner_shards;  // as SharedUses.shards, by sharing and the scope of a loop
    Table free_values;   // by wire, layout and region
    bool has_forcing_op;
} Emitter;

// emit.c
Program *emit_program(Search *search);

// emit_values.c
// The shard that a node takes at `input`, resharded if need be.
ValueId emit_input(Emitter *emitter, NodeId node, uint32_t input);
// Reshards a value that has just been made, if that takes its place with no more bytes. So a gradient is scattered at
// once, and does not wait whole for the optimizer.
void emit_early_reshards(Emitter *emitter, WireId id);
// Runs an op, with the transfers that it makes itself.
void emit_op(Emitter *emitter, const FlowNode *node, const Strategy *strategy, const ValueId *operands,
             ValueId *results);

// fallback.c
// Whether any op has an operand gathered because it cannot take it as it is.
bool search_has_forcing_op(Search *search);
// Makes `transfer` a fallback if it feeds an op that cannot be split as its operand is.
void transfer_note_fallback(const Emitter *emitter, uint32_t use, Transfer *transfer);

#endif

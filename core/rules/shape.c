// Rules of ops that keep elements as they are, or only move them.
#include "core/rules/families.h"

void draw_elementwise(Draft *draft) {
    draft->declined = draft_type(draft, draft->result)->kind != TYPE_TENSOR;
    draft_batch_dims(draft, draft->result, draft_rank(draft, draft->result));
}

// The side with narrower elements has one more dimension, which holds the pieces of a wide element.
void draw_bitcast_convert(Draft *draft) {
    uint32_t narrow = draft_rank(draft, 0) > draft_rank(draft, 1) ? 0 : 1, shared = draft_rank(draft, 1 - narrow);
    draft_batch_dims(draft, narrow, shared);
    if (draft_rank(draft, narrow) > shared)
        draft_dim(draft, narrow, shared, FACTOR_NEED_REPLICATION);
}

void draw_broadcast(Draft *draft) {
    uint32_t added = draft_rank(draft, 1) - draft_rank(draft, 0);
    for (uint32_t dim = 0; dim < draft_rank(draft, 1); dim++) {
        draft_dim(draft, 1, dim, FACTOR_PASS_THROUGH);
        if (dim >= added)
            draft_hold(draft, 0, dim - added);
    }
}

void draw_broadcast_in_dim(Draft *draft) {
    Ints placed = draft_ints(draft, KEY_BROADCAST_DIMENSIONS);
    for (uint32_t dim = 0; dim < draft_rank(draft, 1); dim++) {
        int from = ints_find(placed, dim);
        bool stretched = from >= 0 && draft_size(draft, 0, from) != draft_size(draft, 1, dim);
        if (stretched)
            draft_dim(draft, 0, from, FACTOR_PASS_THROUGH);
        draft_dim(draft, 1, dim, FACTOR_PASS_THROUGH);
        if (from >= 0 && !stretched)
            draft_hold(draft, 0, from);
    }
}

// Slices alone, or a tensor beside slices of itself: a roll or a wrap, which neighbours can do between them.
bool concatenates_slices(const Graph *graph, const Op *op) {
    uint32_t slices = 0;
    ValueId first_source = NO_ID;
    bool one_source = true;
    for (uint32_t i = 0; i < op->operand_count; i++) {
        const Op *producer = graph_producer(graph, op->operands[i]);
        bool sliced = producer && producer->opcode == OP_SLICE;
        ValueId source = sliced ? producer->operands[0] : op->operands[i];
        first_source = i ? first_source : source;
        one_source &= source == first_source;
        slices += sliced;
    }
    return slices == op->operand_count || (slices && one_source);
}

void draw_concatenate(Draft *draft) {
    FactorKind joined = draft->in_pattern ? FACTOR_PERMUTATION : FACTOR_NEED_REPLICATION;
    for (uint32_t dim = 0; dim < draft_rank(draft, 0); dim++)
        draft_shared_dim(draft, draft->result, dim,
                         dim == draft_int(draft, KEY_DIMENSION) ? joined : FACTOR_PASS_THROUGH);
}

static bool resizes(const Draft *draft, uint32_t dim) {
    return draft_size(draft, 0, dim) != draft_size(draft, draft->result, dim);
}

void draw_pad(Draft *draft) {
    Ints low = draft_ints(draft, KEY_EDGE_PADDING_LOW), high = draft_ints(draft, KEY_EDGE_PADDING_HIGH);
    for (uint32_t dim = 0; dim < draft_rank(draft, 0); dim++) {
        bool moves = resizes(draft, dim) || (draft->strict && (ints_at(low, dim, 0) || ints_at(high, dim, 0)));
        draft_shared_dim(draft, 0, dim, moves ? FACTOR_PERMUTATION : FACTOR_PASS_THROUGH);
    }
}

void draw_reverse(Draft *draft) {
    Ints reversed = draft_ints(draft, KEY_DIMENSIONS);
    for (uint32_t dim = 0; dim < draft_rank(draft, 0); dim++)
        draft_shared_dim(draft, 0, dim, ints_contain(reversed, dim) ? FACTOR_PERMUTATION : FACTOR_PASS_THROUGH);
}

void draw_slice(Draft *draft) {
    for (uint32_t dim = 0; dim < draft_rank(draft, 0); dim++)
        draft_shared_dim(draft, 0, dim, resizes(draft, dim) ? FACTOR_PERMUTATION : FACTOR_PASS_THROUGH);
}

void draw_transpose(Draft *draft) {
    Ints permutation = draft_ints(draft, KEY_PERMUTATION);
    for (uint32_t dim = 0; dim < permutation.count; dim++) {
        draft_dim(draft, 1, dim, FACTOR_PASS_THROUGH);
        draft_hold(draft, 0, permutation.items[dim]);
    }
}

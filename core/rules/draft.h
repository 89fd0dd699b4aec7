// A rule being drawn up, one factor at a time. The order of the factors is part of the answer: it breaks ties
// between conflicting shardings.
#ifndef SHARDD_RULES_DRAFT_H
#define SHARDD_RULES_DRAFT_H

#include "core/ir/graph.h"

typedef struct {
    Arena *arena;
    const Graph *graph;
    const Op *op;
    bool strict;     // for rules_built_in
    bool in_pattern; // the op's neighbours or its body match the pattern that its rule looks for
    bool declined;   // the op turns out to have no rule
    uint32_t result; // the first result's number among the tensors
    uint32_t tensor_count;
    VEC(Factor) factors;
    DimFactors **dims; // by tensor
} Draft;

void draft_begin(Draft *draft);
// NULL if declined. A dimension that no factor holds gets one of size 1.
const Rule *draft_finish(Draft *draft);

// Starts a factor, which the calls below then act on.
void draft_factor(Draft *draft, int64_t size, FactorKind kind);
void draft_block(Draft *draft, bool blocked);
// Makes it the minor-most factor, so far, of a dimension of one tensor, of a run of tensors, or of all.
// Scalars and tokens are skipped.
void draft_hold(Draft *draft, uint32_t tensor, int64_t dim);
void draft_hold_run(Draft *draft, uint32_t first, uint32_t count, int64_t dim);
void draft_hold_all(Draft *draft, int64_t dim);

// Starts a factor that is the whole of one dimension of one tensor.
void draft_dim(Draft *draft, uint32_t tensor, int64_t dim, FactorKind kind);
// Starts a factor, sized by `tensor`, that is the same dimension of every tensor.
void draft_shared_dim(Draft *draft, uint32_t tensor, int64_t dim, FactorKind kind);
// Passes the first `count` dimensions through every tensor.
void draft_batch_dims(Draft *draft, uint32_t tensor, uint32_t count);

static inline const Type *draft_type(const Draft *draft, uint32_t tensor) {
    return graph_type(draft->graph, op_tensor(draft->op, tensor));
}

static inline uint32_t draft_rank(const Draft *draft, uint32_t tensor) {
    return draft_type(draft, tensor)->rank;
}

static inline int64_t draft_size(const Draft *draft, uint32_t tensor, int64_t dim) {
    return draft_type(draft, tensor)->shape[dim];
}

static inline Ints draft_ints(const Draft *draft, AttrKey key) {
    return attrs_ints(draft->op->attrs, key);
}

static inline int64_t draft_int(const Draft *draft, AttrKey key) {
    return attrs_int(draft->op->attrs, key, 0);
}

// For a factor that Shardy passes through although its shards are not independent.
static inline FactorKind draft_strictly(const Draft *draft, FactorKind kind) {
    return draft->strict ? kind : FACTOR_PASS_THROUGH;
}

#endif

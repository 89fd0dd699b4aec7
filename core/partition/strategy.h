// The ways to run one node, and what each costs. Equal ops share a Kind, so a model's layers are studied once.
#ifndef SHARDD_PARTITION_STRATEGY_H
#define SHARDD_PARTITION_STRATEGY_H

#include "core/ir/signature.h"
#include "core/partition/flow.h"
#include "core/partition/lower/lowering.h"
#include "core/rules/rules.h"

// A lowering that applies to an op.
typedef struct {
    const Lowering *lowering;
    const Rule *rule;
    Opcode combiner; // OP_UNKNOWN if it leaves no terms
} Way;

// Interned, in lasting memory.
typedef struct {
    Layout *const *layouts; // the inputs', then the outputs'
    double seconds;
    double product_seconds; // the part of that spent on a matrix product or a convolution
    double send_seconds;    // and the part spent on collectives of the lowering's own
    bool sends;
    const Attrs *local_attrs; // if it `only_copies`
    bool only_copies;         // its whole program is the op itself, on the shards
    const Way *way;           // NULL if nothing is split, and the op is copied as it is
    // As in Site.
    const Mesh *mesh;
    const Axes *factor_axes;
    const Sharding *const *shardings;
    Axes pending;
} Strategy;

typedef VEC(const Strategy *) Strategies;

// A set of operands: a bit for each, or all of them however many.
typedef uint32_t OperandSet;
#define ALL_OPERANDS UINT32_MAX

static inline bool operands_have(OperandSet set, uint32_t operand) {
    return set == ALL_OPERANDS || (operand < 32 && set >> operand & 1);
}

struct Kind {
    const Graph *graph;       // that has `op`
    const Op *op;             // the first of its kind
    const Movement *movement; // as in FlowNode
    const Zone *zone;
    uint32_t tensor_count;
    const Rule *rule; // propagation's, or NULL
    VEC(Way) ways;
    const Way *bridge;       // one that takes its one operand in any layout to its result in any other; or NULL
    OperandSet linear_in[2]; // if those operands are terms of a sum, so is the result
    OperandSet moved;        // the operands that hold any bits, and so are pieces and never terms of a sum
    bool keeps_bits;         // likewise for the result
    const Mesh *only_on;     // the maximal mesh of the device that runs it, if it must run just once
    const Strategy *whole;
    Table strategies, bridgings, suggestions;
};

// What joins a tensor of the op that passes through it unreduced.
static inline Opcode kind_carried_combiner(const Kind *kind, uint32_t tensor) {
    return kind->keeps_bits || (tensor < kind->op->operand_count && operands_have(kind->moved, tensor)) ? JOIN_PIECES
                                                                                                        : OP_ADD;
}

// What is known of all kinds.
typedef struct {
    Context *cx;
    const Flow *flow;
    Rules *rules;
    CostModel *model;
    unsigned forbidden;
    Layouts layouts;
    SpmdMemo *memo;
    Arena *scratch, *choices; // for trial programs, and for suggest.c
    Table kinds, kinds_by_inputs, movement_kinds, plain;
    Signature key;
} Catalog;

// kind.c
Kind *catalog_kind(Catalog *catalog, const FlowNode *node);

// strategy.c
// For a node that computes nothing.
const Strategy *strategy_plain(Catalog *catalog, Layout *const *layouts, uint32_t count);
// Nothing is split. This never fails.
const Strategy *strategy_whole(Catalog *catalog, Kind *kind);
// NULL if the lowering refuses these axes.
const Strategy *strategy_split(Catalog *catalog, Kind *kind, const Way *way, const Mesh *mesh, const Axes *factor_axes);
// By the kind's bridge. NULL if that refuses.
const Strategy *strategy_bridging(Catalog *catalog, Kind *kind, Layout *from, Layout *to);
// Like `strategy`, but the `carriers` and the results are terms of a sum along `axes`. NULL if they cannot be.
const Strategy *strategy_carrying(Catalog *catalog, Kind *kind, const Strategy *strategy, OperandSet carriers,
                                  const Mesh *mesh, Axes axes);
// Appends the op, which is of this kind. Returns false if the lowering refuses.
bool strategy_emit(Catalog *catalog, const Kind *kind, const Strategy *strategy, Spmd *spmd, const Op *op,
                   const ValueId *operands, ValueId *results);

// suggest.c
enum { EVERY_TENSOR = -1 };
// Strategies that stay close to the `given` layouts, of which any may be NULL. With a `lead`, they keep as much of
// that tensor's as the op allows.
const Strategies *strategies_suggested(Catalog *catalog, Kind *kind, Layout *const *given, int lead);

// linear.c
bool op_may_carry_terms(const Graph *graph, const Op *op);
void kind_find_linear_operands(Kind *kind, const Graph *graph);
OperandSet movement_linear_operands(const Graph *graph, const Movement *movement, bool keeps_bits);

#endif

// The one IR: a module as flat arrays with 32-bit ids. A parsed module, the imported graph that propagation
// works on, and the per-device program are each a Graph. Adding to a graph may move its arrays.
#ifndef SHARDD_IR_GRAPH_H
#define SHARDD_IR_GRAPH_H

#include "core/ir/attr.h"
#include "core/ir/ops.h"

typedef uint32_t ValueId, OpId, RegionId;
typedef struct Forms Forms;

// Where a request or its debug info puts an op or an argument. Any member may be empty.
typedef struct {
    Str name;  // an argument's name in JAX; any value's name in the JSON form
    Str scope; // as in jit(step)/mlp/dot_general
    Str file;
    uint32_t line, column;
    const char *pointer; // into the JSON form
} Source;

typedef struct {
    const Type *type;
    // As written, whichever way: an op's sdy.sharding, a constraint's sharding, out_shardings, an argument's
    // attribute, a named computation's in_shardings. (A manual computation's are its KEY_IN_SHARDINGS.)
    const Sharding *sharding;
    Str name;        // as written, as in %12, or empty; of several results, the name that they share
    OpId op;         // NO_ID for an argument
    RegionId region; // where it is defined
} Value;

typedef struct {
    Opcode opcode;
    RegionId parent;
    ValueId *operands;
    uint32_t operand_count;
    ValueId first_result;
    uint32_t result_count, region_count;
    const RegionId *regions;
    const Attrs *attrs;    // an OP_UNKNOWN has its name as KEY_OP_NAME
    const Source *source;  // or NULL
    uint32_t line, column; // of its name in the module text, or 0
} Op;

// One block. Its last op is the terminator.
typedef struct {
    OpId owner; // NO_ID for a function's body
    ValueId first_argument;
    uint32_t argument_count;
    VEC(OpId) ops;
} Region;

// What a function says of one argument or result.
typedef struct {
    const Type *type;
    const Sharding *sharding; // of a result; an argument's is on its value
    const Attrs *attrs;       // all but sdy.sharding
    const Source *source;     // or NULL; for a result, its name is jax.result_info
} Port;

typedef struct {
    Str name;
    bool is_public;
    RegionId body; // NO_ID for a declaration
    Port *arguments, *results;
    uint32_t argument_count, result_count;
    const Attrs *attrs;
    uint32_t line, column;
} Function;

typedef struct {
    Context *cx;
    Arena *arena;
    Str name;
    const Attrs *attrs;
    Str resources; // the module's {-# ... #-} section, as written
    VEC(const Mesh *) meshes;
    VEC(Function) functions;
    uint32_t entry;         // index into functions
    bool op_shardings_bind; // they are the user's, as in the JSON form; those in module text are a propagation's
    bool may_be_legacy;     // its text has an mhlo.sharding or a custom call
    VEC(Op) ops;
    VEC(Value) values;
    VEC(Region) regions;
    const Forms *forms; // or NULL; only a graph whose ops and types will not change may keep them
} Graph;

// Allocated in cx->arena.
Graph *graph_new(Context *cx);
// Its owner is set when an op takes it, so a region is built before its op.
RegionId graph_add_region(Graph *graph, const Type *const *argument_types, uint32_t argument_count);
// The parts of graph_add_op that most ops do without.
void graph_make_room_for_op(Graph *graph, RegionId parent, uint32_t result_count, Place place);
const RegionId *graph_take_regions(Graph *graph, const RegionId *regions, uint32_t count);
// NULL if there is none. It searches the whole list.
const Function *graph_find_function(const Graph *graph, Str name);

static inline const Op *graph_op(const Graph *graph, OpId op) {
    return &graph->ops.items[op];
}

static inline const Value *graph_value(const Graph *graph, ValueId value) {
    return &graph->values.items[value];
}

static inline const Region *graph_region(const Graph *graph, RegionId region) {
    return &graph->regions.items[region];
}

static inline const Type *graph_type(const Graph *graph, ValueId value) {
    return graph->values.items[value].type;
}

static inline const Function *graph_entry(const Graph *graph) {
    return &graph->functions.items[graph->entry];
}

// NO_ID if the op is, or has no result.
static inline ValueId graph_first_result(const Graph *graph, OpId op) {
    return op != NO_ID && graph_op(graph, op)->result_count ? graph_op(graph, op)->first_result : NO_ID;
}

// NULL for an argument.
static inline const Op *graph_producer(const Graph *graph, ValueId value) {
    OpId op = graph->values.items[value].op;
    return op == NO_ID ? NULL : graph_op(graph, op);
}

static inline const Op *graph_terminator(const Graph *graph, RegionId id) {
    const Region *region = graph_region(graph, id);
    return graph_op(graph, region->ops.items[region->ops.count - 1]);
}

// The operands and then the results, as a rule numbers them.
static inline ValueId op_tensor(const Op *op, uint32_t index) {
    return index < op->operand_count ? op->operands[index] : op->first_result + (index - op->operand_count);
}

static inline OpFamily op_family(const Op *op) {
    return OP_FAMILIES[op->opcode];
}

static inline Str op_name(const Op *op) {
    return op->opcode == OP_UNKNOWN ? attrs_text(op->attrs, KEY_OP_NAME) : OP_INFO[op->opcode].name;
}

static inline Place op_place(const Op *op) {
    return (Place){op->line, op->column, op->source ? op->source->pointer : NULL};
}

// There must be room. With no `types`, the caller sets them.
static inline ValueId graph_add_values(Graph *graph, const Type *const *types, uint32_t count, OpId op,
                                       RegionId region) {
    ValueId first = graph->values.count;
    Value *values = graph->values.items + first;
    for (uint32_t i = 0; i < count; i++)
        values[i] = (Value){.type = types ? types[i] : NULL, .op = op, .region = region};
    graph->values.count = first + count;
    return first;
}

// Appends to `parent` an op like `model`, which is not in this graph, with other operands and new results. Its
// operands and regions are copied. Fails past the limit on ops.
__attribute__((always_inline)) static inline Op *graph_add_like(Graph *graph, const Op *model, RegionId parent,
                                                                const ValueId *operands,
                                                                const Type *const *result_types) {
    OpId id = graph->ops.count;
    uint32_t operand_count = model->operand_count, result_count = model->result_count;
    Region *region = &graph->regions.items[parent];
    if (id >= graph->ops.capacity || id >= graph->cx->limits.ops || region->ops.count == region->ops.capacity ||
        result_count > graph->values.capacity - graph->values.count)
        graph_make_room_for_op(graph, parent, result_count, op_place(model));
    context_tick(graph->cx);
    Op *op = &graph->ops.items[id];
    *op = *model;
    op->parent = parent;
    ValueId *copies = op->operands =
        operand_count ? arena_alloc_raw(graph->arena, operand_count, sizeof *copies) : NULL;
    for (uint32_t i = 0; i < operand_count; i++) // too few for memcpy to pay
        copies[i] = operands[i];
    op->regions = model->region_count ? graph_take_regions(graph, model->regions, model->region_count) : NULL;
    op->first_result = graph_add_values(graph, result_types, result_count, id, parent);
    graph->ops.count = id + 1;
    region->ops.items[region->ops.count++] = id;
    return op;
}

// Likewise, with the parent and the operands of `draft`.
static inline OpId graph_add_op(Graph *graph, Op draft, const Type *const *result_types) {
    graph_add_like(graph, &draft, draft.parent, draft.operands, result_types);
    return graph->ops.count - 1;
}

// Of the op itself, not of its regions.
static inline bool op_has_effect(const Op *op) {
    return OP_INFO[op->opcode].traits & TRAIT_EFFECT ||
           (op->opcode == OP_CUSTOM_CALL && attrs_int(op->attrs, KEY_HAS_SIDE_EFFECT, 0));
}

static inline bool op_calls(const Op *op, const char *target) {
    return op->opcode == OP_CUSTOM_CALL && str_is(attrs_text(op->attrs, KEY_CALL_TARGET_NAME), target);
}

// JAX's ragged all-to-all is a custom call.
static inline bool op_is_collective(const Op *op) {
    return op_family(op) == FAMILY_COLLECTIVE || op_calls(op, "ragged_all_to_all");
}

// A bit for each axis of `mesh` that a manual computation names.
uint64_t manual_axis_set(const Op *op, const Mesh *mesh);

// One for each operand of a manual computation.
static inline const Sharding *const *manual_in_shardings(const Op *op) {
    const Attr *attr = attrs_find(op->attrs, KEY_IN_SHARDINGS);
    return attr ? attr->items : NULL;
}

#endif

// Copies combiners and comparators into a program, without sdy's ops and with nothing captured from outside.
#include "core/spmd/internal.h"

typedef struct {
    Spmd *spmd;
    const Graph *from;
    RegionId root; // the outermost copy, which receives the constants from outside
    Table copies;  // ValueId of `from` to its copy
    uint32_t depth;
} Copier;

static void copy_op(Copier *copier, const Op *op);

static void remember(Copier *copier, ValueId original, ValueId copy) {
    Arena *arena = copier->spmd->graph->arena;
    *table_slot(arena, &copier->copies, &original, sizeof original) = COPY_ARRAY(arena, &copy, 1);
}

static ValueId copy_of(Copier *copier, ValueId value) {
    const ValueId *known = table_get(&copier->copies, &value, sizeof value);
    if (known)
        return *known;
    Spmd *spmd = copier->spmd;
    const Op *producer = graph_producer(copier->from, value);
    if (!producer || producer->region_count || op_has_effect(producer))
        fail(spmd->cx, FAULT_UNSUPPORTED, "captured_value", producer ? op_place(producer) : NOWHERE,
             "a combiner or comparator uses a value from outside that is not a constant; pass it as an operand");
    RegionId inner = spmd->region;
    spmd->region = copier->root;
    copy_op(copier, producer);
    spmd->region = inner;
    return copy_of(copier, value);
}

static RegionId start_region(Copier *copier, const Region *original) {
    Graph *graph = copier->spmd->graph;
    const Type **types = NEW_ARRAY(graph->arena, const Type *, original->argument_count);
    for (uint32_t i = 0; i < original->argument_count; i++)
        types[i] = graph_type(copier->from, original->first_argument + i);
    RegionId region = graph_add_region(graph, types, original->argument_count);
    for (uint32_t i = 0; i < original->argument_count; i++)
        remember(copier, original->first_argument + i, graph_region(graph, region)->first_argument + i);
    return region;
}

static RegionId copy_region(Copier *copier, RegionId id) {
    const Region *original = graph_region(copier->from, id);
    RegionId outer = copier->spmd->region, region = start_region(copier, original);
    if (copier->root == NO_ID)
        copier->root = region;
    copier->spmd->region = region;
    FOR_EACH (op, original->ops)
        copy_op(copier, graph_op(copier->from, *op));
    copier->spmd->region = outer;
    return region;
}

static void inline_body(Copier *copier, const Op *op) {
    const Region *body = graph_region(copier->from, op->regions[0]);
    for (uint32_t i = 0; i < op->operand_count; i++)
        remember(copier, body->first_argument + i, copy_of(copier, op->operands[i]));
    for (uint32_t i = 0; i + 1 < body->ops.count; i++)
        copy_op(copier, graph_op(copier->from, body->ops.items[i]));
    const Op *end = graph_terminator(copier->from, op->regions[0]);
    for (uint32_t i = 0; i < op->result_count; i++)
        remember(copier, op->first_result + i, copy_of(copier, end->operands[i]));
}

static void copy_plain_op(Copier *copier, const Op *op) {
    Spmd *spmd = copier->spmd;
    Arena *arena = spmd->graph->arena;
    Op draft = *op;
    draft.opcode = op->opcode == OP_SDY_CONSTANT ? OP_CONSTANT : op->opcode;
    draft.attrs = attrs_without(spmd->cx, op->attrs, attrs_find(op->attrs, KEY_SHARDING_RULE));
    draft.operands = NEW_ARRAY(arena, ValueId, op->operand_count);
    for (uint32_t i = 0; i < op->operand_count; i++)
        draft.operands[i] = copy_of(copier, op->operands[i]);
    RegionId *regions = NEW_ARRAY(arena, RegionId, op->region_count);
    for (uint32_t i = 0; i < op->region_count; i++)
        regions[i] = copy_region(copier, op->regions[i]);
    draft.regions = regions;
    const Type **types = NEW_ARRAY(arena, const Type *, op->result_count);
    for (uint32_t i = 0; i < op->result_count; i++)
        types[i] = graph_type(copier->from, op->first_result + i);
    ValueId first = spmd_add(spmd, draft, types);
    for (uint32_t i = 0; i < op->result_count; i++)
        remember(copier, op->first_result + i, first + i);
}

static void copy_op(Copier *copier, const Op *op) {
    context_check_nesting(copier->spmd->cx, ++copier->depth, op_place(op));
    if (op->opcode == OP_MANUAL_COMPUTATION)
        fail(copier->spmd->cx, FAULT_UNSUPPORTED, "unsupported_op", op_place(op),
             "a manual computation cannot be partitioned inside a combiner or an unknown op; move it out");
    if (op->opcode == OP_NAMED_COMPUTATION || (op_family(op) == FAMILY_CALL && op->region_count))
        inline_body(copier, op);
    else if (op_family(op) != FAMILY_MARKER)
        copy_plain_op(copier, op);
    else if (op->result_count)
        remember(copier, op->first_result, copy_of(copier, op->operands[0]));
    copier->depth--;
}

RegionId spmd_copy_scalar_region(Spmd *spmd, const Graph *graph, RegionId region) {
    const Region *body = graph_region(graph, region);
    Opcode combiner = body->ops.count == 2 ? spmd_combiner_of(graph, region) : OP_UNKNOWN;
    if (combiner != OP_UNKNOWN)
        return spmd_combiner_region(spmd, combiner, graph_type(graph, body->first_argument)->element);
    return copy_region(&(Copier){.spmd = spmd, .from = graph, .root = NO_ID}, region);
}

void spmd_inline_scalar_region(Spmd *spmd, const Graph *graph, RegionId region, const ValueId *arguments,
                               ValueId *results) {
    Copier copier = {.spmd = spmd, .from = graph, .root = spmd->region};
    const Region *body = graph_region(graph, region);
    for (uint32_t i = 0; i < body->argument_count; i++)
        remember(&copier, body->first_argument + i, arguments[i]);
    for (uint32_t i = 0; i + 1 < body->ops.count; i++)
        copy_op(&copier, graph_op(graph, body->ops.items[i]));
    const Op *end = graph_terminator(graph, region);
    for (uint32_t i = 0; i < end->operand_count; i++)
        results[i] = copy_of(&copier, end->operands[i]);
}

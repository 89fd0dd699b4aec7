// Appending ops and regions to a program.
#include "core/spmd/internal.h"

SpmdMemo *spmd_memo_new(Context *cx) {
    SpmdMemo *memo = NEW(cx->lasting, SpmdMemo);
    memo->i1 = element_named(cx, STR("i1"));
    memo->i32 = element_named(cx, STR("i32"));
    memo->i64 = element_named(cx, STR("i64"));
    memo->ui32 = element_named(cx, STR("ui32"));
    // JAX gives this one handle, of the device-to-device type, to all its collectives.
    memo->channel = attr_ints(cx, KEY_CHANNEL_HANDLE, INTS(1, 1));
    memo->global_ids = attr_intern(cx, (Attr){.key = KEY_USE_GLOBAL_DEVICE_IDS});
    return memo;
}

Spmd *spmd_new(Context *cx, SpmdMemo *memo, const Mesh *mesh) {
    Program *program = NEW(cx->arena, Program);
    program->graph = graph_new(cx);
    program->mesh = mesh;
    Spmd spmd = {.cx = cx,
                 .program = program,
                 .graph = program->graph,
                 .memo = memo,
                 .region = NO_ID,
                 .source = NO_ID,
                 .transfer = NO_ID};
    return COPY_ARRAY(cx->arena, &spmd, 1);
}

Op *spmd_add_like(Spmd *spmd, const Op *model, const ValueId *operands, const Type *const *result_types) {
    Op *op = graph_add_like(spmd->graph, model, spmd->region, operands, result_types);
    // Ops that were copied straight into the graph get their notes here too.
    while (spmd->program->notes.count < spmd->graph->ops.count)
        VEC_PUSH(spmd->graph->arena, spmd->program->notes, (OpNote){spmd->source, NO_ID, spmd->transfer, NULL});
    return op;
}

ValueId spmd_add(Spmd *spmd, Op draft, const Type *const *result_types) {
    return spmd_add_like(spmd, &draft, draft.operands, result_types)->first_result;
}

ValueId spmd_op(Spmd *spmd, Opcode opcode, const ValueId *operands, uint32_t count, const Attrs *attrs,
                const Type *result) {
    Op draft = {.opcode = opcode, .operand_count = count, .result_count = result != NULL, .attrs = attrs};
    return spmd_add_like(spmd, &draft, operands, &result)->first_result;
}

const ValueId *made_find(Spmd *spmd, int64_t *key, size_t words) {
    key[0] = spmd->region;
    return table_get(&spmd->made, key, words * sizeof *key);
}

ValueId made_keep(Spmd *spmd, const int64_t *key, size_t words, ValueId value) {
    Arena *arena = spmd->graph->arena;
    *table_slot(arena, &spmd->made, key, words * sizeof *key) = COPY_ARRAY(arena, &value, 1);
    return value;
}

// ---- Combiners

// Back ends combine booleans only with and and or.
static Opcode combiner_for(Opcode combiner, const Element *element) {
    if (element->kind != ELEMENT_BOOL)
        return combiner;
    return combiner == OP_ADD || combiner == OP_MAXIMUM        ? OP_OR
           : combiner == OP_MULTIPLY || combiner == OP_MINIMUM ? OP_AND
                                                               : combiner;
}

RegionId spmd_combiner_region(Spmd *spmd, Opcode combiner, const Element *element) {
    const Type *scalar = type_scalar(spmd->cx, element);
    RegionId outer = spmd->region, region = graph_add_region(spmd->graph, (const Type *[]){scalar, scalar}, 2);
    ValueId first = graph_region(spmd->graph, region)->first_argument;
    spmd->region = region;
    ValueId joined = spmd_op(spmd, combiner_for(combiner, element), (ValueId[]){first, first + 1}, 2, NULL, scalar);
    spmd_op(spmd, OP_RETURN, &joined, 1, NULL, NULL);
    spmd->region = outer;
    return region;
}

Opcode spmd_combiner_of(const Graph *graph, RegionId region) {
    const Region *body = graph_region(graph, region);
    const Op *end = graph_terminator(graph, region);
    if (body->argument_count != 2 || end->operand_count != 1)
        return OP_UNKNOWN;
    const Op *op = graph_producer(graph, end->operands[0]);
    if (!op || op->operand_count != 2 || op->operands[0] == op->operands[1] ||
        op->operands[0] - body->first_argument > 1 || op->operands[1] - body->first_argument > 1)
        return OP_UNKNOWN;
    Opcode opcode = op->opcode;
    if (opcode == OP_AND || opcode == OP_OR)
        return graph_type(graph, op->first_result)->element->kind == ELEMENT_BOOL ? opcode : OP_UNKNOWN;
    return opcode == OP_ADD || opcode == OP_MULTIPLY || opcode == OP_MINIMUM || opcode == OP_MAXIMUM ? opcode
                                                                                                     : OP_UNKNOWN;
}

ValueId spmd_reduce_dim(Spmd *spmd, ValueId value, Opcode combiner, uint32_t dim) {
    Context *cx = spmd->cx;
    const Type *type = spmd_type(spmd, value);
    int64_t shape[MAX_RANK];
    for (uint32_t d = 0; d + 1 < type->rank; d++)
        shape[d] = type->shape[d + (d >= dim)];
    const Type *result = type_tensor(cx, type->element, (Ints){shape, type->rank - 1});
    ValueId operands[] = {value, spmd_identity(spmd, type_scalar(cx, type->element), combiner)};
    RegionId body = spmd_combiner_region(spmd, combiner, type->element);
    Op draft = {.opcode = OP_REDUCE,
                .operands = operands,
                .operand_count = 2,
                .result_count = 1,
                .regions = &body,
                .region_count = 1,
                .attrs = ATTRS(cx, attr_int(cx, KEY_DIMENSIONS, dim))};
    return spmd_add(spmd, draft, &result);
}

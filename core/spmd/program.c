// Passes over a whole program.
#include <stdlib.h>

#include "core/spmd/spmd.h"

double spmd_seconds(const Spmd *spmd, CostModel *model, OpId first) {
    const Graph *graph = spmd->graph;
    double seconds = 0;
    for (OpId id = first; id < graph->ops.count; id++) {
        const Op *op = graph_op(graph, id);
        const CollectiveNote *note = id < spmd->program->notes.count ? spmd->program->notes.items[id].collective : NULL;
        seconds += note ? cost_collective_seconds(model, note->kind, note->mesh, note->axes,
                                                  (double)type_bytes(graph_type(graph, op->operands[0])))
                        : cost_op_seconds(model, graph, op);
    }
    return seconds;
}

typedef struct {
    Graph *graph;
    Arena *arena;
    bool *op_needed, *value_needed;
    VEC(ValueId) unvisited;
} Liveness;

static void need_value(Liveness *live, ValueId value) {
    if (!live->value_needed[value])
        VEC_PUSH(live->arena, live->unvisited, value);
    live->value_needed[value] = true;
}

static void need_operands(Liveness *live, const Op *op) {
    for (uint32_t i = 0; i < op->operand_count; i++)
        need_value(live, op->operands[i]);
}

// The ops around a needed op are needed too. A loop's body yields only what visit_value finds a use for.
static void need_op(Liveness *live, OpId id) {
    while (id != NO_ID && !live->op_needed[id]) {
        const Op *op = graph_op(live->graph, id);
        live->op_needed[id] = true;
        need_operands(live, op);
        for (uint32_t i = 0; i < (op->opcode == OP_WHILE ? 1 : op->region_count); i++)
            need_operands(live, graph_terminator(live->graph, op->regions[i]));
        id = graph_region(live->graph, op->parent)->owner;
    }
}

static void visit_value(Liveness *live, ValueId id) {
    const Value *value = graph_value(live->graph, id);
    const Region *region = graph_region(live->graph, value->region);
    OpId holder = value->op != NO_ID ? value->op : region->owner;
    if (holder == NO_ID)
        return;
    need_op(live, holder);
    const Op *op = graph_op(live->graph, holder);
    if (op->opcode == OP_WHILE) {
        uint32_t carried = id - (value->op != NO_ID ? op->first_result : region->first_argument);
        need_value(live, graph_terminator(live->graph, op->regions[1])->operands[carried]);
    }
}

static void need_effects(Liveness *live, RegionId region) {
    FOR_EACH (id, graph_region(live->graph, region)->ops) {
        const Op *op = graph_op(live->graph, *id);
        if (op_has_effect(op))
            need_op(live, *id);
        for (uint32_t i = 0; i < op->region_count; i++)
            need_effects(live, op->regions[i]);
    }
}

static void pass_on_unneeded(Liveness *live, RegionId body) {
    const Op *end = graph_terminator(live->graph, body);
    for (uint32_t i = 0; i < end->operand_count; i++)
        if (!live->value_needed[end->operands[i]])
            end->operands[i] = graph_region(live->graph, body)->first_argument + i;
}

static void sweep(Liveness *live, RegionId id) {
    Region *region = &live->graph->regions.items[id];
    uint32_t kept = 0;
    for (uint32_t i = 0; i < region->ops.count; i++) {
        OpId op_id = region->ops.items[i];
        if (!live->op_needed[op_id] && i + 1 < region->ops.count)
            continue;
        region->ops.items[kept++] = op_id;
        const Op *op = graph_op(live->graph, op_id);
        if (op->opcode == OP_WHILE)
            pass_on_unneeded(live, op->regions[1]);
        for (uint32_t r = 0; r < op->region_count; r++)
            sweep(live, op->regions[r]);
    }
    region->ops.count = kept;
}

void spmd_drop_unused(Spmd *spmd) {
    Graph *graph = spmd->graph;
    Liveness live = {.graph = graph, .arena = arena_open(spmd->cx)};
    live.op_needed = NEW_ARRAY(live.arena, bool, graph->ops.count);
    live.value_needed = NEW_ARRAY(live.arena, bool, graph->values.count);
    RegionId body = graph_entry(graph)->body;
    need_operands(&live, graph_terminator(graph, body));
    need_effects(&live, body);
    while (live.unvisited.count) {
        context_tick(spmd->cx);
        visit_value(&live, live.unvisited.items[--live.unvisited.count]);
    }
    sweep(&live, body);
    arena_close(live.arena);
    spmd->made = (Table){0};
}

// In "!quant.uniform<i8:f32:0, {0.5,0.25}>", dimension 0 has two scales. Any other element fits every shape.
static bool fits_its_scales(const Type *type) {
    Str name = type->element->name;
    const char *list = memchr(name.data, '{', name.size),
               *colon = list ? memrchr(name.data, ':', (size_t)(list - name.data)) : NULL;
    if (!colon)
        return true;
    int64_t scales = 1;
    for (const char *at = list; at < name.data + name.size; at++)
        scales += *at == ',';
    unsigned long dim = strtoul(colon + 1, NULL, 10);
    return dim < type->rank && type->shape[dim] == scales;
}

void spmd_check_scales(const Spmd *spmd) {
    const Type *checked = NULL;
    FOR_EACH (value, spmd->graph->values) {
        const Type *type = value->type;
        if (!type->element || type->element->kind != ELEMENT_QUANTIZED || type == checked)
            continue;
        checked = type;
        context_poll(spmd->cx);
        if (!fits_its_scales(type))
            fail(spmd->cx, FAULT_UNSUPPORTED, "unsupported_sharding", NOWHERE,
                 "a tensor of %.*s would have to be split or rearranged along its quantized dimension, and one program "
                 "cannot give each device scales of its own; leave it unsharded, or pass the scales as a tensor",
                 STR_ARG(type->element->name));
    }
}

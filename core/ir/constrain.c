#include "core/ir/constrain.h"

typedef struct {
    const Graph *from;
    Constraints constraints;
    Constrained to;
    ValueId *read_as; // by the original's ValueId: its copy, or the result of its constraint
} Copier;

Constraints constraints_new(const Graph *graph) {
    Arena *arena = graph->cx->arena;
    return (Constraints){NEW_ARRAY(arena, const Sharding *, graph->values.count),
                         NEW_ARRAY(arena, const Sharding **, graph->ops.count)};
}

// Returns its first result.
static ValueId add_op(Copier *copier, Op draft, OpId original) {
    Graph *graph = copier->to.graph;
    OpId id = graph_add_op(graph, draft, NULL);
    VEC_PUSH(graph->arena, copier->to.original_ops, original);
    return graph_op(graph, id)->first_result;
}

// Returns what `site` reads in place of the value.
static ValueId constrain(Copier *copier, RegionId region, ValueId original, const Sharding *sharding, OpId site) {
    Graph *graph = copier->to.graph;
    if (!sharding)
        return copier->read_as[original];
    Op draft = {.opcode = OP_SHARDING_CONSTRAINT,
                .parent = region,
                .operands = &copier->read_as[original],
                .operand_count = 1,
                .result_count = 1};
    ValueId result = add_op(copier, draft, site);
    graph->values.items[result].type = graph_type(copier->from, original);
    graph->values.items[result].sharding = sharding;
    VEC_PUSH(graph->arena, copier->to.original_values, original);
    return result;
}

static void copy_values(Copier *copier, ValueId first, uint32_t count, ValueId first_copy, OpId site) {
    Graph *graph = copier->to.graph;
    for (uint32_t i = 0; i < count; i++) {
        const Value *original = graph_value(copier->from, first + i);
        Value *copy = &graph->values.items[first_copy + i];
        *copy = (Value){original->type, original->sharding, original->name, copy->op, copy->region};
        copier->read_as[first + i] = copier->to.copies[first + i] = first_copy + i;
        VEC_PUSH(graph->arena, copier->to.original_values, first + i);
    }
    for (ValueId value = first; value < first + count; value++)
        copier->read_as[value] =
            constrain(copier, graph_value(graph, first_copy)->region, value, copier->constraints.of_value[value], site);
}

static RegionId copy_region(Copier *copier, RegionId id);

static void copy_op(Copier *copier, OpId id, RegionId parent) {
    Op draft = *graph_op(copier->from, id);
    const Sharding *const *wanted = copier->constraints.of_operand[id];
    ValueId *operands = NEW_ARRAY(copier->to.graph->arena, ValueId, draft.operand_count);
    for (uint32_t i = 0; i < draft.operand_count; i++)
        operands[i] = constrain(copier, parent, draft.operands[i], wanted ? wanted[i] : NULL, id);
    RegionId *regions = NEW_ARRAY(copier->to.graph->arena, RegionId, draft.region_count);
    for (uint32_t i = 0; i < draft.region_count; i++)
        regions[i] = copy_region(copier, draft.regions[i]);
    draft.parent = parent;
    draft.operands = operands;
    draft.regions = regions;
    copy_values(copier, draft.first_result, draft.result_count, add_op(copier, draft, id), id);
}

// Reading and import have bounded the depth.
static RegionId copy_region(Copier *copier, RegionId id) {
    Graph *graph = copier->to.graph;
    const Region *region = graph_region(copier->from, id);
    RegionId copy = graph_add_region(graph, NULL, region->argument_count);
    copy_values(copier, region->first_argument, region->argument_count, graph_region(graph, copy)->first_argument,
                region->owner);
    FOR_EACH (op, region->ops)
        copy_op(copier, *op, copy);
    return copy;
}

Constrained graph_constrained(const Graph *graph, Constraints constraints) {
    Graph *copy = graph_new(graph->cx);
    Copier copier = {.from = graph,
                     .constraints = constraints,
                     .to = {.graph = copy, .copies = NEW_ARRAY(copy->arena, ValueId, graph->values.count)},
                     .read_as = NEW_ARRAY(copy->arena, ValueId, graph->values.count)};
    copy->name = graph->name;
    copy->attrs = graph->attrs;
    copy->resources = graph->resources;
    copy->entry = graph->entry;
    FOR_EACH (mesh, graph->meshes)
        VEC_PUSH(copy->arena, copy->meshes, *mesh);
    FOR_EACH (original, graph->functions) {
        Function function = *original;
        if (function.body != NO_ID)
            function.body = copy_region(&copier, function.body);
        VEC_PUSH(copy->arena, copy->functions, function);
    }
    return copier.to;
}

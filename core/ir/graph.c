#include "core/ir/graph.h"

Graph *graph_new(Context *cx) {
    Graph *graph = NEW(cx->arena, Graph);
    graph->cx = cx;
    graph->arena = cx->arena;
    VEC_RESERVE(graph->arena, graph->values, 1); // so that an empty range of values has an address
    return graph;
}

RegionId graph_add_region(Graph *graph, const Type *const *argument_types, uint32_t argument_count) {
    RegionId id = graph->regions.count;
    VEC_RESERVE(graph->arena, graph->values, (size_t)graph->values.count + argument_count);
    ValueId first = graph_add_values(graph, argument_types, argument_count, NO_ID, id);
    VEC_PUSH(graph->arena, graph->regions,
             (Region){.owner = NO_ID, .first_argument = first, .argument_count = argument_count});
    return id;
}

void graph_make_room_for_op(Graph *graph, RegionId parent, uint32_t result_count, Place place) {
    if (graph->ops.count >= graph->cx->limits.ops)
        fail(graph->cx, FAULT_LIMIT, "op_limit", place,
             "the program has more than %u ops once its calls are inlined; raise --max-ops", graph->cx->limits.ops);
    Region *region = &graph->regions.items[parent];
    VEC_RESERVE(graph->arena, graph->ops, (size_t)graph->ops.count + 1);
    VEC_RESERVE(graph->arena, graph->values, (size_t)graph->values.count + result_count);
    VEC_RESERVE(graph->arena, region->ops, (size_t)region->ops.count + 1);
}

const RegionId *graph_take_regions(Graph *graph, const RegionId *regions, uint32_t count) {
    for (uint32_t i = 0; i < count; i++)
        graph->regions.items[regions[i]].owner = graph->ops.count;
    return COPY_ARRAY(graph->arena, regions, count);
}

const Function *graph_find_function(const Graph *graph, Str name) {
    FOR_EACH (function, graph->functions)
        if (str_equal(function->name, name))
            return function;
    return NULL;
}

uint64_t manual_axis_set(const Op *op, const Mesh *mesh) {
    const Attr *names = attrs_find(op->attrs, KEY_MANUAL_AXES);
    uint64_t set = 0;
    for (uint32_t i = 0; names && i < names->item_count; i++) {
        int axis = mesh_find_axis(mesh, ((const Str *)names->items)[i]);
        if (axis >= 0)
            set |= (uint64_t)1 << axis;
    }
    return set;
}

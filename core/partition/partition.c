#include "core/partition/partition.h"

#include "core/partition/emit.h"
#include "core/partition/lower/roll.h"

enum {
    TINY_GRAPH = 300,   // nodes; folding would gain nothing
    MANY_UNITS = 1200,  // a large graph that folds no further gets the briefest search
    SMALL_GRAPH = 6000, // a thorough search takes some tens of milliseconds
};

// `unit_count` is 0 until the flow has been folded.
static Effort effort_for(const Flow *flow, uint32_t unit_count) {
    Effort thorough = {.alike_within = flow->order.count <= TINY_GRAPH ? 0 : 3,
                       .options = MAX_OPTIONS,
                       .listing_rounds = 2,
                       .belief_rounds = 4,
                       .local_changes = 50000};
    Effort brisk = {.alike_within = 2, .options = 8, .listing_rounds = 2, .belief_rounds = 4, .local_changes = 2000};
    Effort brief = {.alike_within = 2, .options = 6, .listing_rounds = 1, .belief_rounds = 2, .local_changes = 2000};
    return flow->order.count <= SMALL_GRAPH ? thorough : unit_count <= MANY_UNITS ? brisk : brief;
}

struct Partitioner {
    Catalog catalog;
};

static double byte_seconds(CostModel *model, const Mesh *mesh) {
    const double bytes = 1e9;
    AxisList all = {.count = 0};
    for (uint32_t axis = 0; axis < mesh->axis_count; axis++)
        if (mesh->axes[axis].size > 1)
            axes_append(&all, axis_whole(mesh, axis));
    double seconds =
        all.count ? cost_collective_seconds(model, COLLECTIVE_REDUCE_SCATTER, mesh, axes_of(&all), bytes) : 0;
    return (seconds > 0 ? seconds : 1) / bytes;
}

Partitioner *partitioner_new(Context *cx, const Graph *graph, Rules *rules, CostModel *model, PartitionerSetup setup) {
    Flow *flow = flow_build(cx, graph_with_rolls(cx->lasting, graph), model, setup.pinned);
    Partitioner *partitioner = NEW(cx->lasting, Partitioner);
    partitioner->catalog = (Catalog){.cx = cx,
                                     .flow = flow,
                                     .rules = rules,
                                     .model = model,
                                     .forbidden = setup.forbidden,
                                     .layouts = {.cx = cx,
                                                 .resharder = resharder_new(cx, model, setup.forbidden),
                                                 .byte_seconds = byte_seconds(model, flow->everywhere->mesh)},
                                     .memo = spmd_memo_new(cx),
                                     .scratch = arena_open(cx),
                                     .key = {.arena = cx->lasting}};
    FOR_EACH (id, flow->order) {
        context_tick(cx);
        Node *node = &flow->nodes.items[*id];
        if (node->role == NODE_OP)
            node->kind = catalog_kind(&partitioner->catalog, node);
    }
    return partitioner;
}

static Layout **stated_layouts(Search *search) {
    const Flow *flow = search->flow;
    Layout **stated = arena_alloc(search->arena, flow->wires.count, sizeof(Layout *));
    for (WireId id = 0; id < flow->wires.count; id++) {
        const Wire *wire = &flow->wires.items[id];
        if (!wire->free_depth)
            stated[id] = layout_stated(search->layouts, graph_type(flow->graph, wire->value),
                                       search->shardings->values[wire->value], wire->zone);
    }
    return stated;
}

Program *partition(Partitioner *partitioner, const Propagation *shardings, PartitionOptions options) {
    Catalog *catalog = &partitioner->catalog;
    const Flow *flow = catalog->flow;
    Search search = {.catalog = catalog,
                     .layouts = &catalog->layouts,
                     .flow = flow,
                     .shardings = shardings,
                     .arena = arena_open(catalog->cx),
                     .frugal = options.frugal,
                     .effort = effort_for(flow, 0)};
    search.key.arena = search.arena;
    search.stated = stated_layouts(&search);
    search_fold(&search);
    search.effort = effort_for(flow, search.order.count);
    search_list_options(&search);
    search_pass_messages(&search);
    search_improve_locally(&search);
    Program *program = emit_program(&search);
    if (options.moves) {
        *options.moves = constraints_new(flow->graph);
        search_spell_moves(&search, options.moves);
    }
    arena_close(search.arena);
    return program;
}

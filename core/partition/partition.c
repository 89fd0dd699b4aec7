#include "core/partition/partition.h"

#include <math.h>

#include "core/partition/attempt.h"
#include "core/partition/emit.h"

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
    Flow *flow = flow_build(cx, graph, setup);
    Partitioner *partitioner = NEW(cx->lasting, Partitioner);
    partitioner->catalog = (Catalog){
        .cx = cx,
        .flow = flow,
        .rules = rules,
        .model = model,
        .forbidden = setup.forbidden,
        .layouts = {.cx = cx,
                    .resharder = setup.resharder ? setup.resharder : resharder_new(cx, model, setup.forbidden),
                    .byte_seconds = byte_seconds(model, flow->everywhere->mesh)},
        .memo = spmd_memo_new(cx),
        .scratch = arena_open(cx),
        .choices = arena_open(cx),
        .key = {.arena = cx->lasting}};
    FOR_EACH (id, flow->order) {
        context_tick(cx);
        FlowNode *node = &flow->nodes.items[*id];
        if (node->role == ROLE_OP)
            node->kind = catalog_kind(&partitioner->catalog, node);
    }
    return partitioner;
}

static Layout **stated_layouts(Search *search) {
    const Flow *flow = search->flow;
    Layout **stated = arena_alloc_raw(search->arena, flow->wires.count, sizeof(Layout *));
    for (WireId id = 0; id < flow->wires.count; id++) {
        const Wire *wire = &flow->wires.items[id];
        stated[id] = wire->free_depth ? NULL
                                      : layout_stated(search->layouts, graph_type(flow->graph, wire->value),
                                                      search->shardings->values[wire->value], wire->zone);
    }
    return stated;
}

static Search search_new(Partitioner *partitioner, const Propagation *shardings, Prices prices) {
    Catalog *catalog = &partitioner->catalog;
    Search search = {.catalog = catalog,
                     .layouts = &catalog->layouts,
                     .flow = catalog->flow,
                     .shardings = shardings,
                     .prices = prices,
                     .arena = arena_open(catalog->cx)};
    search.key.arena = search.arena;
    search.stated = stated_layouts(&search);
    return search;
}

static void search_run(Search *search) {
    search_fold(search);
    search_list_options(search);
    search_pass_messages(search);
    search_improve_locally(search);
    ledger_reprice(search, PRICING_PLANNED);
    FOR_EACH (unit, search->order)
        (*unit)->earlier = 0; // as propagated
    search_restore_better(search);
    search_improve_locally(search);
    ledger_close(search);
}

static double spare_product_seconds(const Search *search) {
    double seconds = 0;
    FOR_EACH (unit, search->order) {
        double chosen = (*unit)->items[(*unit)->chosen].candidate->strategy->product_seconds, fewest = chosen;
        FOR_EACH (option, **unit)
            fewest = fmin(fewest, option->candidate->strategy->product_seconds);
        seconds += (chosen - fewest) * (*unit)->runs;
    }
    return seconds;
}

static double held_bytes(Search *search) {
    double bytes = 0;
    FOR_EACH (each, search->order) {
        const Unit *unit = *each;
        const FlowNode *node = &search->flow->nodes.items[unit->first_node];
        if (node_holds_for_long(search->flow, node))
            bytes += fmax(unit_layouts(unit)[0]->bytes - search->stated[node->first_wire]->bytes, 0) * unit->runs /
                     search->flow->scopes.items[node->scope].runs;
        for (const Bundle *bundle = unit->bundles; bundle; bundle = bundle->next)
            for (uint32_t i = 0; bundle->inner_price > 0 && i < bundle->demand_count; i++)
                bytes += ledger_stays_inside(search, bundle, i) ? 0 : bundle->demands[i].layout->bytes;
    }
    return bytes;
}

Attempt partition_once(Partitioner *partitioner, const Propagation *shardings, Prices prices, bool spells_moves) {
    Search search = search_new(partitioner, shardings, prices);
    search_run(&search);
    Attempt attempt = {.program = emit_program(&search),
                       .held_bytes = held_bytes(&search),
                       .spare_product_seconds = spare_product_seconds(&search)};
    if (spells_moves)
        attempt.moves = search_spell_moves(&search);
    arena_close(search.arena);
    return attempt;
}

CostModel *partitioner_model(const Partitioner *partitioner) {
    return partitioner->catalog.model;
}

// Tells a gather that an op forces from a reshard that was chosen.
#include "core/partition/emit.h"

enum { MAX_HOPS = 16 }; // a gather may have been moved this far ahead of its op, to where the data is smaller

static bool takes_as_is(Search *search, const Node *node, uint32_t input, Layout *layout) {
    if (node->kind->ways.count == 0)
        return false;
    Layout **given = arena_alloc(search->arena, node_tensor_count(node), sizeof(Layout *));
    given[input] = layout;
    FOR_EACH (strategy, *strategies_suggested(search->catalog, node->kind, given, (int)input))
        if ((*strategy)->layouts[input] == layout)
            return true;
    return false;
}

static const char *cause_of(Search *search, const Node *node, uint32_t input, const Layout *layout) {
    const Kind *kind = node->kind;
    const Rule *rule = kind->ways.count ? rules_for(search->catalog->rules, search->flow->graph, kind->op) : NULL;
    if (!rule)
        return "it has no sharding rule";
    for (uint32_t d = 0; d < rule->tensors[input].rank; d++)
        FOR_EACH (factor, rule->tensors[input].dims[d])
            if (sharding_axes(layout->sharding, d).count && rule->factors[*factor].kind == FACTOR_NEED_REPLICATION)
                return "it needs the whole of a dimension that is sharded";
    return "it cannot run on shards of these sizes";
}

void transfer_note_fallback(Search *search, uint32_t use, Transfer *transfer) {
    const Flow *flow = search->flow;
    if (sharding_tile_count(transfer->to) >= sharding_tile_count(transfer->from))
        return;
    for (int hop = 0; hop < MAX_HOPS; hop++) {
        NodeId id = flow->uses.items[use].node;
        const Node *node = &flow->nodes.items[id];
        uint32_t input = use - node->first_use;
        if (node->role != NODE_OP)
            return;
        Layout *stated = layout_with_unreduced(search->layouts, search->stated[flow->uses.items[use].wire], (Axes){0});
        if (search_chosen(search, id)->layouts[input]->bytes <= stated->bytes)
            return;
        if (!takes_as_is(search, node, input, stated)) {
            transfer->kind = TRANSFER_FALLBACK;
            transfer->op = node->op;
            transfer->cause = cause_of(search, node, input, stated);
            return;
        }
        if (node->output_count != 1 || flow->wires.items[node->first_wire].readers == 0)
            return;
        use = flow->readers[flow->wires.items[node->first_wire].first_reader];
    }
}

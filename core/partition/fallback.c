// Tells a gather that an op forces from a reshard that was chosen.
#include "core/partition/emit.h"

enum { MAX_STEPS = 64 }; // a gather may have moved well ahead of its op: out of a loop, or to where data is smaller

enum { MOST_OPERANDS_ASKED = 16 };

static bool takes_as_is(Search *search, const FlowNode *node, uint32_t input, Layout *layout) {
    if (node->kind->ways.count == 0)
        return false;
    // To ask takes time in the number of operands, so the later ones of a wide op are judged like its first.
    if (input >= MOST_OPERANDS_ASKED && graph_type(node->kind->graph, node->kind->op->operands[0]) != layout->type)
        return true;
    input = input < MOST_OPERANDS_ASKED ? input : 0;
    const void *key[] = {node->kind, layout, node->kind->op->operands + input};
    void **known = table_slot(search->arena, &search->takes, (const void *)key, sizeof key);
    if (*known)
        return *known == layout;
    *known = search;
    Layout **given = arena_alloc(search->arena, node_tensor_count(node), sizeof(Layout *));
    given[input] = layout;
    FOR_EACH (strategy, *strategies_suggested(search->catalog, node->kind, given, (int)input))
        if ((*strategy)->layouts[input] == layout)
            *known = layout;
    return *known == layout;
}

static const char *cause_of(Arena *arena, const FlowNode *node, uint32_t input, const Layout *layout) {
    const Kind *kind = node->kind;
    const Rule *rule = kind->rule;
    if (!rule)
        return "it has no sharding rule";
    if (!kind->ways.count)
        return "shardd cannot split this form of it";
    int uneven = -1, moved = -1;
    for (uint32_t d = 0; d < rule->tensors[input].rank; d++) {
        int64_t shards = axes_size(sharding_axes(layout->sharding, d));
        DimFactors factors = rule->tensors[input].dims[d];
        for (uint32_t i = 0; i < factors.count && shards > 1; i++) {
            const Factor *factor = &rule->factors[factors.items[i]];
            if (factor->kind == FACTOR_NEED_REPLICATION)
                return arena_format(arena, "it needs the whole of dimension %u", d).data;
            uneven = factors.count > 1 && i == 0 && factor->size % shards ? (int)d : uneven;
            moved = factor->kind == FACTOR_PERMUTATION ? (int)d : moved;
        }
    }
    if (uneven >= 0)
        return arena_format(arena, "it regroups dimension %d into parts that its shards do not divide", uneven).data;
    return moved < 0
               ? "shardd has no way to run it with these dimensions sharded together"
               : arena_format(arena, "along dimension %d a shard would need elements from too many others", moved).data;
}

bool search_has_forcing_op(Search *search) {
    FOR_EACH (each, search->order) {
        const FlowNode *node = &search->flow->nodes.items[(*each)->first_node];
        for (uint32_t i = 0; node->role == ROLE_OP && i < node->input_count; i++) {
            const Layout *stated = search->stated[flow_use(search->flow, node, i)->wire];
            if (stated && unit_layouts(*each)[i]->bytes > stated->bytes &&
                !takes_as_is(search, node, i, layout_finished(search->layouts, stated)))
                return true;
        }
    }
    return false;
}

// Follows a wire for as long as it is held in larger shards than propagation gave it.
static bool find_forcing_op(Search *search, WireId id, Transfer *transfer, int *steps_left) {
    const Flow *flow = search->flow;
    const Wire *wire = &flow->wires.items[id];
    for (uint32_t r = 0; r < wire->readers && --*steps_left > 0; r++) {
        uint32_t use = flow->readers[wire->first_reader + r];
        const FlowNode *node = &flow->nodes.items[flow->uses.items[use].node];
        uint32_t input = use - node->first_use;
        if (search_chosen(search, flow->uses.items[use].node)->layouts[input]->bytes <= search->stated[id]->bytes)
            continue;
        Layout *stated = layout_finished(search->layouts, search->stated[id]);
        if (node->role == ROLE_OP && !takes_as_is(search, node, input, stated)) {
            transfer->op = node->op;
            transfer->cause = cause_of(search->catalog->cx->lasting, node, input, stated);
            return true;
        }
        for (uint32_t i = 0; i<node->output_count && * steps_left> 0; i++)
            if (find_forcing_op(search, node->first_wire + i, transfer, steps_left))
                return true;
    }
    return false;
}

void transfer_note_fallback(const Emitter *emitter, uint32_t use, Transfer *transfer) {
    Search *search = emitter->search;
    int steps_left = MAX_STEPS;
    if (emitter->has_forcing_op && sharding_tile_count(transfer->to) < sharding_tile_count(transfer->from) &&
        find_forcing_op(search, search->flow->uses.items[use].wire, transfer, &steps_left))
        transfer->kind = TRANSFER_FALLBACK;
}

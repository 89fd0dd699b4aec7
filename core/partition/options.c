// Lists each node's options. Layouts spread along the wires, forwards and then backwards, for as long as an estimate
// says that they might save something.
#include <math.h>

#include "core/partition/search.h"

enum {
    FEW_OPTIONS = 6,
    MANY_OPTIONS = 16,
    ROOM = 96,
    MAX_LEADS = 8,    // tensors of one node that may bring it new layouts
    MAX_READERS = 16, // likewise, uses of one wire
};

// In bytes sent, for each byte by which a result outgrows its propagated shard.
static const double GROWTH_PRICE = 0.004, FRUGAL_GROWTH_PRICE = 0.5;
// Likewise for each byte of a result that is not laid out as propagated, so that a tie keeps to the shardings.
static const double DEVIATION_PRICE = 1e-5;

typedef struct {
    Search *search;
    uint32_t limit;
    bool forwards, knows_down;
    VEC(Layout *) given;
    const Node *node;
    Option items[ROOM];
    uint32_t count;
} Lister;

static double runs_of(const Search *search, uint32_t use) {
    return search->bundles.items[search->bundle_of[use]].runs;
}

// What it costs to bring `layout` to a use. A producer's cost is spread over its readers, so that it counts once.
static double arrival(Search *search, uint32_t use, const Layout *layout) {
    if (search->bundle_of[use] == NO_ID)
        return 0;
    WireId wire = search->flow->uses.items[use].wire;
    const Options *producer = search_producer(search, wire);
    double best = producer->count ? INFINITY : 0, share = 1.0 / search->flow->wires.items[wire].readers;
    FOR_EACH (option, *producer)
        best = least(best, option->up * share +
                               runs_of(search, use) *
                                   layout_seconds(search->layouts, option_output(search, option, wire), layout));
    return best;
}

static double departure(Search *search, WireId id, Layout *layout) {
    const Wire *wire = &search->flow->wires.items[id];
    double total = 0;
    for (uint32_t r = 0; r < wire->readers; r++) {
        uint32_t use = search->flow->readers[wire->first_reader + r];
        const Options *consumer = search_consumer(search, use);
        double best = INFINITY, share = 1.0 / search->flow->nodes.items[search->flow->uses.items[use].node].input_count;
        FOR_EACH (option, *consumer)
            best = least(best, (option->down + option->cost) * share +
                                   runs_of(search, use) *
                                       layout_seconds(search->layouts, layout, option_input(search, option, use)));
        total += best;
    }
    return total;
}

static double own_cost(const Lister *lister, const Strategy *strategy) {
    const Search *search = lister->search;
    const Node *node = lister->node;
    double bytes = 0;
    for (uint32_t i = 0; i < node->output_count; i++) {
        const Layout *stated = search->stated[node->first_wire + i], *made = strategy->layouts[node->input_count + i];
        if (made != stated)
            bytes += DEVIATION_PRICE * (stated->bytes + 1) +
                     (search->frugal ? FRUGAL_GROWTH_PRICE : GROWTH_PRICE) * fmax(made->bytes - stated->bytes, 0);
    }
    return (strategy->seconds + bytes * search->layouts->byte_seconds) * search->flow->scopes.items[node->scope].runs;
}

static void add(Lister *lister, const Strategy *strategy) {
    for (uint32_t i = 0; i < lister->count; i++)
        if (lister->items[i].strategy == strategy)
            return;
    if (lister->count < ROOM)
        lister->items[lister->count++] = (Option){.strategy = strategy, .cost = own_cost(lister, strategy)};
}

static void add_uniform(Lister *lister, Layout *layout) {
    FOR_EACH (slot, lister->given)
        *slot = layout;
    add(lister, strategy_plain(lister->search->catalog, lister->given.items, lister->given.count));
}

// A constraint places the shards. A sum may still be finished after it, along the axes that it leaves free.
static void add_pin(Lister *lister, const Layout *nearby) {
    Layout *stated = lister->search->stated[lister->node->first_wire];
    if (!layout_is_pending(nearby) || layout_is_maximal(stated))
        return;
    Sharding draft = *stated->sharding;
    if (draft.mesh != nearby->sharding->mesh)
        return;
    AxisList unreduced = {.count = 0};
    axes_append_all(&unreduced, draft.unreduced);
    FOR_EACH (ref, nearby->sharding->unreduced)
        if (sharding_leaves_free(stated->sharding, *ref))
            axes_append(&unreduced, *ref);
    axes_sort(&unreduced);
    add_uniform(lister, layout_with_unreduced(lister->search->layouts, stated, axes_of(&unreduced)));
}

static void add_suggested(Lister *lister, int lead, Layout *layout) {
    Search *search = lister->search;
    for (uint32_t t = 0; t < lister->given.count; t++)
        lister->given.items[t] =
            (int)t == lead ? layout
                           : search->stated[flow_wire(search->flow, lister->node, t) - search->flow->wires.items];
    const Strategies *found = strategies_suggested(search->catalog, lister->node->kind, lister->given.items, lead);
    FOR_EACH (strategy, *found)
        add(lister, *strategy);
}

// Adds the options that take or give a tensor in a neighbour's layout.
static void add_matching(Lister *lister, uint32_t tensor, Layout *layout) {
    for (uint32_t i = 0; i < lister->count; i++)
        if (lister->items[i].strategy->layouts[tensor] == layout)
            return;
    NodeRole role = lister->node->role;
    if (role == NODE_OP)
        add_suggested(lister, (int)tensor, layout);
    else if (layout->combiner == OP_ADD && role == NODE_PIN)
        add_pin(lister, layout);
    else if (layout->combiner == OP_ADD && !layout_is_maximal(layout))
        add_uniform(lister, layout);
}

static void add_for_producers(Lister *lister) {
    Search *search = lister->search;
    for (uint32_t i = 0; i < lister->node->input_count && i < MAX_LEADS; i++) {
        WireId wire = flow_use(search->flow, lister->node, i)->wire;
        FOR_EACH (option, *search_producer(search, wire))
            if (option->promising)
                add_matching(lister, i, option_output(search, option, wire));
    }
}

static void add_for_consumers(Lister *lister) {
    Search *search = lister->search;
    const Node *node = lister->node;
    for (uint32_t i = 0; i < node->output_count && i < MAX_LEADS; i++) {
        const Wire *wire = &search->flow->wires.items[node->first_wire + i];
        for (uint32_t r = 0; r < wire->readers && r < MAX_READERS; r++) {
            uint32_t use = search->flow->readers[wire->first_reader + r];
            FOR_EACH (option, *search_consumer(search, use))
                if (option->promising)
                    add_matching(lister, node->input_count + i, option_input(search, option, use));
        }
    }
}

static bool is_fixed(const Node *node) {
    return node->role != NODE_OP && node->role != NODE_PIN && node->role != NODE_CARRY && node->role != NODE_JOIN;
}

static void add_first(Lister *lister) {
    const Node *node = lister->node;
    if (is_fixed(node))
        add(lister, search_fixed_strategy(lister->search, node));
    else if (node->role == NODE_OP)
        add_suggested(lister, EVERY_TENSOR, NULL);
    else
        for (uint32_t i = 0; i < node->output_count; i++)
            add_uniform(lister, lister->search->stated[node->first_wire + i]);
}

// Until the consumers have been looked at, they are taken to want the propagated layouts.
static void estimate(Lister *lister, Option *option) {
    Search *search = lister->search;
    const Node *node = lister->node;
    Layout *const *layouts = option->strategy->layouts;
    option->up = option->cost;
    option->down = 0;
    for (uint32_t i = 0; i < node->input_count; i++)
        option->up += arrival(search, node->first_use + i, layouts[i]);
    for (uint32_t i = 0; i < node->output_count; i++) {
        Layout *made = layouts[node->input_count + i];
        WireId wire = node->first_wire + i;
        option->down += lister->knows_down ? departure(search, wire, made)
                                           : search->flow->scopes.items[node->scope].runs *
                                                 layout_seconds(search->layouts, made, search->stated[wire]);
    }
}

static void keep_best(Lister *lister) {
    for (uint32_t i = 1; i < lister->count; i++) {
        Option option = lister->items[i];
        uint32_t place = i;
        for (; place > 0 && option.up + option.down < lister->items[place - 1].up + lister->items[place - 1].down;
             place--)
            lister->items[place] = lister->items[place - 1];
        lister->items[place] = option;
    }
    lister->count = lister->count < lister->limit ? lister->count : lister->limit;
}

// What it costs to turn the layouts of one option into another's, on the side that the pass is heading for.
static double conversion(Lister *lister, const Option *from, const Option *to) {
    const Node *node = lister->node;
    double seconds = 0;
    uint32_t first = lister->forwards ? node->input_count : 0;
    for (uint32_t t = first; t < (lister->forwards ? node_tensor_count(node) : node->input_count); t++)
        if (lister->forwards || lister->search->bundle_of[node->first_use + t] != NO_ID)
            seconds += layout_seconds(lister->search->layouts, from->strategy->layouts[t], to->strategy->layouts[t]);
    return seconds * lister->search->flow->scopes.items[node->scope].runs;
}

// An option promises something if it would beat the best were the rest of its way free, and if the best option
// followed by a reshard does not do as well.
static bool promises(Lister *lister, const Option *option) {
    const Option *best = &lister->items[0];
    if (option == best)
        return true;
    if (lister->forwards)
        return option->up < best->up + conversion(lister, best, option);
    double rest = option->cost + option->down;
    return rest < best->up + best->down && rest < best->cost + best->down + conversion(lister, option, best);
}

// Only differences matter, and keeping them small keeps them exact.
static void settle(Lister *lister) {
    double least_up = INFINITY, least_down = INFINITY;
    for (uint32_t i = 0; i < lister->count; i++) {
        Option *option = &lister->items[i];
        option->promising = promises(lister, option);
        least_up = least(least_up, option->up);
        least_down = least(least_down, option->down);
    }
    for (uint32_t i = 0; i < lister->count; i++) {
        lister->items[i].up -= least_up;
        lister->items[i].down -= least_down;
    }
}

static void visit(Lister *lister, NodeId id) {
    Search *search = lister->search;
    Options *options = &search->options[id];
    const Node *node = lister->node = &search->flow->nodes.items[id];
    context_tick(search->catalog->cx);
    if (options->count && is_fixed(node))
        return;
    VEC_RESERVE(search->arena, lister->given, node_tensor_count(node));
    lister->given.count = node_tensor_count(node);
    for (lister->count = 0; lister->count < options->count; lister->count++)
        lister->items[lister->count] = options->items[lister->count];
    if (options->count == 0 || (lister->knows_down && options->count == lister->limit))
        add_first(lister);
    if (!is_fixed(node))
        (lister->forwards ? add_for_producers : add_for_consumers)(lister);
    for (uint32_t i = 0; lister->count > 1 && i < lister->count; i++)
        estimate(lister, &lister->items[i]);
    keep_best(lister);
    settle(lister);
    if (lister->count > options->count)
        options->items = arena_alloc_raw(search->arena, lister->count, sizeof(Option));
    memcpy(options->items, lister->items, lister->count * sizeof(Option));
    options->count = lister->count;
}

void search_list_options(Search *search) {
    const Flow *flow = search->flow;
    Lister lister = {.search = search, .limit = search->thorough ? MANY_OPTIONS : FEW_OPTIONS};
    for (int round = 0; round < (search->thorough ? 2 : 1); round++) {
        lister.forwards = true;
        FOR_EACH (id, flow->order)
            visit(&lister, *id);
        lister.forwards = false;
        lister.knows_down = true;
        for (uint32_t i = flow->order.count; i-- > 0;)
            visit(&lister, flow->order.items[i]);
    }
}

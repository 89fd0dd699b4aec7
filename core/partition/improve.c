// Changes to the chosen options that are kept only if the ledger says they pay.
#include <math.h>

#include "core/partition/search.h"

enum {
    MAX_CHAIN = 24,    // changes that are tried together
    MAX_FRONTIER = 48, // nodes next to them
    MAX_SIBLINGS = 12, // readers of one wire that a chain looks at
};

// Rounding must not pass for a gain, or changes could go round for ever.
static bool is_gain(const Search *search, double growth, double turnover) {
    return growth < -1e-9 * turnover - 1e-7 * search->layouts->byte_seconds;
}

typedef struct {
    NodeId node;
    uint32_t option; // to go back to
} Change;

typedef struct {
    Search *search;
    const uint32_t *proposal;
    bool *seen_nodes, *seen_wires;
    VEC(Change) part;
} Adopter;

static void include_if_different(Adopter *adopter, NodeId node) {
    uint32_t chosen = adopter->search->options[node].chosen;
    if (adopter->seen_nodes[node] || chosen == adopter->proposal[node])
        return;
    adopter->seen_nodes[node] = true;
    VEC_PUSH(adopter->search->arena, adopter->part, (Change){node, chosen});
}

// Two nodes belong together if both would see a wire in another layout.
static void include_neighbours(Adopter *adopter, NodeId id) {
    const Flow *flow = adopter->search->flow;
    const Node *node = &flow->nodes.items[id];
    const Strategy *now = search_chosen(adopter->search, id);
    const Strategy *proposed = adopter->search->options[id].items[adopter->proposal[id]].strategy;
    for (uint32_t t = 0; t < node_tensor_count(node); t++) {
        const Wire *wire = flow_wire(flow, node, t);
        bool *seen = &adopter->seen_wires[wire - flow->wires.items];
        if (*seen || now->layouts[t] == proposed->layouts[t])
            continue;
        *seen = true;
        include_if_different(adopter, wire->node);
        for (uint32_t r = 0; r < wire->readers; r++)
            include_if_different(adopter, flow->uses.items[flow->readers[wire->first_reader + r]].node);
    }
}

void search_adopt_better(Search *search, const uint32_t *proposal) {
    Adopter adopter = {.search = search,
                       .proposal = proposal,
                       .seen_nodes = NEW_ARRAY(search->arena, bool, search->flow->nodes.count),
                       .seen_wires = NEW_ARRAY(search->arena, bool, search->flow->wires.count)};
    FOR_EACH (id, search->flow->order) {
        adopter.part.count = 0;
        include_if_different(&adopter, *id);
        for (uint32_t i = 0; i < adopter.part.count; i++)
            include_neighbours(&adopter, adopter.part.items[i].node);
        double growth = 0;
        FOR_EACH (change, adopter.part)
            growth += ledger_choose(search, change->node, proposal[change->node]);
        for (uint32_t i = 0; growth > 0 && i < adopter.part.count; i++)
            ledger_choose(search, adopter.part.items[i].node, adopter.part.items[i].option);
    }
}

// A change that costs something may open the way to others that save more, as in Kernighan and Lin's method: make the
// best change next to those made so far, again and again, and then go back to where the total was least.
typedef struct {
    Search *search;
    Change made[MAX_CHAIN];
    uint32_t length;
    struct {
        NodeId node;
        uint32_t tensor;
        const Layout *layout; // that would match the change beside it
    } frontier[MAX_FRONTIER];
    uint32_t frontier_count;
} Chain;

static bool is_in_chain(const Chain *chain, NodeId node) {
    for (uint32_t i = 0; i < chain->length; i++)
        if (chain->made[i].node == node)
            return true;
    return false;
}

static void consider(Chain *chain, NodeId node, uint32_t tensor, const Layout *layout) {
    if (chain->frontier_count == MAX_FRONTIER || chain->search->options[node].count < 2 ||
        search_chosen(chain->search, node)->layouts[tensor] == layout || is_in_chain(chain, node))
        return;
    chain->frontier[chain->frontier_count].node = node;
    chain->frontier[chain->frontier_count].tensor = tensor;
    chain->frontier[chain->frontier_count++].layout = layout;
}

static double extend(Chain *chain, NodeId id, uint32_t option) {
    Search *search = chain->search;
    const Flow *flow = search->flow;
    const Node *node = &flow->nodes.items[id];
    const Strategy *before = search_chosen(search, id);
    chain->made[chain->length++] = (Change){id, search->options[id].chosen};
    double growth = ledger_choose(search, id, option);
    for (uint32_t t = 0; t < node_tensor_count(node); t++) {
        const Layout *layout = search_chosen(search, id)->layouts[t];
        const Wire *wire = flow_wire(flow, node, t);
        if (layout == before->layouts[t] || wire->free_depth)
            continue;
        const Node *producer = &flow->nodes.items[wire->node];
        consider(chain, wire->node, producer->input_count + (uint32_t)(wire - flow->wires.items) - producer->first_wire,
                 layout);
        for (uint32_t r = 0; r < wire->readers && r < MAX_SIBLINGS; r++) {
            uint32_t use = flow->readers[wire->first_reader + r];
            NodeId reader = flow->uses.items[use].node;
            consider(chain, reader, use - flow->nodes.items[reader].first_use, layout);
        }
    }
    return growth;
}

// The node is NO_ID if nothing next to the chain can follow it.
static Change best_next(Chain *chain) {
    Search *search = chain->search;
    Change best = {NO_ID, 0};
    double least_growth = INFINITY;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < chain->frontier_count; i++) {
        NodeId node = chain->frontier[i].node;
        const Options *options = &search->options[node];
        uint32_t chosen = options->chosen;
        double growth = 0;
        for (uint32_t o = 0; o < options->count && !is_in_chain(chain, node); o++) {
            if (options->items[o].strategy->layouts[chain->frontier[i].tensor] != chain->frontier[i].layout)
                continue;
            growth += ledger_choose(search, node, o);
            if (growth < least_growth) {
                least_growth = growth;
                best = (Change){node, o};
            }
        }
        if (options->chosen != chosen)
            chain->frontier[kept++] = chain->frontier[i];
        ledger_choose(search, node, chosen);
    }
    chain->frontier_count = kept;
    return best;
}

static bool try_chain(Search *search, Change first, uint32_t longest) {
    Chain chain;
    chain.search = search;
    chain.length = chain.frontier_count = 0;
    double growth = 0, turnover = 0, least_growth = 0;
    uint32_t keep = 0;
    for (Change next = first; next.node != NO_ID; next = best_next(&chain)) {
        double step = extend(&chain, next.node, next.option);
        growth += step;
        turnover += fabs(step);
        if (is_gain(search, growth - least_growth, turnover)) {
            least_growth = growth;
            keep = chain.length;
        }
        if (chain.length == longest)
            break;
    }
    while (chain.length > keep) {
        Change back = chain.made[--chain.length];
        ledger_choose(search, back.node, back.option);
    }
    return keep > 0;
}

// A chain is worth starting only where something is paid: for a reshard, or for an option dearer than the cheapest.
static bool could_save(const Search *search, NodeId id, uint32_t option) {
    const Node *node = &search->flow->nodes.items[id];
    const Options *options = &search->options[id];
    const Option *now = &options->items[options->chosen], *other = &options->items[option];
    if (other->cost < now->cost)
        return true;
    for (uint32_t t = 0; t < node_tensor_count(node); t++) {
        WireId wire = (WireId)(flow_wire(search->flow, node, t) - search->flow->wires.items);
        for (uint32_t b = search->first_bundle[wire]; b < search->first_bundle[wire + 1]; b++)
            if (now->strategy->layouts[t] != other->strategy->layouts[t] && search->bundles.items[b].cost > 0)
                return true;
    }
    return false;
}

static bool sweep(Search *search, uint32_t longest, uint64_t work_limit) {
    bool improved = false;
    FOR_EACH (id, search->flow->order) {
        const Options *options = &search->options[*id];
        for (uint32_t o = 0; options->count > 1 && o < options->count && search->work < work_limit; o++)
            if (o != options->chosen && could_save(search, *id, o))
                improved |= try_chain(search, (Change){*id, o}, longest);
    }
    return improved;
}

void search_improve_locally(Search *search) {
    // Counted in changes and not in seconds, so that a request always gets the same answer.
    uint64_t work_limit = search->work + (search->thorough ? 1000000 : 8 * (uint64_t)search->flow->order.count);
    sweep(search, 1, work_limit);
    while (search->thorough && sweep(search, MAX_CHAIN, work_limit))
        continue;
}

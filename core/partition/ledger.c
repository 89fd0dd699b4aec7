// The exact cost of the options chosen so far. A wire is resharded once for each layout that a bundle demands.
#include "core/partition/search.h"

enum {
    MAX_SOURCES = 8,   // how many earlier demands a reshard may start from
    FRUGAL_SPAN = 256, // how many nodes a copy may outlive when memory is short
    RECENT_BUNDLES = 8,
};

// A reshard leaves the loops around its use, but not a branch, which may never run.
static ScopeId home_of(const Search *search, const Use *use, const Wire *wire) {
    ScopeId scope = use->scope;
    while (!search->frugal && scope != wire->scope && search->flow->scopes.items[scope].is_loop)
        scope = search->flow->scopes.items[scope].parent;
    return scope;
}

static void bundle_readers(Search *search, WireId id, const uint32_t *position, uint32_t *started_at) {
    const Wire *wire = &search->flow->wires.items[id];
    uint32_t first = search->first_bundle[id] = search->bundles.count;
    for (uint32_t r = 0; r < wire->readers; r++) {
        uint32_t use_id = search->flow->readers[wire->first_reader + r];
        const Use *use = &search->flow->uses.items[use_id];
        ScopeId home = home_of(search, use, wire);
        uint32_t found = NO_ID, end = search->bundles.count;
        for (uint32_t b = end; b > first && b + RECENT_BUNDLES > end && found == NO_ID; b--)
            if (search->bundles.items[b - 1].scope == home &&
                (!search->frugal || position[use->node] - started_at[b - 1] < FRUGAL_SPAN))
                found = b - 1;
        if (found == NO_ID) {
            started_at[found = end] = position[use->node];
            VEC_PUSH(search->arena, search->bundles,
                     (Bundle){.wire = id, .scope = home, .runs = search->flow->scopes.items[home].runs});
        }
        search->bundle_of[use_id] = found;
        search->bundles.items[found].demand_count++;
    }
}

void ledger_open(Search *search) {
    const Flow *flow = search->flow;
    Arena *arena = search->arena;
    uint32_t *position = NEW_ARRAY(arena, uint32_t, flow->nodes.count);
    for (uint32_t i = 0; i < flow->order.count; i++)
        position[flow->order.items[i]] = i;
    uint32_t *started_at = arena_alloc_raw(arena, flow->uses.count, sizeof *started_at);
    search->first_bundle = arena_alloc_raw(arena, (size_t)flow->wires.count + 1, sizeof(uint32_t));
    search->bundle_of =
        memset(arena_alloc_raw(arena, flow->uses.count, sizeof(uint32_t)), 0xff, flow->uses.count * sizeof(uint32_t));
    VEC_RESERVE(arena, search->bundles, flow->wires.count);
    for (WireId id = 0; id < flow->wires.count; id++)
        bundle_readers(search, id, position, started_at);
    search->first_bundle[flow->wires.count] = search->bundles.count;
    Demand *room = arena_alloc_raw(arena, flow->uses.count, sizeof *room);
    FOR_EACH (bundle, search->bundles) {
        bundle->demands = room;
        room += bundle->demand_count;
        bundle->demand_count = 0;
    }
}

// Larger shards come first, since smaller ones are often slices of them; so do terms of a sum, which can be finished.
static bool precedes(const Layout *a, const Layout *b) {
    if (layout_is_pending(a) != layout_is_pending(b))
        return layout_is_pending(a);
    return a->bytes != b->bytes ? a->bytes > b->bytes : a->sharding->id < b->sharding->id;
}

static void add_demand(Bundle *bundle, Layout *layout) {
    uint32_t place = 0;
    for (; place < bundle->demand_count; place++)
        if (bundle->demands[place].layout == layout) {
            bundle->demands[place].uses++;
            return;
        }
    for (; place > 0 && precedes(layout, bundle->demands[place - 1].layout); place--)
        bundle->demands[place] = bundle->demands[place - 1];
    bundle->demands[place] = (Demand){layout, 1, NO_ID};
    bundle->demand_count++;
}

static void drop_demand(Bundle *bundle, const Layout *layout) {
    uint32_t place = 0;
    while (bundle->demands[place].layout != layout)
        place++;
    if (--bundle->demands[place].uses)
        return;
    for (bundle->demand_count--; place < bundle->demand_count; place++)
        bundle->demands[place] = bundle->demands[place + 1];
}

static Layout *wire_layout(const Search *search, WireId wire) {
    const Options *producer = search_producer(search, wire);
    return producer->chosen == NO_ID ? NULL : option_output(search, &producer->items[producer->chosen], wire);
}

static double cheapest_way(Search *search, const Bundle *bundle, Layout *own, uint32_t index, int *source) {
    const Layout *wanted = bundle->demands[index].layout;
    double best = layout_seconds(search->layouts, own, wanted);
    *source = -1;
    for (uint32_t i = 0; best > 0 && i < index && i < MAX_SOURCES; i++) {
        double seconds = layout_seconds(search->layouts, bundle->demands[i].layout, wanted);
        if (seconds < best) {
            best = seconds;
            *source = (int)i;
        }
    }
    return best;
}

int ledger_source_of(Search *search, const Bundle *bundle, uint32_t index) {
    int source;
    cheapest_way(search, bundle, wire_layout(search, bundle->wire), index, &source);
    return source;
}

static double recost(Search *search, Bundle *bundle, Layout *own) {
    double seconds = 0, before = bundle->cost;
    int source;
    for (uint32_t i = 0; own && i < bundle->demand_count; i++)
        seconds += cheapest_way(search, bundle, own, i, &source);
    bundle->cost = seconds * bundle->runs;
    return bundle->cost - before;
}

double ledger_choose(Search *search, NodeId id, uint32_t option) {
    const Node *node = &search->flow->nodes.items[id];
    Options *options = &search->options[id];
    if (options->chosen == option)
        return 0;
    search->work++;
    context_tick(search->catalog->cx);
    const Option *before = options->chosen == NO_ID ? NULL : &options->items[options->chosen];
    const Option *after = option == NO_ID ? NULL : &options->items[option];
    double growth = (after ? after->cost : 0) - (before ? before->cost : 0);
    options->chosen = option;
    for (uint32_t t = 0; t < node_tensor_count(node); t++) {
        Layout *was = before ? before->strategy->layouts[t] : NULL, *is = after ? after->strategy->layouts[t] : NULL;
        if (was == is)
            continue;
        if (t >= node->input_count) {
            WireId wire = node->first_wire + t - node->input_count;
            for (uint32_t b = search->first_bundle[wire]; b < search->first_bundle[wire + 1]; b++)
                growth += recost(search, &search->bundles.items[b], is);
        } else if (search->bundle_of[node->first_use + t] != NO_ID) {
            Bundle *bundle = &search->bundles.items[search->bundle_of[node->first_use + t]];
            if (was)
                drop_demand(bundle, was);
            if (is)
                add_demand(bundle, is);
            growth += recost(search, bundle, wire_layout(search, bundle->wire));
        }
    }
    return growth;
}

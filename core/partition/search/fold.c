// Folds the flow into units and bundles. Any folding leaves the ledger exact, since each bundle counts the wires that
// it stands for; a coarser one only narrows the choice.
#include "core/partition/search/candidates.h"

enum {
    WORK_PER_NODE = 3,   // as in SEARCH_BUDGET
    WORK_PER_UNIT = 500, // in a thorough search; a graph that can afford that for each node is not folded
    ALIKE_WITHIN = 2,    // nodes are folded if their surroundings agree this many wires out
    RECENT_SHARINGS = 8, // how many of a wire's sharings a use may join
};

// The readers of a sharing.
typedef struct {
    SharedUses *sharing;
    uint32_t first, last; // in Flow.readers
} Group;

typedef struct {
    Search *search;
    Arena *scratch;
    Table bundles;
    VEC(Group) groups; // of the wire at hand
    SharedUses *free_sharing;
    uint32_t *next; // by reader: the next of its group
} Folder;

static uint64_t mix(uint64_t a, uint64_t b) {
    uint64_t x = (a + b * 0x9E3779B97F4A7C15U) * 0xD6E8FEB86659FD93U;
    return x ^ x >> 32;
}

// Colour refinement: each round, a node's colour takes in those of its neighbours.
static uint64_t *colour_nodes(Folder *folder, CandidatePool *const *pools) {
    const Flow *flow = folder->search->flow;
    uint32_t count = flow->nodes.count;
    uint64_t *colours = NEW_ARRAY(folder->scratch, uint64_t, count),
             *next = arena_alloc_raw(folder->scratch, count, sizeof *next);
    struct Edge {
        NodeId from, to;
        uint32_t ports;
    } *edges = arena_alloc_raw(folder->scratch, flow->uses.count, sizeof *edges), *end = edges;
    FOR_EACH (use, flow->uses) {
        const Wire *wire = &flow->wires.items[use->wire];
        if (!wire->free_depth)
            *end++ = (struct Edge){wire->node, use->node,
                                   2 * (uint32_t)(use - flow->uses.items - flow->nodes.items[use->node].first_use) + 1};
    }
    FOR_EACH (id, flow->order)
        colours[*id] = mix(pools[*id]->id, (uint64_t)(1024 * flow->scopes.items[flow->nodes.items[*id].scope].runs));
    for (uint32_t round = 0; round < ALIKE_WITHIN; round++) {
        context_poll(folder->search->catalog->cx);
        memcpy(next, colours, count * sizeof *next);
        for (const struct Edge *edge = edges; edge < end; edge++) {
            next[edge->to] += mix(colours[edge->from], edge->ports);
            next[edge->from] += mix(colours[edge->to], edge->ports + 1);
        }
        uint64_t *spare = colours;
        colours = next;
        next = spare;
    }
    return colours;
}

static void make_units(Folder *folder) {
    Search *search = folder->search;
    const Flow *flow = search->flow;
    CandidatePool **pools = arena_alloc(folder->scratch, flow->nodes.count, sizeof(CandidatePool *));
    FOR_EACH (id, flow->order)
        pools[*id] = pool_of(search, &flow->nodes.items[*id]);
    const uint64_t *colours =
        (uint64_t)flow->order.count * WORK_PER_UNIT > SEARCH_BUDGET ? colour_nodes(folder, pools) : NULL;
    Table units = {0};
    for (uint32_t step = 0; step < flow->order.count; step++) {
        NodeId id = flow->order.items[step];
        Unit *unit = search->unit_of[id];
        if (!unit) {
            uint64_t key[] = {colours ? colours[id] : id, pools[id]->id};
            void **slot = table_slot_of_words(folder->scratch, &units, key, COUNT_OF(key));
            if (!*slot)
                *slot = COPY_ARRAY(search->arena, &((Unit){.pool = pools[id], .chosen = NO_ID, .first_node = id}), 1);
            unit = search->unit_of[id] = *slot;
            unit->runs += flow->scopes.items[flow->nodes.items[id].scope].runs;
        }
        if (unit->first_node == id)
            VEC_PUSH(search->arena, search->order, unit);
    }
}

// A reshard leaves the loops around its use, but not a branch, which may never run.
static ScopeId home_of(const Search *search, const FlowUse *use, const Wire *wire) {
    ScopeId scope = use->scope;
    while (scope != wire->scope && search->flow->scopes.items[scope].is_loop)
        scope = search->flow->scopes.items[scope].parent;
    return scope;
}

static void group_readers(Folder *folder, const Wire *wire) {
    Search *search = folder->search;
    folder->groups.count = 0;
    for (uint32_t r = wire->first_reader; r < wire->first_reader + wire->readers; r++) {
        const FlowUse *use = &search->flow->uses.items[search->flow->readers[r]];
        ScopeId home = home_of(search, use, wire);
        uint32_t end = folder->groups.count;
        Group *group = NULL;
        for (uint32_t g = end; g > 0 && g + RECENT_SHARINGS > end && !group; g--)
            if (folder->groups.items[g - 1].sharing->scope == home)
                group = &folder->groups.items[g - 1];
        if (!group) {
            VEC_PUSH(folder->scratch, folder->groups, (Group){folder->free_sharing++, r, r});
            group = &folder->groups.items[end];
            *group->sharing = (SharedUses){.scope = home};
        }
        folder->next[group->last] = r;
        folder->next[group->last = r] = NO_ID;
        search->sharing_of[search->flow->readers[r]] = group->sharing;
    }
}

// The key lists the producer and its tensor, then each consumer and its input, and last a flag.
static Bundle *bundle_new(Search *search, const Signature *key) {
    const uint64_t *words = key->words.items;
    Unit *producer = search->unit_of[words[0] >> 32];
    uint32_t count = key->words.count - 2;
    Bundle *bundle = NEW(search->arena, Bundle);
    *bundle = (Bundle){.producer = producer,
                       .output = (uint32_t)words[0],
                       .links = NEW_ARRAY(search->arena, Connection, count),
                       .demands = NEW_ARRAY(search->arena, Demand, count),
                       .link_count = count,
                       .next = producer->bundles};
    for (uint32_t i = 0; i < count; i++) {
        Unit *consumer = search->unit_of[words[i + 1] >> 32];
        bundle->links[i] =
            (Connection){consumer, (uint32_t)words[i + 1], bundle, consumer->inputs, producer->readers, NULL, NULL};
        consumer->inputs = producer->readers = &bundle->links[i];
    }
    return producer->bundles = bundle;
}

static uint64_t port(const Search *search, NodeId node, uint32_t tensor) {
    return (uint64_t)search->unit_of[node]->first_node << 32 | tensor;
}

static void bundle_group(Folder *folder, WireId id, const Group *group) {
    Search *search = folder->search;
    const Flow *flow = search->flow;
    NodeId producer = flow->wires.items[id].node;
    Signature *key = &search->key;
    key->words.count = 0;
    signature_add(key, port(search, producer,
                            flow->nodes.items[producer].input_count + id - flow->nodes.items[producer].first_wire));
    uint32_t mark = ++search->marks;
    ScopeId home = group->sharing->scope, latest = NO_ID;
    double inner_runs = 0;
    bool is_hoisted = false;
    for (uint32_t r = group->first; r != NO_ID; r = folder->next[r]) {
        NodeId consumer = flow->uses.items[flow->readers[r]].node;
        uint32_t input = flow->readers[r] - flow->nodes.items[consumer].first_use;
        Unit *unit = search->unit_of[consumer];
        if (unit->mark != mark || unit->earlier != input)
            signature_add(key, port(search, consumer, input));
        unit->mark = mark;
        unit->earlier = input;
        ScopeId scope = flow->uses.items[flow->readers[r]].scope;
        inner_runs += scope == latest ? 0 : flow->scopes.items[scope].runs;
        is_hoisted |= (latest = scope) != home;
    }
    signature_add(key, is_hoisted);
    void **slot = signature_slot(key, folder->scratch, &folder->bundles);
    if (!*slot)
        *slot = bundle_new(search, key);
    Bundle *bundle = group->sharing->bundle = *slot;
    bundle->runs += (float)flow->scopes.items[home].runs;
    bundle->inner_runs += is_hoisted ? (float)inner_runs : 0;
    bundle->wire_count++;
}

// Most wires have one reader beside them, and a bundle that their producer has met before. Returns whether that was so.
static bool join_lone_reader(Folder *folder, WireId id, const Wire *wire) {
    Search *search = folder->search;
    const Flow *flow = search->flow;
    uint32_t use_id = flow->readers[wire->first_reader];
    const FlowUse *use = &flow->uses.items[use_id];
    const FlowNode *producer = &flow->nodes.items[wire->node];
    Bundle *bundle = search->unit_of[wire->node]->bundles; // its latest
    if (!bundle || bundle->link_count != 1 || use->scope != wire->scope || bundle->inner_runs > 0 ||
        bundle->output != producer->input_count + id - producer->first_wire ||
        bundle->links->consumer != search->unit_of[use->node] ||
        bundle->links->input != use_id - flow->nodes.items[use->node].first_use)
        return false;
    *(search->sharing_of[use_id] = folder->free_sharing++) = (SharedUses){use->scope, bundle, NULL};
    bundle->runs += (float)flow->scopes.items[use->scope].runs;
    bundle->wire_count++;
    return true;
}

static void price_bundles(const Search *search) {
    double byte_seconds = search->layouts->byte_seconds;
    FOR_EACH (unit, search->order)
        for (Bundle *bundle = (*unit)->bundles; bundle; bundle = bundle->next) {
            bundle->shared_price = bundle->runs * (float)search->prices.traffic;
            bundle->inner_price = bundle->inner_runs * (float)search->prices.traffic;
            bundle->bulk_price = (float)(bundle->wire_count * search->prices.bulk * byte_seconds);
            bundle->is_plain = bundle->inner_price == 0 && bundle->bulk_price == 0;
            bundle->holding_price = (float)(bundle->wire_count * search->prices.hoisting * byte_seconds);
        }
}

void search_fold(Search *search) {
    const Flow *flow = search->flow;
    Arena *scratch = arena_open(search->catalog->cx);
    Folder folder = {.search = search,
                     .scratch = scratch,
                     .next = arena_alloc_raw(scratch, flow->uses.count, sizeof(uint32_t)),
                     .free_sharing = arena_alloc_raw(search->arena, flow->uses.count, sizeof(SharedUses))};
    search->unit_of = arena_alloc(search->arena, flow->nodes.count, sizeof(Unit *));
    search->sharing_of = arena_alloc(search->arena, flow->uses.count, sizeof(SharedUses *));
    search->work += (uint64_t)WORK_PER_NODE * flow->order.count;
    make_units(&folder);
    for (WireId id = 0; id < flow->wires.count; id++) {
        context_tick(search->catalog->cx);
        const Wire *wire = &flow->wires.items[id];
        if (!wire->readers || (wire->readers == 1 && join_lone_reader(&folder, id, wire)))
            continue;
        group_readers(&folder, wire);
        FOR_EACH (group, folder.groups)
            bundle_group(&folder, id, group);
    }
    price_bundles(search);
    arena_close(scratch);
}

// One run's choice of a strategy for every node. It goes in steps:
//
//   fold.c     makes one unit of the nodes that look alike, so that a model's layers are decided together
//   options.c  lists a few strategies for each unit, and first chooses those that keep to the shardings
//   beliefs.c  estimates what each would cost the rest of the graph, and proposes other assignments
//   improve.c  keeps the parts of each that the exact cost (ledger.c) favours, and then tries local changes
//
// Those compare far too many reshards to plan each, so their times are guessed. The last comparison with the
// propagated shardings, and the local changes after it, use planned times.
#ifndef SHARDD_PARTITION_SEARCH_SEARCH_H
#define SHARDD_PARTITION_SEARCH_SEARCH_H

#include "core/ir/constrain.h"
#include "core/partition/strategy.h"
#include "core/propagate/propagate.h"

enum { MAX_OPTIONS = 16 };

// A graph of any size gets one budget of work, counted in options looked at and not in seconds, so that a request
// always gets the same answer. Listing, proposals and a first sweep of local changes are always done in full.
// Further changes are tried only while it lasts.
enum { SEARCH_BUDGET = 150000 };

// What the search counts besides time. Memory is priced in bytes sent for each byte held.
typedef struct {
    double growth;   // for each byte by which a result outgrows its propagated shard
    double hoisting; // for each byte that is held for long: a copy made before a loop, its state, or a barrier's
    double bulk;     // for a resharded copy, by the square of its bytes: small copies need not be held all at once
    double traffic;  // the share of a reshard's time that counts, the rest being hidden behind compute
} Prices;

typedef struct CandidatePool CandidatePool;
typedef struct Unit Unit;
typedef struct Bundle Bundle;

typedef struct {
    const Strategy *strategy;
    double seconds;     // with the prices of leaving the propagated layouts
    uint32_t last_seen; // so that a unit lists it once
} Candidate;

typedef struct {
    Candidate *candidate;
    Layout *const *layouts; // its strategy's
    float cost;             // its own, over all the times that it runs
    float up, down;         // estimates for what comes before it, its own cost included, and for what comes after
} Option;

// One input of a unit reads a bundle. Where the unit's nodes have unlike producers, an input has several links.
typedef struct Connection {
    Unit *consumer;
    uint32_t input;
    Bundle *bundle;
    struct Connection *next_of_consumer, *next_of_producer;
    float *to_consumer, *to_producer; // for beliefs.c
} Connection;

// Nodes that take one strategy.
struct Unit {
    CandidatePool *pool;
    NodeId first_node;
    double runs; // of all of them
    Connection *inputs, *readers;
    Bundle *bundles;
    Option *items;
    uint32_t count;
    uint32_t chosen, earlier; // NO_ID if none
    uint32_t mark;            // for whichever step is running
    // Once the search is over:
    const Strategy *strategy;
    bool takes_as_made, gives_as_made; // no input, or no output, is resharded
};

typedef struct {
    Layout *layout;
    uint32_t links;
} Demand;

// Readers of one output that share their reshards. It stands for all the wires that have such readers.
struct Bundle {
    Unit *producer;
    uint32_t output; // as a tensor of the producer
    uint32_t wire_count;
    float runs, inner_runs; // of the shared reshards, and of those in loops if they stay inside
    // What a second of resharding costs where the copies are shared, and inside each loop that reads them (0 if none
    // does); and what a byte costs that is held for such a loop.
    float shared_price, inner_price, holding_price;
    float bulk_price; // as in Prices, for all the wires
    bool is_plain;    // it has neither an inner nor a bulk price
    Connection *links;
    Demand *demands; // largest shards first
    uint32_t link_count, demand_count, mark;
    double cost;
    Bundle *next; // of the producer
};

// Uses of one wire whose reshards are made once, in `scope`, unless it is cheaper to make them inside their loops.
typedef struct {
    ScopeId scope;
    Bundle *bundle;
    void *shards; // a ValueId for each demand, once any is emitted
} SharedUses;

typedef struct {
    Catalog *catalog;
    Layouts *layouts;
    const Flow *flow;
    const Propagation *shardings;
    Arena *arena;
    Prices prices;
    Pricing pricing;
    Layout **stated;         // by wire: as propagation has it; NULL if free
    Unit **unit_of;          // by node; NULL if free
    SharedUses **sharing_of; // by use; NULL if its wire is free
    VEC(Unit *) order;       // as in Flow
    Table pools, candidates;
    Table takes; // for fallback.c: by kind, layout and operand, the layout if the op takes it as it is
    Signature key;
    uint32_t marks; // the latest that was handed out
    uint64_t work;  // as in SEARCH_BUDGET
} Search;

void search_fold(Search *search);
void search_list_options(Search *search);
void search_pass_messages(Search *search);
// Goes back to `earlier` in those connected parts of the graph where it was cheaper.
void search_restore_better(Search *search);
void search_improve_locally(Search *search);
// Ends the search.
void ledger_close(Search *search);

// moves.c: the result is in cx->arena.
Constraints search_spell_moves(Search *search);

// boundary.c: the one strategy of an input, an output, a test, or the edge of a manual computation; else NULL.
const Strategy *search_fixed_strategy(Search *search, const FlowNode *node);

// Gives a unit another option, or NO_ID for none, and returns how much the total grew.
double ledger_choose(Search *search, Unit *unit, uint32_t option);
// Costs every bundle anew.
void ledger_reprice(Search *search, Pricing pricing);
// What a bundle's demand number `index` is best made from: an earlier demand, or -1 for the producer's layout.
int ledger_source_of(Search *search, const Bundle *bundle, uint32_t index);
// Whether that demand is made inside the loops that read it.
bool ledger_stays_inside(Search *search, const Bundle *bundle, uint32_t index);

static inline float search_seconds(Search *search, Layout *from, const Layout *to) {
    return layout_seconds(search->layouts, search->pricing, from, to);
}

static inline Layout *const *unit_layouts(const Unit *unit) {
    return unit->items[unit->chosen].layouts;
}

static inline const Strategy *search_chosen(const Search *search, NodeId node) {
    return search->unit_of[node]->strategy;
}

// NULL until the producer has chosen.
static inline Layout *bundle_source(const Bundle *bundle) {
    return bundle->producer->chosen == NO_ID ? NULL : unit_layouts(bundle->producer)[bundle->output];
}

// NULL if no link has chosen that layout.
static inline Demand *bundle_demand(const Bundle *bundle, const Layout *layout) {
    for (uint32_t i = 0; i < bundle->demand_count; i++)
        if (bundle->demands[i].layout == layout)
            return &bundle->demands[i];
    return NULL;
}

static inline float least(float a, float b) {
    return a < b ? a : b;
}

// What it costs to make a layout before the loops that read it, if one reshard takes `seconds`.
static inline float bundle_hoisted_cost(const Bundle *bundle, float seconds, const Layout *made) {
    return bundle->shared_price * seconds + bundle->holding_price * (float)made->bytes;
}

// And wherever that is cheapest.
static inline float bundle_cost(const Bundle *bundle, float seconds, const Layout *made) {
    if (bundle->is_plain)
        return bundle->shared_price * seconds;
    float bytes = (float)made->bytes, bulk = seconds > 0 ? bundle->bulk_price * bytes * bytes : 0;
    return bulk + (bundle->inner_price > 0
                       ? least(bundle_hoisted_cost(bundle, seconds, made), bundle->inner_price * seconds)
                       : bundle->shared_price * seconds);
}

#endif

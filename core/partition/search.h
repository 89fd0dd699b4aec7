// One run's choice of a strategy for every node. It goes in three steps:
//
//   options.c  lists a few strategies for each node: those that its shardings suggest, and those that would spare a
//              neighbour a reshard
//   beliefs.c  estimates what each would cost the rest of the graph, and proposes whole assignments
//   improve.c  keeps the parts of each proposal that the exact cost (ledger.c) favours, and then tries local changes
#ifndef SHARDD_PARTITION_SEARCH_H
#define SHARDD_PARTITION_SEARCH_H

#include "core/partition/strategy.h"
#include "core/propagate/propagate.h"

typedef struct {
    const Strategy *strategy;
    double cost;     // its own, over all the times that it runs
    double up, down; // estimates for what comes before it, its own cost included, and for what comes after
    bool promising;  // neighbours should consider its layouts
} Option;

typedef struct {
    Option *items;
    uint32_t count;
    uint32_t chosen; // or NO_ID
} Options;

typedef struct {
    Layout *layout;
    uint32_t uses;
    ValueId shard; // once it has been emitted
} Demand;

// The uses of one wire that share their reshards, which are made in `scope`.
typedef struct {
    WireId wire;
    ScopeId scope;
    double runs;
    Demand *demands; // largest shards first
    uint32_t demand_count;
    double cost;
} Bundle;

typedef struct {
    Catalog *catalog;
    Layouts *layouts;
    const Flow *flow;
    const Propagation *shardings;
    Arena *arena;
    bool frugal;      // as in PartitionOptions
    bool thorough;    // the graph is small enough for more options and more rounds
    Layout **stated;  // by wire: as propagation has it; NULL if free
    Options *options; // by node
    VEC(Bundle) bundles;
    uint32_t *first_bundle; // by wire, and one past the last
    uint32_t *bundle_of;    // by use; NO_ID if its wire is free
    uint64_t work;          // how many changes have been costed
} Search;

// options.c
void search_list_options(Search *search);
// boundary.c: the one strategy of an input, an output, a test, or the edge of a manual computation.
const Strategy *search_fixed_strategy(Search *search, const Node *node);

// ledger.c
void ledger_open(Search *search);
// Gives a node another option, or NO_ID for none, and returns how much the total grew.
double ledger_choose(Search *search, NodeId node, uint32_t option);
// What a bundle's demand number `index` is best made from: an earlier demand, or -1 for the wire's own layout.
int ledger_source_of(Search *search, const Bundle *bundle, uint32_t index);

// beliefs.c
void search_choose(Search *search);
// improve.c
// Takes over those connected parts of `proposal`, an option for each node, that lower the total.
void search_adopt_better(Search *search, const uint32_t *proposal);
void search_improve_locally(Search *search);

static inline Layout *option_output(const Search *search, const Option *option, WireId wire) {
    const Node *producer = &search->flow->nodes.items[search->flow->wires.items[wire].node];
    return option->strategy->layouts[producer->input_count + wire - producer->first_wire];
}

static inline Layout *option_input(const Search *search, const Option *option, uint32_t use) {
    return option->strategy->layouts[use - search->flow->nodes.items[search->flow->uses.items[use].node].first_use];
}

static inline Options *search_producer(const Search *search, WireId wire) {
    return &search->options[search->flow->wires.items[wire].node];
}

static inline Options *search_consumer(const Search *search, uint32_t use) {
    return &search->options[search->flow->uses.items[use].node];
}

static inline const Strategy *search_chosen(const Search *search, NodeId node) {
    return search->options[node].items[search->options[node].chosen].strategy;
}

static inline double least(double a, double b) {
    return a < b ? a : b;
}

#endif

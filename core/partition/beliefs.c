// Min-sum message passing over the wires. Each use carries two messages: to its node, what each option would cost on
// the producer's side; to the producer, the same for this side. On a tree that is exact. Where paths join again it
// counts some costs twice, so its assignments are only proposals, for the ledger to judge.
#include <math.h>

#include "core/partition/search.h"

typedef struct {
    Search *search;
    double **to_consumer, **to_producer; // by use, then by option; NULL if the wire is free
    double *belief;                      // of the node being visited, by option
    uint32_t *earlier;                   // by node: the best assignment before the latest proposal
    bool spreads;                        // a node's belief is divided among its wires, to count it once
} Beliefs;

typedef struct {
    const uint32_t *items;
    uint32_t count;
} Readers;

static double *zeros_for(Search *search, const Options *options) {
    return NEW_ARRAY(search->arena, double, options->count);
}

static Beliefs beliefs_new(Search *search) {
    uint32_t count = search->flow->uses.count, most = 1;
    Beliefs beliefs = {.search = search,
                       .to_consumer = NEW_ARRAY(search->arena, double *, count),
                       .to_producer = NEW_ARRAY(search->arena, double *, count)};
    for (uint32_t use = 0; use < count; use++) {
        if (search->bundle_of[use] == NO_ID)
            continue;
        beliefs.to_consumer[use] = zeros_for(search, search_consumer(search, use));
        beliefs.to_producer[use] = zeros_for(search, search_producer(search, search->flow->uses.items[use].wire));
    }
    FOR_EACH (id, search->flow->order)
        most = search->options[*id].count > most ? search->options[*id].count : most;
    beliefs.belief = NEW_ARRAY(search->arena, double, most);
    return beliefs;
}

// The uses of all of a node's outputs.
static Readers readers_of(const Flow *flow, const Node *node) {
    if (node->output_count == 0)
        return (Readers){0};
    const Wire *first = &flow->wires.items[node->first_wire], *last = first + node->output_count - 1;
    return (Readers){flow->readers + first->first_reader, last->first_reader + last->readers - first->first_reader};
}

static void sum_messages(Beliefs *beliefs, NodeId id) {
    const Flow *flow = beliefs->search->flow;
    const Node *node = &flow->nodes.items[id];
    const Options *options = &beliefs->search->options[id];
    for (uint32_t o = 0; o < options->count; o++)
        beliefs->belief[o] = options->items[o].cost;
    for (uint32_t use = node->first_use; use < node->first_use + node->input_count; use++)
        for (uint32_t o = 0; beliefs->to_consumer[use] && o < options->count; o++)
            beliefs->belief[o] += beliefs->to_consumer[use][o];
    Readers readers = readers_of(flow, node);
    FOR_EACH (use, readers)
        for (uint32_t o = 0; o < options->count; o++)
            beliefs->belief[o] += beliefs->to_producer[*use][o];
}

// Uses that want one layout pay for it together. Who else wants it is read from the best assignment so far.
static double price_of(const Beliefs *beliefs, uint32_t use, const Layout *layout) {
    const Search *search = beliefs->search;
    const Bundle *bundle = &search->bundles.items[search->bundle_of[use]];
    const Options *consumer = search_consumer(search, use);
    for (uint32_t i = 0; i < bundle->demand_count; i++)
        if (bundle->demands[i].layout == layout) {
            bool is_own = option_input(search, &consumer->items[consumer->chosen], use) == layout;
            return bundle->runs / (bundle->demands[i].uses + !is_own);
        }
    return bundle->runs;
}

static void normalize(double *message, uint32_t count) {
    double floor = INFINITY;
    for (uint32_t i = 0; i < count; i++)
        floor = least(floor, message[i]);
    for (uint32_t i = 0; i < count; i++)
        message[i] -= floor;
}

static void send(Beliefs *beliefs, uint32_t use, bool forwards, double share) {
    Search *search = beliefs->search;
    WireId wire = search->flow->uses.items[use].wire;
    const Options *producer = search_producer(search, wire), *consumer = search_consumer(search, use);
    const double *heard = forwards ? beliefs->to_producer[use] : beliefs->to_consumer[use];
    double *message = forwards ? beliefs->to_consumer[use] : beliefs->to_producer[use];
    uint32_t count = forwards ? consumer->count : producer->count;
    if (count == 1)
        return;
    for (uint32_t i = 0; i < count; i++)
        message[i] = INFINITY;
    for (uint32_t c = 0; c < consumer->count; c++) {
        const Layout *wanted = option_input(search, &consumer->items[c], use);
        double price = price_of(beliefs, use, wanted);
        for (uint32_t p = 0; p < producer->count; p++) {
            uint32_t from = forwards ? p : c, to = forwards ? c : p;
            double move = layout_seconds(search->layouts, option_output(search, &producer->items[p], wire), wanted);
            message[to] = least(message[to], (beliefs->belief[from] - heard[from]) * share + price * move);
        }
    }
    normalize(message, count);
}

static NodeId node_at(const Flow *flow, uint32_t step, bool forwards) {
    return flow->order.items[forwards ? step : flow->order.count - 1 - step];
}

static uint32_t open_inputs(const Search *search, const Node *node) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < node->input_count; i++)
        count += search_producer(search, flow_use(search->flow, node, i)->wire)->count > 1;
    return count ? count : 1;
}

static void pass_messages(Beliefs *beliefs, bool forwards) {
    const Flow *flow = beliefs->search->flow;
    for (uint32_t step = 0; step < flow->order.count; step++) {
        context_tick(beliefs->search->catalog->cx);
        NodeId id = node_at(flow, step, forwards);
        const Node *node = &flow->nodes.items[id];
        sum_messages(beliefs, id);
        Readers readers = readers_of(flow, node);
        for (uint32_t r = 0; forwards && r < readers.count; r++)
            send(beliefs, readers.items[r], true, beliefs->spreads ? 1.0 / readers.count : 1);
        double share = !forwards && beliefs->spreads ? 1.0 / open_inputs(beliefs->search, node) : 1;
        for (uint32_t use = node->first_use; !forwards && use < node->first_use + node->input_count; use++)
            if (beliefs->to_consumer[use])
                send(beliefs, use, false, share);
    }
}

// What the neighbours that have not chosen yet would make of an option.
static double outlook(Beliefs *beliefs, const Node *node, const Option *option, uint32_t index) {
    Search *search = beliefs->search;
    double total = 0;
    for (uint32_t i = 0; i < node->input_count; i++) {
        uint32_t use = node->first_use + i;
        if (!beliefs->to_consumer[use] || search_producer(search, search->flow->uses.items[use].wire)->chosen != NO_ID)
            continue;
        const Bundle *bundle = &search->bundles.items[search->bundle_of[use]];
        double cost = beliefs->to_consumer[use][index];
        for (uint32_t d = 0; d < bundle->demand_count; d++)
            cost = bundle->demands[d].layout == option->strategy->layouts[i] ? 0 : cost;
        total += cost;
    }
    Readers readers = readers_of(search->flow, node);
    FOR_EACH (use, readers)
        if (search_consumer(search, *use)->chosen == NO_ID)
            total += beliefs->to_producer[*use][index];
    return total;
}

static void choose_for(Beliefs *beliefs, NodeId id) {
    Search *search = beliefs->search;
    const Options *options = &search->options[id];
    for (uint32_t o = 0; o < options->count; o++)
        beliefs->belief[o] = outlook(beliefs, &search->flow->nodes.items[id], &options->items[o], o);
    uint32_t best = 0;
    double growth = 0;
    for (uint32_t o = 0; o < options->count; o++) {
        growth += ledger_choose(search, id, o);
        beliefs->belief[o] += growth;
        best = beliefs->belief[o] < beliefs->belief[best] ? o : best;
    }
    ledger_choose(search, id, best);
}

// Chooses for one node after another, in the direction that the latest messages came from, and keeps what is better.
static void propose(Beliefs *beliefs, bool forwards) {
    Search *search = beliefs->search;
    const Flow *flow = search->flow;
    uint32_t *earlier = beliefs->earlier;
    bool is_first = search->options[flow->order.items[0]].chosen == NO_ID;
    for (NodeId id = 0; id < flow->nodes.count; id++) {
        earlier[id] = search->options[id].chosen;
        if (search->options[id].count > 1)
            ledger_choose(search, id, NO_ID);
        else if (search->options[id].count)
            ledger_choose(search, id, 0);
    }
    for (uint32_t step = 0; step < flow->order.count; step++)
        if (search->options[node_at(flow, step, forwards)].chosen == NO_ID)
            choose_for(beliefs, node_at(flow, step, forwards));
    if (!is_first)
        search_adopt_better(search, earlier);
}

void search_choose(Search *search) {
    if (search->flow->order.count == 0)
        return;
    Beliefs beliefs = beliefs_new(search);
    beliefs.earlier = NEW_ARRAY(search->arena, uint32_t, search->flow->nodes.count);
    beliefs.spreads = true;
    pass_messages(&beliefs, true);
    for (int round = 0; round < (search->thorough ? 6 : 2); round++) {
        bool forwards = round % 2;
        beliefs.spreads = round < 2 || round >= 4;
        pass_messages(&beliefs, forwards);
        propose(&beliefs, !forwards);
    }
    search_improve_locally(search);
}

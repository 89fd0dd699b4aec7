// Lists each unit's options. Layouts spread along the links, forwards and then backwards, and each unit keeps the few
// that look cheapest. The estimates are exact on a chain; elsewhere they only rank.
#include <math.h>

#include "core/partition/search/candidates.h"
#include "core/partition/search/offers.h"

enum {
    ROUNDS = 2,
    ROOM = 96,
    MAX_NEIGHBOURS = 16, // that may bring a unit new layouts from one side
};

typedef struct {
    Search *search;
    bool forwards, knows_down;
    Unit *unit;
    Option items[ROOM];
    uint32_t count;
} Lister;

static void add(Lister *lister, const Candidates *candidates) {
    FOR_EACH (each, *candidates) {
        Candidate *candidate = *each;
        if (candidate->last_seen != lister->search->marks && lister->count < ROOM)
            lister->items[lister->count++] = (Option){.candidate = candidate,
                                                      .layouts = candidate->strategy->layouts,
                                                      .cost = (float)(candidate->seconds * lister->unit->runs)};
        candidate->last_seen = lister->search->marks;
    }
}

static void add_matching(Lister *lister, uint32_t tensor, Layout *layout) {
    for (uint32_t i = 0; i < lister->count; i++)
        if (lister->items[i].layouts[tensor] == layout)
            return;
    add(lister, pool_matching(lister->search, lister->unit->pool, tensor, layout));
}

static void add_for_producers(Lister *lister) {
    const Connection *link = lister->unit->inputs;
    for (int seen = 0; link && seen < MAX_NEIGHBOURS; seen++, link = link->next_of_consumer)
        FOR_EACH (option, *link->bundle->producer)
            add_matching(lister, link->input, option->layouts[link->bundle->output]);
}

static void add_for_consumers(Lister *lister) {
    const Connection *link = lister->unit->readers;
    for (int seen = 0; link && seen < MAX_NEIGHBOURS; seen++, link = link->next_of_producer)
        FOR_EACH (option, *link->consumer)
            add_matching(lister, link->bundle->output, option->layouts[link->input]);
}

// A neighbour's estimates cover all its nodes, of which a link reaches only some.
static float share_of(const Bundle *bundle, const Unit *neighbour) {
    return least(1, (float)(bundle->runs / neighbour->runs));
}

static void add_arrivals(Lister *lister, const Connection *link) {
    const Bundle *bundle = link->bundle;
    float share = share_of(bundle, bundle->producer);
    Offers offers;
    offers_start(&offers, bundle->producer->count);
    FOR_EACH (from, *bundle->producer)
        offers_add(&offers, from->layouts[bundle->output], share * from->up, 1);
    for (Option *option = lister->items; offers.count && option < lister->items + lister->count; option++)
        option->up += offers_best_arrival(lister->search, &offers, bundle, option->layouts[link->input], 1);
}

static void add_departures(Lister *lister, const Connection *link) {
    const Bundle *bundle = link->bundle;
    float share = share_of(bundle, link->consumer);
    Offers offers;
    offers_start(&offers, link->consumer->count);
    FOR_EACH (to, *link->consumer)
        offers_add(&offers, to->layouts[link->input], share * (to->down + to->cost), 1);
    for (Option *option = lister->items; offers.count && option < lister->items + lister->count; option++)
        option->down += offers_best_departure(lister->search, &offers, bundle, option->layouts[bundle->output]);
}

static float cost_to_stated(Search *search, const Unit *unit, const Option *option) {
    const CandidatePool *pool = unit->pool;
    float seconds = 0;
    for (uint32_t t = pool->node->input_count; t < node_tensor_count(pool->node); t++)
        seconds += search_seconds(search, option->layouts[t], pool->stated[t]);
    return seconds * (float)(unit->runs * search->prices.traffic);
}

// Until the consumers have been looked at, they are taken to want the propagated layouts.
static void estimate(Lister *lister) {
    const Unit *unit = lister->unit;
    for (Option *option = lister->items; option < lister->items + lister->count; option++) {
        option->up = option->cost;
        option->down = lister->knows_down ? 0 : cost_to_stated(lister->search, unit, option);
    }
    for (const Connection *link = unit->inputs; link; link = link->next_of_consumer)
        add_arrivals(lister, link);
    for (const Connection *link = unit->readers; link && lister->knows_down; link = link->next_of_producer)
        add_departures(lister, link);
}

// What an option costs if all its neighbours keep to the propagated layouts.
static float cost_as_stated(Search *search, const Unit *unit, const Option *option) {
    const CandidatePool *pool = unit->pool;
    float seconds = 0;
    for (uint32_t t = 0; t < pool->node->input_count; t++)
        seconds += pool->stated[t] ? search_seconds(search, pool->stated[t], option->layouts[t]) : 0;
    return option->cost + seconds * (float)(unit->runs * search->prices.traffic) + cost_to_stated(search, unit, option);
}

// The option that suits the propagated layouts best always stays, and comes first. Only differences between
// estimates matter, and keeping them small keeps them exact.
static void keep_best(Lister *lister) {
    Unit *unit = lister->unit;
    uint32_t limit = lister->count > 1 ? MAX_OPTIONS : 1;
    if (unit->count <= 1 && limit > unit->count)
        unit->items = arena_alloc_raw(lister->search->arena, limit, sizeof(Option));
    Option *kept = unit->items;
    kept[0] = lister->items[0];
    unit->count = 1;
    for (const Option *option = lister->items + 1; option < lister->items + lister->count; option++) {
        uint32_t place = unit->count;
        for (; place > 1 && option->up + option->down < kept[place - 1].up + kept[place - 1].down; place--)
            if (place < limit)
                kept[place] = kept[place - 1];
        if (place < limit)
            kept[place] = *option;
        unit->count += unit->count < limit;
    }
    float up = kept[0].up, down = kept[0].down;
    FOR_EACH (option, *unit) {
        option->up -= up;
        option->down -= down;
    }
}

static void put_stated_first(Lister *lister) {
    Option *best = lister->items;
    float least_cost = INFINITY;
    for (Option *option = lister->items; lister->count > 1 && option < lister->items + lister->count; option++) {
        float cost = cost_as_stated(lister->search, lister->unit, option);
        best = cost < least_cost ? option : best;
        least_cost = least(least_cost, cost);
    }
    Option first = lister->items[0];
    lister->items[0] = *best;
    *best = first;
}

static void visit(Lister *lister, Unit *unit) {
    Search *search = lister->search;
    if (unit->count && unit->pool->is_fixed)
        return;
    context_tick(search->catalog->cx);
    lister->unit = unit;
    search->marks++;
    for (lister->count = 0; lister->count < unit->count; lister->count++) {
        lister->items[lister->count] = unit->items[lister->count];
        lister->items[lister->count].candidate->last_seen = search->marks;
    }
    add(lister, &unit->pool->first);
    if (unit->count == 0)
        put_stated_first(lister);
    if (!unit->pool->is_fixed)
        (lister->forwards ? add_for_producers : add_for_consumers)(lister);
    if (lister->count > 1)
        estimate(lister);
    keep_best(lister);
    search->work += unit->count;
}

void search_list_options(Search *search) {
    Lister lister = {.search = search};
    for (uint32_t round = 0; round < ROUNDS; round++) {
        lister.forwards = true;
        FOR_EACH (unit, search->order)
            visit(&lister, *unit);
        lister.forwards = false;
        lister.knows_down = true;
        for (uint32_t i = search->order.count; i-- > 0;)
            visit(&lister, search->order.items[i]);
    }
    FOR_EACH (unit, search->order)
        ledger_choose(search, *unit, 0);
}

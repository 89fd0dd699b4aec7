// The exact cost of the options chosen so far. An output is resharded once for each layout that a bundle demands.
#include "core/partition/search/search.h"

enum { MAX_SOURCES = 8 }; // how many earlier demands a reshard may start from

// Larger shards come first, since smaller ones are often slices of them; so do terms of a sum, which can be finished.
static bool precedes(const Layout *a, const Layout *b) {
    if (layout_is_pending(a) != layout_is_pending(b))
        return layout_is_pending(a);
    if (a->bytes != b->bytes)
        return a->bytes > b->bytes;
    return a->order != b->order ? a->order < b->order : a->index < b->index;
}

static void add_demand(Bundle *bundle, Layout *layout) {
    Demand *known = bundle_demand(bundle, layout);
    if (known) {
        known->links++;
        return;
    }
    uint32_t place = bundle->demand_count++;
    for (; place > 0 && precedes(layout, bundle->demands[place - 1].layout); place--)
        bundle->demands[place] = bundle->demands[place - 1];
    bundle->demands[place] = (Demand){layout, 1};
}

static void drop_demand(Bundle *bundle, const Layout *layout) {
    Demand *demand = bundle_demand(bundle, layout);
    if (--demand->links)
        return;
    for (bundle->demand_count--; demand < bundle->demands + bundle->demand_count; demand++)
        demand[0] = demand[1];
}

static inline float cheapest_way(Search *search, const Bundle *bundle, Layout *own, uint32_t index, int *source) {
    const Layout *wanted = bundle->demands[index].layout;
    float best = search_seconds(search, own, wanted);
    *source = -1;
    for (uint32_t i = 0; best > 0 && i < index && i < MAX_SOURCES; i++) {
        float seconds = search_seconds(search, bundle->demands[i].layout, wanted);
        if (seconds < best) {
            best = seconds;
            *source = (int)i;
        }
    }
    return best;
}

int ledger_source_of(Search *search, const Bundle *bundle, uint32_t index) {
    int source;
    cheapest_way(search, bundle, bundle_source(bundle), index, &source);
    return source;
}

bool ledger_stays_inside(Search *search, const Bundle *bundle, uint32_t index) {
    int source;
    float seconds = cheapest_way(search, bundle, bundle_source(bundle), index, &source);
    return bundle->inner_price > 0 &&
           bundle->inner_price * seconds <= bundle_hoisted_cost(bundle, seconds, bundle->demands[index].layout);
}

static inline double recost(Search *search, Bundle *bundle) {
    Layout *own = bundle_source(bundle);
    double before = bundle->cost, cost = 0;
    int source;
    for (uint32_t i = 0; own && i < bundle->demand_count; i++)
        cost += bundle_cost(bundle, cheapest_way(search, bundle, own, i, &source), bundle->demands[i].layout);
    bundle->cost = cost;
    return cost - before;
}

static Layout *layout_at(const Option *option, uint32_t tensor) {
    return option ? option->layouts[tensor] : NULL;
}

double ledger_choose(Search *search, Unit *unit, uint32_t option) {
    if (unit->chosen == option)
        return 0;
    search->work++;
    context_tick(search->catalog->cx);
    const Option *before = unit->chosen == NO_ID ? NULL : &unit->items[unit->chosen];
    const Option *after = option == NO_ID ? NULL : &unit->items[option];
    double growth = (after ? (double)after->cost : 0) - (before ? before->cost : 0);
    unit->chosen = option;
    for (const Connection *link = unit->inputs; link; link = link->next_of_consumer) {
        Layout *was = layout_at(before, link->input), *is = layout_at(after, link->input);
        if (was == is)
            continue;
        if (was)
            drop_demand(link->bundle, was);
        if (is)
            add_demand(link->bundle, is);
        growth += recost(search, link->bundle);
    }
    for (Bundle *bundle = unit->bundles; bundle; bundle = bundle->next)
        if (layout_at(before, bundle->output) != layout_at(after, bundle->output))
            growth += recost(search, bundle);
    return growth;
}

void ledger_reprice(Search *search, Pricing pricing) {
    search->pricing = pricing;
    FOR_EACH (unit, search->order)
        for (Bundle *bundle = (*unit)->bundles; bundle; bundle = bundle->next)
            recost(search, bundle);
}

void ledger_close(Search *search) {
    FOR_EACH (each, search->order) {
        Unit *unit = *each;
        unit->strategy = unit->items[unit->chosen].candidate->strategy;
        unit->takes_as_made = unit->gives_as_made = true;
        for (const Connection *link = unit->inputs; link; link = link->next_of_consumer)
            unit->takes_as_made &= bundle_source(link->bundle) == unit_layouts(unit)[link->input];
        for (const Bundle *bundle = unit->bundles; bundle; bundle = bundle->next)
            unit->gives_as_made &= bundle->demand_count == 1 && bundle->demands->layout == bundle_source(bundle);
    }
}

// Changes to the chosen options that are kept only if the ledger says they pay.
#include <math.h>

#include "core/partition/search/search.h"

enum {
    MAX_CHAIN = 24,    // changes that are tried together
    MAX_FRONTIER = 48, // units next to them
    MAX_SIBLINGS = 12, // links of one bundle that a chain looks at
};

typedef struct {
    Unit *unit;
    uint32_t option;
} Change;

typedef VEC(Change) Changes;

static void include_unit(Search *search, Changes *part, Unit *unit) {
    if (unit->mark == search->marks || unit->chosen == unit->earlier)
        return;
    unit->mark = search->marks;
    VEC_PUSH(search->arena, *part, (Change){unit, unit->chosen});
}

// Units belong together if one of them would see a bundle of the other's in another layout.
static void include_bundle(Search *search, Changes *part, const Unit *unit, uint32_t tensor, Bundle *bundle) {
    if (bundle->mark == search->marks || unit_layouts(unit)[tensor] == unit->items[unit->earlier].layouts[tensor])
        return;
    bundle->mark = search->marks;
    include_unit(search, part, bundle->producer);
    for (uint32_t i = 0; i < bundle->link_count; i++)
        include_unit(search, part, bundle->links[i].consumer);
}

void search_restore_better(Search *search) {
    Changes part = {0};
    search->marks++;
    FOR_EACH (first, search->order) {
        part.count = 0;
        include_unit(search, &part, *first);
        for (uint32_t i = 0; i < part.count; i++) {
            const Unit *unit = part.items[i].unit;
            for (const Connection *link = unit->inputs; link; link = link->next_of_consumer)
                include_bundle(search, &part, unit, link->input, link->bundle);
            for (Bundle *bundle = unit->bundles; bundle; bundle = bundle->next)
                include_bundle(search, &part, unit, bundle->output, bundle);
        }
        double growth = 0;
        FOR_EACH (change, part)
            growth += ledger_choose(search, change->unit, change->unit->earlier);
        for (uint32_t i = 0; growth > 0 && i < part.count; i++)
            ledger_choose(search, part.items[i].unit, part.items[i].option);
    }
}

// A unit next to a change, and the layout that would match it.
typedef struct {
    Unit *unit;
    uint32_t tensor;
    const Layout *layout;
} Follower;

// A change that costs something may open the way to others that save more, as in Kernighan and Lin's method: make the
// best change next to those made so far, again and again, and then go back to where the total was least.
typedef struct {
    Search *search;
    Change undo[MAX_CHAIN];
    Follower frontier[MAX_FRONTIER];
    uint32_t length, frontier_count;
} Chain;

static void consider(Chain *chain, Follower follower) {
    const Unit *unit = follower.unit;
    if (chain->frontier_count < MAX_FRONTIER && unit->count > 1 && unit->mark != chain->search->marks &&
        unit_layouts(unit)[follower.tensor] != follower.layout)
        chain->frontier[chain->frontier_count++] = follower;
}

static void consider_bundle(Chain *chain, const Bundle *bundle, const Layout *was, const Layout *is) {
    if (was == is)
        return;
    consider(chain, (Follower){bundle->producer, bundle->output, is});
    for (uint32_t i = 0; i < bundle->link_count && i < MAX_SIBLINGS; i++)
        consider(chain, (Follower){bundle->links[i].consumer, bundle->links[i].input, is});
}

static double extend(Chain *chain, Change change) {
    Unit *unit = change.unit;
    Layout *const *was = unit_layouts(unit), *const *is = unit->items[change.option].layouts;
    chain->undo[chain->length++] = (Change){unit, unit->chosen};
    unit->mark = chain->search->marks;
    for (const Connection *link = unit->inputs; link; link = link->next_of_consumer)
        consider_bundle(chain, link->bundle, was[link->input], is[link->input]);
    for (const Bundle *bundle = unit->bundles; bundle; bundle = bundle->next)
        consider_bundle(chain, bundle, was[bundle->output], is[bundle->output]);
    return ledger_choose(chain->search, unit, change.option);
}

// The unit is NULL if nothing next to the chain can follow it.
static Change best_next(Chain *chain) {
    Search *search = chain->search;
    Change best = {0};
    double least_growth = INFINITY;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < chain->frontier_count; i++) {
        Follower follower = chain->frontier[i];
        Unit *unit = follower.unit;
        uint32_t chosen = unit->chosen;
        double growth = 0;
        for (uint32_t o = 0; o < unit->count && unit->mark != search->marks; o++) {
            if (unit->items[o].layouts[follower.tensor] != follower.layout)
                continue;
            growth += ledger_choose(search, unit, o);
            if (growth < least_growth) {
                least_growth = growth;
                best = (Change){unit, o};
            }
        }
        if (unit->chosen != chosen)
            chain->frontier[kept++] = follower;
        ledger_choose(search, unit, chosen);
    }
    chain->frontier_count = kept;
    return best;
}

// Rounding must not pass for a gain, or changes could go round for ever.
static bool is_gain(const Search *search, double growth, double turnover) {
    return growth < -1e-9 * turnover - 1e-7 * search->layouts->byte_seconds;
}

static bool try_chain(Search *search, Change first, uint32_t longest) {
    Chain chain;
    chain.search = search;
    chain.length = chain.frontier_count = 0;
    search->marks++;
    double growth = 0, turnover = 0, least_growth = 0;
    uint32_t keep = 0;
    for (Change next = first; next.unit; next = chain.length < longest ? best_next(&chain) : (Change){0}) {
        double step = extend(&chain, next);
        growth += step;
        turnover += fabs(step);
        if (is_gain(search, growth - least_growth, turnover)) {
            least_growth = growth;
            keep = chain.length;
        }
    }
    while (chain.length > keep) {
        Change back = chain.undo[--chain.length];
        ledger_choose(search, back.unit, back.option);
    }
    return keep > 0;
}

// A chain is worth starting only where something is paid: for a reshard, or for an option dearer than this one.
static bool could_save(const Unit *unit, const Option *other) {
    Layout *const *now = unit_layouts(unit);
    for (const Connection *link = unit->inputs; link; link = link->next_of_consumer)
        if (link->bundle->cost > 0 && now[link->input] != other->layouts[link->input])
            return true;
    for (const Bundle *bundle = unit->bundles; bundle; bundle = bundle->next)
        if (bundle->cost > 0 && now[bundle->output] != other->layouts[bundle->output])
            return true;
    return other->cost < unit->items[unit->chosen].cost;
}

static bool sweep(Search *search, uint32_t longest, uint64_t budget) {
    bool improved = false;
    FOR_EACH (each, search->order) {
        Unit *unit = *each;
        for (uint32_t o = 0; o < unit->count && search->work < budget; o++)
            if (could_save(unit, &unit->items[o]))
                improved |= try_chain(search, (Change){unit, o}, longest);
    }
    return improved;
}

void search_improve_locally(Search *search) {
    // At guessed prices, trying every single change costs so little that it is always done.
    sweep(search, 1, search->pricing == PRICING_GUESSED ? UINT64_MAX : SEARCH_BUDGET);
    while (sweep(search, MAX_CHAIN, SEARCH_BUDGET))
        continue;
}

// Min-sum message passing. Each link carries two messages: to its consumer, what each option would cost on the
// producer's side; to the producer, the same for the other side. On a tree that is exact. Where paths join again it
// counts some costs twice, so its assignments are only proposals, for the ledger to judge.
#include <math.h>

#include "core/partition/search/offers.h"

enum { PASSES = 4 }; // backwards and forwards in turn

static void sum_messages(const Unit *unit, float *belief) {
    for (uint32_t o = 0; o < unit->count; o++)
        belief[o] = unit->items[o].cost;
    for (const Connection *link = unit->inputs; link; link = link->next_of_consumer)
        for (uint32_t o = 0; o < unit->count; o++)
            belief[o] += link->to_consumer[o];
    for (const Connection *link = unit->readers; link; link = link->next_of_producer)
        for (uint32_t o = 0; o < unit->count; o++)
            belief[o] += link->to_producer[o];
}

// Links that want one layout pay for it together. Who else wants it is read from the best assignment so far.
static float share_paid(const Connection *link, const Layout *layout) {
    const Demand *demand = bundle_demand(link->bundle, layout);
    uint32_t payers = demand ? demand->links + (unit_layouts(link->consumer)[link->input] != layout) : 1;
    return 1 / (float)payers;
}

// Before there is a good assignment, all links are hoped to agree. What several ops read of an input is even hoped to
// be free: a weight is gathered once for both passes, and its gradient then needs no more than a reduce-scatter.
static float share_hoped(const Bundle *bundle) {
    return bundle->producer->count == 1 && bundle->link_count > 1 ? 0 : 1 / (float)bundle->link_count;
}

static float share_of(const Connection *link, const Layout *layout, bool is_hopeful) {
    return is_hopeful ? share_hoped(link->bundle) : share_paid(link, layout);
}

// Only differences matter, and keeping them small keeps them exact.
static void lower_to_zero(float *message, uint32_t count) {
    float floor = INFINITY;
    for (uint32_t i = 0; i < count; i++)
        floor = least(floor, message[i]);
    for (uint32_t i = 0; i < count; i++)
        message[i] -= floor;
}

static void send_forwards(Search *search, const Connection *link, const float *belief, bool is_hopeful) {
    const Bundle *bundle = link->bundle;
    const Unit *producer = bundle->producer, *consumer = link->consumer;
    if (consumer->count == 1)
        return;
    Offers offers;
    offers_start(&offers, producer->count);
    for (uint32_t p = 0; p < producer->count; p++)
        offers_add(&offers, producer->items[p].layouts[bundle->output], belief[p] - link->to_producer[p], 1);
    for (uint32_t c = 0; c < consumer->count; c++) {
        Layout *wanted = consumer->items[c].layouts[link->input];
        link->to_consumer[c] = offers_best_arrival(search, &offers, bundle, wanted, share_of(link, wanted, is_hopeful));
    }
    lower_to_zero(link->to_consumer, consumer->count);
}

static void send_backwards(Search *search, const Connection *link, const float *belief, bool is_hopeful) {
    const Bundle *bundle = link->bundle;
    const Unit *producer = bundle->producer, *consumer = link->consumer;
    if (producer->count == 1)
        return;
    Offers offers;
    offers_start(&offers, consumer->count);
    for (uint32_t c = 0; c < consumer->count; c++) {
        Layout *wanted = consumer->items[c].layouts[link->input];
        offers_add(&offers, wanted, belief[c] - link->to_consumer[c], share_of(link, wanted, is_hopeful));
    }
    for (uint32_t p = 0; p < producer->count; p++)
        link->to_producer[p] =
            offers_best_departure(search, &offers, bundle, producer->items[p].layouts[bundle->output]);
    lower_to_zero(link->to_producer, producer->count);
}

static Unit *unit_at(const Search *search, uint32_t step, bool forwards) {
    return search->order.items[forwards ? step : search->order.count - 1 - step];
}

static void pass_messages(Search *search, bool forwards, bool is_hopeful) {
    for (uint32_t step = 0; step < search->order.count; step++) {
        context_tick(search->catalog->cx);
        const Unit *unit = unit_at(search, step, forwards);
        float belief[MAX_OPTIONS] = {0};
        sum_messages(unit, belief);
        search->work += unit->count;
        for (const Connection *link = unit->readers; forwards && link; link = link->next_of_producer)
            send_forwards(search, link, belief, is_hopeful);
        for (const Connection *link = unit->inputs; !forwards && link; link = link->next_of_consumer)
            send_backwards(search, link, belief, is_hopeful);
    }
}

// What the neighbours that have not chosen yet would make of each option.
static void add_outlooks(const Unit *unit, float *outlooks) {
    for (const Connection *link = unit->inputs; link; link = link->next_of_consumer)
        for (uint32_t o = 0; link->bundle->producer->chosen == NO_ID && o < unit->count; o++)
            outlooks[o] += bundle_demand(link->bundle, unit->items[o].layouts[link->input]) ? 0 : link->to_consumer[o];
    for (const Connection *link = unit->readers; link; link = link->next_of_producer)
        for (uint32_t o = 0; link->consumer->chosen == NO_ID && o < unit->count; o++)
            outlooks[o] += link->to_producer[o];
}

// An option is not costed if it loses even with no reshards. The earlier choice goes first, as it is hard to beat.
static void choose_for(Search *search, Unit *unit) {
    float outlooks[MAX_OPTIONS] = {0};
    add_outlooks(unit, outlooks);
    uint32_t best = unit->earlier;
    double growth = ledger_choose(search, unit, best), least_score = outlooks[best] + growth;
    for (uint32_t o = 0; o < unit->count; o++) {
        double hoped = outlooks[o];
        if (o == unit->earlier || hoped + unit->items[o].cost > least_score)
            continue;
        growth += ledger_choose(search, unit, o);
        if (hoped + growth < least_score || (hoped + growth == least_score && o < best)) {
            least_score = hoped + growth;
            best = o;
        }
    }
    ledger_choose(search, unit, best);
}

// Chooses anew for one unit after another, and then takes back what was better before.
static void propose(Search *search, bool forwards) {
    FOR_EACH (unit, search->order)
        (*unit)->earlier = (*unit)->chosen;
    FOR_EACH (unit, search->order)
        if ((*unit)->count > 1)
            ledger_choose(search, *unit, NO_ID);
    for (uint32_t step = 0; step < search->order.count; step++)
        if (unit_at(search, step, forwards)->chosen == NO_ID)
            choose_for(search, unit_at(search, step, forwards));
    search_restore_better(search);
}

void search_pass_messages(Search *search) {
    FOR_EACH (unit, search->order)
        for (Connection *link = (*unit)->inputs; link; link = link->next_of_consumer) {
            link->to_consumer = NEW_ARRAY(search->arena, float, link->consumer->count);
            link->to_producer = NEW_ARRAY(search->arena, float, link->bundle->producer->count);
        }
    pass_messages(search, true, true);
    for (uint32_t round = 0; round < PASSES; round++) {
        bool forwards = round % 2;
        pass_messages(search, forwards, round == 0);
        propose(search, !forwards);
    }
}

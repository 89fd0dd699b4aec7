// What a neighbour's options would cost by themselves, and the layouts that they have for one link. Listing and
// message passing both ask which of them is cheapest once the reshard to or from one's own layout is added.
#ifndef SHARDD_PARTITION_SEARCH_OFFERS_H
#define SHARDD_PARTITION_SEARCH_OFFERS_H

#include <math.h>

#include "core/partition/search/search.h"

typedef struct {
    Layout *layout;
    float cost;
    float share; // of a reshard to `layout`, that the link pays
} Offer;

// Cheapest first, and ended by one that costs INFINITY.
typedef struct {
    Offer items[MAX_OPTIONS + 1];
    uint32_t count;
} Offers;

static inline void offers_start(Offers *offers, uint32_t count) {
    offers->count = 0;
    offers->items[count].cost = INFINITY;
}

// Call it as many times as offers_start was told.
static inline void offers_add(Offers *offers, Layout *layout, float cost, float share) {
    Offer *place = offers->items + offers->count++;
    for (; place > offers->items && cost < place[-1].cost; place--)
        *place = place[-1];
    *place = (Offer){layout, cost, share};
}

// For a consumer that wants `own`, and pays `share` of a reshard. There must be an offer.
static inline float offers_best_arrival(Search *search, const Offers *offers, const Bundle *bundle, Layout *own,
                                        float share) {
    float best = INFINITY;
    for (const Offer *offer = offers->items; offer->cost < best; offer++) {
        float seconds = layout_seconds(search->layouts, PRICING_GUESSED, offer->layout, own);
        best = least(best, offer->cost + share * bundle_cost(bundle, seconds, own));
    }
    return best;
}

// Likewise for a producer that makes `own`.
static inline float offers_best_departure(Search *search, const Offers *offers, const Bundle *bundle, Layout *own) {
    float best = INFINITY;
    for (const Offer *offer = offers->items; offer->cost < best; offer++) {
        float seconds = layout_seconds(search->layouts, PRICING_GUESSED, own, offer->layout);
        best = least(best, offer->cost + offer->share * bundle_cost(bundle, seconds, offer->layout));
    }
    return best;
}

#endif

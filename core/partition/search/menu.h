// The strategies that have come up for nodes of one kind with the same propagated layouts. Repeated layers share a
// menu, so each question about it is answered once.
#ifndef SHARDD_PARTITION_SEARCH_MENU_H
#define SHARDD_PARTITION_SEARCH_MENU_H

#include "core/partition/search/search.h"

typedef VEC(Dish *) Dishes;

struct Menu {
    uint32_t id;
    const Node *node;     // the first that has it
    Layout **stated;      // by tensor; NULL if free
    Dishes first;         // what the propagated layouts suggest
    double least_seconds; // no strategy is priced lower
    bool is_fixed;        // nothing else will do
    Dishes ***by_index;   // by tensor, then by the index of a layout: the answers of menu_matching
};

Menu *menu_of(Search *search, const Node *node);
const Dishes *menu_find_matching(Search *search, Menu *menu, uint32_t tensor, Layout *layout);

// The strategies that come nearest to taking or giving a tensor in a neighbour's layout.
static inline const Dishes *menu_matching(Search *search, Menu *menu, uint32_t tensor, Layout *layout) {
    const Dishes *known =
        menu->by_index[tensor] && layout->index < LAYOUT_ROW ? menu->by_index[tensor][layout->index] : NULL;
    return known ? known : menu_find_matching(search, menu, tensor, layout);
}

#endif

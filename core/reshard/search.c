// A* over the states of space.h. It starts from a known route and looks only for cheaper ones, so a route that sends no
// more than every device must receive ends it at once.
#include <math.h>

#include "core/reshard/space.h"

// Shares of the known route's time that each step is charged, so that of two equal routes the shorter wins.
#define COLLECTIVE_HANDICAP 1e-7
#define LOCAL_HANDICAP 1e-9

enum { MANY_ATOMS = 4 };

typedef struct Node {
    RouteState state;
    const struct Node *previous;
    unsigned kind; // of the step from there
    AtomSet moved;
    double seconds;
} Node;

typedef struct {
    double bound; // no route through the node is quicker
    const Node *node;
} Entry;

// What a state holds.
typedef struct {
    SlotSet slots, blocked;
    AtomSet held, free, pending;
    int64_t tiles, on_spares, terms;
} Holdings;

typedef struct {
    Space space;
    Floor floor;
    int64_t budget;
    int64_t fewest_tiles; // a tile may be no larger than at both ends
    int64_t target_tiles; // and how many the target has
    int64_t gained;       // the product of the atoms that become unreduced
    int64_t devices;      // leaving out the atoms that stay unreduced
    int64_t most_tiles;   // that those can cut the tensor into
    double known_seconds, best_seconds;
    const Node *best;
    Table nodes;
    double
        *prices[MAX_EXHAUSTIVE_DEVICES + 1]; // by count of tiles, and then by collective and set of atoms; 0 if unknown
    VEC(Entry) heap;
    // The node being expanded, and the step being tried from it.
    const Node *node;
    Holdings now;
    unsigned kind;
    AtomSet moved;
    double seconds;
} Search;

// ---- Lower bounds

static Holdings holdings_of(const Space *space, const RouteState *state) {
    Holdings holdings = {.tiles = 1, .on_spares = 1, .terms = 1};
    for (uint32_t atom = 0; atom < space->atoms->count; atom++) {
        uint8_t place = state->places[atom];
        int64_t size = space->atoms->items[atom].size;
        if (place < MAX_SLOTS) {
            holdings.slots |= (SlotSet)1 << place;
            holdings.blocked |= space->slots[place].clashes;
        }
        if (place <= PLACE_SPARE) {
            holdings.held |= (AtomSet)1 << atom;
            holdings.tiles *= size;
            holdings.on_spares *= place == PLACE_SPARE ? size : 1;
        } else if (place == PLACE_FREE) {
            holdings.free |= (AtomSet)1 << atom;
        } else if (space->goal.places[atom] != PLACE_UNREDUCED) {
            holdings.pending |= (AtomSet)1 << atom;
            holdings.terms *= size;
        }
    }
    return holdings;
}

// Whether another atom holds a digit of the target, so that some device has nothing of what it needs.
static bool misplaced(const Space *space, const RouteState *state) {
    for (uint32_t atom = 0; atom < space->atoms->count; atom++) {
        uint8_t place = state->places[atom];
        if (place < MAX_SLOTS && space->target_slots >> place & 1 && place != space->goal.places[atom])
            return true;
    }
    return false;
}

// Sums cost least at the smallest tile, and then a device must still receive all that it needs and lacks.
static double seconds_left(const Search *search, Holdings holdings, bool is_misplaced) {
    double needed = 1 / ((double)search->target_tiles * (double)search->gained);
    double present = 1 / (double)holdings.tiles, share = 0;
    if (search->gained == 1)
        present = is_misplaced ? 0 : fmin(present, needed / (double)holdings.on_spares);
    if (holdings.terms > 1) {
        double smallest = 1 / (double)int_gcd(search->most_tiles, search->devices / holdings.terms);
        share = smallest * (1 - 1 / (double)holdings.terms);
        present = fmin(present, smallest / (double)holdings.terms);
    }
    share += fmax(needed - present, 0);
    double seconds = share * search->space.problem->bytes * search->floor.seconds_per_byte;
    return share > 0 ? fmax(seconds, search->floor.latency) : 0;
}

// ---- The queue

static void heap_push(Search *search, Entry entry) {
    VEC_PUSH(search->space.problem->arena, search->heap, entry);
    uint32_t at = search->heap.count - 1;
    for (; at > 0 && entry.bound < search->heap.items[(at - 1) / 2].bound; at = (at - 1) / 2)
        search->heap.items[at] = search->heap.items[(at - 1) / 2];
    search->heap.items[at] = entry;
}

static Entry heap_pop(Search *search) {
    Entry *items = search->heap.items, first = items[0], last = items[--search->heap.count];
    uint32_t at = 0;
    for (uint32_t child; (child = 2 * at + 1) < search->heap.count; at = child) {
        child += child + 1 < search->heap.count && items[child + 1].bound < items[child].bound;
        if (last.bound <= items[child].bound)
            break;
        items[at] = items[child];
    }
    items[at] = last;
    return first;
}

// A free atom becomes unreduced at no cost.
static bool is_goal(const Space *space, const RouteState *state) {
    for (uint32_t atom = 0; atom < space->atoms->count; atom++) {
        uint8_t place = state->places[atom], goal = space->goal.places[atom];
        if (place != goal && (place != PLACE_FREE || goal != PLACE_UNREDUCED))
            return false;
    }
    return true;
}

static void reach(Search *search, const RouteState *state) {
    Arena *arena = search->space.problem->arena;
    context_tick(arena->cx);
    search->budget--;
    const Node *known = table_get(&search->nodes, state->places, search->space.atoms->count);
    if (known && known->seconds <= search->seconds)
        return;
    double bound =
        search->seconds + seconds_left(search, holdings_of(&search->space, state), misplaced(&search->space, state));
    if (!clearly_less(bound, search->best_seconds))
        return;
    void **slot = table_slot(arena, &search->nodes, state->places, search->space.atoms->count);
    Node *node = *slot =
        COPY_ARRAY(arena, (&(Node){*state, search->node, search->kind, search->moved, search->seconds}), 1);
    if (is_goal(&search->space, state)) {
        search->best = node;
        search->best_seconds = node->seconds;
    } else {
        heap_push(search, (Entry){bound, node});
    }
}

// ---- Steps

// An exhaustive search asks for the same few prices over and over.
static double step_seconds(Search *search, Collective kind, AtomSet set) {
    const Space *space = &search->space;
    int64_t tiles = search->now.tiles;
    if (space->atoms->count < MANY_ATOMS || !space->exhaustive)
        return problem_seconds(space->problem, kind, space->atoms, set, tiles);
    double **prices = &search->prices[tiles];
    if (!*prices)
        *prices = NEW_ARRAY(space->problem->arena, double, (size_t)COLLECTIVE_COUNT << space->atoms->count);
    double *price = *prices + ((size_t)kind << space->atoms->count | set);
    if (*price == 0)
        *price = problem_seconds(space->problem, kind, space->atoms, set, tiles);
    return *price;
}

// Starts to try a step, and says whether a cheaper route could still begin with it.
static bool begin_step(Search *search, unsigned kind, AtomSet set) {
    search->budget--;
    search->kind = kind;
    search->moved = set;
    search->seconds = search->node->seconds + search->known_seconds * LOCAL_HANDICAP;
    if (kind < COLLECTIVE_COUNT)
        search->seconds += search->known_seconds * COLLECTIVE_HANDICAP + step_seconds(search, (Collective)kind, set);
    return clearly_less(search->seconds, search->best_seconds);
}

static RouteState with_place(RouteState state, AtomSet set, uint8_t place) {
    FOR_EACH_ATOM (atom, set)
        state.places[atom] = place;
    return state;
}

// Reaches each state in which the atoms of `set` have taken digits that nothing held before the step.
static void take_digits(Search *search, RouteState state, AtomSet set, SlotSet blocked, int64_t on_spares) {
    const Space *space = &search->space;
    if (!set) {
        reach(search, &state);
        return;
    }
    const AtomSet *unit = space->units;
    while (!(*unit & set))
        unit++;
    uint32_t first = (uint32_t)__builtin_ctz(*unit);
    int64_t size = atoms_size(space->atoms, *unit);
    if (space->spare_room % (on_spares * size) == 0)
        take_digits(search, with_place(state, *unit, PLACE_SPARE), set & ~*unit, blocked, on_spares * size);
    for (uint32_t s = 0; space->exhaustive && s < space->slot_count; s++)
        if (space->slots[s].size == size && !(blocked >> s & 1))
            take_digits(search, with_place(state, *unit, (uint8_t)s), set & ~*unit, blocked | space->slots[s].clashes,
                        on_spares);
    if (space->exhaustive || space->goal.places[first] >= MAX_SLOTS)
        return;
    FOR_EACH_ATOM (atom, *unit) {
        state.places[atom] = space->goal.places[atom];
        if (blocked >> state.places[atom] & 1)
            return;
    }
    take_digits(search, state, set & ~*unit, blocked, on_spares);
}

static void try_taking(Search *search, unsigned kind, AtomSet set) {
    if (begin_step(search, kind, set))
        take_digits(search, search->node->state, set, search->now.blocked, search->now.on_spares);
}

static void try_leaving(Search *search, unsigned kind, AtomSet set, uint8_t place) {
    bool fits = search->now.tiles / atoms_size(search->space.atoms, set & search->now.held) >= search->fewest_tiles;
    RouteState state = with_place(search->node->state, set, place);
    if (fits && begin_step(search, kind, set))
        reach(search, &state);
}

static void deal_digits(Search *search, RouteState *state, AtomSet set, SlotSet slots, int64_t on_spares,
                        AtomSet changed);

static void deal_to(Search *search, RouteState *state, AtomSet set, uint8_t place, SlotSet slots, int64_t on_spares,
                    AtomSet changed) {
    uint32_t atom = (uint32_t)__builtin_ctz(set);
    state->places[atom] = place;
    changed |= (AtomSet)(place != search->node->state.places[atom]) << atom;
    deal_digits(search, state, set & (set - 1), slots, on_spares, changed);
}

// Reaches each state in which the atoms of `set` share out `slots` and spare digits that make up `on_spares`.
static void deal_digits(Search *search, RouteState *state, AtomSet set, SlotSet slots, int64_t on_spares,
                        AtomSet changed) {
    const Space *space = &search->space;
    if (!set) {
        if (changed && !slots && on_spares == 1 && begin_step(search, COLLECTIVE_PERMUTE, changed))
            reach(search, state);
        return;
    }
    int64_t size = space->atoms->items[__builtin_ctz(set)].size, digits = on_spares;
    for (SlotSet rest = slots; rest; rest &= rest - 1) {
        uint8_t slot = (uint8_t)__builtin_ctzll(rest);
        digits *= space->slots[slot].size;
        if (space->slots[slot].size == size)
            deal_to(search, state, set, slot, slots & ~((SlotSet)1 << slot), on_spares, changed);
    }
    if (on_spares % size == 0)
        deal_to(search, state, set, PLACE_SPARE, slots, on_spares / size, changed);
    if (atoms_size(space->atoms, set & (set - 1)) % digits == 0)
        deal_to(search, state, set, PLACE_FREE, slots, on_spares, changed);
}

// Whether two sets of slots cut the tensor into the same tiles: the ends of their runs of digits agree.
static bool same_tiles(const Space *space, SlotSet a, SlotSet b) {
    uint64_t ends = 0;
    for (SlotSet rest = a ^ b; rest; rest &= rest - 1) {
        const Slot *slot = &space->slots[__builtin_ctzll(rest)];
        SlotSet later = rest & (rest - 1);
        ends ^= (uint64_t)1 << slot->spot.pre ^ (uint64_t)1 << slot->spot.pre * slot->size;
        if (ends && (!later || space->slots[__builtin_ctzll(later)].spot.dim != slot->spot.dim))
            return false;
    }
    return true;
}

// A permute keeps the tiles, but may read them as other digits. `open` are the slots yet to be decided.
static void try_permutes(Search *search, SlotSet slots, SlotSet open, int64_t tiles_left) {
    const Space *space = &search->space;
    if (tiles_left == 1 && same_tiles(space, slots, search->now.slots))
        deal_digits(search, (RouteState[]){search->node->state}, search->now.held | search->now.free, slots,
                    search->now.on_spares, 0);
    for (; open && tiles_left > 1; open &= open - 1) {
        const Slot *slot = &space->slots[__builtin_ctzll(open)];
        if (tiles_left % slot->size == 0)
            try_permutes(search, slots | (open & -open), open & ~slot->clashes, tiles_left / slot->size);
    }
}

static void try_set(Search *search, AtomSet set, bool one_unit) {
    const Holdings *now = &search->now;
    if (!(set & ~now->held)) {
        try_taking(search, COLLECTIVE_ALL_TO_ALL, set);
        try_leaving(search, COLLECTIVE_ALL_GATHER, set, PLACE_FREE);
        if (one_unit && search->space.goal.places[__builtin_ctz(set)] == PLACE_UNREDUCED)
            try_leaving(search, STEP_UNREDUCE, set, PLACE_UNREDUCED);
    } else if (!(set & ~now->pending)) {
        try_taking(search, COLLECTIVE_REDUCE_SCATTER, set);
        try_leaving(search, COLLECTIVE_ALL_REDUCE, set, PLACE_FREE);
    } else if (one_unit && set & now->free) {
        try_taking(search, STEP_SLICE, set);
    }
}

// A permute sends a whole tile, and at best leaves no atom misplaced.
static double least_after_permute(const Search *search) {
    double tile = search->space.problem->bytes / (double)search->now.tiles;
    return fmax(tile * search->floor.seconds_per_byte, search->floor.latency) +
           seconds_left(search, search->now, false);
}

static void expand(Search *search, const Node *node) {
    const Space *space = &search->space;
    search->node = node;
    search->now = holdings_of(space, &node->state);
    AtomSet sets[1 << MAX_UNITS];
    sets[0] = 0;
    for (uint32_t chosen = 1; chosen < 1U << space->unit_count; chosen++) {
        uint32_t others = chosen & (chosen - 1);
        sets[chosen] = sets[others] | space->units[__builtin_ctz(chosen)];
        try_set(search, sets[chosen], others == 0);
    }
    if (!space->exhaustive || !clearly_less(node->seconds + least_after_permute(search), search->best_seconds))
        return;
    int64_t recut_tiles = 1;
    for (SlotSet rest = search->now.slots & space->recut_slots; rest; rest &= rest - 1)
        recut_tiles *= space->slots[__builtin_ctzll(rest)].size;
    try_permutes(search, search->now.slots & ~space->recut_slots, space->recut_slots, recut_tiles);
}

static void add_steps(const Space *space, const Node *node, Route *route) {
    if (!node->previous)
        return;
    add_steps(space, node->previous, route);
    AtomLayout after;
    space_layout(space, route_end(space->problem, route), node->kind, node->moved, &node->state, &after);
    route_add(space->problem, route, node->kind, &after);
}

static void measure_ends(Search *search) {
    const Problem *problem = search->space.problem;
    AtomSet before = layout_atoms_at(&problem->from, SPOT_UNREDUCED);
    AtomSet after = layout_atoms_at(&problem->to, SPOT_UNREDUCED);
    int64_t elements = 1, devices = search->space.atoms->devices / atoms_size(search->space.atoms, before & after);
    FOR_EACH (size, problem->shape)
        elements *= int_gcd(*size, devices / elements);
    search->target_tiles = layout_tiles(&problem->to);
    search->fewest_tiles = int_min(layout_tiles(&problem->from), search->target_tiles);
    search->gained = atoms_size(search->space.atoms, after & ~before);
    search->most_tiles = elements;
    search->devices = devices;
}

void route_improve(const Problem *problem, Floor floor, bool exhaustive, int64_t budget, Route *route) {
    Search search;
    if (problem->from.atoms != problem->to.atoms || isinf(route->seconds) ||
        !space_init(&search.space, problem, exhaustive))
        return;
    measure_ends(&search);
    search.floor = floor;
    search.budget = budget;
    search.known_seconds = search.best_seconds = route->seconds;
    search.best = search.node = NULL;
    search.nodes = (Table){0};
    memset(&search.heap, 0, sizeof search.heap);
    search.kind = STEP_SLICE;
    search.moved = 0;
    memset(search.prices, 0, sizeof search.prices);
    search.seconds = 0;
    reach(&search, &search.space.start);
    while (search.heap.count && search.budget > 0) {
        Entry entry = heap_pop(&search);
        if (!clearly_less(entry.bound, search.best_seconds))
            break;
        if (table_get(&search.nodes, entry.node->state.places, search.space.atoms->count) == entry.node)
            expand(&search, entry.node);
    }
    if (!search.best)
        return;
    *route = (Route){0};
    add_steps(&search.space, search.best, route);
    route_add(problem, route, STEP_UNREDUCE, &problem->to);
}

// Routes that take no search. A device must receive what it needs and lacks. Where the two ends are aligned, these
// routes send just that; elsewhere they count shards, after Rink et al., "Memory-efficient array redistribution through
// portable collective communication", and a permute of the smallest tile puts the right atoms in place.
// Tiles first shrink and then grow, so none is larger than both ends.
#include "core/reshard/route.h"

// Which atoms cut the tensor further than either end does, so that the steps between move less.
typedef enum { EXTRA_NONE, EXTRA_FREE, EXTRA_FREE_AND_PENDING, EXTRA_COUNT } Extra;

// Whether in each dimension the atoms of one layout are a prefix of the other's. Neither has gaps.
static bool aligned(const AtomLayout *a, const AtomLayout *b) {
    if (a->atoms != b->atoms)
        return false;
    for (uint32_t i = 0; i < a->atoms->count; i++) {
        int holder = b->spots[i].dim >= 0 ? layout_atom_at(a, b->spots[i]) : -1;
        if (holder >= 0 && holder != (int)i)
            return false;
    }
    return true;
}

// The atoms that hold terms which the route must join.
static AtomSet pending_atoms(const Problem *problem, const AtomLayout *layout) {
    AtomSet kept = layout->atoms == problem->to.atoms ? layout_atoms_at(&problem->to, SPOT_UNREDUCED) : 0;
    return layout_atoms_at(layout, SPOT_UNREDUCED) & ~kept;
}

static AtomSet sharding_atoms(const AtomLayout *layout) {
    AtomSet set = 0;
    for (uint32_t i = 0; i < layout->atoms->count; i++)
        set |= (AtomSet)(layout->spots[i].dim >= 0) << i;
    return set;
}

// One step that gives the atoms of `set` their spots in `goal`.
static void move(const Problem *problem, Route *route, unsigned kind, AtomSet set, const AtomLayout *goal) {
    if (!set)
        return;
    AtomLayout next = *route_end(problem, route);
    FOR_EACH_ATOM (atom, set)
        next.spots[atom] = goal->spots[atom];
    route_add(problem, route, kind, &next);
}

static void go_aligned(const Problem *problem, Route *route, const AtomLayout *goal) {
    const AtomLayout *start = route_end(problem, route);
    AtomSet changed = layout_changes(start, goal);
    if (!changed)
        return;
    AtomSet held = sharding_atoms(start), free = layout_atoms_at(start, SPOT_FREE);
    AtomSet unreduced = atoms_all(start->atoms) & ~held & ~free;
    AtomSet to_hold = sharding_atoms(goal), to_free = layout_atoms_at(goal, SPOT_FREE);
    move(problem, route, STEP_SLICE, free & to_hold, goal);
    move(problem, route, COLLECTIVE_REDUCE_SCATTER, unreduced & to_hold, goal);
    move(problem, route, COLLECTIVE_ALL_REDUCE, unreduced & to_free, goal);
    move(problem, route, COLLECTIVE_ALL_TO_ALL, held & to_hold & changed, goal);
    move(problem, route, COLLECTIVE_ALL_GATHER, held & to_free, goal);
    move(problem, route, STEP_UNREDUCE, changed & ~to_hold & ~to_free, goal);
}

static AtomSet extra_atoms(const Problem *problem, const AtomLayout *layout, Extra extra) {
    return (extra >= EXTRA_FREE ? layout_atoms_at(layout, SPOT_FREE) : 0) |
           (extra == EXTRA_FREE_AND_PENDING ? pending_atoms(problem, layout) : 0);
}

// The two ends are aligned. Atoms that the target does not shard by go on digits past those of both ends.
static void route_aligned(const Problem *problem, Route *route, Extra extra) {
    const AtomLayout *from = &problem->from, *to = &problem->to;
    AtomSet unused = atoms_all(from->atoms) & ~sharding_atoms(to), pending = pending_atoms(problem, from);
    AtomSet extras = extra_atoms(problem, from, extra) & unused;
    AtomLayout middle = *to;
    FOR_EACH_ATOM (atom, unused)
        middle.spots[atom] = pending >> atom & 1 ? (Spot){SPOT_FREE, 0} : from->spots[atom];
    for (uint32_t d = 0; extras && d < problem->shape.count; d++) {
        int64_t pre = int_max(layout_shards(from, d), layout_shards(to, d));
        FOR_EACH_ATOM (atom, extras)
            if (problem->shape.items[d] % (pre * atom_size(from, atom)) == 0) {
                middle.spots[atom] = (Spot){d, pre};
                pre *= atom_size(from, atom);
                extras &= ~((AtomSet)1 << atom);
            }
    }
    go_aligned(problem, route, &middle);
    go_aligned(problem, route, to);
}

// ---- Counting shards

static void push(AtomLayout *layout, uint32_t atom, uint32_t dim) {
    layout->spots[atom] = (Spot){dim, layout_shards(layout, dim)};
}

// The factor by which a dimension has too few shards, and that by which it has too many.
static int64_t lack(const Problem *problem, const AtomLayout *layout, uint32_t dim) {
    int64_t wanted = layout_shards(&problem->to, dim);
    return wanted / int_gcd(wanted, layout_shards(layout, dim));
}

static int64_t surplus(const Problem *problem, const AtomLayout *layout, uint32_t dim) {
    int64_t shards = layout_shards(layout, dim);
    return shards / int_gcd(shards, layout_shards(&problem->to, dim));
}

// Puts `atom` on a dimension that lacks its size, its own in the target if possible. False if none does.
static bool fill_lack(const Problem *problem, AtomLayout *layout, uint32_t atom) {
    int64_t own = layout->atoms == problem->to.atoms ? problem->to.spots[atom].dim : -1;
    for (int64_t d = -1; d < problem->shape.count; d++) {
        int64_t dim = d < 0 ? own : d;
        if (dim >= 0 && lack(problem, layout, (uint32_t)dim) % atom_size(layout, atom) == 0) {
            push(layout, atom, (uint32_t)dim);
            return true;
        }
    }
    return false;
}

static bool fill_room(const Problem *problem, AtomLayout *layout, uint32_t atom) {
    for (uint32_t d = 0; d < problem->shape.count; d++) {
        int64_t shards = int_lcm(layout_shards(layout, d) * atom_size(layout, atom), layout_shards(&problem->to, d));
        if (shards > 0 && problem->shape.items[d] % shards == 0) {
            push(layout, atom, d);
            return true;
        }
    }
    return false;
}

static void shrink(const Problem *problem, Route *route, Extra extra) {
    AtomLayout small = problem->from;
    AtomSet pending = pending_atoms(problem, &small), free = layout_atoms_at(&small, SPOT_FREE);
    FOR_EACH_ATOM (atom, free)
        fill_lack(problem, &small, atom);
    FOR_EACH_ATOM (atom, pending)
        fill_lack(problem, &small, atom);
    FOR_EACH_ATOM (atom, extra_atoms(problem, &small, extra))
        fill_room(problem, &small, atom);
    FOR_EACH_ATOM (atom, pending_atoms(problem, &small))
        small.spots[atom] = (Spot){SPOT_FREE, 0};
    go_aligned(problem, route, &small);
}

// Makes `atom` the minor-most of its dimension.
static void sink(AtomLayout *layout, uint32_t atom) {
    Spot spot = layout->spots[atom];
    FOR_EACH_ATOM (other, layout_atoms_at(layout, spot.dim))
        if (layout->spots[other].pre > spot.pre)
            layout->spots[other].pre /= atom_size(layout, atom);
    layout->spots[atom].pre = layout_shards(layout, spot.dim) / atom_size(layout, atom);
}

// Of the atoms of this size in dimensions that have too many, the one with the fewest digits after it; or -1.
static int atom_to_give(const Problem *problem, const AtomLayout *layout, int64_t prime) {
    int best = -1;
    int64_t least = INT64_MAX;
    FOR_EACH_ATOM (atom, sharding_atoms(layout)) {
        Spot spot = layout->spots[atom];
        int64_t after = layout_shards(layout, spot.dim) / spot.pre;
        if (atom_size(layout, atom) == prime && after < least &&
            surplus(problem, layout, (uint32_t)spot.dim) % prime == 0) {
            best = (int)atom;
            least = after;
        }
    }
    return best;
}

// One all-to-all gives every dimension its factors of `prime`. Other primes in the way take a permute first.
static void exchange(const Problem *problem, Route *route, int64_t prime) {
    AtomLayout before = *route_end(problem, route), after = before;
    for (int atom; (atom = atom_to_give(problem, &after, prime)) >= 0;) {
        AtomLayout next = after;
        sink(&next, (uint32_t)atom);
        Spot given = next.spots[atom];
        next.spots[atom] = (Spot){SPOT_FREE, 0};
        if (!fill_lack(problem, &next, (uint32_t)atom))
            break;
        FOR_EACH_ATOM (stays, layout_atoms_at(&next, given.dim))
            before.spots[stays] = next.spots[stays];
        before.spots[atom] = given;
        after = next;
    }
    route_add(problem, route, COLLECTIVE_PERMUTE, &before);
    route_add(problem, route, COLLECTIVE_ALL_TO_ALL, &after);
}

// An atom of `candidates` with this size. One that ends unreduced need not be gathered, and one that is in
// place need not move.
static uint32_t atom_for_surplus(const Problem *problem, const AtomLayout *now, AtomSet candidates, Spot spot,
                                 int64_t prime) {
    uint32_t best = 0;
    int best_merit = -1;
    FOR_EACH_ATOM (atom, candidates) {
        int merit = 2 * (problem->to.spots[atom].dim == SPOT_UNREDUCED) +
                    (now->atoms == problem->to.atoms && spot_equal(now->spots[atom], spot));
        if (atom_size(&problem->to, atom) == prime && merit > best_merit) {
            best = atom;
            best_merit = merit;
        }
    }
    return best;
}

// No dimension lacks shards any more.
static void permute_into_place(const Problem *problem, Route *route) {
    const AtomLayout *now = route_end(problem, route);
    AtomLayout placed = problem->to;
    AtomSet kept = layout_atoms_at(now, SPOT_UNREDUCED);
    FOR_EACH_ATOM (atom, layout_atoms_at(&placed, SPOT_UNREDUCED) & ~kept)
        placed.spots[atom] = (Spot){SPOT_FREE, 0};
    for (uint32_t d = 0; d < problem->shape.count; d++)
        for (int64_t rest = surplus(problem, now, d), prime; rest > 1; rest /= prime) {
            prime = smallest_prime_factor(rest);
            Spot spot = {d, layout_shards(&placed, d)};
            placed.spots[atom_for_surplus(problem, now, layout_atoms_at(&placed, SPOT_FREE), spot, prime)] = spot;
        }
    route_add(problem, route, COLLECTIVE_PERMUTE, &placed);
}

static void route_by_counts(const Problem *problem, Route *route, Extra extra) {
    shrink(problem, route, extra);
    for (uint32_t d = 0; d < problem->shape.count; d++)
        for (int64_t lacking; (lacking = lack(problem, route_end(problem, route), d)) > 1;)
            exchange(problem, route, smallest_prime_factor(lacking));
    if (!aligned(route_end(problem, route), &problem->to))
        permute_into_place(problem, route);
    go_aligned(problem, route, &problem->to);
}

Route route_direct(const Problem *problem) {
    const AtomLayout *from = &problem->from;
    bool is_aligned = aligned(from, &problem->to);
    AtomSet needed = is_aligned ? sharding_atoms(&problem->to) : 0, tried = 0;
    Route best = {0};
    for (Extra extra = EXTRA_NONE; extra < EXTRA_COUNT; extra++) {
        AtomSet extras = extra_atoms(problem, from, extra) & ~needed;
        if (extra != EXTRA_NONE && (extras == tried || best.seconds == 0))
            continue;
        tried = extras;
        Route route = {0};
        (is_aligned ? route_aligned : route_by_counts)(problem, &route, extra);
        if (extra == EXTRA_NONE || clearly_less(route.seconds, best.seconds))
            best = route;
    }
    return best;
}

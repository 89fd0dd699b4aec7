// A reshard of a tensor whose sizes divide evenly, as a route through layouts.
//
// Mesh axes are cut into atoms, which are sub-axes of prime size. An index along a dimension is read as digits, and a
// layout says which digit each atom selects. In a sharding the atoms hold the leading digits; a layout on the way may
// leave gaps, so that a collective can act on any atom, not only on the minor-most.
#ifndef SHARDD_RESHARD_ROUTE_H
#define SHARDD_RESHARD_ROUTE_H

#include "core/spmd/spmd.h"

enum { MAX_ATOMS = 32, MAX_EXHAUSTIVE_DEVICES = 32 };
typedef uint32_t AtomSet;

#define FOR_EACH_ATOM(atom, set)                                                                                       \
    for (uint32_t atom##_rest = (set), atom; /* NOLINT(bugprone-macro-parentheses) */                                  \
         atom##_rest && ((atom) = (uint32_t)__builtin_ctz(atom##_rest), true); atom##_rest &= atom##_rest - 1)

// A collective's time. Searches ask for the same few over and over, so the latest are kept, each at its hash.
typedef struct {
    double bytes, seconds;
    AtomSet set; // empty until it is filled
    Collective kind;
} Price;

enum { PRICE_BITS = 8 };

typedef struct {
    const Mesh *mesh;
    Price *prices;     // shared by equal cuts; or NULL
    Axes left_alone;   // manual axes, and the like: no step may use them, and they have no atoms
    int64_t devices;   // the product of the atoms' sizes
    bool mixes_primes; // some part of an axis could be cut with its primes in another order
    uint32_t count;
    AxisRef items[MAX_ATOMS]; // in the mesh's order
} Atoms;

enum { SPOT_FREE = -1, SPOT_UNREDUCED = -2 };

// The digit of dimension `dim` that is left when it is viewed as [pre, the atom's size, rest]; or SPOT_FREE or
// SPOT_UNREDUCED with a `pre` of 0.
typedef struct {
    int64_t dim, pre;
} Spot;

typedef struct {
    const Atoms *atoms;
    Spot spots[MAX_ATOMS];
} AtomLayout;

// A Collective, or one of these, which send nothing.
enum { STEP_SLICE = COLLECTIVE_COUNT, STEP_UNREDUCE };

typedef struct {
    unsigned kind;
    AtomLayout after;
    const Sharding *sharding; // what `after` is, if it has no gaps; set when the route is kept
    // If it is one collective on the shard as it lies, these are kept when that is first emitted.
    Axes axes;
    uint32_t split, concat;
    const Permutation *permutation; // made when a permute is first emitted
} Step;

typedef struct {
    VEC(Step) steps;
    double seconds;
} Route;

// No collective on a mesh is quicker than either of these allows.
typedef struct {
    double latency, seconds_per_byte;
} Floor;

typedef struct {
    Arena *arena; // for routes, and all else that planning needs
    CostModel *model;
    unsigned forbidden;
    Ints shape;
    double bytes; // of the whole tensor
    // Their atoms differ if no one cut of one mesh describes both. A permute then leads from the first to the second.
    AtomLayout from, to;
} Problem;

static inline bool spot_equal(Spot a, Spot b) {
    return a.dim == b.dim && a.pre == b.pre;
}

static inline int64_t atoms_size(const Atoms *atoms, AtomSet set) {
    int64_t size = 1;
    FOR_EACH_ATOM (atom, set)
        size *= atoms->items[atom].size;
    return size;
}

static inline AtomSet atoms_all(const Atoms *atoms) {
    return (AtomSet)(((uint64_t)1 << atoms->count) - 1);
}

static inline int64_t atom_size(const AtomLayout *layout, uint32_t atom) {
    return layout->atoms->items[atom].size;
}

// Rounding must not make one of two equal plans look better.
static inline bool clearly_less(double seconds, double than) {
    return seconds < than * (1 - 1e-9);
}

// ---- atoms.c

// For n > 1.
int64_t smallest_prime_factor(int64_t n);
// Cuts `mesh` so that the axes of both shardings, either of which may be NULL, are whole atoms. False if no cut does.
bool atoms_cut(Atoms *atoms, const Mesh *mesh, const Sharding *a, const Sharding *b, bool large_primes_first);
void atoms_axes(const Atoms *atoms, AtomSet set, AxisList *axes);
void axes_of_mesh(const Mesh *mesh, AxisList *axes);
// The sharding on `mesh` that gives each device the same shard, or NULL if there is none.
const Sharding *sharding_on_mesh(Context *cx, const Sharding *sharding, const Mesh *mesh);

// ---- layout.c

void layout_of(AtomLayout *layout, const Atoms *atoms, const Sharding *sharding);
// NULL if the layout has gaps.
const Sharding *layout_sharding(Context *cx, const AtomLayout *layout, uint32_t rank);
// The atoms with this `dim` in their spot.
AtomSet layout_atoms_at(const AtomLayout *layout, int64_t dim);
// -1 if no atom is there.
int layout_atom_at(const AtomLayout *layout, Spot spot);
int64_t layout_shards(const AtomLayout *layout, int64_t dim);
int64_t layout_tiles(const AtomLayout *layout);
// The atoms of `before` along which the step to `after` sends data.
AtomSet layout_changes(const AtomLayout *before, const AtomLayout *after);

static inline const AtomLayout *route_end(const Problem *problem, const Route *route) {
    return route->steps.count ? &route->steps.items[route->steps.count - 1].after : &problem->from;
}

// The time of a collective along `set`, on a tile of `bytes`.
double atoms_seconds(CostModel *model, unsigned forbidden, Collective kind, const Atoms *atoms, AtomSet set,
                     double bytes);

// Likewise, when the tensor is in this many tiles.
static inline double problem_seconds(const Problem *problem, Collective kind, const Atoms *atoms, AtomSet set,
                                     int64_t tiles) {
    return atoms_seconds(problem->model, problem->forbidden, kind, atoms, set, problem->bytes / (double)tiles);
}

// Appends a step and its time, unless it changes nothing.
void route_add(const Problem *problem, Route *route, unsigned kind, const AtomLayout *after);

// ---- direct.c

// Slices and reduces, exchanges, permutes if it must, and gathers. It takes no search.
Route route_direct(const Problem *problem);

// ---- floor.c

Floor floor_of(CostModel *model, const Mesh *mesh);

// ---- search.c

// Replaces `route` by the cheapest that it finds while looking at no more than `budget` steps. Only an `exhaustive`
// search, which needs a small mesh, tries every kind of step.
void route_improve(const Problem *problem, Floor floor, bool exhaustive, int64_t budget, Route *route);

// ---- emit.c

// `shape` is the whole tensor's.
ValueId route_emit(Spmd *spmd, ValueId value, Ints shape, const AtomLayout *from, Route *route, Opcode combiner);

#endif

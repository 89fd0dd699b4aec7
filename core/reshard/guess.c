// Guesses a reshard's time from which atoms change places, at a small part of the cost of planning a route. It
// follows the steps of direct.c, and takes every size to divide.
#include <math.h>

#include "core/reshard/leg.h"

// Where a sharding has the atoms of its mesh.
struct AtomSketch {
    const Atoms *atoms; // shared by all whose axes are whole atoms of the mesh's first cut; else NULL
    AtomSet held, unreduced;
    uint32_t rank;
    int64_t tiles;
    struct {
        AtomSet atoms;
        int64_t shards;
    } * dims;
    int32_t *pre; // by atom, as in Spot
};

static const Atoms *shared_atoms(Resharder *resharder, const Sharding *sharding) {
    Arena *lasting = resharder->cx->lasting;
    const Sharding *zone =
        sharding_intern(resharder->cx, (Sharding){.mesh = sharding->mesh, .replicated = sharding->replicated});
    void **slot = table_slot(lasting, &resharder->first_cuts, &zone->id, sizeof zone->id);
    if (!*slot) {
        Atoms *atoms = *slot = NEW(lasting, Atoms);
        atoms_cut(atoms, zone->mesh, zone, NULL, false);
        atoms->prices = resharder_prices(resharder, atoms);
    }
    return *slot;
}

const AtomSketch *reshard_sketch(Resharder *resharder, const Sharding *sharding) {
    Arena *lasting = resharder->cx->lasting;
    void **slot = table_slot(lasting, &resharder->sketches, &sharding->id, sizeof sharding->id);
    if (*slot)
        return *slot;
    AtomSketch *sketch = *slot = NEW(lasting, AtomSketch);
    if (sharding->mesh->device_count == 1)
        return sketch;
    AtomLayout layout;
    layout_of(&layout, shared_atoms(resharder, sharding), sharding);
    if (layout_sharding(resharder->cx, &layout, sharding->rank) != sharding)
        return sketch;
    *sketch = (AtomSketch){.atoms = layout.atoms,
                           .unreduced = layout_atoms_at(&layout, SPOT_UNREDUCED),
                           .rank = sharding->rank,
                           .tiles = layout_tiles(&layout),
                           .dims = arena_alloc(lasting, sharding->rank, sizeof *sketch->dims),
                           .pre = NEW_ARRAY(lasting, int32_t, layout.atoms->count)};
    for (uint32_t d = 0; d < sharding->rank; d++) {
        sketch->held |= sketch->dims[d].atoms = layout_atoms_at(&layout, d);
        sketch->dims[d].shards = layout_shards(&layout, d);
    }
    for (uint32_t atom = 0; atom < layout.atoms->count; atom++)
        sketch->pre[atom] = (int32_t)layout.spots[atom].pre;
    return sketch;
}

typedef struct {
    Resharder *resharder;
    const Atoms *atoms;
    double bytes; // of a tile, after the steps so far
    double seconds;
} Tally;

static inline void add_step(Tally *tally, Collective kind, AtomSet set) {
    if (set)
        tally->seconds +=
            atoms_seconds(tally->resharder->model, tally->resharder->forbidden, kind, tally->atoms, set, tally->bytes);
}

// As many of `set` as make no more than `size` together.
static AtomSet part_of(const Atoms *atoms, AtomSet set, double size) {
    AtomSet part = 0;
    FOR_EACH_ATOM (atom, set) {
        if (size < atoms->items[atom].size)
            continue;
        size /= atoms->items[atom].size;
        part |= (AtomSet)1 << atom;
    }
    return part;
}

// The steps that are needed, by their atoms.
typedef struct {
    AtomSet sliced, scattered, reduced, exchanged, permuted, gathered;
} Steps;

static double seconds_of(Tally tally, Steps steps) {
    tally.bytes /= (double)atoms_size(tally.atoms, steps.sliced);
    add_step(&tally, COLLECTIVE_REDUCE_SCATTER, steps.scattered);
    tally.bytes /= (double)atoms_size(tally.atoms, steps.scattered);
    add_step(&tally, COLLECTIVE_ALL_REDUCE, steps.reduced);
    add_step(&tally, COLLECTIVE_ALL_TO_ALL, steps.exchanged);
    add_step(&tally, COLLECTIVE_PERMUTE, steps.permuted);
    add_step(&tally, COLLECTIVE_ALL_GATHER, steps.gathered);
    return tally.seconds;
}

// Only the counts of shards are made right by slices and an exchange. A permute then puts the atoms in place.
static Steps steps_by_counts(const AtomSketch *from, const AtomSketch *to, AtomSet staying, AtomSet free,
                             AtomSet pending) {
    const Atoms *atoms = from->atoms;
    double lacking = 1;
    AtomSet surplus = 0;
    for (uint32_t d = 0; d < from->rank; d++) {
        double ratio = (double)to->dims[d].shards / (double)from->dims[d].shards;
        lacking *= ratio > 1 ? ratio : 1;
        surplus |= ratio < 1 ? part_of(atoms, from->dims[d].atoms & ~staying, 1 / ratio + 0.5) : 0;
    }
    Steps steps = {.sliced = part_of(atoms, free, lacking), .permuted = (from->held | to->held) & ~staying};
    lacking /= (double)atoms_size(atoms, steps.sliced);
    steps.scattered = part_of(atoms, pending, lacking);
    steps.reduced = pending & ~steps.scattered;
    steps.exchanged = part_of(atoms, surplus, lacking / (double)atoms_size(atoms, steps.scattered));
    double too_many =
        (double)from->tiles * (double)atoms_size(atoms, steps.sliced | steps.scattered) / (double)to->tiles;
    steps.gathered = part_of(atoms, atoms_all(atoms) & ~to->held & ~to->unreduced, too_many);
    return steps;
}

double reshard_guess_seconds(Resharder *resharder, const AtomSketch *from, const AtomSketch *to, double tile_bytes) {
    if (!from->atoms || from->atoms != to->atoms)
        return NAN;
    const Atoms *atoms = from->atoms;
    AtomSet staying = 0, pending = from->unreduced & ~to->unreduced;
    AtomSet free = atoms_all(atoms) & ~from->held & ~from->unreduced, unwanted = ~to->held & ~to->unreduced;
    bool is_aligned = true;
    for (uint32_t d = 0; d < from->rank; d++) {
        AtomSet same = 0;
        FOR_EACH_ATOM (atom, from->dims[d].atoms & to->dims[d].atoms)
            same |= (AtomSet)(from->pre[atom] == to->pre[atom]) << atom;
        is_aligned &= same == from->dims[d].atoms || same == to->dims[d].atoms;
        staying |= same;
    }
    Steps steps = is_aligned ? (Steps){.sliced = free & to->held,
                                       .scattered = pending & to->held,
                                       .reduced = pending & unwanted,
                                       .exchanged = from->held & to->held & ~staying,
                                       .gathered = from->held & unwanted}
                             : steps_by_counts(from, to, staying, free, pending);
    Tally tally = {resharder, atoms, tile_bytes, 0};
    double seconds = seconds_of(tally, steps);
    // Atoms that neither end needs can make the tiles smaller on the way.
    AtomSet spare = free & unwanted & ~steps.sliced & ~steps.gathered, kept = steps.reduced & ~steps.gathered;
    if (!(spare | (steps.gathered ? kept : 0)) || !(steps.scattered | steps.reduced | steps.exchanged | steps.permuted))
        return seconds;
    steps.sliced |= spare;
    steps.scattered |= kept;
    steps.reduced &= ~kept;
    steps.gathered |= spare | kept;
    double smaller = seconds_of(tally, steps);
    return smaller < seconds ? smaller : seconds;
}

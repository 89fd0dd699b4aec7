// Layouts, and routes through them.
#include "core/reshard/route.h"

static void place_axes(AtomLayout *layout, Axes axes, int64_t dim) {
    int64_t pre = dim >= 0;
    FOR_EACH (ref, axes)
        for (uint32_t i = 0; i < layout->atoms->count; i++) {
            AxisRef atom = layout->atoms->items[i];
            if (atom.axis == ref->axis && atom.pre_size >= ref->pre_size && atom.pre_size < ref->pre_size * ref->size) {
                layout->spots[i] = (Spot){dim, pre};
                pre *= atom.size;
            }
        }
}

void layout_of(AtomLayout *layout, const Atoms *atoms, const Sharding *sharding) {
    layout->atoms = atoms;
    for (uint32_t i = 0; i < MAX_ATOMS; i++)
        layout->spots[i] = (Spot){SPOT_FREE, 0};
    for (uint32_t d = 0; d < sharding->rank; d++)
        place_axes(layout, sharding->dims[d].axes, d);
    place_axes(layout, sharding->unreduced, SPOT_UNREDUCED);
}

AtomSet layout_atoms_at(const AtomLayout *layout, int64_t dim) {
    AtomSet set = 0;
    for (uint32_t i = 0; i < layout->atoms->count; i++)
        set |= (AtomSet)(layout->spots[i].dim == dim) << i;
    return set;
}

int64_t layout_shards(const AtomLayout *layout, int64_t dim) {
    int64_t shards = 1;
    for (uint32_t i = 0; i < layout->atoms->count; i++)
        shards *= layout->spots[i].dim == dim ? atom_size(layout, i) : 1;
    return shards;
}

int64_t layout_tiles(const AtomLayout *layout) {
    int64_t tiles = 1;
    for (uint32_t i = 0; i < layout->atoms->count; i++)
        tiles *= layout->spots[i].dim >= 0 ? atom_size(layout, i) : 1;
    return tiles;
}

int layout_atom_at(const AtomLayout *layout, Spot spot) {
    for (uint32_t i = 0; i < layout->atoms->count; i++)
        if (spot_equal(layout->spots[i], spot))
            return (int)i;
    return -1;
}

const Sharding *layout_sharding(Context *cx, const AtomLayout *layout, uint32_t rank) {
    DimSharding dims[MAX_RANK];
    AxisRef refs[MAX_ATOMS], *next = refs;
    AxisList axes;
    for (uint32_t d = 0; d < rank; d++) {
        axes.count = 0;
        for (int64_t pre = 1, shards = layout_shards(layout, d); pre < shards;) {
            int atom = layout_atom_at(layout, (Spot){d, pre});
            if (atom < 0)
                return NULL;
            axes_append(&axes, layout->atoms->items[atom]);
            pre *= atom_size(layout, (uint32_t)atom);
        }
        dims[d] = (DimSharding){.axes = {memcpy(next, axes.items, axes.count * sizeof *next), axes.count}};
        next += axes.count;
    }
    atoms_axes(layout->atoms, layout_atoms_at(layout, SPOT_UNREDUCED), &axes);
    return sharding_intern(cx, (Sharding){.mesh = layout->atoms->mesh,
                                          .rank = rank,
                                          .dims = dims,
                                          .replicated = layout->atoms->left_alone,
                                          .unreduced = axes_of(&axes)});
}

AtomSet layout_changes(const AtomLayout *before, const AtomLayout *after) {
    if (before->atoms != after->atoms)
        return atoms_all(before->atoms);
    AtomSet set = 0;
    for (uint32_t i = 0; i < before->atoms->count; i++)
        set |= (AtomSet)!spot_equal(before->spots[i], after->spots[i]) << i;
    return set;
}

double atoms_seconds(CostModel *model, unsigned forbidden, Collective kind, const Atoms *atoms, AtomSet set,
                     double bytes) {
    uint64_t bits;
    memcpy(&bits, &bytes, sizeof bits);
    uint64_t hash = ((bits >> 24) + (uint64_t)set * COLLECTIVE_COUNT + kind) * 0x9E3779B97F4A7C15U >> (64 - PRICE_BITS);
    Price unkept = {0}, *price = atoms->prices ? &atoms->prices[hash] : &unkept;
    if (price->set == set && price->kind == kind && price->bytes == bytes)
        return price->seconds;
    AxisList axes;
    atoms_axes(atoms, set, &axes);
    double seconds = spmd_collective_seconds(model, forbidden, kind, atoms->mesh, axes_of(&axes), bytes);
    *price = (Price){bytes, seconds, set, kind};
    return seconds;
}

void route_add(const Problem *problem, Route *route, unsigned kind, const AtomLayout *after) {
    const AtomLayout *before = route_end(problem, route);
    AtomSet changed = layout_changes(before, after);
    if (!changed)
        return;
    if (kind < COLLECTIVE_COUNT)
        route->seconds += problem_seconds(problem, (Collective)kind, before->atoms, changed, layout_tiles(before));
    else if (route->steps.count && route->steps.items[route->steps.count - 1].kind == kind)
        route->steps.count--;
    VEC_PUSH(problem->arena, route->steps, (Step){.kind = kind, .after = *after});
}

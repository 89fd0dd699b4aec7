#include "core/reshard/leg.h"

#include <math.h>

#include "core/spmd/exchange.h"

enum {
    // How many steps a search that is not exhaustive may look at: tens of microseconds' worth, or about a
    // millisecond's.
    ESTIMATE_BUDGET = 600,
    FULL_BUDGET = 10000,
    FEW_ATOMS = 3, // with no more, even an estimate can afford to be exhaustive
};

static int64_t padded_size(const Type *type, const Sharding *from, const Sharding *to, uint32_t dim) {
    int64_t shards = int_max(int_lcm(axes_size(from->dims[dim].axes), axes_size(to->dims[dim].axes)), 1);
    return ceil_div(type->shape[dim], shards) * shards;
}

// ---- Shifts

// Turns a dimension's shards from one length to another.
typedef struct {
    uint32_t dim;
    int64_t size, old_length, new_length;
    const Sharding *sharding;
} Shift;

static Shift shift_at_end(const Type *type, const Sharding *end, uint32_t dim, int64_t padded, bool leaving) {
    int64_t shards = axes_size(end->dims[dim].axes), size = type->shape[dim];
    int64_t own = ceil_div(size, shards), on_route = padded / shards;
    return (Shift){dim, size, leaving ? own : on_route, leaving ? on_route : own, end};
}

static bool is_local(Shift shift) {
    return shift.old_length == shift.new_length || shift.size <= int_min(shift.old_length, shift.new_length);
}

bool needs_shift(const Type *type, const Sharding *from, const Sharding *to, uint32_t dim) {
    int64_t padded = padded_size(type, from, to, dim);
    return padded != type->shape[dim] && !(is_local(shift_at_end(type, from, dim, padded, true)) &&
                                           is_local(shift_at_end(type, to, dim, padded, false)));
}

static Exchange exchange_for(Spmd *spmd, Shift shift) {
    Axes axes = shift.sharding->dims[shift.dim].axes;
    Exchange exchange = {.line = {spmd, shift.sharding->mesh, shift.dim, axes, axes_size(axes), NULL}};
    Holding holding = {.shard_size = shift.old_length};
    for (int64_t shard = 0, first = 0; first < shift.size; shard++, first += shift.new_length)
        exchange_want(&exchange, holding, shard, first, int_min(first + shift.new_length, shift.size), 0);
    return exchange;
}

static ValueId shift_emit(Spmd *spmd, ValueId value, Shift shift) {
    if (is_local(shift))
        return spmd_pad_dim(spmd, value, NO_ID, shift.dim, 0, shift.new_length - shift.old_length, 0);
    Exchange exchange = exchange_for(spmd, shift);
    return exchange_run(&exchange, value, shift.new_length);
}

// `row_bytes` are those of a shard at one index of the dimension.
static double shift_seconds(Resharder *resharder, Shift shift, double row_bytes) {
    if (is_local(shift))
        return 0;
    Spmd unused = {.cx = resharder->cx};
    Packing packing = {0};
    WITH_ARENA (resharder->cx, resharder->scratch) {
        Exchange exchange = exchange_for(&unused, shift);
        packing = exchange_pack(&exchange);
    }
    if (packing.sent == INT64_MAX || packing.permutes == 0)
        return packing.sent ? INFINITY : 0;
    return packing.permutes * spmd_collective_seconds(resharder->model, resharder->forbidden, COLLECTIVE_PERMUTE,
                                                      shift.sharding->mesh, sharding_axes(shift.sharding, shift.dim),
                                                      row_bytes * (double)packing.sent / packing.permutes);
}

static double shifts_seconds(Resharder *resharder, const Type *type, const Leg *leg, bool leaving) {
    const Sharding *end = leaving ? leg->from : leg->to;
    double seconds = 0, bytes = element_packed_bytes(type->element);
    for (uint32_t d = 0; d < type->rank; d++)
        bytes *= (double)shift_at_end(type, end, d, leg->padded.items[d], leaving).old_length;
    for (uint32_t d = 0; d < type->rank; d++) {
        Shift shift = shift_at_end(type, end, d, leg->padded.items[d], leaving);
        bytes /= (double)shift.old_length;
        seconds += shift_seconds(resharder, shift, bytes);
        bytes *= (double)shift.new_length;
    }
    return seconds;
}

// ---- Planning

static Floor floor_for(Resharder *resharder, const Mesh *mesh) {
    Arena *lasting = resharder->cx->lasting;
    void **slot = table_slot(lasting, &resharder->floors, &mesh->id, sizeof mesh->id);
    if (!*slot)
        *slot = COPY_ARRAY(lasting, (Floor[]){floor_of(resharder->model, mesh)}, 1);
    return *(const Floor *)*slot;
}

Price *resharder_prices(Resharder *resharder, const Atoms *atoms) {
    Arena *lasting = resharder->cx->lasting;
    AxisRef key[1 + MAX_ATOMS];
    key[0] = (AxisRef){.axis = atoms->mesh->id};
    memcpy(key + 1, atoms->items, atoms->count * sizeof *key);
    void **slot = table_slot(lasting, &resharder->prices, key, (1 + atoms->count) * sizeof *key);
    if (!*slot)
        *slot = NEW_ARRAY(lasting, Price, 1 << PRICE_BITS);
    return *slot;
}

// Gives the problem its two ends. Returns whether cutting the mesh with its large primes first makes other atoms.
static bool set_ends(Resharder *resharder, Problem *problem, const Sharding *from, const Sharding *to,
                     bool large_primes_first) {
    Atoms *atoms = arena_alloc_raw(problem->arena, 1, sizeof *atoms), *to_atoms = atoms;
    if (from->mesh != to->mesh || !axes_equal(from->replicated, to->replicated) ||
        !atoms_cut(atoms, from->mesh, from, to, large_primes_first)) {
        to_atoms = arena_alloc_raw(problem->arena, 1, sizeof *atoms);
        atoms_cut(atoms, from->mesh, from, NULL, large_primes_first);
        atoms_cut(to_atoms, to->mesh, to, NULL, large_primes_first);
    }
    atoms->prices = resharder_prices(resharder, atoms);
    layout_of(&problem->from, atoms, from);
    layout_of(&problem->to, to_atoms, to);
    return atoms->mixes_primes || to_atoms->mixes_primes;
}

static Route best_route(Resharder *resharder, const Problem *problem, Effort effort) {
    const Atoms *atoms = problem->from.atoms;
    Route route = route_direct(problem);
    if (route.seconds == 0)
        return route;
    Floor floor = floor_for(resharder, atoms->mesh);
    bool small = atoms->devices <= MAX_EXHAUSTIVE_DEVICES, tiny = small && atoms->count <= FEW_ATOMS;
    if (!tiny)
        route_improve(problem, floor, false, effort == EFFORT_FULL ? FULL_BUDGET : ESTIMATE_BUDGET, &route);
    if (tiny || (small && effort == EFFORT_FULL))
        route_improve(problem, floor, true, INT64_MAX, &route);
    return route;
}

Leg leg_plan(Resharder *resharder, const Type *type, const Sharding *from, const Sharding *to, Effort effort) {
    Arena *arena = resharder->scratch;
    int64_t *padded = NEW_ARRAY(arena, int64_t, type->rank);
    double bytes = element_packed_bytes(type->element);
    bool even = true;
    for (uint32_t d = 0; d < type->rank; d++) {
        padded[d] = padded_size(type, from, to, d);
        bytes *= (double)padded[d];
        even &= padded[d] == type->shape[d];
    }
    Leg leg = {.from = from, .to = to, .padded = {padded, type->rank}};
    for (int cut = 0, cuts = 1; cut < cuts; cut++) {
        Problem *problem = arena_alloc_raw(arena, 1, sizeof *problem);
        *problem = (Problem){arena, resharder->model, resharder->forbidden, leg.padded, bytes, {0}, {0}};
        cuts = set_ends(resharder, problem, from, to, cut) ? 2 : 1;
        Route route = best_route(resharder, problem, effort);
        if (cut == 0 || clearly_less(route.seconds, leg.route.seconds)) {
            leg.route = route;
            leg.start = &problem->from;
        }
        leg.seconds = leg.route.seconds;
    }
    if (!even)
        leg.seconds += shifts_seconds(resharder, type, &leg, true) + shifts_seconds(resharder, type, &leg, false);
    return leg;
}

void leg_keep(Context *cx, Leg *leg) {
    Arena *arena = cx->lasting;
    AtomLayout *start = COPY_ARRAY(arena, leg->start, 1);
    const Atoms *original = start->atoms, *copy = start->atoms = COPY_ARRAY(arena, original, 1);
    leg->start = start;
    leg->padded.items = COPY_ARRAY(arena, leg->padded.items, leg->padded.count);
    leg->route.steps.items = COPY_ARRAY(arena, leg->route.steps.items, leg->route.steps.count);
    FOR_EACH (step, leg->route.steps) {
        if (step->after.atoms != original) {
            original = step->after.atoms;
            copy = COPY_ARRAY(arena, original, 1);
        }
        step->after.atoms = copy;
        step->sharding = layout_sharding(cx, &step->after, leg->padded.count);
    }
}

ValueId leg_emit(Spmd *spmd, ValueId value, const Type *type, Leg *leg, Opcode combiner) {
    for (uint32_t d = 0; d < type->rank; d++)
        if (leg->padded.items[d] != type->shape[d])
            value = shift_emit(spmd, value, shift_at_end(type, leg->from, d, leg->padded.items[d], true));
    value = route_emit(spmd, value, leg->padded, leg->start, &leg->route, combiner);
    for (uint32_t d = 0; d < type->rank; d++)
        if (leg->padded.items[d] != type->shape[d])
            value = shift_emit(spmd, value, shift_at_end(type, leg->to, d, leg->padded.items[d], false));
    return value;
}

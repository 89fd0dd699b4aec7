// Cuts a mesh into atoms, and restates shardings on another mesh of the same devices.
#include "core/reshard/route.h"

int64_t smallest_prime_factor(int64_t n) {
    for (int64_t factor = 2; factor * factor <= n; factor++)
        if (n % factor == 0)
            return factor;
    return n;
}

static int64_t next_cut_in(Axes axes, uint32_t axis, int64_t after, int64_t cut) {
    FOR_EACH (ref, axes) {
        int64_t ends[] = {ref->pre_size, (int64_t)ref->pre_size * ref->size};
        for (int i = 0; i < 2 && ref->axis == axis; i++)
            cut = ends[i] > after ? int_min(cut, ends[i]) : cut;
    }
    return cut;
}

// The first place past `after`, and no further than `cut`, where one of the sharding's sub-axes starts or ends.
static int64_t next_cut(const Sharding *sharding, uint32_t axis, int64_t after, int64_t cut) {
    for (uint32_t d = 0; sharding && d < sharding->rank; d++)
        cut = next_cut_in(sharding->dims[d].axes, axis, after, cut);
    return sharding ? next_cut_in(sharding->unreduced, axis, after, next_cut_in(sharding->replicated, axis, after, cut))
                    : cut;
}

static void add_primes(Atoms *atoms, uint32_t axis, int64_t pre, int64_t size, bool large_first) {
    int64_t primes[MAX_ATOMS];
    uint32_t count = 0;
    for (; size > 1; size /= primes[count++])
        primes[count] = smallest_prime_factor(size);
    atoms->mixes_primes |= count && primes[0] != primes[count - 1];
    for (uint32_t i = 0; i < count; i++) {
        int64_t prime = primes[large_first ? count - 1 - i : i];
        atoms->items[atoms->count++] = (AxisRef){axis, (uint32_t)pre, (uint32_t)prime};
        atoms->devices *= prime;
        pre *= prime;
    }
}

bool atoms_cut(Atoms *atoms, const Mesh *mesh, const Sharding *a, const Sharding *b, bool large_primes_first) {
    atoms->mesh = mesh;
    atoms->prices = NULL;
    atoms->left_alone = a ? a->replicated : (Axes){0};
    atoms->devices = 1;
    atoms->mixes_primes = false;
    atoms->count = 0;
    for (uint32_t axis = 0; axis < mesh->axis_count; axis++)
        for (int64_t pre = 1, size = mesh->axes[axis].size; pre < size;) {
            int64_t cut = next_cut(b, axis, pre, next_cut(a, axis, pre, size));
            if (cut % pre)
                return false;
            if (axes_can_coexist(atoms->left_alone, (AxisRef){axis, (uint32_t)pre, (uint32_t)(cut / pre)}))
                add_primes(atoms, axis, pre, cut / pre, large_primes_first);
            pre = cut;
        }
    return true;
}

void atoms_axes(const Atoms *atoms, AtomSet set, AxisList *axes) {
    axes->count = 0;
    FOR_EACH_ATOM (atom, set)
        axes_append(axes, atoms->items[atom]);
}

void axes_of_mesh(const Mesh *mesh, AxisList *axes) {
    axes->count = 0;
    for (uint32_t axis = 0; axis < mesh->axis_count; axis++)
        if (mesh->axes[axis].size > 1)
            axes_append(axes, axis_whole(mesh, axis));
}

// The sub-axis of prime size along which `shard` counts in steps of `weight`; of size 0 if there is none.
static AxisRef axis_counting(const Mesh *mesh, Ints shard, int64_t weight, int64_t shard_count) {
    int64_t stride = ints_find(shard, weight), span = mesh->device_count;
    uint32_t axis = 0;
    for (; stride > 0 && span / mesh->axes[axis].size > stride; axis++)
        span /= mesh->axes[axis].size;
    if (stride <= 0 || span % stride || stride % (span / mesh->axes[axis].size))
        return (AxisRef){0};
    for (int64_t rest = int_gcd(span / stride, shard_count / weight), prime; rest > 1; rest /= prime) {
        prime = smallest_prime_factor(rest);
        if (shard.items[(prime - 1) * stride] == (prime - 1) * weight)
            return (AxisRef){axis, (uint32_t)(span / stride / prime), (uint32_t)prime};
    }
    return (AxisRef){0};
}

// Finds the axes that give each position of `mesh` its item of `shard`.
static bool find_axes(const Mesh *mesh, Ints shard, int64_t shard_count, AxisList *found) {
    AxisRef minor_first[MAX_ATOMS];
    uint32_t count = 0;
    for (int64_t weight = 1; weight < shard_count; weight *= minor_first[count++].size) {
        minor_first[count] = axis_counting(mesh, shard, weight, shard_count);
        if (minor_first[count].size == 0)
            return false;
    }
    while (count)
        axes_append(found, minor_first[--count]);
    for (uint32_t position = 0; position < shard.count; position++)
        if (axes_index_at(mesh, axes_of(found), position) != shard.items[position])
            return false;
    return true;
}

static bool restate_axes(Arena *arena, const Mesh *old, Axes axes, const Mesh *mesh, AxisList *found) {
    found->count = 0;
    if (axes_size(axes) == 1)
        return true;
    int64_t *by_device = NEW_ARRAY(arena, int64_t, mesh->device_count);
    int64_t *by_position = NEW_ARRAY(arena, int64_t, mesh->device_count);
    for (int64_t position = 0; position < mesh->device_count; position++) {
        context_tick(arena->cx);
        by_device[mesh_device_at(old, position)] = axes_index_at(old, axes, position);
    }
    for (int64_t position = 0; position < mesh->device_count; position++)
        by_position[position] = by_device[mesh_device_at(mesh, position)];
    return find_axes(mesh, (Ints){by_position, (uint32_t)mesh->device_count}, axes_size(axes), found);
}

const Sharding *sharding_on_mesh(Context *cx, const Sharding *sharding, const Mesh *mesh) {
    Arena *scratch = arena_open(cx);
    DimSharding dims[MAX_RANK];
    AxisList found, replicated;
    bool possible = true;
    for (uint32_t d = 0; possible && d < sharding->rank; d++) {
        possible = restate_axes(scratch, sharding->mesh, sharding->dims[d].axes, mesh, &found);
        dims[d] = (DimSharding){.axes = axes_copy(scratch, axes_of(&found))};
    }
    const Sharding *restated = NULL;
    if (possible && restate_axes(scratch, sharding->mesh, sharding->replicated, mesh, &replicated) &&
        restate_axes(scratch, sharding->mesh, sharding->unreduced, mesh, &found)) {
        axes_sort(&found);
        axes_sort(&replicated);
        restated = sharding_intern(cx, (Sharding){.mesh = mesh,
                                                  .rank = sharding->rank,
                                                  .dims = dims,
                                                  .replicated = axes_of(&replicated),
                                                  .unreduced = axes_of(&found)});
    }
    arena_close(scratch);
    return restated;
}

#include "tests/unit/support/random_sharding.h"

#include <stdlib.h>

#include "tests/unit/harness.h"

const Mesh *mesh_of_sizes(Ints sizes, Ints device_ids) {
    MeshAxis axes[MAX_MESH_AXES];
    for (uint32_t i = 0; i < sizes.count; i++)
        axes[i] = (MeshAxis){arena_format(cx->arena, "%c", 'a' + i), sizes.items[i]};
    return mesh_intern(cx, STR("mesh"), axes, sizes.count, device_ids, NOWHERE);
}

// Never 1, unless `n` is.
static int64_t random_divisor(uint64_t *seed, int64_t n) {
    int64_t divisor = 1;
    while (n > 1 && (divisor == 1 || n % divisor))
        divisor = 1 + random_below(seed, (uint32_t)n);
    return divisor;
}

static void shuffle(uint64_t *seed, int64_t *order, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        uint32_t other = random_below(seed, i + 1);
        order[i] = order[other];
        order[other] = i;
    }
}

const Mesh *random_mesh(uint64_t *seed, int64_t device_count, uint32_t most_axes, bool shuffled) {
    int64_t sizes[MAX_MESH_AXES], *ids = NEW_ARRAY(cx->arena, int64_t, device_count);
    uint32_t count = 0;
    for (int64_t rest = device_count; rest > 1; rest /= sizes[count++])
        sizes[count] = count + 1 == most_axes ? rest : random_divisor(seed, rest);
    shuffle(seed, ids, (uint32_t)device_count);
    return mesh_of_sizes((Ints){sizes, count}, (Ints){ids, shuffled ? (uint32_t)device_count : 0});
}

const Sharding *random_sharding(uint64_t *seed, const Mesh *mesh, const Type *type, unsigned freedoms,
                                Axes replicated) {
    AxisRef parts[MAX_AXIS_REFS];
    uint32_t count = 0;
    for (uint32_t axis = 0; axis < mesh->axis_count; axis++)
        for (uint32_t pre = 1, rest;
             axes_can_coexist(replicated, axis_whole(mesh, axis)) && (rest = (uint32_t)mesh->axes[axis].size / pre) > 1;
             pre *= parts[count++].size) {
            bool splits = freedoms & MAY_SPLIT_AXES && random_below(seed, 2);
            parts[count] = (AxisRef){axis, pre, splits ? (uint32_t)random_divisor(seed, rest) : rest};
        }
    int64_t order[MAX_AXIS_REFS] = {0};
    shuffle(seed, order, count);
    AxisList *lists = NEW_ARRAY(cx->arena, AxisList, type->rank + 1), *unreduced = &lists[type->rank];
    for (uint32_t i = 0; i < count; i++) {
        AxisRef part = parts[order[i]];
        uint32_t dim = type->rank && random_below(seed, 4) ? random_below(seed, type->rank) : type->rank;
        if (dim == type->rank
                ? freedoms & MAY_BE_UNREDUCED && random_below(seed, 3)
                : freedoms & MAY_BE_UNEVEN || type->shape[dim] % (axes_size(axes_of(&lists[dim])) * part.size) == 0)
            axes_append(&lists[dim], part);
    }
    axes_sort(unreduced);
    DimSharding dims[MAX_RANK];
    for (uint32_t d = 0; d < type->rank; d++)
        dims[d] = (DimSharding){.axes = axes_of(&lists[d])};
    return sharding_intern(
        cx,
        (Sharding){
            .mesh = mesh, .rank = type->rank, .dims = dims, .replicated = replicated, .unreduced = axes_of(unreduced)});
}

double *random_elements(uint64_t *seed, const Type *type) {
    double *elements = NEW_ARRAY(cx->arena, double, type->element_count);
    for (int64_t i = 0; type->element && i < type->element_count; i++) {
        ElementKind kind = type->element->kind;
        elements[i] = kind == ELEMENT_BOOL ? random_below(seed, 2)
                                           : random_below(seed, 12) - (kind == ELEMENT_UNSIGNED ? 0.0 : 2.0);
    }
    return elements;
}

uint64_t hunting_rounds(void) {
    const char *rounds = getenv("CK_ROUNDS");
    return rounds ? strtoul(rounds, NULL, 10) : 1;
}

void for_seeds(uint64_t count, void (*check)(uint64_t seed)) {
    Arena *kept = cx->arena;
    cx->arena = arena_open(cx);
    for (uint64_t seed = 1; seed <= count * hunting_rounds(); seed++) {
        check(seed * 0x9E3779B97F4A7C15U);
        arena_clear(cx->arena);
    }
    cx->arena = kept;
}

#include "core/propagate/manual.h"

#include "core/import/annotations.h"

static Axes select_axes(Arena *arena, Axes axes, uint64_t wanted) {
    AxisRef *kept = arena_alloc_raw(arena, axes.count, sizeof *kept);
    uint32_t count = 0;
    FOR_EACH (ref, axes)
        if (wanted >> ref->axis & 1)
            kept[count++] = *ref;
    return (Axes){kept, count};
}

const Sharding *manual_inside(Context *cx, const Op *op, const Sharding *outside) {
    if (!outside)
        return NULL;
    uint64_t free_axes = ~manual_axis_set(op, outside->mesh);
    DimSharding dims[MAX_RANK];
    for (uint32_t d = 0; d < outside->rank; d++) {
        dims[d] = outside->dims[d];
        dims[d].axes = select_axes(cx->arena, dims[d].axes, free_axes);
    }
    Sharding draft = *outside;
    draft.dims = dims;
    draft.replicated = select_axes(cx->arena, outside->replicated, free_axes);
    draft.unreduced = select_axes(cx->arena, outside->unreduced, free_axes);
    return sharding_intern(cx, draft);
}

const Sharding *manual_outside(Context *cx, const Op *op, const Sharding *stated, const Sharding *inside) {
    if (!stated || !inside || (stated->mesh != inside->mesh && !mesh_is_empty(stated->mesh)))
        return stated;
    uint64_t manual = manual_axis_set(op, stated->mesh);
    DimSharding dims[MAX_RANK];
    for (uint32_t d = 0; d < stated->rank; d++) {
        AxisList axes = {.count = 0};
        axes_append_all(&axes, select_axes(cx->arena, stated->dims[d].axes, manual));
        axes_append_all(&axes, select_axes(cx->arena, inside->dims[d].axes, ~manual));
        dims[d] = inside->dims[d];
        dims[d].axes = axes_copy(cx->arena, axes_of(&axes));
    }
    Sharding draft = *stated;
    draft.mesh = inside->mesh;
    draft.dims = dims;
    return sharding_intern(cx, draft);
}

#include "core/propagate/projection.h"

// Takes from the front of `rest`, splitting an axis if need be, while that divides `*room`.
static Axes take_dividing(Arena *arena, Axes *rest, int64_t *room) {
    AxisList taken;
    taken.count = 0;
    AxisRef *items = COPY_ARRAY(arena, rest->items, rest->count);
    uint32_t next = 0;
    while (next < rest->count) {
        AxisRef *ref = &items[next];
        uint32_t part = (uint32_t)int_gcd(*room, ref->size);
        if (part == 1)
            break;
        axes_append(&taken, (AxisRef){ref->axis, ref->pre_size, part});
        *room /= part;
        ref->pre_size *= part;
        ref->size /= part;
        next += ref->size == 1;
    }
    *rest = (Axes){items + next, rest->count - next};
    return axes_copy(arena, axes_of(&taken));
}

static void add_dim_shares(Arena *arena, Shares *shares, const Rule *rule, DimFactors factors, uint32_t dim,
                           DimSharding sharding) {
    Axes rest = sharding.axes;
    bool stuck = false;
    for (uint32_t i = 0; i < factors.count; i++) {
        Share *share = &shares->items[shares->count++];
        *share = (Share){.factor = factors.items[i],
                         .dim = dim,
                         .open = sharding.open && !stuck,
                         .minor_most = i + 1 == factors.count};
        if (stuck)
            return;
        if (share->minor_most) {
            share->axes = rest;
        } else if (rest.count) {
            int64_t room = rule->factors[share->factor].size;
            share->axes = take_dividing(arena, &rest, &room);
            stuck = room > 1 && rest.count;
            if (stuck)
                share->leftover = rest;
        }
    }
}

Shares shares_of(Arena *arena, const Rule *rule, uint32_t tensor, const Sharding *sharding) {
    TensorFactors factors = rule->tensors[tensor];
    size_t count = 0;
    for (uint32_t d = 0; d < factors.rank; d++)
        count += factors.dims[d].count;
    Shares shares = {arena_alloc_raw(arena, count, sizeof(Share)), 0};
    for (uint32_t d = 0; d < factors.rank; d++)
        add_dim_shares(arena, &shares, rule, factors.dims[d], d,
                       sharding && d < sharding->rank ? sharding->dims[d] : (DimSharding){.open = true});
    return shares;
}

const Sharding *shares_to_sharding(Context *cx, Arena *arena, const Rule *rule, uint32_t tensor, Shares shares,
                                   const Sharding *old, const Mesh *mesh) {
    DimSharding dims[MAX_RANK];
    uint32_t rank = rule->tensors[tensor].rank, next = 0;
    for (uint32_t d = 0; d < rank; d++) {
        AxisList axes;
        axes.count = 0;
        // A factor's axes count only if all more major factors are sharded in full.
        for (bool full = true; next < shares.count && shares.items[next].dim == d; next++) {
            const Share *share = &shares.items[next];
            if (!full)
                continue;
            axes_append_all(&axes, share->axes);
            axes_append_all(&axes, share->leftover);
            full = !share->leftover.count && axes_size(share->axes) >= rule->factors[share->factor].size;
        }
        bool open = !old || d >= old->rank || old->dims[d].open;
        dims[d] = (DimSharding){.axes = axes_copy(arena, axes_of(&axes)), .open = open};
    }
    Sharding draft = old ? *old : (Sharding){0};
    draft.mesh = mesh;
    draft.rank = rank;
    draft.dims = dims;
    return sharding_intern(cx, draft);
}

const Mesh *common_mesh(const Sharding *const *shardings, uint32_t count) {
    const Mesh *mesh = NULL;
    for (uint32_t i = 0; i < count; i++) {
        if (!shardings[i] || mesh_is_empty(shardings[i]->mesh))
            continue;
        if (mesh && mesh != shardings[i]->mesh)
            return NULL;
        mesh = shardings[i]->mesh;
    }
    return mesh;
}

bool axes_start_with(Axes whole, Axes start) {
    if (start.count == 0 || start.count > whole.count)
        return start.count == 0;
    uint32_t last = start.count - 1;
    return axes_equal((Axes){whole.items, last}, (Axes){start.items, last}) &&
           axis_starts_with(whole.items[last], start.items[last]);
}

// Whether the ends of two parts of an axis, in rising order, each divide the next.
static bool fit_one_split(AxisRef a, AxisRef b) {
    int64_t first_start = int_min(a.pre_size, b.pre_size), second_start = int_max(a.pre_size, b.pre_size);
    int64_t first_end = int_min(axis_end(a), axis_end(b)), second_end = int_max(axis_end(a), axis_end(b));
    if (first_end <= second_start)
        return second_start % first_end == 0;
    return second_start % first_start == 0 && first_end % second_start == 0 && second_end % first_end == 0;
}

bool axis_avoid(AxisRef *ref, Axes others) {
    FOR_EACH (other, others) {
        if (axis_can_coexist(*ref, *other))
            continue;
        if (ref->pre_size >= other->pre_size || !fit_one_split(*ref, *other))
            return false;
        ref->size = other->pre_size / ref->pre_size;
    }
    return true;
}

#include "core/ir/sharding.h"

const char *const REDUCTION_NAMES[] = {"sum", "max", "min", NULL};

static uint32_t *encode_axes(uint32_t *key, Axes axes) {
    *key++ = axes.count;
    FOR_EACH (ref, axes) {
        *key++ = ref->axis;
        *key++ = ref->pre_size;
        *key++ = ref->size;
    }
    return key;
}

static size_t key_words(const Sharding *draft) {
    size_t refs = (size_t)draft->replicated.count + draft->unreduced.count;
    for (uint32_t d = 0; d < draft->rank; d++)
        refs += draft->dims[d].axes.count;
    return 4 + 3 * ((size_t)draft->rank + refs);
}

const Sharding *sharding_intern(Context *cx, Sharding draft) {
    uint32_t small[256];
    size_t words = key_words(&draft);
    uint32_t *key = words <= COUNT_OF(small) ? small : NEW_ARRAY(cx->arena, uint32_t, words), *end = key;
    *end++ = draft.mesh->id;
    draft.reduction = draft.unreduced.count ? draft.reduction : REDUCTION_SUM;
    *end++ = draft.rank << 2 | draft.reduction;
    for (uint32_t d = 0; d < draft.rank; d++) {
        const DimSharding *dim = &draft.dims[d];
        *end++ = (uint32_t)dim->open | (uint32_t)dim->has_priority << 1;
        *end++ = dim->has_priority ? dim->priority : 0;
        end = encode_axes(end, dim->axes);
    }
    encode_axes(encode_axes(end, draft.replicated), draft.unreduced);
    void **slot = table_slot(cx->lasting, &cx->shardings, key, words * sizeof *key);
    if (*slot)
        return *slot;

    DimSharding *dims = COPY_ARRAY(cx->lasting, draft.dims, draft.rank);
    for (uint32_t d = 0; d < draft.rank; d++)
        dims[d].axes = axes_copy(cx->lasting, dims[d].axes);
    draft.dims = dims;
    draft.id = cx->shardings.count - 1;
    draft.replicated = axes_copy(cx->lasting, draft.replicated);
    draft.unreduced = axes_copy(cx->lasting, draft.unreduced);
    return *slot = COPY_ARRAY(cx->lasting, &draft, 1);
}

const Sharding *sharding_replicated(Context *cx, const Mesh *mesh, uint32_t rank) {
    static const DimSharding UNSHARDED[MAX_RANK];
    return sharding_intern(cx, (Sharding){.mesh = mesh, .rank = rank, .dims = UNSHARDED});
}

const Sharding *sharding_closed(Context *cx, const Sharding *sharding) {
    if (!sharding)
        return NULL;
    DimSharding dims[MAX_RANK];
    bool closed = sharding->replicated.count == 0;
    for (uint32_t d = 0; d < sharding->rank; d++) {
        dims[d] = (DimSharding){.axes = sharding->dims[d].axes};
        closed &= !sharding->dims[d].open && !sharding->dims[d].has_priority;
    }
    Sharding draft = *sharding;
    draft.dims = dims;
    draft.replicated = (Axes){0};
    return closed ? sharding : sharding_intern(cx, draft);
}

const Sharding *sharding_with_dim(Context *cx, const Sharding *sharding, uint32_t dim, Axes axes) {
    DimSharding dims[MAX_RANK];
    memcpy(dims, sharding->dims, sharding->rank * sizeof *dims);
    dims[dim].axes = axes;
    Sharding draft = *sharding;
    draft.dims = dims;
    return sharding_intern(cx, draft);
}

const Sharding *sharding_with_unreduced(Context *cx, const Sharding *sharding, Axes unreduced) {
    if (axes_equal(sharding->unreduced, unreduced))
        return sharding;
    Sharding draft = *sharding;
    draft.unreduced = unreduced;
    return sharding_intern(cx, draft);
}

const Sharding *sharding_with_combiner(Context *cx, const Sharding *sharding, Opcode combiner) {
    Reduction reduction = combiner == OP_MAXIMUM   ? REDUCTION_MAX
                          : combiner == OP_MINIMUM ? REDUCTION_MIN
                                                   : REDUCTION_SUM;
    if (!sharding || !sharding->unreduced.count || sharding->reduction == reduction)
        return sharding;
    Sharding draft = *sharding;
    draft.reduction = reduction;
    return sharding_intern(cx, draft);
}

bool sharding_leaves_free(const Sharding *sharding, AxisRef ref) {
    for (uint32_t d = 0; sharding && d < sharding->rank; d++)
        if (!axes_can_coexist(sharding->dims[d].axes, ref))
            return false;
    return !sharding || axes_can_coexist(sharding->unreduced, ref);
}

bool sharding_is_closed(const Sharding *sharding) {
    for (uint32_t d = 0; d < sharding->rank; d++)
        if (sharding->dims[d].open)
            return false;
    return true;
}

bool sharding_is_even(const Sharding *sharding, const Type *type) {
    for (uint32_t d = 0; d < type->rank; d++)
        if (type->shape[d] % axes_size(sharding_axes(sharding, d)))
            return false;
    return true;
}

static const Type *find_local_type(Context *cx, const Sharding *sharding, const Type *type) {
    int64_t shape[MAX_RANK];
    bool whole = true;
    for (uint32_t d = 0; d < type->rank; d++) {
        Axes axes = sharding_axes(sharding, d);
        shape[d] = axes.count ? ceil_div(type->shape[d], axes_size(axes)) : type->shape[d];
        whole &= axes.count == 0;
    }
    return whole ? type : type_tensor(cx, type->element, (Ints){shape, type->rank});
}

const Type *sharding_local_type(Context *cx, const Sharding *sharding, const Type *type) {
    if (!sharding || !type->rank)
        return type;
    const void *key[] = {sharding, type};
    void **slot = table_slot_of_words(cx->lasting, &cx->local_types, (const void *)key, COUNT_OF(key));
    if (!*slot)
        *slot = (void *)find_local_type(cx, sharding, type);
    return *slot;
}

void sharding_print_unreduced(Buffer *out, const Sharding *sharding) {
    buffer_add_text(out, "unreduced=");
    buffer_add_text(out, sharding->reduction == REDUCTION_SUM ? "" : REDUCTION_NAMES[sharding->reduction]);
    axes_print(out, sharding->mesh, sharding->unreduced);
}

Str sharding_describe(Arena *arena, const Sharding *sharding) {
    if (!sharding)
        return STR("replicated");
    if (mesh_is_maximal(sharding->mesh))
        return arena_format(arena, "device %lld", (long long)sharding->mesh->device_ids.items[0]);
    Buffer text = {.arena = arena};
    buffer_add_char(&text, '[');
    for (uint32_t d = 0; d < sharding->rank; d++) {
        buffer_add_text(&text, d ? ", " : "");
        axes_print(&text, sharding->mesh, sharding->dims[d].axes);
    }
    buffer_add_char(&text, ']');
    if (sharding->unreduced.count) {
        buffer_add_char(&text, ' ');
        sharding_print_unreduced(&text, sharding);
    }
    return buffer_str(&text);
}

bool sharding_says_nothing(const Sharding *sharding) {
    for (uint32_t d = 0; d < sharding->rank; d++)
        if (!sharding->dims[d].open || sharding->dims[d].axes.count)
            return false;
    return !sharding->replicated.count && !sharding->unreduced.count;
}

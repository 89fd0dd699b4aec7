#include "core/partition/layout.h"

#include <math.h>

// A move that sends nothing still copies, so staying put wins a tie.
static const double LOCAL_MOVE_SHARE = 1e-4;

static bool uses_axes(const Sharding *sharding) {
    return sharding_tile_count(sharding) > 1 || sharding->unreduced.count;
}

static uint64_t order_of(const Sharding *sharding, Opcode combiner) {
    const uint64_t prime = 1000003;
    uint64_t order = combiner;
    for (uint32_t d = 0; d <= sharding->rank; d++) {
        Axes axes = d < sharding->rank ? sharding->dims[d].axes : sharding->unreduced;
        order = order * prime + axes.count;
        FOR_EACH (ref, axes)
            order = ((order * prime + ref->axis) * prime + ref->pre_size) * prime + ref->size;
    }
    return order;
}

static float *new_row(Arena *arena) {
    float *row = arena_alloc_raw(arena, LAYOUT_ROW + 1, sizeof *row);
    return memset(row, 0xBF, (LAYOUT_ROW + 1) * sizeof *row); // about -1.5
}

Layout *layout_intern(Layouts *layouts, const Type *type, const Sharding *sharding, Opcode combiner) {
    Context *cx = layouts->cx;
    combiner = sharding->unreduced.count ? combiner : OP_ADD;
    uint64_t key[] = {(uint64_t)type->id << 32 | sharding->id, combiner};
    void **slot = table_slot_of_words(cx->lasting, &layouts->interned, key, COUNT_OF(key));
    if (*slot)
        return *slot;
    while (layouts->counts.count <= type->id)
        VEC_PUSH(cx->lasting, layouts->counts, 0);
    const Type *local = sharding_local_type(cx, sharding, type);
    if (!layouts->blank_row)
        layouts->blank_row = new_row(cx->lasting);
    uint32_t index = layouts->counts.items[type->id]++;
    Layout layout = {.type = type,
                     .local = local,
                     .sharding = sharding,
                     .combiner = combiner,
                     .uses_axes = uses_axes(sharding),
                     .index = index,
                     .bytes = (double)type_bytes(local),
                     .column = index < LAYOUT_ROW ? index : LAYOUT_ROW,
                     .rows = {layouts->blank_row, layouts->blank_row},
                     .order = order_of(sharding, combiner),
                     .sketch = reshard_sketch(layouts->resharder, sharding)};
    return *slot = COPY_ARRAY(cx->lasting, &layout, 1);
}

static Axes free_axes(Arena *arena, Axes axes, const Zone *zone) {
    AxisList kept;
    kept.count = 0;
    FOR_EACH (ref, axes)
        if (ref->size > 1 && axes_can_coexist(zone->replicated, *ref))
            axes_append(&kept, *ref);
    return axes_copy(arena, axes_of(&kept));
}

static const Sharding *sharding_in_zone(Context *cx, const Type *type, const Sharding *sharding, const Zone *zone) {
    bool holds_data = type->kind == TYPE_TENSOR && type->element_count > 0;
    DimSharding dims[MAX_RANK];
    bool on_one_device = holds_data && sharding && mesh_is_maximal(sharding->mesh) && zone->replicated.count == 0;
    if (on_one_device)
        return sharding_replicated(cx, sharding->mesh, type->rank);
    Sharding draft = {.rank = type->rank, .dims = dims, .replicated = zone->replicated};
    for (uint32_t d = 0; d < type->rank; d++)
        dims[d] = (DimSharding){.axes = free_axes(cx->arena, sharding_axes(sharding, d), zone)};
    if (holds_data && sharding)
        draft.unreduced = free_axes(cx->arena, sharding->unreduced, zone);
    draft.mesh = sharding && uses_axes(&draft) ? sharding->mesh : zone->mesh;
    return sharding_intern(cx, draft);
}

Layout *layout_stated(Layouts *layouts, const Type *type, const Sharding *sharding, const Zone *zone) {
    uint64_t key[] = {(uint64_t)type->id << 32 | zone->id, (uintptr_t)sharding};
    void **slot = table_slot_of_words(layouts->cx->lasting, &layouts->stated, key, COUNT_OF(key));
    if (!*slot)
        *slot = layout_intern(layouts, type, sharding_in_zone(layouts->cx, type, sharding, zone),
                              sharding_combiner(sharding));
    return *slot;
}

Layout *layout_with_terms(Layouts *layouts, const Layout *layout, Axes unreduced, Opcode combiner) {
    return layout_intern(layouts, layout->type, sharding_with_unreduced(layouts->cx, layout->sharding, unreduced),
                         combiner);
}

Layout *layout_finished(Layouts *layouts, const Layout *layout) {
    return layout_is_pending(layout) ? layout_with_terms(layouts, layout, (Axes){0}, OP_ADD) : (Layout *)layout;
}

// The terms of a maximum cannot become terms of a sum, so they are joined on the way. Pieces are such terms as they
// are.
static const Sharding *stopover(Context *cx, const Layout *from, const Layout *to) {
    bool changes_combiner = from->combiner != to->combiner &&
                            (from->combiner != JOIN_PIECES || to->combiner != OP_ADD) && layout_is_pending(from) &&
                            layout_is_pending(to);
    return changes_combiner ? sharding_with_unreduced(cx, to->sharding, (Axes){0}) : to->sharding;
}

static double move_seconds(Layouts *layouts, Pricing pricing, const Layout *from, const Layout *to) {
    if (from->type->element_count == 0 || from->type->kind != TYPE_TENSOR)
        return 0;
    const Sharding *target = stopover(layouts->cx, from, to);
    double guess = pricing == PRICING_GUESSED && target == to->sharding
                       ? reshard_guess_seconds(layouts->resharder, from->sketch, to->sketch, from->bytes)
                       : NAN;
    return isnan(guess) ? reshard_seconds(layouts->resharder, from->type, from->sharding, target) : guess;
}

float layout_find_seconds(Layouts *layouts, Pricing pricing, Layout *from, const Layout *to) {
    double seconds = 0;
    if (from != to) {
        double sending = move_seconds(layouts, pricing, from, to);
        seconds = (sending < UNAVAILABLE_SECONDS ? sending : UNAVAILABLE_SECONDS) +
                  LOCAL_MOVE_SHARE * layouts->byte_seconds * (to->bytes + 1);
    }
    if (to->index >= LAYOUT_ROW)
        return (float)seconds;
    float **row = &from->rows[pricing];
    if (*row == layouts->blank_row)
        *row = new_row(layouts->cx->lasting);
    return (*row)[to->index] = (float)seconds;
}

ValueId layout_emit_move(Layouts *layouts, Spmd *spmd, ValueId value, const Layout *from, const Layout *to) {
    if (from == to || from->type->kind != TYPE_TENSOR)
        return value;
    if (from->type->element_count == 0)
        return spmd_fill(spmd, to->local, 0);
    const Sharding *middle = stopover(layouts->cx, from, to);
    value = reshard_emit(layouts->resharder, spmd, value, from->type, from->sharding, middle,
                         (layout_is_pending(from) ? from : to)->combiner);
    if (middle == to->sharding)
        return value;
    return reshard_emit(layouts->resharder, spmd, value, from->type, middle, to->sharding, to->combiner);
}

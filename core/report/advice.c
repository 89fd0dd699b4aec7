// Warnings about the shardings themselves, whatever the program does with them.
#include "core/report/wording.h"

enum { MOST_OF_A_KIND = 5, CACHE_SIZE = 256 };
#define HEAVY_PADDING 1.25 // padded size over true size

// The values that have one type and one sharding.
typedef struct {
    ValueId first;
    uint32_t count;
    double waste; // bytes on one device, for one of them
} Alike;

typedef struct {
    const Graph *graph;
    const Sharding *const *shardings;
    const bool *is_held_whole;
    Arena *arena;
    Table by_layout;
    VEC(Alike *) replicated, padded;
    Table used_axes;   // by name
    VEC(bool) is_seen; // by a sharding's id
    bool *is_manual;   // by RegionId: inside a manual computation, where a tensor with no axes is not replicated
    struct Seen {
        const Type *type;
        const Sharding *sharding;
    } without_padding[CACHE_SIZE]; // layers repeat, so most values are like a recent one
} Survey;

static void use_axis(Survey *survey, Str name) {
    *table_slot(survey->arena, &survey->used_axes, name.data, name.size) = survey;
}

static void use_axes(Survey *survey, const Sharding *sharding) {
    while (sharding && survey->is_seen.count <= sharding->id)
        VEC_PUSH(survey->arena, survey->is_seen, false);
    if (!sharding || survey->is_seen.items[sharding->id])
        return;
    survey->is_seen.items[sharding->id] = true;
    for (uint32_t d = 0; d < sharding->rank; d++)
        FOR_EACH (ref, sharding->dims[d].axes)
            use_axis(survey, sharding->mesh->axes[ref->axis].name);
    FOR_EACH (ref, sharding->unreduced)
        use_axis(survey, sharding->mesh->axes[ref->axis].name);
}

static void survey_regions(Survey *survey) {
    const Graph *graph = survey->graph;
    for (RegionId id = 0; id < graph->regions.count; id++)
        for (OpId owner = graph_region(graph, id)->owner; owner != NO_ID && !survey->is_manual[id];) {
            const Op *op = graph_op(graph, owner);
            const Attr *axes = op->opcode == OP_MANUAL_COMPUTATION ? attrs_find(op->attrs, KEY_MANUAL_AXES) : NULL;
            for (uint32_t i = 0; axes && i < axes->item_count; i++)
                use_axis(survey, ((const Str *)axes->items)[i]);
            survey->is_manual[id] = axes && axes->item_count;
            owner = graph_region(graph, op->parent)->owner;
        }
}

// 1 if the shards are even.
static double padded_ratio(const Type *type, const Sharding *sharding) {
    double ratio = 1;
    for (uint32_t d = 0; sharding && d < sharding->rank && d < type->rank; d++) {
        int64_t shards = axes_size(sharding->dims[d].axes), size = type->shape[d];
        if (shards > 1 && size % shards)
            ratio *= (double)ceil_div(size, shards) * (double)shards / (double)size;
    }
    return ratio;
}

// An input, or a result that is neither another name for a tensor nor one that a compiler would not build.
static bool is_own_tensor(const Graph *graph, const Value *value) {
    if (value->op == NO_ID)
        return value->region == graph_entry(graph)->body;
    const Op *op = graph_op(graph, value->op);
    return op_family(op) != FAMILY_SOURCE && op_family(op) != FAMILY_MARKER && op_family(op) != FAMILY_DATA_FLOW &&
           op->opcode != OP_BROADCAST_IN_DIM && op->opcode != OP_BROADCAST;
}

// NULL unless it is the first of its kind.
static Alike *count_alike(Survey *survey, ValueId id, double waste) {
    const void *key[] = {graph_type(survey->graph, id), survey->shardings[id]};
    void **slot = table_slot(survey->arena, &survey->by_layout, (const void *)key, sizeof key);
    if (*slot) {
        ((Alike *)*slot)->count++;
        return NULL;
    }
    return *slot = COPY_ARRAY(survey->arena, (&(Alike){id, 1, waste}), 1);
}

static void survey_value(Survey *survey, ValueId id, bool has_devices) {
    const Value *value = graph_value(survey->graph, id);
    const Sharding *sharding = survey->shardings[id];
    struct Seen *cached = &survey->without_padding[(value->type->id * 31 + (sharding ? sharding->id : 0)) % CACHE_SIZE];
    if (cached->type == value->type && cached->sharding == sharding && !survey->is_held_whole[id])
        return;
    use_axes(survey, sharding);
    double bytes = (double)type_bytes(value->type), ratio = padded_ratio(value->type, sharding);
    if (ratio < HEAVY_PADDING)
        *cached = (struct Seen){value->type, sharding};
    bool is_replicated = survey->is_held_whole[id] && has_devices && sharding_tile_count(sharding) == 1 &&
                         !survey->is_manual[value->region] &&
                         !(sharding && (sharding->unreduced.count || mesh_is_maximal(sharding->mesh)));
    if ((!is_replicated && ratio < HEAVY_PADDING) || bytes == 0 || !is_own_tensor(survey->graph, value))
        return;
    Alike *alike =
        count_alike(survey, id, is_replicated ? bytes : bytes * (ratio - 1) / (double)sharding_tile_count(sharding));
    if (alike && is_replicated)
        VEC_PUSH(survey->arena, survey->replicated, alike);
    else if (alike)
        VEC_PUSH(survey->arena, survey->padded, alike);
}

// Brings the worst of the rest to place `index`, and returns it. NULL past the last that is worth a warning.
static const Alike *select_worst(Alike **items, uint32_t count, uint32_t index) {
    for (uint32_t i = index + 1; i < count && index < MOST_OF_A_KIND; i++)
        if (items[i]->waste > items[index]->waste) {
            Alike *worse = items[i];
            items[i] = items[index];
            items[index] = worse;
        }
    return index < count && index < MOST_OF_A_KIND ? items[index] : NULL;
}

static const char *and_others(Arena *arena, const Alike *alike) {
    return alike->count > 1 ? arena_format(arena, " (like %u more of its type)", alike->count - 1).data : "";
}

static void warn_of_waste(Wording *wording, Survey *survey) {
    const Alike *alike;
    for (uint32_t i = 0; (alike = select_worst(survey->replicated.items, survey->replicated.count, i)); i++)
        warn(wording->cx, "large_replicated_tensor", alike->first,
             "%.*s%s is replicated, so every device holds all %s of it; shard one of its dimensions if memory is short",
             STR_ARG(word_value(wording, alike->first)), and_others(survey->arena, alike),
             word_bytes(wording, alike->waste).data);
    for (uint32_t i = 0; (alike = select_worst(survey->padded.items, survey->padded.count, i)); i++) {
        const Type *type = graph_type(survey->graph, alike->first);
        const Sharding *sharding = survey->shardings[alike->first];
        warn(wording->cx, "heavy_padding", alike->first,
             "%.*s%s is a %.*s %s, which does not divide: padding makes it %.2f times as large. Shard another "
             "dimension, or make this one a multiple of its shards",
             STR_ARG(word_value(wording, alike->first)), and_others(survey->arena, alike), STR_ARG(type->text),
             word_sharding(wording, sharding).data, padded_ratio(type, sharding));
    }
}

static bool is_used(const Survey *survey, const MeshAxis *axis) {
    return table_get(&survey->used_axes, axis->name.data, axis->name.size) != NULL;
}

// A mesh that is declared and never used is no fault, as long as another is used.
static void warn_of_unused_axes(Context *cx, Survey *survey) {
    FOR_EACH (listed, survey->graph->meshes) {
        const Mesh *mesh = *listed;
        bool matters = survey->used_axes.count == 0;
        for (uint32_t a = 0; a < mesh->axis_count; a++)
            matters |= is_used(survey, &mesh->axes[a]);
        for (const MeshAxis *axis = mesh->axes; matters && axis < mesh->axes + mesh->axis_count; axis++) {
            if (axis->size == 1 || is_used(survey, axis))
                continue;
            warn(cx, "unused_axis", NO_ID,
                 "nothing is sharded along the axis \"%.*s\", so its %lld devices all do the same work; shard an input "
                 "along it, or take it out of the mesh",
                 STR_ARG(axis->name), (long long)axis->size);
            use_axis(survey, axis->name);
        }
    }
}

void warn_of_shardings(Wording *wording, const bool *is_held_whole) {
    const Graph *graph = wording->subject->graph;
    Arena *arena = wording->cx->arena;
    Survey survey = {.graph = graph,
                     .shardings = wording->subject->shardings->values,
                     .is_held_whole = is_held_whole,
                     .arena = arena,
                     .is_manual = NEW_ARRAY(arena, bool, graph->regions.count)};
    bool has_devices = false;
    FOR_EACH (mesh, graph->meshes)
        has_devices |= (*mesh)->device_count > 1;
    survey_regions(&survey);
    for (ValueId id = 0; id < graph->values.count; id++)
        survey_value(&survey, id, has_devices);
    for (uint32_t i = 0; i < graph_entry(graph)->result_count; i++)
        use_axes(&survey, wording->subject->shardings->outputs[i]);
    warn_of_waste(wording, &survey);
    warn_of_unused_axes(wording->cx, &survey);
}

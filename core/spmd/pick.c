// Picks are sorted into layers, each with at most one pick for a shard, all from one value and of one form. A layer is
// a window of that value, and the layers are laid side by side or over each other.
#include <stdlib.h>

#include "core/spmd/exchange.h"
#include "core/spmd/internal.h"

enum {
    FEW_LAYERS = 8,
    MOST_LAYERS = 80, // unless there is one shard, whose layers need no tables
    MOST_TABLE_ITEMS = 1 << 20,
    LONG_PICK = 64, // a table of such picks would be larger than their slices
};

typedef struct {
    Pick model; // its first pick. Shards without one act as its shard does.
    int64_t last_shard;
    int64_t longest, first, limit; // of its picks
    bool is_static;                // all shards' windows begin alike
    bool is_alike;                 // all its picks begin and end alike
    VEC(const Pick *) picks;
} Layer;

typedef VEC(Layer) Layers;

static int by_shard_and_position(const void *left, const void *right) {
    const Pick *a = left, *b = right;
    int64_t difference = a->shard != b->shard ? a->shard - b->shard : a->stretch.position - b->stretch.position;
    return (difference > 0) - (difference < 0);
}

static bool is_plain(Stretch stretch) {
    return stretch.step == 1 && stretch.spacing == 1;
}

// Where the buffer begins in a layer's value, once any steps and spaces have been dealt with.
static int64_t start_of(const Layer *layer, Stretch stretch) {
    return (is_plain(layer->model.stretch) ? stretch.offset : 0) - stretch.position;
}

static bool has_room(const Layer *layer, const Pick *pick) {
    Stretch model = layer->model.stretch, stretch = pick->stretch;
    return layer->last_shard != pick->shard && layer->model.origin == pick->origin &&
           (stretch.length == 1 || (model.step == stretch.step && model.spacing == stretch.spacing));
}

static Layers layers_of(Arena *arena, Picks picks) {
    Layers layers = {0};
    FOR_EACH (pick, picks) {
        uint32_t i = layers.count > MOST_LAYERS ? layers.count : 0;
        while (i < layers.count && !has_room(&layers.items[i], pick))
            i++;
        if (i == layers.count)
            VEC_PUSH(arena, layers, (Layer){.model = *pick, .first = INT64_MAX, .is_static = true, .is_alike = true});
        Layer *layer = &layers.items[i];
        Stretch model = layer->model.stretch, stretch = pick->stretch;
        layer->last_shard = pick->shard;
        layer->longest = int_max(layer->longest, stretch.length);
        layer->first = int_min(layer->first, stretch.position);
        layer->limit = int_max(layer->limit, stretch_end(stretch));
        layer->is_static &= start_of(layer, stretch) == start_of(layer, model);
        layer->is_alike &= stretch.position == model.position && stretch.length == model.length;
        VEC_PUSH(arena, layer->picks, pick);
    }
    return layers;
}

// ---- By windows

static int64_t *table_of(Line line, int64_t item) {
    int64_t *table = line_table(line);
    for (int64_t shard = 0; shard < line.shards; shard++)
        table[shard] = item;
    return table;
}

// A value in which each shard's elements follow each other as they will in the buffer.
static ValueId value_of(Line line, const ValueId *origins, const Layer *layer, ValueId fill) {
    Spmd *spmd = line.spmd;
    Stretch model = layer->model.stretch;
    ValueId value = origins[layer->model.origin];
    if (is_plain(model))
        return value;
    int64_t reach = (layer->longest - 1) * model.step, *starts = table_of(line, model.offset + int_min(reach, 0));
    FOR_EACH (pick, layer->picks)
        starts[(*pick)->shard] = (*pick)->stretch.offset + int_min(reach, 0);
    value = line_window(line, value, starts, llabs(reach) + 1, NO_ID);
    value = spmd_slice_dim(spmd, value, line.dim, 0, llabs(reach) + 1, int_max(llabs(model.step), 1));
    const Type *type = type_with_dim(spmd->cx, spmd_type(spmd, value), line.dim, layer->longest);
    int64_t dims[MAX_RANK];
    for (uint32_t d = 0; d < type->rank; d++)
        dims[d] = d;
    value = spmd_broadcast(spmd, value, type_shape(type), (Ints){dims, type->rank});
    if (model.step < 0)
        value =
            spmd_op(spmd, OP_REVERSE, &value, 1, ATTRS(spmd->cx, attr_int(spmd->cx, KEY_DIMENSIONS, line.dim)), type);
    return spmd_pad_dim(spmd, value, fill, line.dim, 0, 0, model.spacing - 1);
}

static int by_first(const void *left, const void *right) {
    const Layer *a = left, *b = right;
    return a->first != b->first ? (a->first < b->first ? -1 : 1) : by_shard_and_position(&a->model, &b->model);
}

// With a fill, what a layer covers must not differ between shards.
static bool lie_side_by_side(Line line, Layers layers, ValueId fill) {
    FOR_EACH (layer, layers)
        if (!layer->is_static || (layer > layers.items && layer->first < layer[-1].limit) ||
            (fill != NO_ID && (!layer->is_alike || layer->picks.count < line.shards)))
            return false;
    return true;
}

static ValueId join_layers(Line line, const ValueId *origins, Layers layers, int64_t width, ValueId fill) {
    ValueId *parts = NEW_ARRAY(line.spmd->cx->arena, ValueId, layers.count);
    for (uint32_t i = 0; i < layers.count; i++) {
        const Layer *layer = &layers.items[i];
        int64_t first = i ? layer->first : 0, limit = i + 1 < layers.count ? layer[1].first : width;
        int64_t low = fill == NO_ID ? 0 : layer->first - first, high = fill == NO_ID ? 0 : limit - layer->limit;
        const int64_t *starts = table_of(line, start_of(layer, layer->model.stretch) + first + low);
        parts[i] = line_window(line, value_of(line, origins, layer, fill), starts, limit - first - low - high, NO_ID);
        parts[i] = spmd_pad_dim(line.spmd, parts[i], fill, line.dim, low, high, 0);
    }
    return spmd_concatenate(line.spmd, parts, layers.count, line.dim);
}

// Whether some pick begins between the elements of another of its shard. The picks are in order.
static bool interleave(Picks picks) {
    for (uint32_t i = 1; i < picks.count; i++)
        if (picks.items[i].shard == picks.items[i - 1].shard &&
            picks.items[i].stretch.position < stretch_end(picks.items[i - 1].stretch))
            return true;
    return false;
}

// `value` at every `spacing`-th place from each shard's first, and `other` between.
static ValueId keep_spaced(Line line, ValueId value, const int64_t *firsts, int64_t spacing, ValueId other) {
    Spmd *spmd = line.spmd;
    int64_t width = line_extent(line, value);
    const Element *index = spmd_type(spmd, spmd_index(spmd, width))->element;
    ValueId places = spmd_iota(spmd, type_tensor(spmd->cx, index, INTS(width)), 0);
    places = spmd_binary(spmd, OP_SUBTRACT, places, line_lookup(line, firsts));
    ValueId kept = spmd_compare(spmd, "EQ", spmd_binary(spmd, OP_REMAINDER, places, spmd_index(spmd, spacing)),
                                spmd_index(spmd, 0));
    return spmd_select(spmd, spmd_broadcast(spmd, kept, type_shape(spmd_type(spmd, value)), INTS(line.dim)), value,
                       other);
}

static ValueId overlay_layers(Line line, const ValueId *origins, Layers layers, int64_t width, ValueId fill,
                              bool interleaved) {
    ValueId buffer = fill;
    FOR_EACH (layer, layers) {
        int64_t *starts = table_of(line, start_of(layer, layer->model.stretch));
        int64_t *firsts = line_table(line), *limits = line_table(line);
        FOR_EACH (pick, layer->picks) {
            starts[(*pick)->shard] = start_of(layer, (*pick)->stretch);
            firsts[(*pick)->shard] = (*pick)->stretch.position;
            limits[(*pick)->shard] = stretch_end((*pick)->stretch);
        }
        ValueId placed = line_window(line, value_of(line, origins, layer, fill), starts, width, NO_ID);
        if (interleaved && buffer != NO_ID && layer->model.stretch.spacing > 1)
            placed = keep_spaced(line, placed, firsts, layer->model.stretch.spacing, buffer);
        buffer = buffer == NO_ID ? placed : line_keep(line, placed, firsts, limits, buffer);
    }
    return buffer;
}

// ---- By a table

static ValueId take(Line line, ValueId value, ValueId indices) {
    Context *cx = line.spmd->cx;
    const Type *type = spmd_type(line.spmd, value);
    int64_t others[MAX_RANK];
    for (uint32_t d = 0; d + 1 < type->rank; d++)
        others[d] = d + (d >= line.dim);
    const Attrs *attrs = ATTRS(cx, attr_ints(cx, KEY_OFFSET_DIMS, (Ints){others, type->rank - 1}),
                               attr_int(cx, KEY_COLLAPSED_SLICE_DIMS, line.dim),
                               attr_int(cx, KEY_START_INDEX_MAP, line.dim), attr_int(cx, KEY_INDEX_VECTOR_DIM, 1),
                               attr_ints(cx, KEY_SLICE_SIZES, type_shape(type_with_dim(cx, type, line.dim, 1))));
    return spmd_op(line.spmd, OP_GATHER, (ValueId[]){value, indices}, 2, attrs,
                   type_with_dim(cx, type, line.dim, spmd_type(line.spmd, indices)->shape[0]));
}

// The origins are put end to end, and the fill after them. The table has a row for each shard, unless all are alike.
static ValueId take_by_table(Line line, const ValueId *origins, Picks picks, int64_t width, ValueId fill) {
    Spmd *spmd = line.spmd;
    uint32_t count = 0;
    FOR_EACH (pick, picks)
        count = pick->origin < count ? count : pick->origin + 1;
    int64_t *begins = NEW_ARRAY(spmd->cx->arena, int64_t, count + 1), size = line.shards * width;
    for (uint32_t i = 0; i < count; i++)
        begins[i + 1] = begins[i] + line_extent(line, origins[i]);
    int64_t *table = NEW_ARRAY(spmd->cx->arena, int64_t, size);
    for (int64_t i = 0; fill != NO_ID && i < size; i++)
        table[i] = begins[count];
    FOR_EACH (pick, picks)
        for (int64_t i = 0; i < pick->stretch.length; i++)
            table[pick->shard * width + pick->stretch.position + i * pick->stretch.spacing] =
                begins[pick->origin] + pick->stretch.offset + i * pick->stretch.step;
    size = memcmp(table, table + width, (size_t)(size - width) * sizeof *table) ? size : width;
    ValueId indices =
        spmd_op(spmd, OP_CONSTANT, NULL, 0, spmd->is_trial ? NULL : table_attrs(spmd, (Ints){table, (uint32_t)size}),
                type_tensor(spmd->cx, index_element(spmd, begins[count]), INTS(size)));
    if (size > width)
        indices =
            spmd_dynamic_slice_dim(spmd, indices, 0, spmd_shard_offset(spmd, line.mesh, line.axes, width, 0), width);
    ValueId all = spmd_concatenate(spmd, origins, count, line.dim);
    return take(line, spmd_pad_dim(spmd, all, fill, line.dim, 0, fill != NO_ID, 0), indices);
}

ValueId line_pick(Line line, const ValueId *origins, Picks picks, int64_t width, ValueId fill) {
    Spmd *spmd = line.spmd;
    if (picks.count == 0) {
        const Type *type = type_with_dim(spmd->cx, spmd_type(spmd, origins[0]), line.dim, width);
        return fill == NO_ID ? spmd_fill(spmd, type, 0) : spmd_broadcast(spmd, fill, type_shape(type), (Ints){0});
    }
    qsort(picks.items, picks.count, sizeof *picks.items, by_shard_and_position);
    Layers layers = layers_of(spmd->cx->arena, picks);
    if (layers.count > 1)
        qsort(layers.items, layers.count, sizeof *layers.items, by_first);
    bool joins = lie_side_by_side(line, layers, fill), has_windows = layers.count <= MOST_LAYERS || line.shards == 1;
    bool wants_table = !has_windows || (layers.count > FEW_LAYERS && width < (int64_t)layers.count * LONG_PICK);
    if (wants_table && width <= MOST_TABLE_ITEMS / line.shards)
        return take_by_table(line, origins, picks, width, fill);
    if (!has_windows)
        return NO_ID;
    return joins ? join_layers(line, origins, layers, width, fill)
                 : overlay_layers(line, origins, layers, width, fill, interleave(picks));
}

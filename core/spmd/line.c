// Local ops whose offsets differ from shard to shard. They are static wherever all shards agree.
#include "core/spmd/exchange.h"

typedef struct {
    int64_t least, most;
} Bounds;

static Bounds bounds_of(Line line, const int64_t *table) {
    Bounds bounds = {table[0], table[0]};
    for (int64_t shard = 1; shard < line.shards; shard++)
        bounds = (Bounds){int_min(bounds.least, table[shard]), int_max(bounds.most, table[shard])};
    return bounds;
}

int64_t *line_table(Line line) {
    return NEW_ARRAY(line.spmd->cx->arena, int64_t, (size_t)line.shards);
}

ValueId line_lookup(Line line, const int64_t *table) {
    Spmd *spmd = line.spmd;
    int64_t step = line.shards > 1 ? table[1] - table[0] : 0;
    for (int64_t shard = 2; shard < line.shards; shard++)
        if (table[shard] - table[shard - 1] != step)
            return spmd_shard_lookup(spmd, line.mesh, line.axes, (Ints){table, (uint32_t)line.shards});
    return step ? spmd_shard_offset(spmd, line.mesh, line.axes, step, table[0]) : spmd_index(spmd, table[0]);
}

ValueId line_window(Line line, ValueId value, const int64_t *starts, int64_t width, ValueId fill) {
    Spmd *spmd = line.spmd;
    int64_t extent = line_extent(line, value), *offsets = line_table(line);
    for (int64_t shard = 0; shard < line.shards; shard++)
        offsets[shard] = int_min(int_max(starts[shard], -width), extent);
    Bounds bounds = bounds_of(line, offsets);
    int64_t low = int_max(-bounds.least, 0), high = int_max(bounds.most + width - extent, 0);
    if (bounds.least == bounds.most) {
        value = spmd_slice_dim(spmd, value, line.dim, bounds.least + low, bounds.least + width - high, 1);
        return spmd_pad_dim(spmd, value, fill, line.dim, low, high, 0);
    }
    for (int64_t shard = 0; shard < line.shards; shard++)
        offsets[shard] += low;
    value = spmd_pad_dim(spmd, value, fill, line.dim, low, high, 0);
    return spmd_dynamic_slice_dim(spmd, value, line.dim, line_lookup(line, offsets), width);
}

ValueId line_keep(Line line, ValueId value, const int64_t *firsts, const int64_t *limits, ValueId other) {
    Spmd *spmd = line.spmd;
    int64_t width = line_extent(line, value);
    bool cuts_low = bounds_of(line, firsts).most > 0, cuts_high = bounds_of(line, limits).least < width;
    if (!cuts_low && !cuts_high)
        return value;
    const Element *index = spmd_type(spmd, spmd_index(spmd, width))->element;
    ValueId places = spmd_iota(spmd, type_tensor(spmd->cx, index, INTS(width)), 0);
    ValueId kept = cuts_low ? spmd_compare(spmd, "GE", places, line_lookup(line, firsts)) : NO_ID;
    if (cuts_high) {
        ValueId below = spmd_compare(spmd, "LT", places, line_lookup(line, limits));
        kept = cuts_low ? spmd_binary(spmd, OP_AND, kept, below) : below;
    }
    kept = spmd_broadcast(spmd, kept, type_shape(spmd_type(spmd, value)), INTS(line.dim));
    return spmd_select(spmd, kept, value, other);
}

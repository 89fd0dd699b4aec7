// Moves runs of elements between the shards of one dimension, by as few bytes of collective-permutes as it can.
// Each device offers a pool, and ends with a buffer that holds the runs it asked for and anything in between.
#ifndef SHARDD_SPMD_EXCHANGE_H
#define SHARDD_SPMD_EXCHANGE_H

#include "core/spmd/spmd.h"

// One dimension of a shard, and the axes that tell its devices apart. A table has an item for each of `shards`.
typedef struct {
    Spmd *spmd;
    const Mesh *mesh;
    uint32_t dim;
    Axes axes;
    int64_t shards;
    struct Site *site; // for a lowering, which op the line belongs to
} Line;

static inline int64_t line_extent(Line line, ValueId value) {
    return spmd_type(line.spmd, value)->shape[line.dim];
}

// Zeroed.
int64_t *line_table(Line line);
// This device's item, as an index.
ValueId line_lookup(Line line, const int64_t *table);
// `width` elements from this device's start, with `fill` (NO_ID: zero) where they lie outside `value`.
ValueId line_window(Line line, ValueId value, const int64_t *starts, int64_t width, ValueId fill);
// `value` from this device's first to its limit, and `other`, which may be a scalar, elsewhere.
ValueId line_keep(Line line, ValueId value, const int64_t *firsts, const int64_t *limits, ValueId other);

// Where a tensor's elements are in the pools. Element j has the index start + j * stride in shards of `shard_size`,
// and a pool has each stride-th element of its shard, from `offset` on.
typedef struct {
    int64_t shard_size, start, stride, offset;
    bool everywhere; // each device has the one shard
    bool mirrored;   // the last device has the first shard
} Holding;

typedef struct {
    int64_t from, to;
    int64_t offset, position; // in the pool, and in the buffer
    int64_t length;
    uint32_t layer;
} Piece;

typedef struct {
    Line line;
    VEC(Piece) pieces;
} Exchange;

// Shard `to` wants the elements from `first` to `limit`, if any, at `position` of its buffer.
void exchange_want(Exchange *exchange, Holding holding, int64_t to, int64_t first, int64_t limit, int64_t position);
// Puts `count` elements at `begin` of a dimension whose shards are buffers of `step`.
void exchange_spread(Exchange *exchange, Holding holding, int64_t count, int64_t begin, int64_t step);
// How many permutes the exchange takes, and their lengths together; `sent` is INT64_MAX if it takes too many.
typedef struct {
    uint32_t count, permutes; // `count` includes the layers that send nothing
    int64_t sent;
} Packing;

Packing exchange_pack(Exchange *exchange);
// The buffer; or NO_ID if it takes so many permutes that a reshard is the better way.
ValueId exchange_run(Exchange *exchange, ValueId pool, int64_t width);

#endif

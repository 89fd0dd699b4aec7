// The lowerings of ops that slide a window over their operand.
#ifndef SHARDD_PARTITION_LOWER_WINDOW_H
#define SHARDD_PARTITION_LOWER_WINDOW_H

#include "core/partition/lower/movement.h"

#define CAUSE_HALO "a halo exchange"

// The windows along one dimension.
typedef struct {
    int64_t size, stride, low, high, base_dilation, window_dilation;
} Window;

// From a window's first element to its last.
static inline int64_t window_extent(Window window) {
    return (window.size - 1) * window.window_dilation + 1;
}

// Whether result i depends on element i alone.
static inline bool window_is_trivial(Window window) {
    return window.size == 1 && window.stride == 1 && !window.low && !window.high && window.base_dilation == 1;
}

// Of a reduce_window or a select_and_scatter.
Window window_along(const Op *op, uint32_t dim);
// Whether the op slides along a dimension that the site shards.
bool window_crosses_shards(const Site *site);
// `attrs` with one pair of the `count` in its padding replaced.
const Attrs *attrs_with_padding(Context *cx, const Attrs *attrs, uint32_t count, uint32_t index, int64_t low,
                                int64_t high);
// `attrs` with one item replaced in a list of `count`, which is all ones if missing.
const Attrs *attrs_with_item(Context *cx, const Attrs *attrs, AttrKey key, uint32_t count, uint32_t index,
                             int64_t item);

// A reduce_window over each prefix, or each suffix, of one sharded dimension.
bool scan_applies(const Site *site);
bool scan_emit(Site *site);

const Rule *convolution_rule(Context *cx, const Graph *graph, const Op *op, const Rule *built_in);
const Rule *convolution_minor_rule(Context *cx, const Graph *graph, const Op *op, const Rule *built_in);
const Rule *convolution_whole_input_rule(Context *cx, const Graph *graph, const Op *op, const Rule *built_in);
bool convolution_emit(Site *site);

bool select_and_scatter_emit(Site *site);
bool select_and_scatter_emit_returning(Site *site);

#endif

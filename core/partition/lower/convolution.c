// A spatial dimension is split in one of two ways. By windows: each device computes its part of the result, with the
// whole kernel. By the kernel, as suits a kernel's gradient: each device applies its part of the kernel, and leaves a
// term of the whole result. Either way it first gets the stretch of the input that it reads.
#include "core/partition/lower/window.h"

enum { INPUT, KERNEL, OUTPUT };

typedef enum {
    SPLIT_LARGER,      // the larger of the kernel and the result is split, with the input
    SPLIT_SMALLER,     // the other one is
    SPLIT_WHOLE_INPUT, // the larger is, and every device has all of the input
} Split;

typedef struct {
    uint32_t dims[3]; // in each tensor
    Window window;
    bool reversed;
} Spatial;

static uint32_t spatial_count(const Op *op) {
    return attrs_ints(op->attrs, KEY_INPUT_SPATIAL_DIMENSIONS).count;
}

static Spatial spatial_at(const Graph *graph, const Op *op, uint32_t i) {
    Spatial spatial = {.dims = {(uint32_t)ints_at(attrs_ints(op->attrs, KEY_INPUT_SPATIAL_DIMENSIONS), i, 0),
                                (uint32_t)ints_at(attrs_ints(op->attrs, KEY_KERNEL_SPATIAL_DIMENSIONS), i, 0),
                                (uint32_t)ints_at(attrs_ints(op->attrs, KEY_OUTPUT_SPATIAL_DIMENSIONS), i, 0)},
                       .window = window_along(op, i),
                       .reversed = ints_at(attrs_ints(op->attrs, KEY_WINDOW_REVERSAL), i, 0)};
    spatial.window.size = graph_type(graph, op->operands[KERNEL])->shape[spatial.dims[KERNEL]];
    spatial.window.base_dilation = ints_at(attrs_ints(op->attrs, KEY_LHS_DILATION), i, 1);
    spatial.window.window_dilation = ints_at(attrs_ints(op->attrs, KEY_RHS_DILATION), i, 1);
    return spatial;
}

static void hold_output_features(Draft *draft) {
    draft_hold(draft, KERNEL, draft_int(draft, KEY_KERNEL_OUTPUT_FEATURE_DIMENSION));
    draft_hold(draft, OUTPUT, draft_int(draft, KEY_OUTPUT_FEATURE_DIMENSION));
}

// Groups come first, so that theirs is factor 0. What is in a group has a factor only if there is more than one.
static void add_feature_factors(Draft *draft) {
    int64_t batch_groups = attrs_int(draft->op->attrs, KEY_BATCH_GROUP_COUNT, 1);
    int64_t groups = batch_groups * attrs_int(draft->op->attrs, KEY_FEATURE_GROUP_COUNT, 1);
    if (groups > 1) {
        draft_factor(draft, groups, FACTOR_PASS_THROUGH);
        draft_hold(draft, INPUT,
                   draft_int(draft, batch_groups > 1 ? KEY_INPUT_BATCH_DIMENSION : KEY_INPUT_FEATURE_DIMENSION));
        hold_output_features(draft);
    }
    draft_dim(draft, OUTPUT, draft_int(draft, KEY_OUTPUT_BATCH_DIMENSION), FACTOR_PASS_THROUGH);
    draft_hold(draft, INPUT, draft_int(draft, KEY_INPUT_BATCH_DIMENSION));
    draft_dim(draft, KERNEL, draft_int(draft, KEY_KERNEL_INPUT_FEATURE_DIMENSION), FACTOR_REDUCTION);
    draft_hold(draft, INPUT, draft_int(draft, KEY_INPUT_FEATURE_DIMENSION));
    int64_t in_group = draft_size(draft, OUTPUT, draft_int(draft, KEY_OUTPUT_FEATURE_DIMENSION)) / groups;
    if (in_group > 1 || groups == 1) {
        draft_factor(draft, in_group, FACTOR_PASS_THROUGH);
        hold_output_features(draft);
    }
}

// Returns whether `split` made a difference.
static bool add_spatial_factors(Draft *draft, Spatial spatial, Split split) {
    int64_t kernel_size = spatial.window.size, output_size = draft_size(draft, OUTPUT, spatial.dims[OUTPUT]);
    bool swapped = split == SPLIT_SMALLER && int_min(kernel_size, output_size) > 1;
    bool by_kernel = (kernel_size > output_size) != swapped;
    uint32_t cut = by_kernel ? KERNEL : OUTPUT, whole = by_kernel ? OUTPUT : KERNEL;
    draft_dim(draft, cut, spatial.dims[cut], by_kernel ? FACTOR_REDUCTION : FACTOR_PERMUTATION);
    if (split == SPLIT_WHOLE_INPUT)
        draft_dim(draft, INPUT, spatial.dims[INPUT], FACTOR_NEED_REPLICATION);
    else
        draft_hold(draft, INPUT, spatial.dims[INPUT]);
    draft_dim(draft, whole, spatial.dims[whole], FACTOR_NEED_REPLICATION);
    return swapped || split == SPLIT_WHOLE_INPUT;
}

static const Rule *draw_rule(Context *cx, const Graph *graph, const Op *op, Split split) {
    Draft draft = draft_for(cx, graph, op);
    for (uint32_t tensor = INPUT; tensor <= OUTPUT; tensor++)
        if (draft_type(&draft, tensor)->element_count == 0 ||
            draft_type(&draft, tensor)->element->kind == ELEMENT_QUANTIZED)
            return NULL;
    add_feature_factors(&draft);
    bool is_new = split == SPLIT_LARGER;
    for (uint32_t i = 0; i < spatial_count(op); i++)
        is_new |= add_spatial_factors(&draft, spatial_at(graph, op, i), split);
    return is_new ? draft_finish(&draft) : NULL;
}

const Rule *convolution_rule(Context *cx, const Graph *graph, const Op *op, const Rule *built_in) {
    (void)built_in;
    return draw_rule(cx, graph, op, SPLIT_LARGER);
}

const Rule *convolution_minor_rule(Context *cx, const Graph *graph, const Op *op, const Rule *built_in) {
    (void)built_in;
    return draw_rule(cx, graph, op, SPLIT_SMALLER);
}

const Rule *convolution_whole_input_rule(Context *cx, const Graph *graph, const Op *op, const Rule *built_in) {
    (void)built_in;
    return draw_rule(cx, graph, op, SPLIT_WHOLE_INPUT);
}

// The convolution that a device runs.
typedef struct {
    Site *site;
    ValueId operands[2];
    const Attrs *attrs;
} Local;

static void zero_padding(Local *local, uint32_t tensor, uint32_t dim) {
    local->operands[tensor] = site_fill_padding(local->site, local->operands[tensor], tensor, dim, NO_ID);
}

// A reversed kernel's last element meets the window's first.
static Span span_for_kernel(Line line, Spatial spatial, ValueId fill) {
    Window window = spatial.window;
    int64_t step = ceil_div(window.size, line.shards), spacing = window.window_dilation;
    int64_t travel = (site_type(line.site, OUTPUT)->shape[spatial.dims[OUTPUT]] - 1) * window.stride;
    Span span = span_new(line, INPUT, travel + (step - 1) * spacing + 1, window.base_dilation, fill);
    for (int64_t shard = 0; shard < line.shards; shard++) {
        int64_t held = shard_extent(window.size, line.shards, shard);
        int64_t first_tap = spatial.reversed ? window.size - (shard + 1) * step : shard * step;
        span.starts[shard] = held ? first_tap * spacing - window.low : span.starts[0];
        span.firsts[shard] = span.starts[shard] + (spatial.reversed ? (step - held) * spacing : 0);
        span.limits[shard] = span.firsts[shard] + (held ? travel + (held - 1) * spacing + 1 : 0);
    }
    return span;
}

static bool split_spatial_dim(Local *local, uint32_t i) {
    Site *site = local->site;
    Context *cx = site->spmd->cx;
    Spatial spatial = spatial_at(site->graph, site->op, i);
    Window window = spatial.window;
    uint32_t cut = axes_size(site_axes(site, KERNEL, spatial.dims[KERNEL])) > 1 ? KERNEL : OUTPUT;
    Line line = line_along(site, spatial.dims[INPUT], site_axes(site, cut, spatial.dims[cut]));
    if (line.shards == 1)
        return true;
    ValueId zero = spmd_fill(site->spmd, type_scalar(cx, site_type(site, INPUT)->element), 0);
    Span span = cut == KERNEL
                    ? span_for_kernel(line, spatial, zero)
                    : span_for_windows(line, INPUT, site_type(site, OUTPUT)->shape[spatial.dims[OUTPUT]], window.low,
                                       window.stride, window_extent(window), window.base_dilation, zero);
    if (cut == KERNEL)
        zero_padding(local, KERNEL, spatial.dims[KERNEL]);
    int64_t padding[2], dilation = 1;
    local->operands[INPUT] = span_take_undilated(&span, local->operands[INPUT], padding, &dilation);
    local->attrs = attrs_with_padding(cx, local->attrs, spatial_count(site->op), i, padding[0], padding[1]);
    local->attrs = attrs_with_item(cx, local->attrs, KEY_LHS_DILATION, spatial_count(site->op), i, dilation);
    return local->operands[INPUT] != NO_ID;
}

// Returns false to refuse.
static bool split_features(Local *local) {
    Site *site = local->site;
    const Attrs *attrs = site->op->attrs;
    AttrKey key = attrs_int(attrs, KEY_BATCH_GROUP_COUNT, 1) > 1 ? KEY_BATCH_GROUP_COUNT : KEY_FEATURE_GROUP_COUNT;
    int64_t groups = attrs_int(attrs, key, 1);
    if (groups > 1) {
        groups = ceil_div(groups, axes_size(site->factor_axes[0]));
        local->attrs = attrs_with(site->spmd->cx, local->attrs, attr_int(site->spmd->cx, key, groups));
    }
    uint32_t input_dim = (uint32_t)attrs_int(attrs, KEY_INPUT_FEATURE_DIMENSION, 0);
    uint32_t kernel_dim = (uint32_t)attrs_int(attrs, KEY_KERNEL_INPUT_FEATURE_DIMENSION, 0);
    if (axes_size(site_axes(site, KERNEL, kernel_dim)) == 1)
        return true;
    zero_padding(local, INPUT, input_dim);
    zero_padding(local, KERNEL, kernel_dim);
    // One input feature to a group cannot be shared out.
    return key == KEY_BATCH_GROUP_COUNT || attrs_int(attrs, key, 1) == 1 ||
           site_type(site, KERNEL)->shape[kernel_dim] > 1;
}

bool convolution_emit(Site *site) {
    Local local = {site, {site->operands[INPUT], site->operands[KERNEL]}, site->op->attrs};
    if (!split_features(&local))
        return false;
    site->spmd->cause = CAUSE_HALO;
    for (uint32_t i = 0; i < spatial_count(site->op); i++)
        if (!split_spatial_dim(&local, i))
            return false;
    site->results[0] = site_copy_op(site, local.operands, local.attrs, NULL);
    return true;
}

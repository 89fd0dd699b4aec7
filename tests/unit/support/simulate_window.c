// The ops that slide a window or sort, on one device. Padding is skipped, as XLA skips it.
#include "tests/unit/harness.h"
#include "tests/unit/support/simulate.h"

typedef struct {
    Simulation *simulation;
    const Op *op;
    int64_t device;
} Sliding;

static const Type *type_of(Sliding run, uint32_t tensor) {
    return graph_type(run.simulation->graph, op_tensor(run.op, tensor));
}

static double *elements_of(Sliding run, uint32_t tensor) {
    return run.simulation->values[op_tensor(run.op, tensor)][run.device];
}

static int64_t item(Sliding run, AttrKey key, uint32_t index, int64_t otherwise) {
    return ints_at(attrs_ints(run.op->attrs, key), index, otherwise);
}

static double apply(Sliding run, uint32_t region, const double *arguments) {
    return simulate_scalar_region(run.simulation, run.op->regions[region], run.device, arguments);
}

// Which element of the operand is at `tap` of a window, along dimension `d` of the windows; -1 for none.
static int64_t element_under(Sliding run, uint32_t d, int64_t window, int64_t tap) {
    bool convolves = run.op->opcode == OP_CONVOLUTION;
    int64_t dilation = item(run, convolves ? KEY_LHS_DILATION : KEY_BASE_DILATIONS, d, 1);
    int64_t place = window * item(run, KEY_WINDOW_STRIDES, d, 1) - item(run, KEY_PADDING, 2 * d, 0) +
                    tap * item(run, convolves ? KEY_RHS_DILATION : KEY_WINDOW_DILATIONS, d, 1);
    return place % dilation ? -1 : place / dilation;
}

static double convolved(Sliding run, const int64_t *index) {
    const Type *input = type_of(run, 0), *kernel = type_of(run, 1), *result = type_of(run, 2);
    int64_t batch = item(run, KEY_OUTPUT_BATCH_DIMENSION, 0, 0),
            feature = item(run, KEY_OUTPUT_FEATURE_DIMENSION, 0, 0);
    int64_t summed = item(run, KEY_KERNEL_INPUT_FEATURE_DIMENSION, 0, 0);
    int64_t batch_group = index[feature] * item(run, KEY_BATCH_GROUP_COUNT, 0, 1) / result->shape[feature];
    int64_t feature_group = index[feature] * item(run, KEY_FEATURE_GROUP_COUNT, 0, 1) / result->shape[feature];
    int64_t at[MAX_RANK], tap[MAX_RANK];
    at[item(run, KEY_INPUT_BATCH_DIMENSION, 0, 0)] = batch_group * result->shape[batch] + index[batch];
    double sum = 0;
    for (int64_t offset = 0; offset < kernel->element_count; offset++) {
        index_at(kernel, offset, tap);
        if (tap[item(run, KEY_KERNEL_OUTPUT_FEATURE_DIMENSION, 0, 0)] != index[feature])
            continue;
        at[item(run, KEY_INPUT_FEATURE_DIMENSION, 0, 0)] = feature_group * kernel->shape[summed] + tap[summed];
        for (uint32_t d = 0; d + 2 < input->rank; d++) {
            int64_t dim = item(run, KEY_KERNEL_SPATIAL_DIMENSIONS, d, 0);
            at[item(run, KEY_INPUT_SPATIAL_DIMENSIONS, d, 0)] =
                element_under(run, d, index[item(run, KEY_OUTPUT_SPATIAL_DIMENSIONS, d, 0)],
                              item(run, KEY_WINDOW_REVERSAL, d, 0) ? kernel->shape[dim] - 1 - tap[dim] : tap[dim]);
        }
        int64_t found = offset_of(input, at);
        sum += found < 0 ? 0 : elements_of(run, 0)[found] * elements_of(run, 1)[offset];
    }
    return sum;
}

// The offsets of the operand's elements in one window, in order.
static Ints window_at(Sliding run, const int64_t *index) {
    const Type *operand = type_of(run, 0);
    const Type *window = type_tensor(cx, operand->element, attrs_ints(run.op->attrs, KEY_WINDOW_DIMENSIONS));
    int64_t *offsets = NEW_ARRAY(cx->arena, int64_t, window->element_count), at[MAX_RANK];
    uint32_t count = 0;
    for (int64_t tap = 0; tap < window->element_count; tap++) {
        index_at(window, tap, at);
        for (uint32_t d = 0; d < window->rank; d++)
            at[d] = element_under(run, d, index[d], at[d]);
        offsets[count] = offset_of(operand, at);
        count += offsets[count] >= 0;
    }
    return (Ints){offsets, count};
}

static double pooled(Sliding run, const int64_t *index) {
    double total = *elements_of(run, 1);
    Ints window = window_at(run, index);
    FOR_EACH (offset, window)
        total = apply(run, 0, (double[]){total, elements_of(run, 0)[*offset]});
    return total;
}

static void select_and_scatter(Sliding run) {
    double *operand = elements_of(run, 0), *result = elements_of(run, 3);
    for (int64_t offset = 0; offset < type_of(run, 3)->element_count; offset++)
        result[offset] = *elements_of(run, 2);
    for (int64_t source = 0, index[MAX_RANK]; source < type_of(run, 1)->element_count; source++) {
        index_at(type_of(run, 1), source, index);
        Ints window = window_at(run, index);
        int64_t chosen = -1;
        FOR_EACH (offset, window)
            if (chosen < 0 || apply(run, 0, (double[]){operand[chosen], operand[*offset]}) == 0)
                chosen = *offset;
        if (chosen >= 0)
            result[chosen] = apply(run, 1, (double[]){result[chosen], elements_of(run, 1)[source]});
    }
}

static bool precedes(Sliding run, int64_t a, int64_t b) {
    const double *keys = elements_of(run, 0);
    return run.op->region_count ? apply(run, 0, (double[]){keys[a], keys[b], 0, 0}) != 0 : keys[a] > keys[b];
}

// A stable sort by the first operand, or a top-k, along the last dimension. An approximate top-k is exact here.
static void rank_rows(Sliding run) {
    uint32_t last = type_of(run, 0)->rank - 1, first = run.op->operand_count;
    ck_assert_int_eq(item(run, KEY_DIMENSION, 0, last), last);
    int64_t length = type_of(run, 0)->shape[last], kept = type_of(run, first)->shape[last];
    for (int64_t offset = 0; offset < type_of(run, 0)->element_count; offset++) {
        int64_t row = offset / length, place = 0;
        for (int64_t other = row * length; other < (row + 1) * length; other++)
            place += other < offset ? !precedes(run, offset, other) : other > offset && precedes(run, other, offset);
        for (uint32_t i = 0; i < run.op->result_count && place < kept; i++)
            elements_of(run, first + i)[row * kept + place] =
                i < first ? elements_of(run, i)[offset] : (double)(offset % length);
    }
}

bool simulate_is_windowed(const Op *op) {
    return op->opcode == OP_CONVOLUTION || op->opcode == OP_REDUCE_WINDOW || op->opcode == OP_SELECT_AND_SCATTER ||
           op->opcode == OP_SORT || op->opcode == OP_CHLO_TOP_K || op->opcode == OP_MAP ||
           str_is(attrs_text(op->attrs, KEY_CALL_TARGET_NAME), "ApproxTopK");
}

void simulate_windowed(Simulation *simulation, const Op *op, int64_t device) {
    Sliding run = {simulation, op, device};
    if (op->opcode == OP_SELECT_AND_SCATTER || op->result_count == 2) {
        (op->result_count == 2 ? rank_rows : select_and_scatter)(run);
        return;
    }
    for (int64_t offset = 0, index[MAX_RANK]; offset < type_of(run, 2)->element_count; offset++) {
        index_at(type_of(run, 2), offset, index);
        elements_of(run, 2)[offset] =
            op->opcode == OP_MAP ? apply(run, 0, (double[]){elements_of(run, 0)[offset], elements_of(run, 1)[offset]})
                                 : (op->opcode == OP_CONVOLUTION ? convolved : pooled)(run, index);
    }
}

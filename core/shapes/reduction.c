// Ops that combine elements along dimensions or within windows.
#include "core/shapes/families.h"

Windows read_windows(const Inference *in, uint32_t rank, AttrKey base_dilations, AttrKey window_dilations) {
    const Attr *padding = attrs_find(in->op->attrs, KEY_PADDING);
    REQUIRE(in, !padding || !padding->ints.count || (padding->columns == 2 && padding->ints.count == 2 * rank),
            "padding must be %u pairs: low and high, for each dimension of the window", rank);
    return (Windows){.strides = optional_list(in, KEY_WINDOW_STRIDES, rank, 1),
                     .padding = optional_list(in, KEY_PADDING, 2 * rank, -MAX_ELEMENT_COUNT),
                     .base_dilations = optional_list(in, base_dilations, rank, 1),
                     .window_dilations = optional_list(in, window_dilations, rank, 1)};
}

int64_t count_windows(const Inference *in, const Windows *windows, uint32_t dim, int64_t size, int64_t window_size) {
    int64_t extent = padded_size(in, size, ints_at(windows->base_dilations, dim, 1),
                                 ints_at(windows->padding, 2 * dim, 0), ints_at(windows->padding, 2 * dim + 1, 0));
    int64_t window = padded_size(in, window_size, ints_at(windows->window_dilations, dim, 1), 0, 0);
    return extent == 0 || window > extent ? 0 : (extent - window) / ints_at(windows->strides, dim, 1) + 1;
}

// The shape of the windows' results over operand 0.
static Shape pooled_shape(const Inference *in, AttrKey base_dilations, AttrKey window_dilations) {
    const Type *operand = operand_type(in, 0);
    Ints sizes = operand->rank ? required_list(in, KEY_WINDOW_DIMENSIONS, operand->rank, 1)
                               : optional_list(in, KEY_WINDOW_DIMENSIONS, 0, 1);
    Windows windows = read_windows(in, operand->rank, base_dilations, window_dilations);
    Shape shape = {.rank = operand->rank};
    for (uint32_t dim = 0; dim < sizes.count; dim++)
        shape.sizes[dim] = count_windows(in, &windows, dim, operand->shape[dim], sizes.items[dim]);
    return shape;
}

static void add_reduced_results(Inference *in, const Shape *shape) {
    uint32_t count = in->op->operand_count / 2;
    REQUIRE(in, in->op->operand_count % 2 == 0, "its operands must be inputs, then an initial value for each");
    require_combiner(in, 0, count);
    for (uint32_t i = 0; i < count; i++) {
        require_same_shape(in, 0, i);
        require_scalar(in, count + i, "an initial value");
        require_accumulates(in, count + i, region_result(in, 0, i));
        add_tensor_result(in, region_result(in, 0, i)->element, shape_ints(shape));
    }
}

void infer_reduce(Inference *in) {
    const Type *operand = operand_type(in, 0);
    DimSet reduced = 0;
    required_attr(in, KEY_DIMENSIONS);
    claim_dims(in, KEY_DIMENSIONS, operand->rank, &reduced);
    Shape shape = {0};
    shape_append_others(&shape, operand, reduced);
    add_reduced_results(in, &shape);
}

void infer_reduce_window(Inference *in) {
    Shape shape = pooled_shape(in, KEY_BASE_DILATIONS, KEY_WINDOW_DILATIONS);
    add_reduced_results(in, &shape);
}

void infer_select_and_scatter(Inference *in) {
    Shape shape = pooled_shape(in, KEY_OTHER, KEY_OTHER);
    REQUIRE(in, type_has_shape(operand_type(in, 1), shape_ints(&shape)),
            "the source is %s, and must have an element for each window: %s", operand_type(in, 1)->text.data,
            describe_ints(in, shape_ints(&shape)));
    require_same_element(in, 0, 1);
    require_scalar_function(in, 0, 1, 2);
    require_predicate(in, 0);
    require_combiner(in, 1, 1);
    require_scalar(in, 2, "the initial value");
    require_accumulates(in, 2, region_result(in, 1, 0));
    add_tensor_result(in, region_result(in, 1, 0)->element, type_shape(operand_type(in, 0)));
}

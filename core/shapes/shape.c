// Ops that make a tensor from nothing, or only move its elements.
#include <inttypes.h>

#include "core/shapes/families.h"

void infer_constant(Inference *in) {
    required_attr(in, KEY_VALUE);
    add_tensor_result(in, stated_element(in, NULL), stated_shape(in));
}

void infer_iota(Inference *in) {
    add_tensor_result(in, stated_element(in, NULL), stated_shape(in));
    require_kinds(in, in->results.items[0], KINDS_NUMBER, "its result");
    required_dim(in, KEY_IOTA_DIMENSION, stated_shape(in).count);
}

void infer_bitcast_convert(Inference *in) {
    const Type *operand = operand_type(in, 0);
    const Element *from = operand->element, *to = stated_element(in, NULL);
    int64_t pieces = int_max(from->bits, to->bits) / int_min(from->bits, to->bits);
    REQUIRE(in,
            (from->kind == ELEMENT_COMPLEX) == (to->kind == ELEMENT_COMPLEX) &&
                pieces * int_min(from->bits, to->bits) == int_max(from->bits, to->bits),
            "the bits of %s cannot be read as %s", from->name.data, to->name.data);
    Shape shape = {0};
    shape_append(&shape, type_shape(operand));
    if (from->bits > to->bits)
        shape.sizes[shape.rank++] = pieces;
    if (from->bits < to->bits)
        REQUIRE(in, shape.rank && shape.sizes[--shape.rank] == pieces,
                "to make %s, the last dimension of %s must have size %" PRId64, to->name.data, operand->text.data,
                pieces);
    add_tensor_result(in, to, shape_ints(&shape));
}

void infer_broadcast(Inference *in) {
    Ints added = required_attr(in, KEY_BROADCAST_SIZES)->ints;
    REQUIRE(in, added.count <= MAX_RANK, "broadcast_sizes may have at most %d entries", MAX_RANK);
    Shape shape = {0};
    shape_append(&shape, added);
    shape_append(&shape, type_shape(operand_type(in, 0)));
    add_tensor_result(in, operand_type(in, 0)->element, shape_ints(&shape));
}

void infer_broadcast_in_dim(Inference *in) {
    const Type *operand = operand_type(in, 0);
    Ints shape = stated_shape(in), placed = required_list(in, KEY_BROADCAST_DIMENSIONS, operand->rank, 0);
    claim_dims(in, KEY_BROADCAST_DIMENSIONS, shape.count, &(DimSet){0});
    for (uint32_t dim = 0; dim < operand->rank; dim++)
        REQUIRE(in, operand->shape[dim] == 1 || operand->shape[dim] == shape.items[placed.items[dim]],
                "dimension %u of %s becomes dimension %" PRId64 " of %s, so it must have that size or 1", dim,
                operand->text.data, placed.items[dim], describe_ints(in, shape));
    add_tensor_result(in, operand->element, shape);
}

void infer_concatenate(Inference *in) {
    const Type *first = operand_type(in, 0);
    uint32_t joined = required_dim(in, KEY_DIMENSION, first->rank);
    Shape shape = {0};
    shape_append(&shape, type_shape(first));
    int64_t total = 0;
    for (uint32_t i = 0; i < in->op->operand_count; i++) {
        const Type *part = operand_type(in, i);
        require_same_element(in, 0, i);
        shape.sizes[joined] = joined < part->rank ? part->shape[joined] : 0;
        REQUIRE(in, type_has_shape(part, shape_ints(&shape)),
                "operand 0 is %s and operand %u is %s, but they may differ only in dimension %u", first->text.data, i,
                part->text.data, joined);
        total = int_min(total + shape.sizes[joined], MAX_ELEMENT_COUNT + 1);
    }
    shape.sizes[joined] = total;
    add_tensor_result(in, first->element, shape_ints(&shape));
}

void infer_pad(Inference *in) {
    const Type *operand = operand_type(in, 0);
    require_scalar(in, 1, "the padding value");
    require_same_element(in, 0, 1);
    Ints low = required_list(in, KEY_EDGE_PADDING_LOW, operand->rank, -MAX_ELEMENT_COUNT);
    Ints high = required_list(in, KEY_EDGE_PADDING_HIGH, operand->rank, -MAX_ELEMENT_COUNT);
    Ints interior = required_list(in, KEY_INTERIOR_PADDING, operand->rank, 0);
    Shape shape = {.rank = operand->rank};
    for (uint32_t dim = 0; dim < operand->rank; dim++) {
        shape.sizes[dim] =
            padded_size(in, operand->shape[dim], interior.items[dim] + 1, low.items[dim], high.items[dim]);
        REQUIRE(in, shape.sizes[dim] >= 0, "negative padding removes more of dimension %u than %s has", dim,
                operand->text.data);
    }
    add_tensor_result(in, operand->element, shape_ints(&shape));
}

void infer_reshape(Inference *in) {
    const Type *operand = operand_type(in, 0);
    add_tensor_result(in, operand->element, stated_shape(in));
    const Type *result = in->results.items[0];
    REQUIRE(in, result->element_count == operand->element_count,
            "%s has %" PRId64 " elements and %s has %" PRId64 "; the counts must be equal", operand->text.data,
            operand->element_count, result->text.data, result->element_count);
}

void infer_reverse(Inference *in) {
    required_attr(in, KEY_DIMENSIONS);
    claim_dims(in, KEY_DIMENSIONS, operand_type(in, 0)->rank, &(DimSet){0});
    add_result(in, operand_type(in, 0));
}

void infer_slice(Inference *in) {
    const Type *operand = operand_type(in, 0);
    Ints starts = required_list(in, KEY_START_INDICES, operand->rank, 0);
    Ints limits = required_list(in, KEY_LIMIT_INDICES, operand->rank, 0);
    Ints strides = required_list(in, KEY_STRIDES, operand->rank, 1);
    Shape shape = {.rank = operand->rank};
    for (uint32_t dim = 0; dim < operand->rank; dim++) {
        int64_t start = starts.items[dim], limit = limits.items[dim];
        REQUIRE(in, start <= limit && limit <= operand->shape[dim],
                "%" PRId64 ":%" PRId64 " is not a range within dimension %u of %s", start, limit, dim,
                operand->text.data);
        shape.sizes[dim] = ceil_div(limit - start, strides.items[dim]);
    }
    add_tensor_result(in, operand->element, shape_ints(&shape));
}

void infer_transpose(Inference *in) {
    const Type *operand = operand_type(in, 0);
    Ints permutation = required_list(in, KEY_PERMUTATION, operand->rank, 0);
    claim_dims(in, KEY_PERMUTATION, operand->rank, &(DimSet){0});
    Shape shape = {0};
    FOR_EACH (dim, permutation)
        shape.sizes[shape.rank++] = operand->shape[*dim];
    add_tensor_result(in, operand->element, shape_ints(&shape));
}

// Normalisation, linear algebra, transforms, sorting and random numbers.
#include <inttypes.h>

#include "core/shapes/families.h"

// The operand, and a gradient's last operand, are whole; the others have one element for each feature.
void infer_batch_norm(Inference *in) {
    const Type *operand = operand_type(in, 0);
    require_kinds(in, operand, KINDS_FLOAT, "its operands");
    int64_t features = operand->shape[required_dim(in, KEY_FEATURE_INDEX, operand->rank)];
    for (uint32_t i = 1; i < in->op->operand_count; i++) {
        require_same_element(in, 0, i);
        if (in->op->opcode == OP_BATCH_NORM_GRAD && i == 4)
            require_same_shape(in, 0, i);
        else
            REQUIRE(in, type_has_shape(operand_type(in, i), INTS(features)),
                    "operand %u is %s, and must be a vector of the %" PRId64 " features", i,
                    operand_type(in, i)->text.data, features);
    }
    for (int i = 0; i < OP_INFO[in->op->opcode].results; i++)
        add_result(in, operand_type(in, i > 0));
}

static const Type *required_square_matrices(const Inference *in) {
    const Type *type = operand_type(in, 0);
    require_kinds(in, type, KINDS_INEXACT, "its operands");
    REQUIRE(in, type->rank >= 2 && type->shape[type->rank - 1] == type->shape[type->rank - 2],
            "the last two dimensions of %s must be those of a square matrix", type->text.data);
    return type;
}

void infer_cholesky(Inference *in) {
    add_result(in, required_square_matrices(in));
}

void infer_triangular_solve(Inference *in) {
    const Type *a = required_square_matrices(in), *b = operand_type(in, 1);
    require_same_element(in, 0, 1);
    required_case(in, KEY_TRANSPOSE_A, "NO_TRANSPOSE, TRANSPOSE, ADJOINT");
    uint32_t free_dim = a->rank - (required_int(in, KEY_LEFT_SIDE) ? 1 : 2);
    bool fits = a->rank == b->rank;
    for (uint32_t dim = 0; fits && dim < a->rank; dim++)
        fits = dim == free_dim || a->shape[dim] == b->shape[dim];
    REQUIRE(in, fits, "%s and %s may differ only in dimension %u", a->text.data, b->text.data, free_dim);
    add_result(in, b);
}

void infer_fft(Inference *in) {
    enum { FFT, IFFT, RFFT, IRFFT };
    const Type *operand = operand_type(in, 0);
    int type = required_case(in, KEY_FFT_TYPE, "FFT, IFFT, RFFT, IRFFT");
    require_kinds(in, operand, type == RFFT ? KINDS_FLOAT : KINDS_COMPLEX, "its operand");
    uint32_t count = required_attr(in, KEY_FFT_LENGTH)->ints.count;
    REQUIRE(in, count >= 1 && count <= 3 && count <= operand->rank,
            "fft_length must have 1 to 3 entries, and no more than the operand has dimensions");
    Ints lengths = required_list(in, KEY_FFT_LENGTH, count, 0);
    if (type == FFT || type == IFFT) {
        add_result(in, operand);
        return;
    }
    Shape signal = {0};
    DimSet transformed = ~(DimSet)0 << (operand->rank - count);
    shape_append_others(&signal, operand, transformed);
    shape_append(&signal, lengths);
    Shape spectrum = signal;
    int64_t length = lengths.items[count - 1];
    spectrum.sizes[spectrum.rank - 1] = length ? length / 2 + 1 : 0;
    Ints from = shape_ints(type == RFFT ? &signal : &spectrum), to = shape_ints(type == RFFT ? &spectrum : &signal);
    REQUIRE(in, type_has_shape(operand, from), "with fft_length %s the operand must have the shape %s, and it is %s",
            describe_ints(in, lengths), describe_ints(in, from), operand->text.data);
    add_tensor_result(in, type == RFFT ? complex_element(in, operand->element) : real_element(in, operand->element),
                      to);
}

void infer_map(Inference *in) {
    const Type *first = operand_type(in, 0);
    for (uint32_t i = 1; i < in->op->operand_count; i++)
        require_same_shape(in, 0, i);
    Ints dims = required_list(in, KEY_DIMENSIONS, first->rank, 0);
    for (uint32_t dim = 0; dim < dims.count; dim++)
        REQUIRE(in, dims.items[dim] == dim, "dimensions must list every dimension in order");
    require_scalar_function(in, 0, in->op->operand_count, 1);
    add_tensor_result(in, region_result(in, 0, 0)->element, type_shape(first));
}

void infer_rng(Inference *in) {
    require_scalar(in, 0, "a parameter");
    require_scalar(in, 1, "a parameter");
    require_same_element(in, 0, 1);
    require_kinds(in, operand_type(in, 0), KINDS_ANY & ~KINDS_COMPLEX, "its parameters");
    require_kinds(in, operand_type(in, 2), KINDS_INTEGER, "the shape");
    REQUIRE(in, type_has_shape(operand_type(in, 2), INTS(stated_shape(in).count)),
            "operand 2 must be a vector with a size for each dimension of the result");
    add_tensor_result(in, operand_type(in, 0)->element, stated_shape(in));
}

void infer_rng_bit_generator(Inference *in) {
    required_case(in, KEY_RNG_ALGORITHM, "DEFAULT, THREE_FRY, PHILOX");
    add_result(in, operand_type(in, 0));
    add_tensor_result(in, stated_element(in, NULL), stated_shape(in));
    require_kinds(in, in->results.items[0], KINDS_INTEGER | KINDS_FLOAT, "the state");
    require_kinds(in, in->results.items[1], KINDS_INTEGER | KINDS_FLOAT, "the output");
}

void infer_sort(Inference *in) {
    int64_t rank = operand_type(in, 0)->rank, dim = attrs_int(in->op->attrs, KEY_DIMENSION, -1);
    REQUIRE(in, dim >= -rank && dim < rank, "%s has no dimension %" PRId64 " to sort", operand_type(in, 0)->text.data,
            dim);
    for (uint32_t i = 1; i < in->op->operand_count; i++)
        require_same_shape(in, 0, i);
    require_scalar_function(in, 0, in->op->operand_count, 2);
    require_predicate(in, 0);
    infer_same_as_operands(in);
}

void infer_top_k(Inference *in) {
    const Type *operand = operand_type(in, 0);
    int64_t k = required_int(in, KEY_K);
    REQUIRE(in, operand->rank && k >= 0 && k <= operand->shape[operand->rank - 1],
            "k is %" PRId64 ", and must be from 0 to the size of the last dimension of %s", k, operand->text.data);
    const Type *values = type_with_dim(in->cx, operand, operand->rank - 1, k);
    add_result(in, values);
    add_tensor_result(in, element_named(in->cx, STR("i32")), type_shape(values));
}

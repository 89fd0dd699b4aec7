// The functions that check each op and infer its results, by the file that holds them.
// The numbers of operands and regions are already right wherever the op table fixes them.
#ifndef SHARDD_SHAPES_FAMILIES_H
#define SHARDD_SHAPES_FAMILIES_H

#include "core/shapes/inference.h"

typedef void Infer(Inference *in);

// elementwise.c
Infer infer_elementwise;

// shape.c
Infer infer_bitcast_convert, infer_broadcast, infer_broadcast_in_dim, infer_concatenate, infer_constant, infer_iota,
    infer_pad, infer_reshape, infer_reverse, infer_slice, infer_transpose;

// indexing.c
Infer infer_dynamic_slice, infer_dynamic_update_slice, infer_gather, infer_scatter;

// contraction.c
Infer infer_convolution, infer_dot, infer_dot_general, infer_ragged_dot;

// reduction.c
Infer infer_reduce, infer_reduce_window, infer_select_and_scatter;

typedef struct {
    Ints strides, padding, base_dilations, window_dilations; // any may be empty
} Windows;

// Checks the attributes of windows over `rank` dimensions. KEY_OTHER stands for a dilation that the op lacks.
Windows read_windows(const Inference *in, uint32_t rank, AttrKey base_dilations, AttrKey window_dilations);
int64_t count_windows(const Inference *in, const Windows *windows, uint32_t dim, int64_t size, int64_t window_size);

// algorithm.c
Infer infer_batch_norm, infer_cholesky, infer_fft, infer_map, infer_rng, infer_rng_bit_generator, infer_sort,
    infer_top_k, infer_triangular_solve;

// collective.c
Infer infer_all_gather, infer_all_reduce, infer_all_to_all, infer_collective_broadcast, infer_collective_permute,
    infer_device_id, infer_reduce_scatter;

// regions.c
Infer infer_case, infer_if, infer_while;

// Checks a region that combines two scalars for each of the first `count` operands into one, perhaps of a wider type.
void require_combiner(const Inference *in, uint32_t region, uint32_t count);
// Checks that the elements of an operand can be added to a combiner's `accumulator`.
void require_accumulates(const Inference *in, uint32_t operand, const Type *accumulator);
// Checks a region that takes `copies` scalars of each of the first `count` operands, and returns one scalar.
void require_scalar_function(const Inference *in, uint32_t region, uint32_t count, uint32_t copies);
void require_predicate(const Inference *in, uint32_t region);
const Type *region_result(const Inference *in, uint32_t region, uint32_t index);

// plumbing.c
Infer infer_after_all, infer_get_dimension_size, infer_get_tuple_element, infer_same_as_operands, infer_send,
    infer_tuple, check_custom_call, check_receive;

#endif

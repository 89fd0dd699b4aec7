// The functions that draw up each op's rule, by the file that holds them.
#ifndef SHARDD_RULES_FAMILIES_H
#define SHARDD_RULES_FAMILIES_H

#include "core/rules/draft.h"

typedef void DrawRule(Draft *draft);
// What a rule needs to know beyond the op's types and attributes; it sets the draft's `in_pattern`.
typedef bool MatchPattern(const Graph *graph, const Op *op);

// shape.c
DrawRule draw_elementwise, draw_bitcast_convert, draw_broadcast, draw_broadcast_in_dim, draw_concatenate, draw_pad,
    draw_reverse, draw_slice, draw_transpose;
MatchPattern concatenates_slices;

// reshape.c
DrawRule draw_reshape;

// indexing.c
DrawRule draw_dynamic_slice, draw_dynamic_update_slice, draw_gather, draw_scatter;
MatchPattern updates_at_constant_place, scatters_commutatively;

// contraction.c
DrawRule draw_convolution, draw_dot, draw_dot_general, draw_ragged_dot;

// reduction.c
DrawRule draw_reduce, draw_reduce_window, draw_select_and_scatter, draw_batch_norm_inference, draw_batch_norm_training,
    draw_batch_norm_grad;

// algorithm.c
DrawRule draw_matrix_function, draw_fft, draw_rng_bit_generator, draw_sort, draw_top_k, draw_triangular_solve;

// collective.c
DrawRule draw_all_gather, draw_all_reduce, draw_all_to_all, draw_reduce_scatter;

// custom_call.c
DrawRule draw_custom_call;

#endif

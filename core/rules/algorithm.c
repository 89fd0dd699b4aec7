// Rules of ops that need whole rows or whole matrices, and split only along their batch dimensions.
#include "core/rules/families.h"

void draw_matrix_function(Draft *draft) {
    uint32_t rank = draft_rank(draft, 0);
    for (uint32_t dim = 0; dim < rank; dim++)
        draft_shared_dim(draft, 0, dim, dim + 2 < rank ? FACTOR_PASS_THROUGH : FACTOR_NEED_REPLICATION);
}

void draw_fft(Draft *draft) {
    uint32_t rank = draft_rank(draft, 0), batch = rank - draft_ints(draft, KEY_FFT_LENGTH).count;
    draft_batch_dims(draft, 0, batch);
    for (uint32_t dim = batch; dim < rank; dim++) {
        draft_shared_dim(draft, 0, dim, FACTOR_NEED_REPLICATION);
        draft_block(draft, draft_size(draft, 0, dim) != draft_size(draft, 1, dim));
    }
}

void draw_rng_bit_generator(Draft *draft) {
    enum { STATE, NEXT_STATE, BITS };
    for (uint32_t dim = 0; dim < draft_rank(draft, STATE); dim++) {
        draft_dim(draft, STATE, dim, FACTOR_NEED_REPLICATION);
        draft_hold(draft, NEXT_STATE, dim);
        draft_block(draft, true);
    }
    for (uint32_t dim = 0; dim < draft_rank(draft, BITS); dim++)
        draft_dim(draft, BITS, dim, FACTOR_PASS_THROUGH);
}

// A sharding passes along the sorted dimension only if another dimension could hold it during the sort.
// Shardy does not wrap a negative dimension, and so takes every dimension for a batch dimension.
void draw_sort(Draft *draft) {
    uint32_t rank = draft_rank(draft, 0);
    int64_t sorted = attrs_int(draft->op->attrs, KEY_DIMENSION, -1);
    sorted += sorted < 0 && draft->strict ? rank : 0;
    bool alone = true;
    for (uint32_t dim = 0; dim < rank; dim++)
        alone &= dim == sorted || draft_size(draft, 0, dim) == 1;
    for (uint32_t dim = 0; dim < rank; dim++) {
        draft_shared_dim(draft, 0, dim, dim == sorted ? FACTOR_NEED_REPLICATION : FACTOR_PASS_THROUGH);
        draft_block(draft, dim == sorted && alone);
    }
}

void draw_top_k(Draft *draft) {
    uint32_t rank = draft_rank(draft, 0);
    for (uint32_t dim = 0; dim < rank; dim++) {
        bool cut = draft_size(draft, 0, dim) != draft_size(draft, draft->result, dim);
        bool whole = cut || (draft->strict && dim == rank - 1);
        draft_shared_dim(draft, 0, dim, whole ? FACTOR_NEED_REPLICATION : FACTOR_PASS_THROUGH);
        draft_block(draft, cut);
    }
}

// It solves a x = b, or x a = b, so the factors are those of that product, with b as its result.
void draw_triangular_solve(Draft *draft) {
    enum { A, B, X };
    uint32_t row = draft_rank(draft, A) - 2, column = row + 1;
    bool left = draft_int(draft, KEY_LEFT_SIDE);
    bool transposed = !str_is(attrs_text(draft->op->attrs, KEY_TRANSPOSE_A), "NO_TRANSPOSE");
    uint32_t contracted = left != transposed ? column : row;
    draft_batch_dims(draft, A, row);
    for (uint32_t dim = row; dim <= column; dim++) {
        draft_dim(draft, B, dim, FACTOR_NEED_REPLICATION);
        if ((dim == row) == left)
            draft_hold(draft, A, row + column - contracted);
        else
            draft_hold(draft, X, dim);
    }
    draft_dim(draft, A, contracted, FACTOR_NEED_REPLICATION);
    draft_hold(draft, X, left ? row : column);
}

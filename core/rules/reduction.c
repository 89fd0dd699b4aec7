// Rules of ops that combine elements along dimensions or within windows.
#include "core/rules/families.h"

void draw_reduce(Draft *draft) {
    Ints reduced = draft_ints(draft, KEY_DIMENSIONS);
    uint32_t count = draft->op->result_count, result_dim = 0;
    for (uint32_t dim = 0; dim < draft_rank(draft, 0); dim++) {
        bool kept = !ints_contain(reduced, dim);
        draft_factor(draft, draft_size(draft, 0, dim), kept ? FACTOR_PASS_THROUGH : FACTOR_REDUCTION);
        draft_hold_run(draft, 0, count, dim);
        if (kept)
            draft_hold_run(draft, draft->result, count, result_dim++);
    }
}

static bool window_slides(const Draft *draft, uint32_t dim) {
    Ints padding = draft_ints(draft, KEY_PADDING);
    return ints_at(draft_ints(draft, KEY_WINDOW_DIMENSIONS), dim, 1) != 1 ||
           ints_at(draft_ints(draft, KEY_WINDOW_STRIDES), dim, 1) != 1 || ints_at(padding, 2 * dim, 0) != 0 ||
           ints_at(padding, 2 * dim + 1, 0) != 0;
}

void draw_reduce_window(Draft *draft) {
    for (uint32_t dim = 0; dim < draft_rank(draft, 0); dim++) {
        bool dilated = ints_at(draft_ints(draft, KEY_BASE_DILATIONS), dim, 1) != 1;
        bool moves = window_slides(draft, dim) || (draft->strict && dilated);
        draft_shared_dim(draft, draft->result, dim, moves ? FACTOR_PERMUTATION : FACTOR_PASS_THROUGH);
    }
}

void draw_select_and_scatter(Draft *draft) {
    for (uint32_t dim = 0; dim < draft_rank(draft, 0); dim++) {
        if (!window_slides(draft, dim)) {
            draft_shared_dim(draft, 0, dim, FACTOR_PASS_THROUGH);
            continue;
        }
        draft_dim(draft, 1, dim, FACTOR_NEED_REPLICATION);
        draft_dim(draft, 0, dim, FACTOR_PERMUTATION);
        draft_hold(draft, draft->result, dim);
    }
}

// `whole` has a bit for each tensor with the operand's shape; the others have one element for each feature.
static void draw_batch_norm(Draft *draft, unsigned whole, FactorKind across_batch) {
    for (uint32_t dim = 0; dim < draft_rank(draft, 0); dim++) {
        bool feature = dim == draft_int(draft, KEY_FEATURE_INDEX);
        draft_factor(draft, draft_size(draft, 0, dim), feature ? FACTOR_PASS_THROUGH : across_batch);
        for (uint32_t tensor = 0; tensor < draft->tensor_count; tensor++) {
            if (whole >> tensor & 1)
                draft_hold(draft, tensor, dim);
            else if (feature)
                draft_hold(draft, tensor, 0);
        }
    }
}

void draw_batch_norm_inference(Draft *draft) {
    draw_batch_norm(draft, 1 | 1U << draft->result, FACTOR_PASS_THROUGH);
}

void draw_batch_norm_training(Draft *draft) {
    draw_batch_norm(draft, 1 | 1U << draft->result, FACTOR_NEED_REPLICATION);
}

void draw_batch_norm_grad(Draft *draft) {
    draw_batch_norm(draft, 1 | 1U << (draft->result - 1) | 1U << draft->result, FACTOR_NEED_REPLICATION);
}

#include "core/rules/draft.h"

void draft_begin(Draft *draft) {
    draft->result = draft->op->operand_count;
    draft->tensor_count = draft->op->operand_count + draft->op->result_count;
    draft->dims = NEW_ARRAY(draft->arena, DimFactors *, draft->tensor_count);
    for (uint32_t tensor = 0; tensor < draft->tensor_count; tensor++)
        draft->dims[tensor] = NEW_ARRAY(draft->arena, DimFactors, draft_rank(draft, tensor));
}

const Rule *draft_finish(Draft *draft) {
    if (draft->declined)
        return NULL;
    TensorFactors *tensors = NEW_ARRAY(draft->arena, TensorFactors, draft->tensor_count);
    for (uint32_t tensor = 0; tensor < draft->tensor_count; tensor++) {
        tensors[tensor] = (TensorFactors){draft->dims[tensor], draft_rank(draft, tensor)};
        for (uint32_t dim = 0; dim < tensors[tensor].rank; dim++)
            if (draft->dims[tensor][dim].count == 0) {
                draft_factor(draft, 1, FACTOR_PASS_THROUGH);
                draft_hold(draft, tensor, dim);
            }
    }
    Rule rule = {.factors = draft->factors.items,
                 .factor_count = draft->factors.count,
                 .operand_count = draft->op->operand_count,
                 .result_count = draft->op->result_count,
                 .tensors = tensors};
    return COPY_ARRAY(draft->arena, &rule, 1);
}

void draft_factor(Draft *draft, int64_t size, FactorKind kind) {
    VEC_PUSH(draft->arena, draft->factors, (Factor){.size = size, .kind = kind});
}

void draft_block(Draft *draft, bool blocked) {
    draft->factors.items[draft->factors.count - 1].blocked = blocked;
}

void draft_hold(Draft *draft, uint32_t tensor, int64_t dim) {
    if (draft_rank(draft, tensor) == 0)
        return;
    DimFactors *held = &draft->dims[tensor][dim];
    uint32_t factor = draft->factors.count - 1;
    if (held->count && draft->factors.items[factor].size == 1)
        return;
    uint32_t *items = NEW_ARRAY(draft->arena, uint32_t, held->count + 1);
    for (uint32_t i = 0; i < held->count; i++)
        items[i] = held->items[i];
    items[held->count] = factor;
    *held = (DimFactors){items, held->count + 1};
}

void draft_hold_run(Draft *draft, uint32_t first, uint32_t count, int64_t dim) {
    for (uint32_t i = 0; i < count; i++)
        draft_hold(draft, first + i, dim);
}

void draft_hold_all(Draft *draft, int64_t dim) {
    draft_hold_run(draft, 0, draft->tensor_count, dim);
}

void draft_dim(Draft *draft, uint32_t tensor, int64_t dim, FactorKind kind) {
    draft_factor(draft, draft_size(draft, tensor, dim), kind);
    draft_hold(draft, tensor, dim);
}

void draft_shared_dim(Draft *draft, uint32_t tensor, int64_t dim, FactorKind kind) {
    draft_factor(draft, draft_size(draft, tensor, dim), kind);
    draft_hold_all(draft, dim);
}

void draft_batch_dims(Draft *draft, uint32_t tensor, uint32_t count) {
    for (uint32_t dim = 0; dim < count; dim++)
        draft_shared_dim(draft, tensor, dim, FACTOR_PASS_THROUGH);
}

// One step of propagation: what the tensors of one op learn from each other. It depends only on interned objects,
// so each distinct step is worked out once.
#ifndef SHARDD_PROPAGATE_STEP_H
#define SHARDD_PROPAGATE_STEP_H

#include "core/propagate/projection.h"

// The ways in which axes may move along a factor: from operands to results, or back.
enum { WAY_NONE = 0, WAY_FORWARD = 1, WAY_BACKWARD = 2, WAY_BOTH = 3 };

typedef struct {
    uint8_t pass_through, other; // the ways for factors of that kind, and for the rest
    bool elementwise;
} StepMode;

typedef struct {
    uint32_t tensor, dim;
} DimOfTensor;

typedef struct {
    uint32_t tensor;
    const Sharding *sharding;
    const DimOfTensor *sources; // by dimension: where its new axes come from; the tensor is NO_ID if it has none
} Change;

// In the order of the tensors.
typedef struct {
    const Change *items;
    uint32_t count;
} Changes;

// A memo in lasting memory.
typedef struct {
    Context *cx;
    Table known;
    VEC(const void *) key;
    Arena *scratch; // set while propagation runs
    uint32_t scratch_uses;
} Steps;

// Room for the sharding of each tensor of the next step.
static inline const Sharding **steps_inputs(Steps *steps, uint32_t tensor_count) {
    VEC_RESERVE(steps->cx->lasting, steps->key, (size_t)tensor_count + 2);
    return (const Sharding **)steps->key.items + 2;
}

Changes steps_take(Steps *steps, const Rule *rule, StepMode mode);

#endif

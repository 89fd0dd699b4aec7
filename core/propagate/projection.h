// A sharding seen through a rule: the axes of each dimension, dealt out to its factors.
//
//   tensor<8x4> [{"x", "y"}, {}] under ([ij, k]) with i=2, j=4 and x=2, y=2    i: {"x"}   j: {"y"}   k: {}
#ifndef SHARDD_PROPAGATE_PROJECTION_H
#define SHARDD_PROPAGATE_PROJECTION_H

#include "core/ir/rule.h"
#include "core/ir/sharding.h"

// What one tensor holds of one factor.
typedef struct {
    uint32_t factor, dim;
    Axes axes;
    Axes leftover; // the dimension's further axes, if the next of them does not divide the factor
    bool open;
    bool minor_most; // in its dimension, so that it takes any axes, dividing or not
} Share;

typedef struct {
    Share *items; // by dimension, then major to minor
    uint32_t count;
} Shares;

Shares shares_of(Arena *arena, const Rule *rule, uint32_t tensor, const Sharding *sharding);
// The way back: `old`, which may be NULL, with the axes of `shares`.
const Sharding *shares_to_sharding(Context *cx, Arena *arena, const Rule *rule, uint32_t tensor, Shares shares,
                                   const Sharding *old, const Mesh *mesh);

// The one mesh of some shardings, empty meshes aside. NULL if there is none, or more than one.
const Mesh *common_mesh(const Sharding *const *shardings, uint32_t count);

// Whether `whole` starts with `start`, whose last axis may be the major part of one.
bool axes_start_with(Axes whole, Axes start);
// Cuts `ref` to the major part that one tensor can hold beside `others`. False if nothing is left.
bool axis_avoid(AxisRef *ref, Axes others);

static inline bool axes_extend(Axes longer, Axes shorter) {
    return axes_start_with(longer, shorter) && !axes_equal(longer, shorter);
}

static inline uint32_t axis_end(AxisRef ref) {
    return ref.pre_size * ref.size;
}

static inline bool axis_starts_with(AxisRef whole, AxisRef start) {
    return whole.axis == start.axis && whole.pre_size == start.pre_size && whole.size >= start.size;
}

#endif

// How a tensor lies on a mesh, in Shardy's terms. Shardings are interned: equal ones are one pointer.
// A NULL sharding says nothing: as an annotation it is fully open, and as a result it is replicated.
#ifndef SHARDD_IR_SHARDING_H
#define SHARDD_IR_SHARDING_H

#include "core/ir/mesh.h"
#include "core/ir/ops.h"
#include "core/ir/type.h"

typedef struct {
    Axes axes;
    bool open; // propagation may append axes
    bool has_priority;
    uint32_t priority;
} DimSharding;

// What joins the terms along unreduced axes.
typedef enum { REDUCTION_SUM, REDUCTION_MAX, REDUCTION_MIN } Reduction;

// As Shardy spells them, and then NULL.
extern const char *const REDUCTION_NAMES[];

typedef struct {
    const Mesh *mesh;
    uint32_t rank;
    uint32_t id; // dense, for side tables; set by sharding_intern
    const DimSharding *dims;
    Axes replicated;     // propagation may not use these
    Axes unreduced;      // each device along these holds one term
    Reduction reduction; // REDUCTION_SUM if there are no unreduced axes
} Sharding;

// The context's one copy of `draft`, whose parts may be on the stack. Nothing is checked, sorted or merged.
const Sharding *sharding_intern(Context *cx, Sharding draft);

// Closed, with no axes.
const Sharding *sharding_replicated(Context *cx, const Mesh *mesh, uint32_t rank);
// Without open dimensions, priorities and replicated axes. NULL stays NULL.
const Sharding *sharding_closed(Context *cx, const Sharding *sharding);
const Sharding *sharding_with_dim(Context *cx, const Sharding *sharding, uint32_t dim, Axes axes);
const Sharding *sharding_with_unreduced(Context *cx, const Sharding *sharding, Axes unreduced);
// Says that its terms are joined by maximum or minimum, if they are. NULL stays NULL.
const Sharding *sharding_with_combiner(Context *cx, const Sharding *sharding, Opcode combiner);

static inline Opcode sharding_combiner(const Sharding *sharding) {
    return !sharding || sharding->reduction == REDUCTION_SUM ? OP_ADD
           : sharding->reduction == REDUCTION_MAX            ? OP_MAXIMUM
                                                             : OP_MINIMUM;
}

// The axes of a dimension; none if the sharding is NULL.
static inline Axes sharding_axes(const Sharding *sharding, uint32_t dim) {
    return sharding && dim < sharding->rank ? sharding->dims[dim].axes : (Axes){0};
}

// Into how many different tiles the dimensions are cut.
static inline int64_t sharding_tile_count(const Sharding *sharding) {
    int64_t count = 1;
    for (uint32_t d = 0; sharding && d < sharding->rank; d++)
        count *= axes_size(sharding->dims[d].axes);
    return count;
}

// Whether `ref` could be added: no dimension and no unreduced axis is in its way.
bool sharding_leaves_free(const Sharding *sharding, AxisRef ref);
// Whether no dimension is open.
bool sharding_is_closed(const Sharding *sharding);
// Whether every dimension is open, and no axis is named.
bool sharding_says_nothing(const Sharding *sharding);
bool sharding_is_even(const Sharding *sharding, const Type *type);
// The type of one device's shard, padding included.
const Type *sharding_local_type(Context *cx, const Sharding *sharding, const Type *type);
// Appends unreduced={"y"} or unreduced=max{"y"}.
void sharding_print_unreduced(Buffer *out, const Sharding *sharding);
// For messages: [{"x"}, {}] unreduced={"y"}
Str sharding_describe(Arena *arena, const Sharding *sharding);

#endif

// The one place where the answer is knowingly not Shardy's. When a function is called both on data and on constants,
// the copies of an op that compute on constants alone are sharded like one that holds data, so that they add no
// sharding of their own to the op's line.
#ifndef SHARDD_PROPAGATE_CLONES_H
#define SHARDD_PROPAGATE_CLONES_H

#include "core/propagate/propagate.h"

// The copies of one result of one op, if there are some of both sorts.
typedef struct {
    VEC(ValueId) of_data, of_constants;
} Clones;

typedef VEC(const Clones *) MixedClones;

// In cx->arena.
MixedClones clones_find_mixed(Context *cx, const Graph *graph);
// Values that have one of `overrides`, which may be NULL, keep their shardings.
void clones_align(Context *cx, MixedClones mixed, const Sharding *const *overrides, Propagation *result);

#endif

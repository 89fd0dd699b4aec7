// A tensor at the boundary of a manual computation has two shardings. Outside, each dimension lists manual axes and
// then free ones. Inside, the manual axes have already cut the tensor, and only the free ones are listed.
#ifndef SHARDD_PROPAGATE_MANUAL_H
#define SHARDD_PROPAGATE_MANUAL_H

#include "core/ir/graph.h"

const Sharding *manual_inside(Context *cx, const Op *op, const Sharding *outside);
// The manual axes of `stated`, which is the op's in- or out-sharding, followed by those of `inside`.
const Sharding *manual_outside(Context *cx, const Op *op, const Sharding *stated, const Sharding *inside);

#endif

// Shardy's rules for the shardings and sharding rules that a user writes, in whichever form they come.
// Each check fails at `place`.
#ifndef SHARDD_IR_VERIFY_SHARDING_H
#define SHARDD_IR_VERIFY_SHARDING_H

#include "core/ir/graph.h"

// The whole axis called `name`.
AxisRef verify_axis(Context *cx, const Mesh *mesh, Str name, Place place);
// The part "name":(pre_size)size of a whole axis.
AxisRef verify_sub_axis(Context *cx, const Mesh *mesh, AxisRef whole, int64_t pre_size, int64_t size, Place place);
// Appends `ref` as it is, unless it overlaps an axis in `used`, to which it is added too.
void verify_append_axis(Context *cx, const Mesh *mesh, AxisList *used, AxisRef ref, Place place);
// `what` names the list in the message.
void verify_axis_order(Context *cx, Axes axes, const char *what, Place place);
void verify_axes_merged(Context *cx, const Mesh *mesh, Axes axes, Place place);

// Interns `draft` if no part of an axis is in it twice, sub-axes are merged, replicated and unreduced axes are in the
// mesh's order, and no closed, empty dimension has a priority.
const Sharding *verify_sharding(Context *cx, Sharding draft, Place place);
// That a value of this type can have the sharding, which may be NULL.
void verify_sharding_fits(Context *cx, const Sharding *sharding, const Type *type, Place place);
// That the rule is well formed and has a mapping of the right rank for each of the op's tensors.
void verify_rule(const Graph *graph, const Op *op, const Rule *rule, Place place);

// Shardy's name for a factor: i to z, then z_1, z_2 and so on.
void factor_name_print(Buffer *out, uint32_t factor);

#endif

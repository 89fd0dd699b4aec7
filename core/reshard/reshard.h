// The cheapest way to move a tensor from one sharding to another.
#ifndef SHARDD_RESHARD_RESHARD_H
#define SHARDD_RESHARD_RESHARD_H

#include "core/spmd/spmd.h"

// Memoises its plans in lasting memory. `forbidden` is as in Spmd.
typedef struct Resharder Resharder;

Resharder *resharder_new(Context *cx, CostModel *model, unsigned forbidden);

// `type` is the whole tensor's. Both shardings are closed, and neither is NULL. They may be on different meshes of
// the same devices, or on a maximal or empty one. Either may be uneven, or have unreduced axes.
// Their `replicated` axes, which are the same for both, are left alone: the data may differ along them.

// 0 if nothing is sent, and INFINITY if the back end's collectives cannot do it. Its search is brief, so for a hard
// case reshard_emit may find a quicker way, but never a slower one.
double reshard_seconds(Resharder *resharder, const Type *type, const Sharding *from, const Sharding *to);

// What a guess needs to know of a sharding.
typedef struct AtomSketch AtomSketch;
const AtomSketch *reshard_sketch(Resharder *resharder, const Sharding *sharding);
// About what reshard_seconds would say, for far less work. `tile_bytes` are those of a shard of `from`.
// NAN if only a plan can tell, as between two meshes.
double reshard_guess_seconds(Resharder *resharder, const AtomSketch *from, const AtomSketch *to, double tile_bytes);

// Appends the steps. The terms along unreduced axes are joined by `combiner`.
ValueId reshard_emit(Resharder *resharder, Spmd *spmd, ValueId value, const Type *type, const Sharding *from,
                     const Sharding *to, Opcode combiner);

#endif

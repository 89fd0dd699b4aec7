// XLA's older way to state a sharding: a grid of tiles and the devices that hold them, with no mesh.
#ifndef SHARDD_LEGACY_LEGACY_H
#define SHARDD_LEGACY_LEGACY_H

#include "core/ir/graph.h"

// Turns a module's mhlo.sharding attributes into shardings, and its @Sharding custom calls into constraints. They go
// on `mesh`; if that is NULL, on the module's own; and if it has none, on one that is made to fit them.
void legacy_convert(Graph *module, const Mesh *mesh);

// As XLA prints an HloSharding: {devices=[2,1,4]<=[8] last_tile_dim_replicate}
void hlo_sharding_print(Buffer *out, const Sharding *sharding, uint32_t rank);

#endif

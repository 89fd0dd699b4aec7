// A reshard between two shardings on meshes with axes, as one route. Uneven dimensions are first padded to a size that
// both ends divide; where that changes which device holds an element, neighbours shift it over.
#ifndef SHARDD_RESHARD_LEG_H
#define SHARDD_RESHARD_LEG_H

#include "core/reshard/reshard.h"
#include "core/reshard/route.h"

struct Resharder {
    Context *cx;
    CostModel *model;
    unsigned forbidden;
    Arena *scratch;
    Table estimates, plans;     // by type and both shardings
    Table floors;               // by mesh
    Table prices;               // by mesh and atoms
    Table first_cuts, sketches; // for guess.c: by mesh and manual axes, and by sharding
    Table restated;             // by sharding and mesh
};

typedef enum { EFFORT_ESTIMATE, EFFORT_FULL } Effort;

typedef struct {
    const Sharding *from, *to;
    Ints padded; // the tensor's shape along the route
    const AtomLayout *start;
    Route route;
    double seconds; // with the shifts
} Leg;

// For Atoms.prices.
Price *resharder_prices(Resharder *resharder, const Atoms *atoms);
// In the resharder's scratch arena.
Leg leg_plan(Resharder *resharder, const Type *type, const Sharding *from, const Sharding *to, Effort effort);
// Copies all that the leg refers to into lasting memory.
void leg_keep(Context *cx, Leg *leg);
ValueId leg_emit(Spmd *spmd, ValueId value, const Type *type, Leg *leg, Opcode combiner);

// Whether the shards of a dimension at one end do not nest in those at the other.
bool needs_shift(const Type *type, const Sharding *from, const Sharding *to, uint32_t dim);

#endif

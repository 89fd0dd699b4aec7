// Chooses the shape of the mesh. The cost model knows which links join the devices along each axis of a shape.
#ifndef SHARDD_PLAN_MESH_SHAPES_H
#define SHARDD_PLAN_MESH_SHAPES_H

#include "core/plan/explore.h"

enum { MOST_FINAL_SHAPES = 4 };

typedef struct {
    Explorer *items[MOST_FINAL_SHAPES];
    uint32_t count;
} Shapes;

// The shapes of the request's device count that have the best estimates, best first, each partly explored.
Shapes shapes_shortlist(Context *cx, const Outline *outline, Clock *clock, uint64_t work);

#endif

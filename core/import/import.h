// Turns a verified module into the graph that every later stage reads, and that none changes.
#ifndef SHARDD_IMPORT_IMPORT_H
#define SHARDD_IMPORT_IMPORT_H

#include "core/ir/graph.h"

// In the result, every call and composite that the entry reaches is an OP_NAMED_COMPUTATION with its own copy of
// the callee, and constant expressions are copied for each use. A copy keeps its original's line, source and names.
// Beside the entry, only functions that custom calls name in called_computations remain. Every mesh has a name and
// is in `meshes`. Every op and region in the arrays is in use, and an op's id is above those of its operands' ops.
// Shardings are on the first of equal meshes, and have no axes of size one. A copied constant stands just before its
// user.
Graph *import_module(Context *cx, const Graph *module);

// The attribute in which a named computation keeps the name of the composite that it was.
#define COMPOSITE_MARK "composite"

#endif

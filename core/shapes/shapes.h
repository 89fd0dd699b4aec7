// The StableHLO spec's constraints on each op. Later stages rely on them and check nothing again.
#ifndef SHARDD_SHAPES_SHAPES_H
#define SHARDD_SHAPES_SHAPES_H

#include "core/ir/graph.h"

// Fails at the first op that breaks one.
void shapes_verify(Context *cx, const Graph *graph);

#endif

// Turns a graph and its shardings into the program that each device runs.
#ifndef SHARDD_PARTITION_PARTITION_H
#define SHARDD_PARTITION_PARTITION_H

#include "core/propagate/propagate.h"
#include "core/spmd/program.h"

// Keeps what it learns of each kind of op in lasting memory, so that further runs on the graph are quicker.
typedef struct Partitioner Partitioner;

// `forbidden` has a bit for each Collective that the back end lacks.
Partitioner *partitioner_new(Context *cx, const Graph *graph, Rules *rules, CostModel *model, unsigned forbidden);
// The result is in cx->arena. The entry's ports keep their attributes, such as donation and memory kinds.
Program *partition(Partitioner *partitioner, const Propagation *shardings);

#endif

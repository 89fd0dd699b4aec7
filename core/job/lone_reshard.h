// Moves one tensor between two shardings, with no graph around it.
#ifndef SHARDD_JOB_LONE_RESHARD_H
#define SHARDD_JOB_LONE_RESHARD_H

#include "core/report/report.h"

typedef struct {
    const Type *type;
    const Sharding *from, *to; // verified
    CostOptions costs;
    unsigned forbidden; // a bit for each Collective that the back end lacks
    Place place;        // of the second mesh
} ReshardQuestion;

typedef struct {
    const Sharding *from, *to; // closed, with no axes of size one
    const Program *program;
    ReportSteps steps;
    int64_t peak_memory_bytes; // the largest shard that a device holds before or after any step
} ReshardAnswer;

ReshardAnswer lone_reshard(Context *cx, const ReshardQuestion *question);

#endif

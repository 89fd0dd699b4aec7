// What an op or a collective costs on the request's hardware.
#ifndef SHARDD_HARDWARE_COST_MODEL_H
#define SHARDD_HARDWARE_COST_MODEL_H

#include "core/ir/graph.h"

typedef enum {
    COLLECTIVE_ALL_GATHER,
    COLLECTIVE_REDUCE_SCATTER,
    COLLECTIVE_ALL_REDUCE,
    COLLECTIVE_ALL_TO_ALL,
    COLLECTIVE_PERMUTE,
    COLLECTIVE_BROADCAST,
    COLLECTIVE_COUNT
} Collective;

// The hardware, with what the request says of slices, kernels and loops.
typedef struct CostModel CostModel;

// One switch, no latency, memory free and unlimited.
CostModel *cost_model_plain(Context *cx, double flops_per_second, double link_bytes_per_second);

// What one device of a group sends, given its operand's size.
double collective_bytes_sent(Collective kind, double operand_bytes, int64_t group_size);
// The time of a collective among the devices that differ only along `axes`. It is cheap enough for a search.
double cost_collective_seconds(CostModel *model, Collective kind, const Mesh *mesh, Axes axes, double operand_bytes);
// The roofline time of one op of a per-device program, without its regions; 0 for a collective.
double cost_op_seconds(CostModel *model, const Graph *graph, const Op *op);
// How often a while's body runs, or -1 if neither the loop nor the request tells.
int64_t cost_trip_count(CostModel *model, const Graph *graph, const Op *loop);
// One device's memory, or 0 if it is unlimited.
double cost_memory_bytes(const CostModel *model);

#endif

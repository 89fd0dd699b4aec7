// When each value of a per-device program occupies memory, if its ops run in order and a compiler fuses what it can.
#ifndef SHARDD_REPORT_LIFETIMES_H
#define SHARDD_REPORT_LIFETIMES_H

#include "core/ir/graph.h"

// Ops are numbered from 1 in the order of the text, those in regions included. At 0, only the inputs exist.
typedef uint32_t Moment;

typedef enum {
    DEMAND_ELEMENTS, // every reader could compute the elements as it goes
    DEMAND_MATRIX,   // a reader needs it in memory, but can transpose and widen it
    DEMAND_BUFFER,
} Demand;

typedef struct {
    ValueId root;       // the value whose memory this is: itself, unless it is a view such as a reshape
    Moment first, last; // of a root; it takes no memory of its own if first is NEVER
    Moment reader;      // of the one kernel that reads it; 0 if none does, and SEVERAL_READERS if more do
    uint8_t demand;     // a Demand
    bool on_host;
    bool is_lent; // it lies in memory that is counted elsewhere: a loop's state, or a donated input
    bool is_output;
} Lifetime;

#define NEVER UINT32_MAX
#define SEVERAL_READERS UINT32_MAX

typedef struct {
    const Graph *graph;
    Lifetime *values;    // by ValueId; zeroed for what no region holds
    bool *in_memory;     // by ValueId: false if it is fused away
    VEC(OpId) moments;   // the op that runs at each
    VEC(ValueId) copied; // outputs that are copied from another buffer at the last moment
} Lifetimes;

// Everything is allocated in `arena`.
Lifetimes lifetimes_find(Context *cx, Arena *arena, const Graph *graph);

// With the members of a tuple.
double buffer_bytes(const Type *type);

typedef struct {
    double device_bytes, host_bytes;
    Moment moment; // of the device's peak
} Peak;

Peak lifetimes_peak(Arena *arena, const Lifetimes *lifetimes);

#endif

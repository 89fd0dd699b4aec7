// What a per-device program costs, and why. Every figure is for one device and one run of the program.
#ifndef SHARDD_REPORT_REPORT_H
#define SHARDD_REPORT_REPORT_H

#include "core/hardware/hardware.h"
#include "core/propagate/propagate.h"
#include "core/spmd/program.h"

typedef struct {
    double bytes_sent;
    double flops;        // of matrix products, convolutions, decompositions, transforms and costed kernels
    double matmul_flops; // of matrix products and convolutions alone
    double comm_seconds, compute_seconds;
    double step_seconds;            // with no overlap: the sum of the two
    double overlapped_step_seconds; // with full overlap: the larger
    double peak_memory_bytes;       // on the device
    double peak_host_memory_bytes;
    double memory_limit_bytes; // the hardware's, or 0
    bool fits;
} Totals;

// One collective.
typedef struct {
    Collective kind;  // COLLECTIVE_NAMES spells it
    const Mesh *mesh; // may be NULL if there are no axes
    Axes axes;        // none for a user's collective whose groups follow no axes
    int64_t group_size;
    const Sharding *after;      // or NULL
    double bytes_sent, seconds; // over all the times that it runs
} ReportStep;

// Ids are those of the imported graph. The place in the user's code is that of `op`, else that of the value's op.
typedef struct {
    TransferKind kind;
    ValueId value;             // or NO_ID
    OpId op;                   // or NO_ID
    const Sharding *from, *to; // either may be NULL
    Str reason;
    // How often it runs. It is 0, as are its bytes and seconds, in a branch that is not its conditional's costliest.
    double count;
    double bytes_sent, seconds; // over all the times that it runs
    const ReportStep *steps;
    uint32_t step_count;
} ReportReshard;

typedef enum { LIVE_INPUT, LIVE_OUTPUT, LIVE_CONSTANT, LIVE_TEMPORARY, LIVE_RECEIVED } LiveKind;
// "input", "output", "constant", "temporary", and "received" for the result of a collective.
extern const char *const LIVE_KIND_NAMES[];

typedef struct {
    ValueId value;    // the imported value that it is a shard of or helps to make, or NO_ID
    const Type *type; // local
    LiveKind kind;
    double bytes;
} LiveTensor;

// Ops of one kind whose work is not known, and is counted as none.
typedef struct {
    Str name; // a call target, or an op's name
    OpId op;  // the first, in the imported graph; or NO_ID
    double count;
} Uncosted;

enum { MAX_LIVE_TENSORS = 32 };

typedef struct {
    Totals totals;
    VEC(ReportReshard) reshards;  // costliest first
    OpId peak_op;                 // the imported op that runs at the peak, or NO_ID
    VEC(LiveTensor) live_at_peak; // the largest MAX_LIVE_TENSORS, largest first
    uint32_t live_count;          // of all of them
    VEC(Uncosted) uncosted;
} Report;

// Where a program came from.
typedef struct {
    const Graph *graph; // imported
    const Propagation *shardings;
    Str (*name_of)(void *state, ValueId value); // as the reply names a value; if NULL, as it was written
    void *name_state;
} ReportSubject;

// The totals alone, with no text and no warnings: for a search. `graph` is the imported one.
Totals report_totals(Context *cx, CostModel *model, const Graph *graph, const Program *program);

// The whole report, in cx->arena. Adds these to cx->warnings: fallback_gather, unknown_trip_count, reshard_in_loop,
// large_replicated_tensor, unused_axis, heavy_padding, uncosted_op, memory_exceeded.
Report *report_build(Context *cx, CostModel *model, const ReportSubject *subject, const Program *program);

// For a program with no imported graph behind it, such as a lone reshard's: its collectives, in order.
typedef struct {
    VEC(ReportStep) steps;
    double bytes_sent, seconds;
} ReportSteps;

ReportSteps report_steps(Context *cx, CostModel *model, const Program *program);

#endif

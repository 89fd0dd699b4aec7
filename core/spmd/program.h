// The per-device program. It is the one list of steps: reshards, costs and text are all read from it.
#ifndef SHARDD_SPMD_PROGRAM_H
#define SHARDD_SPMD_PROGRAM_H

#include "core/hardware/cost_model.h"

typedef enum {
    TRANSFER_RESHARD,  // `op` needs `value` in another sharding; if `from` is unreduced, this finishes a sum
    TRANSFER_FALLBACK, // likewise, because `op` cannot be split as its tensors are; `cause` says why
    TRANSFER_INSIDE,   // `op` exchanges halos, totals or candidates to make `value`; `cause` says which
    TRANSFER_WRITTEN,  // `op` is a collective of the user's own
} TransferKind;

// One reason for data to move. Ids are those of the imported graph.
typedef struct {
    TransferKind kind;
    ValueId value;
    OpId op;
    const Sharding *from, *to;
    const char *cause; // a phrase, such as "a halo exchange"; or NULL
} Transfer;

// What a collective op of the program is for.
typedef struct {
    uint32_t transfer;
    Collective kind;
    const Mesh *mesh;
    Axes axes;             // along which its devices differ; none for a user's collective, whose groups tell
    const Sharding *after; // the value's sharding after this step, if it has one
} CollectiveNote;

typedef struct {
    OpId op;       // the op of the imported graph that this one helps to run, or NO_ID
    ValueId value; // the imported value that its first result is a shard of, or NO_ID
    const CollectiveNote *collective;
} OpNote;

// The entry has no calls, named or manual computations left. Walk it from its regions: the op array may also hold
// ops that were dropped as unused.
typedef struct {
    Graph *graph;
    int64_t device_count;
    VEC(OpNote) notes; // by OpId in `graph`
    VEC(Transfer) transfers;
} Program;

#endif

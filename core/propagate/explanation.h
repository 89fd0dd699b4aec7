// Why each dimension is sharded as it is.
#ifndef SHARDD_PROPAGATE_EXPLANATION_H
#define SHARDD_PROPAGATE_EXPLANATION_H

#include "core/ir/graph.h"

// One dimension of one tensor at the time that it was annotated or took more axes. Following `from` always ends at
// an annotation, since it is below the reason's own index.
typedef struct {
    ValueId value;            // NO_ID for an output of the entry function
    uint32_t output;          // which one; else NO_ID
    uint32_t dim;             // of that tensor
    const Sharding *sharding; // the tensor's, just after
    OpId through;             // the op that the axes crossed; NO_ID in an annotation
    uint32_t from;            // the reason of the dimension that they came from; NO_ID in an annotation
    uint32_t origin;          // the annotation at the end of the path; in an annotation, its own index
} Reason;

typedef enum {
    CONFLICT_OTHER_AXES, // the dimension has other axes
    CONFLICT_AXIS_TAKEN, // another dimension of the tensor has the axis
    CONFLICT_CLOSED,     // the dimension is closed
    CONFLICT_RESERVED,   // the tensor is annotated as replicated or unreduced along the axis
    CONFLICT_TIE,        // the op's operands disagree, so neither passes
} ConflictCause;

// At `op`, the axes of the reason `lost` did not reach dimension `dim` of a tensor, because of the reason `won`.
// The annotations in conflict are the origins of those two.
typedef struct {
    OpId op;
    ValueId value;   // NO_ID for an output of the entry function
    uint32_t output; // which one; else NO_ID
    uint32_t dim;
    uint32_t lost, won;
    ConflictCause cause;
} Conflict;

typedef struct Explanation {
    VEC(Reason) reasons;
    VEC(Conflict) conflicts;
    // By ValueId or output, then by dimension: the latest reason, or NO_ID. NULL for a tensor with none.
    // The arguments of a loop's regions share the reasons of the loop's results.
    uint32_t **of_value, **of_output;
} Explanation;

// As in "axis_taken".
const char *conflict_cause_name(ConflictCause cause);

#endif

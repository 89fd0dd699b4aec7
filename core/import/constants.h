// Finds the ops that are copied for each use, so that their users' shardings do not meet in them.
#ifndef SHARDD_IMPORT_CONSTANTS_H
#define SHARDD_IMPORT_CONSTANTS_H

#include "core/ir/graph.h"

// What is known of a module's functions. Each is studied when it is first called.
typedef struct {
    const Graph *module;
    Table functions; // by name
    uint8_t *state;  // by function
    // By ValueId. What cheap ops make of constants is constant. That and a broadcast scalar are copied for each use,
    // unless they are scalars themselves, which have no sharding.
    bool *is_constant, *is_copied;
    bool has_groups; // it has met a sharding group
} Survey;

Survey survey_new(Arena *arena, const Graph *module);
// The function that a call or a composite runs.
const Function *survey_callee(const Survey *survey, const Op *call);
// Fills in the values for a function and all that it calls. Fails on recursion.
void survey_function(Survey *survey, const Function *function);

// Whether each element of the result depends on the operands' elements at the same index alone.
static inline bool op_is_elementwise(const Graph *graph, const Op *op) {
    if (op->opcode == OP_BITCAST_CONVERT)
        return graph_type(graph, op->operands[0])->rank == graph_type(graph, op->first_result)->rank;
    return op_family(op) == FAMILY_ELEMENTWISE || (op_family(op) == FAMILY_MARKER && op->result_count);
}

#endif

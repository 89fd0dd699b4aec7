// The state of one propagation over a network.
#ifndef SHARDD_PROPAGATE_RUN_H
#define SHARDD_PROPAGATE_RUN_H

#include "core/propagate/network.h"
#include "core/propagate/propagate.h"
#include "core/propagate/step.h"

typedef struct {
    Context *cx;
    Arena *scratch;
    const Network *network;
    Steps *steps;
    const Sharding **shardings; // by tensor, kept at its home
    Explanation *explanation;   // or NULL

    uint8_t *pending; // by node: a bit for each round in which a visit could change something
    uint8_t *busy;    // likewise by block of nodes, so that many priorities do not each sweep them all
    uint8_t *hears;   // by node: the rounds that it takes part in, and whether a change to an operand wakes it
    struct {
        StepMode mode;
        uint8_t rounds_alike;         // those in which a step would be the same
    } steps_by_kind[NODE_KIND_COUNT]; // in this round
    uint8_t *state;                   // by node
    uint32_t *uses_gone;              // by tensor: uses in removed nodes; NULL if none can be removed
    VEC(NodeId) woken;                // a stack
    NodeId sweep, current;            // how far the round has come, and the node being visited
    unsigned round;
} Run;

// schedule.c: visits nodes until nothing changes.
void schedule_start(Run *run);
void schedule_rounds(Run *run);
// To be called when a tensor's sharding has been changed from outside.
void schedule_touch(Run *run, TensorId tensor);
// Gives shardings to the results of unused ops, which had no say in the others.
void schedule_finish(Run *run);
bool schedule_was_removed(const Run *run, NodeId node);
// The shardings of a node's tensors as its rule sees them, valid until the next call.
const Sharding **schedule_read(Run *run, const Node *node);

// priorities.c: runs the rounds once for each priority that annotations have.
void priorities_run(Run *run);

// explain.c
void explain_annotations(Run *run, const Sharding *const *overrides);
void explain_change(Run *run, const Node *node, const Change *change);
void explain_copy(Run *run, TensorId to, TensorId from, OpId through);
void explain_finish(Run *run);

// boundary.c: closes the shardings, and makes them even where they must be.
Propagation *boundary_close(Run *run, const Sharding *const *annotated_inputs,
                            const Sharding *const *annotated_outputs);

// warnings.c
void warn_of_missing_rules(const Network *network);
void warn_of_mesh_conflicts(Run *run);

#endif

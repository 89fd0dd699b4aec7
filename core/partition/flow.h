// The imported graph as the partitioner sees it: nodes that each choose layouts, joined by wires.
// Calls are inlined, unused ops are left out, and ops that repeat an earlier one are merged with it. Ops that
// move elements in a known pattern are composed, and those that read one tensor alike share a node.
#ifndef SHARDD_PARTITION_FLOW_H
#define SHARDD_PARTITION_FLOW_H

#include "core/analysis/contents.h"
#include "core/ir/forms.h"
#include "core/partition/layout.h"
#include "core/partition/movement/movement.h"
#include "core/partition/partition.h"

typedef uint32_t NodeId, WireId, ScopeId;

// One region of the per-device program.
typedef struct {
    ScopeId parent; // NO_ID for a function's body
    bool is_loop;
    double runs; // how often it runs
} Scope;

typedef enum {
    ROLE_OP,     // runs `op`
    ROLE_INPUT,  // () -> argument number `slot` of a function
    ROLE_OUTPUT, // result number `slot` of a function -> ()
    ROLE_TEST,   // a scalar that every device needs -> (): a predicate, or what a broadcast repeats
    ROLE_PIN,    // the user's constraint
    ROLE_CARRY,  // (first value, next value) -> (condition's argument, body's argument, result) at `slot` of a loop
    ROLE_JOIN,   // each branch's result, or a barrier's operand -> result number `slot`
    ROLE_ENTER,  // operand number `slot` of a manual computation -> its body's argument
    ROLE_LEAVE,  // the body's result -> result number `slot`
} NodeRole;

typedef struct Kind Kind;

typedef struct {
    NodeRole role;
    OpId op; // a terminator for an output, and NO_ID for ROLE_INPUT
    uint32_t slot;
    ScopeId scope;
    uint32_t first_use, input_count;
    WireId first_wire;
    uint32_t output_count;
    const Zone *zone;         // of its inputs
    Kind *kind;               // of a ROLE_OP, once the partitioner has looked
    const Movement *movement; // what a ROLE_OP runs in place of its op; or NULL
} FlowNode;

// A longer chain of ops, such as one that draws random numbers, is not worth running more often than it must be.
enum { CHEAP_DEPTH = 24 };

// A wire is free if every device can make any shard of it: a constant, an iota, a scalar that all have, or a
// function of those that works element by element, as a counter-based generator of random numbers does.
// Its node takes no part in the search, and is run anew for each layout that is asked of it.
typedef struct {
    ValueId value;
    NodeId node;
    ScopeId scope;
    const Zone *zone;
    uint32_t free_depth;            // the longest chain of ops that makes it, or 0 if it is not free
    uint32_t first_reader, readers; // in Flow.readers
} Wire;

typedef struct {
    WireId wire;
    NodeId node;
    ScopeId scope;
} FlowUse;

// The nodes of one op are consecutive. A branch has its ROLE_TEST first, and a manual computation its ROLE_ENTERs.
typedef struct {
    NodeId first;
    uint32_t count;
} NodeRun;

// An op that has no node, since an earlier one computes the same.
typedef struct {
    OpId op, first;
} Repeat;

typedef struct {
    const Graph *graph;
    const Forms *forms;
    const uint8_t *contents; // by ValueId
    const Zone *everywhere;  // the zone outside manual computations
    int64_t device_count;
    VEC(Scope) scopes;
    VEC(FlowNode) nodes;
    VEC(Wire) wires;
    VEC(FlowUse) uses;
    VEC(Repeat) repeats;
    VEC(NodeId) order;  // all but the free nodes, producers first; a ROLE_CARRY stands before its loop and after it
    uint32_t *readers;  // the uses of each wire that is not free, in order
    NodeRun *runs;      // by OpId; a function's terminator has its ROLE_INPUTs and then its ROLE_OUTPUTs
    const bool *needed; // by OpId
    ScopeId *scope_of;  // by RegionId
} Flow;

// In lasting memory.
Flow *flow_build(Context *cx, const Graph *graph, PartitionerSetup setup);

static inline const FlowUse *flow_use(const Flow *flow, const FlowNode *node, uint32_t input) {
    return &flow->uses.items[node->first_use + input];
}

// Tensors are numbered inputs first.
static inline WireId flow_wire_id(const Flow *flow, const FlowNode *node, uint32_t tensor) {
    return tensor < node->input_count ? flow_use(flow, node, tensor)->wire
                                      : node->first_wire + tensor - node->input_count;
}

static inline const Wire *flow_wire(const Flow *flow, const FlowNode *node, uint32_t tensor) {
    return &flow->wires.items[flow_wire_id(flow, node, tensor)];
}

static inline Contents flow_contents(const Flow *flow, const FlowNode *node, uint32_t tensor) {
    return flow->contents[flow_wire(flow, node, tensor)->value];
}

// Whether its value is held for long: all through a loop or, by the barrier of a jax.checkpoint, until the backward
// pass.
static inline bool node_holds_for_long(const Flow *flow, const FlowNode *node) {
    return node->role == ROLE_CARRY ||
           (node->role == ROLE_JOIN && graph_op(flow->graph, node->op)->opcode == OP_OPTIMIZATION_BARRIER);
}

static inline uint32_t node_tensor_count(const FlowNode *node) {
    return node->input_count + node->output_count;
}

#endif

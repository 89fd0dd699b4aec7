// The graph as propagation sees it: tensors, and nodes that each join some of them by a rule.
//
// An op with a rule is one node. An op that only hands values on (a loop, a branch, a call) is a node for each value,
// called an edge. Where shardings conflict, the first to arrive wins, so two orders are part of the answer: that of
// the nodes, and that of each tensor's uses.
#ifndef SHARDD_PROPAGATE_NETWORK_H
#define SHARDD_PROPAGATE_NETWORK_H

#include "core/rules/rules.h"

// The graph's values come first, under their own ids; then the entry's outputs; then the results of added pins.
typedef uint32_t TensorId;
typedef uint32_t NodeId, UseId;

typedef struct {
    UseId first_use;
    uint32_t use_count;
    NodeId producer; // or NO_ID
    TensorId home;   // where its sharding is kept: itself, or for an argument of a loop's region the loop's result
} Tensor;

typedef struct {
    TensorId tensor;
    UseId next, previous;
    OpId op;       // NO_ID in an added pin
    NodeId reader; // or NO_ID
} Use;

// How early a node takes part; see schedule.c.
typedef enum {
    NODE_INERT, // it has no rule
    NODE_ELEMENTWISE,
    NODE_REARRANGING,
    NODE_DYNAMIC_SLICE,
    NODE_BROADCAST,
    NODE_GENERAL,
    NODE_BARRIER_FORWARD,
    NODE_BARRIER_BACKWARD,
    NODE_EDGE,
    NODE_LOOP_EDGE,
    NODE_ARGUMENT_EDGE,
    NODE_MANUAL_ARGUMENT_EDGE,
    NODE_MANUAL_RESULT_EDGE,
    NODE_OUTPUT,
    NODE_KIND_COUNT
} NodeKind;

typedef struct {
    const Rule *rule;
    OpId op;
    uint32_t first_operand, operand_count; // in the network's operands
    TensorId first_result;
    uint32_t result_count;
    uint8_t kind;
    bool has_built_in_rule;
    bool removable; // if nothing uses its results
} Node;

// A constraint that stands right after the tensor it reads, and through which all other users read that tensor.
typedef struct {
    OpId op; // the constraint; for an added pin, the op that it was added for
    UseId use;
    TensorId result;
    uint32_t next; // pin at the same place, or NO_ID
} Pin;

// An annotation that was copied from another before propagation.
typedef struct {
    TensorId to, from;
    OpId through;
} Inheritance;

typedef struct {
    TensorId tensor;
    OpId op;
} GroupMember;

typedef struct {
    VEC(GroupMember) members;
} Group;

typedef struct Network {
    Context *cx;
    Arena *arena;
    const Graph *graph;
    bool keeps_functions; // as Shardy does from JAX 0.12 on; before that, it put each callee's body at its call
    TensorId first_output;
    VEC(Tensor) tensors;
    VEC(const Sharding *) annotations; // by tensor, kept at its home
    VEC(Use) uses;
    UseId *first_use_of_op;
    VEC(OpId) markers; // constraints, groups and manual computations, inner ones first

    VEC(Pin) pins;
    uint32_t *first_pin;          // by the tensor that stands for a place; NULL if there are no pins
    bool *is_pinned;              // by OpId
    VEC(TensorId) pinned_tensors; // what each added pin reads
    VEC(Inheritance) inheritances;
    bool *shapes_network; // by ValueId: another annotation on it could change the network; may be NULL
    Group **group_of;     // by tensor; NULL if there are no groups

    VEC(Node) nodes;
    NodeId first_output_node; // those of the outputs come last
    VEC(TensorId) operands;
    VEC(NodeId) unused;     // removable nodes that have no users from the start
    VEC(OpId) without_rule; // ops at which shardings stop
    Table identity_rules;
} Network;

// In cx->arena. `overrides`, by ValueId, and its items may be NULL.
Network *network_new(const Graph *graph, Rules *rules, const Sharding *const *overrides);

// The stages of network_new, in order.
void network_link_uses(Network *network);
void network_apply_constraints(Network *network);
void network_join_groups(Network *network);
void network_add_nodes(Network *network, Rules *rules);

// Makes a use the first of `tensor`'s.
void use_link(Network *network, UseId id, TensorId tensor);
void use_unlink(Network *network, UseId id);

// Sets a tensor's item of `shardings`. An op has shardings on all its results or on none, so the rest become open.
void network_set(const Network *network, const Sharding **shardings, TensorId tensor, const Sharding *sharding);
// Routes the other uses of `tensor` through a pin: the constraint `op` or, given a sharding, a new one.
TensorId network_pin(Network *network, TensorId tensor, OpId op, const Sharding *sharding);
// The tensor under which the pins after `tensor` are listed.
TensorId network_pin_place(const Network *network, TensorId tensor);
// The value whose data a tensor holds.
ValueId network_value(const Network *network, TensorId tensor);
// The op that has an edge for the tensor, or NULL.
const Op *network_edge_owner(const Network *network, TensorId tensor);
void network_depend_on(Network *network, TensorId tensor);

static inline bool op_has_edges(const Op *op) {
    return op_family(op) == FAMILY_DATA_FLOW && op->opcode != OP_IF;
}

static inline bool network_calls_function(const Network *network, const Op *op) {
    return network->keeps_functions && op->opcode == OP_NAMED_COMPUTATION;
}

static inline TensorId network_home(const Network *network, TensorId tensor) {
    return network->tensors.items[tensor].home;
}

static inline const Sharding *network_annotation(const Network *network, TensorId tensor) {
    return network->annotations.items[network_home(network, tensor)];
}

// The operands and then the results, as the node's rule numbers them.
static inline TensorId node_tensor(const Network *network, const Node *node, uint32_t index) {
    return index < node->operand_count ? network->operands.items[node->first_operand + index]
                                       : node->first_result + (index - node->operand_count);
}

#define FOR_EACH_USE(use, network, tensor)                                                                             \
    for (UseId use = (network)->tensors.items[tensor].first_use; (use) != NO_ID;                                       \
         (use) = (network)->uses.items[use].next)

#endif

// Which node is visited when. There are five rounds, and each lets more kinds of node take part. A round sweeps the
// nodes in order. A change wakes the tensor's producer and users; those that the sweep has passed go on a stack,
// which is emptied before the sweep moves on. This is the order of MLIR's greedy driver, on which Shardy runs; like
// that driver, the sweep removes unused ops as it meets them.
#include "core/propagate/run.h"

#include "core/import/annotations.h"
#include "core/propagate/manual.h"

enum { ROUND_COUNT = 5, ALL_ROUNDS = 31, BLOCK_NODES = 128 };
enum { ON_STACK = 1, REMOVED = 2 };
enum { WAKES = 1 << ROUND_COUNT }; // in Run.hears

typedef struct {
    uint8_t pass_through[ROUND_COUNT], other[ROUND_COUNT]; // ways, by round
    uint8_t rounds;                                        // a bit for each with any way
    bool elementwise;
    bool shy;      // it sits out the first round if another op uses one of its operands
    bool deferred; // a change to its operand does not wake it
} Timing;

#define N WAY_NONE
#define F WAY_FORWARD
#define B WAY_BACKWARD
#define A WAY_BOTH
#define ALWAYS(way) {way, way, way, way, way}, {way, way, way, way, way}, ALL_ROUNDS
static const Timing TIMINGS[NODE_KIND_COUNT] = {
    [NODE_ELEMENTWISE] = {ALWAYS(A), .elementwise = true, .shy = true},
    [NODE_REARRANGING] = {ALWAYS(A), .shy = true},
    [NODE_DYNAMIC_SLICE] = {{F, F, A, A, A}, {F, F, F, A, A}, ALL_ROUNDS, .shy = true},
    [NODE_BROADCAST] = {{N, N, B, B, A}, {N, N, N, B, A}, ALL_ROUNDS & ~3, .shy = false},
    [NODE_GENERAL] = {{N, N, A, A, A}, {N, N, N, A, A}, ALL_ROUNDS & ~3, .shy = false},
    [NODE_BARRIER_FORWARD] = {ALWAYS(F), .elementwise = true},
    [NODE_BARRIER_BACKWARD] = {ALWAYS(B), .elementwise = true},
    [NODE_EDGE] = {ALWAYS(A), .deferred = false},
    [NODE_LOOP_EDGE] = {ALWAYS(A), .deferred = false},
    [NODE_ARGUMENT_EDGE] = {ALWAYS(A), .deferred = false},
    [NODE_MANUAL_ARGUMENT_EDGE] = {ALWAYS(A), .deferred = true},
    [NODE_MANUAL_RESULT_EDGE] = {ALWAYS(A), .deferred = false},
    [NODE_OUTPUT] = {ALWAYS(A), .deferred = true},
};
#undef N
#undef F
#undef B
#undef A

static inline void push(Run *run, NodeId node) {
    if (node > run->sweep || node == run->current || run->state[node])
        return;
    run->state[node] = ON_STACK;
    VEC_PUSH(run->scratch, run->woken, node);
}

static void mark_pending(Run *run, NodeId node, uint8_t rounds) {
    run->pending[node] |= rounds;
    run->busy[node / BLOCK_NODES] |= rounds;
}

static inline void touch_users(Run *run, TensorId tensor, bool wake) {
    const Network *network = run->network;
    FOR_EACH_USE(use, network, tensor) {
        NodeId reader = network->uses.items[use].reader;
        if (reader == NO_ID)
            continue;
        uint8_t hears = run->hears[reader];
        mark_pending(run, reader, hears & ALL_ROUNDS);
        if (wake && hears & WAKES)
            push(run, reader);
    }
}

static void touch(Run *run, TensorId home, bool wake) {
    const Network *network = run->network;
    NodeId producer = network->tensors.items[home].producer;
    NodeKind kind = producer == NO_ID ? NODE_INERT : network->nodes.items[producer].kind;
    if (kind == NODE_LOOP_EDGE) {
        const Op *loop = graph_op(network->graph, network->nodes.items[producer].op);
        for (uint32_t r = 0; r < loop->region_count; r++)
            touch_users(run, graph_region(network->graph, loop->regions[r])->first_argument + home - loop->first_result,
                        wake);
    }
    if (kind != NODE_INERT) {
        mark_pending(run, producer, TIMINGS[kind].rounds);
        if (wake)
            push(run, producer);
    }
    touch_users(run, home, wake);
}

void schedule_touch(Run *run, TensorId tensor) {
    touch(run, tensor, false);
}

static void update_group(Run *run, TensorId changed, bool wake) {
    const Network *network = run->network;
    FOR_EACH (member, network->group_of[changed]->members) {
        context_tick(run->cx);
        if (member->tensor == changed)
            continue;
        TensorId home = network_home(network, member->tensor);
        network_set(network, run->shardings, home, run->shardings[changed]);
        if (run->explanation)
            explain_copy(run, home, changed, member->op);
        touch(run, home, wake && home == member->tensor);
        if (home != member->tensor)
            touch_users(run, member->tensor, wake);
    }
}

static const Sharding *stated_in_sharding(const Graph *graph, const Node *node) {
    const Op *op = graph_op(graph, node->op);
    return manual_in_shardings(op)[node->first_result - graph_region(graph, op->regions[0])->first_argument];
}

inline const Sharding **schedule_read(Run *run, const Node *node) {
    const Network *network = run->network;
    uint32_t count = node->operand_count + node->result_count;
    const Sharding **shardings = steps_inputs(run->steps, count);
    const Sharding **next = shardings, *const *held = run->shardings;
    const Tensor *tensors = network->tensors.items;
    for (uint32_t i = node->first_operand; i < node->first_operand + node->operand_count; i++)
        *next++ = held[tensors[network->operands.items[i]].home];
    for (TensorId result = node->first_result; next < shardings + count; result++)
        *next++ = held[tensors[result].home];
    if (node->kind == NODE_MANUAL_ARGUMENT_EDGE)
        shardings[1] = manual_outside(run->cx, graph_op(network->graph, node->op),
                                      stated_in_sharding(network->graph, node), shardings[1]);
    else if (node->kind == NODE_MANUAL_RESULT_EDGE)
        shardings[1] = manual_inside(run->cx, graph_op(network->graph, node->op), shardings[1]);
    return shardings;
}

static void write_change(Run *run, const Node *node, const Change *change, TensorId home) {
    const Network *network = run->network;
    const Sharding *sharding = change->sharding;
    if (node->kind == NODE_MANUAL_ARGUMENT_EDGE && change->tensor == 1)
        sharding = manual_inside(run->cx, graph_op(network->graph, node->op), sharding);
    else if (node->kind == NODE_MANUAL_RESULT_EDGE && change->tensor == 1)
        sharding =
            manual_outside(run->cx, graph_op(network->graph, node->op), network->annotations.items[home], sharding);
    NodeId producer = network->tensors.items[home].producer;
    if (producer != NO_ID && network->nodes.items[producer].result_count > 1)
        network_set(network, run->shardings, home, sharding);
    else
        run->shardings[home] = sharding;
    if (run->explanation)
        explain_change(run, node, change);
}

static uint32_t live_uses(const Run *run, TensorId tensor) {
    return run->network->tensors.items[tensor].use_count - (run->uses_gone ? run->uses_gone[tensor] : 0);
}

static bool shares_an_operand(const Run *run, const Node *node) {
    for (uint32_t i = 0; i < node->operand_count; i++)
        if (live_uses(run, node_tensor(run->network, node, i)) != 1 && node->rule->tensors[i].rank)
            return true;
    return false;
}

static uint8_t rounds_like(const Timing *timing, unsigned round) {
    unsigned rounds = 0;
    for (unsigned r = 0; r < ROUND_COUNT; r++)
        rounds |= (unsigned)(timing->pass_through[r] == timing->pass_through[round] &&
                             timing->other[r] == timing->other[round])
                  << r;
    return (uint8_t)rounds;
}

static void start_round(Run *run, unsigned round) {
    run->round = round;
    for (NodeKind kind = 0; kind < NODE_KIND_COUNT; kind++) {
        const Timing *timing = &TIMINGS[kind];
        run->steps_by_kind[kind].mode =
            (StepMode){timing->pass_through[round], timing->other[round], timing->elementwise};
        run->steps_by_kind[kind].rounds_alike = rounds_like(timing, round);
    }
}

static inline Changes take_step(Run *run, const Node *node) {
    const Sharding *const *shardings = schedule_read(run, node);
    // Tensors that are all sharded alike have nothing to tell each other, dimension by dimension.
    bool is_settled = node->kind == NODE_ELEMENTWISE && node->has_built_in_rule;
    for (uint32_t i = node->operand_count + node->result_count; is_settled && --i > 0;)
        is_settled = shardings[i] == shardings[0];
    return is_settled ? (Changes){0} : steps_take(run->steps, node->rule, run->steps_by_kind[node->kind].mode);
}

static void visit(Run *run, NodeId id) {
    const Network *network = run->network;
    const Node *node = &network->nodes.items[id];
    const Timing *timing = &TIMINGS[node->kind];
    if (!(run->pending[id] & timing->rounds & 1 << run->round) ||
        (run->round == 0 && timing->shy && shares_an_operand(run, node)))
        return;
    run->pending[id] &= (uint8_t)~run->steps_by_kind[node->kind].rounds_alike;
    run->current = id;
    bool wake = node->kind != NODE_OUTPUT;
    Changes changes = take_step(run, node);
    FOR_EACH (change, changes) {
        TensorId home = network_home(network, node_tensor(network, node, change->tensor));
        write_change(run, node, change, home);
        touch(run, home, wake);
        if (network->group_of && network->group_of[home])
            update_group(run, home, wake);
    }
}

static bool is_unused(const Run *run, const Node *node) {
    for (uint32_t i = 0; i < node->result_count; i++)
        if (live_uses(run, node->first_result + i))
            return false;
    return node->removable;
}

// Whether at most one op that is still there uses the tensor.
static bool has_one_user_left(const Run *run, TensorId tensor) {
    enum { MOST_OPERANDS_ALIKE = 16 }; // beyond this they are taken for several users, which keeps removal linear
    const Network *network = run->network;
    if (live_uses(run, tensor) <= 1 || live_uses(run, tensor) > MOST_OPERANDS_ALIKE)
        return live_uses(run, tensor) <= 1;
    const Use *found = NULL;
    FOR_EACH_USE(id, network, tensor) {
        const Use *use = &network->uses.items[id];
        if (use->reader != NO_ID && run->state[use->reader] == REMOVED)
            continue;
        if (found && found->op != use->op)
            return false;
        found = use;
    }
    return true;
}

static void remove_node(Run *run, NodeId id) {
    const Network *network = run->network;
    const Node *node = &network->nodes.items[id];
    run->state[id] = REMOVED;
    run->current = id;
    for (uint32_t i = 0; i < node->operand_count; i++)
        run->uses_gone[node_tensor(network, node, i)]++;
    for (uint32_t i = 0; i < node->operand_count; i++) {
        TensorId operand = node_tensor(network, node, i);
        NodeId producer = network->tensors.items[operand].producer;
        if (producer != NO_ID && has_one_user_left(run, operand))
            push(run, producer);
    }
}

static inline void visit_or_remove(Run *run, NodeId id) {
    context_tick(run->cx);
    if (run->uses_gone && is_unused(run, &run->network->nodes.items[id]))
        remove_node(run, id);
    else
        visit(run, id);
}

static void visit_outputs(Run *run) {
    for (NodeId id = run->network->first_output_node; id < run->network->nodes.count; id++)
        visit(run, id);
}

static void sweep_block(Run *run, NodeId first, NodeId end) {
    uint8_t round = (uint8_t)(1U << run->round), *busy = &run->busy[first / BLOCK_NODES];
    *busy &= (uint8_t)~round;
    for (NodeId id = first; id < end; id++) {
        if (!(run->pending[id] & round) || run->state[id] == REMOVED)
            continue;
        run->sweep = id;
        visit_or_remove(run, id);
        while (run->woken.count) {
            NodeId woken = run->woken.items[--run->woken.count];
            run->state[woken] = 0;
            visit_or_remove(run, woken);
        }
        *busy |= run->pending[id] & round; // a node may sit a round out
    }
}

void schedule_rounds(Run *run) {
    NodeId count = run->network->first_output_node;
    for (unsigned round = 0; round < ROUND_COUNT; round++) {
        start_round(run, round);
        context_poll(run->cx);
        visit_outputs(run);
        for (NodeId first = 0; first < count; first += BLOCK_NODES)
            if (run->busy[first / BLOCK_NODES] >> run->round & 1)
                sweep_block(run, first, (NodeId)int_min(count, (int64_t)first + BLOCK_NODES));
        visit_outputs(run);
    }
}

void schedule_start(Run *run) {
    const Network *network = run->network;
    run->pending = NEW_ARRAY(run->scratch, uint8_t, network->nodes.count);
    run->busy = NEW_ARRAY(run->scratch, uint8_t, network->nodes.count / BLOCK_NODES + 1);
    run->state = NEW_ARRAY(run->scratch, uint8_t, network->nodes.count);
    uint8_t hears[NODE_KIND_COUNT];
    for (NodeKind kind = 0; kind < NODE_KIND_COUNT; kind++) {
        bool deferred = TIMINGS[kind].deferred || (kind == NODE_ARGUMENT_EDGE && !network->keeps_functions);
        hears[kind] = TIMINGS[kind].rounds | (TIMINGS[kind].rounds && !deferred ? WAKES : 0);
    }
    uint8_t *next = run->hears = arena_alloc_raw(run->scratch, network->nodes.count, 1);
    FOR_EACH (node, network->nodes)
        *next++ = hears[node->kind];
    if (network->unused.count)
        run->uses_gone = NEW_ARRAY(run->scratch, uint32_t, network->tensors.count);
    FOR_EACH (id, network->unused)
        mark_pending(run, *id, 1);
}

bool schedule_was_removed(const Run *run, NodeId node) {
    return run->state[node] == REMOVED;
}

void schedule_finish(Run *run) {
    start_round(run, ROUND_COUNT - 1);
    const Network *network = run->network;
    for (NodeId id = 0; run->uses_gone && id < network->first_output_node; id++) {
        const Node *node = &network->nodes.items[id];
        if (run->state[id] != REMOVED || node->kind == NODE_INERT)
            continue;
        Changes changes = take_step(run, node);
        FOR_EACH (change, changes)
            if (change->tensor >= node->operand_count)
                write_change(run, node, change, node_tensor(network, node, change->tensor));
    }
}

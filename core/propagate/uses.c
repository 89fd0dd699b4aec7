// When a tensor's sharding changes, its users are woken in the order of its list of uses. In MLIR that order is an
// accident of history: a new use goes to the front, and replacing a value turns its list around. Shardy's answer
// depends on it, so the lists here go through the same history: parsing, lowering chlo ops and composites, adding
// edges, copying each callee for all calls but one, and, before JAX 0.12, turning calls into named computations.
#include "core/propagate/network.h"

#include "core/import/import.h"

typedef VEC(OpId) OpList;

// One copy of a function's body.
typedef struct Body {
    OpId call;
    VEC(struct Body *) callees;
} Body;

typedef struct {
    Network *network;
    Arena *scratch;
    Table visited, first_calls; // by the callee's name
    OpList lowered, with_edges, calls;
} History;

inline void use_link(Network *network, UseId id, TensorId tensor) {
    Tensor *used = &network->tensors.items[tensor];
    Use *use = &network->uses.items[id];
    use->tensor = tensor;
    use->previous = NO_ID;
    use->next = used->first_use;
    if (use->next != NO_ID)
        network->uses.items[use->next].previous = id;
    used->first_use = id;
    used->use_count++;
}

void use_unlink(Network *network, UseId id) {
    Use *uses = network->uses.items, *use = &uses[id];
    Tensor *used = &network->tensors.items[use->tensor];
    *(use->previous == NO_ID ? &used->first_use : &uses[use->previous].next) = use->next;
    if (use->next != NO_ID)
        uses[use->next].previous = use->previous;
    used->use_count--;
}

static void reverse_uses(Network *network, TensorId first, uint32_t count) {
    for (TensorId tensor = first; tensor < first + count; tensor++) {
        for (UseId id = network->tensors.items[tensor].first_use; id != NO_ID;) {
            Use *use = &network->uses.items[id];
            network->tensors.items[tensor].first_use = id;
            id = use->next;
            use->next = use->previous;
            use->previous = id;
        }
    }
}

// As if the op were replaced by a new one.
static void remake(Network *network, OpId id) {
    const Op *op = graph_op(network->graph, id);
    for (uint32_t i = 0; i < op->operand_count; i++) {
        use_unlink(network, network->first_use_of_op[id] + i);
        use_link(network, network->first_use_of_op[id] + i, op->operands[i]);
    }
    reverse_uses(network, op->first_result, op->result_count);
}

static void add_edges(Network *network, const Op *op) {
    reverse_uses(network, op->first_result, op->result_count);
    if (op->opcode == OP_MANUAL_COMPUTATION || op->opcode == OP_NAMED_COMPUTATION) {
        const Region *body = graph_region(network->graph, op->regions[0]);
        reverse_uses(network, body->first_argument, body->argument_count);
    }
}

static void **name_slot(History *history, Table *table, OpId call) {
    Str name = attrs_text(graph_op(history->network->graph, call)->attrs, KEY_NAME);
    return table_slot(history->scratch, table, name.data, name.size);
}

// The tree of calls. A region's id is above that of the region around it.
static Body *list_calls(History *history) {
    const Graph *graph = history->network->graph;
    Body **body_of = NEW_ARRAY(history->scratch, Body *, graph->regions.count), *root = NEW(history->scratch, Body);
    body_of[graph_entry(graph)->body] = root;
    for (RegionId id = 0; id < graph->regions.count; id++) {
        OpId owner = graph_region(graph, id)->owner;
        Body *outer = owner == NO_ID ? NULL : body_of[graph_op(graph, owner)->parent];
        if (!outer)
            continue;
        body_of[id] = outer;
        if (graph_op(graph, owner)->opcode == OP_NAMED_COMPUTATION) {
            body_of[id] = NEW(history->scratch, Body);
            body_of[id]->call = owner;
            VEC_PUSH(history->scratch, outer->callees, body_of[id]);
        }
    }
    return root;
}

// A function itself goes to the first call that is met when callees are taken before their callers.
static void find_first_calls(History *history, const Body *body) {
    FOR_EACH (callee, body->callees) {
        void **visited = name_slot(history, &history->visited, (*callee)->call);
        if (!*visited) {
            *visited = *callee;
            find_first_calls(history, *callee);
        }
    }
    FOR_EACH (callee, body->callees) {
        void **first = name_slot(history, &history->first_calls, (*callee)->call);
        if (!*first)
            *first = (void *)graph_op(history->network->graph, (*callee)->call);
    }
}

static bool is_first_call(History *history, OpId id) {
    const Op *call = graph_op(history->network->graph, id), *first = *name_slot(history, &history->first_calls, id);
    return first && first->line == call->line && first->column == call->column;
}

static bool is_lowered_first(const Op *op) {
    if (op->opcode == OP_NAMED_COMPUTATION)
        return attrs_find_other(op->attrs, COMPOSITE_MARK) != NULL;
    return op->opcode != OP_CHLO_RAGGED_DOT && op->opcode != OP_UNKNOWN && OP_INFO[op->opcode].name.data[0] == 'c';
}

static inline void link_operands(Network *network, OpId id, const Op *op) {
    UseId first = network->first_use_of_op[id] = network->uses.count;
    uint32_t count = op->operand_count;
    VEC_RESERVE(network->arena, network->uses, (size_t)first + count);
    network->uses.count = first + count;
    for (uint32_t i = 0; i < count; i++) {
        network->uses.items[first + i].op = id;
        network->uses.items[first + i].reader = NO_ID;
        use_link(network, first + i, op->operands[i]);
    }
}

// The parser makes an op after its regions, and a copy before them. A copy has no earlier history.
static void link_region(History *history, RegionId region, bool is_copy) {
    Network *network = history->network;
    FOR_EACH (id, graph_region(network->graph, region)->ops) {
        context_tick(network->cx);
        const Op *op = graph_op(network->graph, *id);
        bool is_call = op->opcode == OP_NAMED_COMPUTATION;
        if (is_copy)
            link_operands(network, *id, op);
        for (uint32_t i = 0; i < op->region_count; i++)
            link_region(history, op->regions[i], is_copy || (is_call && !is_first_call(history, *id)));
        if (op_family(op) == FAMILY_MARKER || op->opcode == OP_MANUAL_COMPUTATION)
            VEC_PUSH(network->arena, network->markers, *id);
        if (is_call)
            VEC_PUSH(history->scratch, history->calls, *id);
        if (is_copy)
            continue;
        link_operands(network, *id, op);
        if (is_lowered_first(op))
            VEC_PUSH(history->scratch, history->lowered, *id);
        if (op_has_edges(op) && !is_call)
            VEC_PUSH(history->scratch, history->with_edges, *id);
    }
}

void network_link_uses(Network *network) {
    const Graph *graph = network->graph;
    History history = {.network = network, .scratch = arena_open(network->cx)};
    network->first_use_of_op = NEW_ARRAY(network->arena, UseId, graph->ops.count);
    VEC_RESERVE(network->arena, network->uses, (size_t)2 * graph->ops.count);
    find_first_calls(&history, list_calls(&history));
    link_region(&history, graph_entry(graph)->body, false);
    FOR_EACH (id, history.lowered)
        remake(network, *id);
    FOR_EACH (id, history.with_edges)
        add_edges(network, graph_op(graph, *id));
    FOR_EACH (id, history.calls) {
        if (network->keeps_functions)
            break;
        remake(network, (OpId)(graph_terminator(graph, graph_op(graph, *id)->regions[0]) - graph->ops.items));
        remake(network, *id);
    }
    FOR_EACH (id, history.calls)
        add_edges(network, graph_op(graph, *id));
    arena_close(history.scratch);
}

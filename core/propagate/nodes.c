// Lists the nodes in the order of the text, with the edges of a region's arguments at its start, and those of an
// op's results after its regions.
#include "core/ir/forms.h"
#include "core/propagate/network.h"

#include "core/import/constants.h"

// What the nodes of a form's ops share.
typedef struct {
    const Rule *rule;
    uint8_t kind;
    bool removable, has_built_in_rule, lacks_rule, is_known;
} Role;

typedef struct {
    Network *network;
    Rules *rules;
    const FormId *form_of;
    Role *roles;           // by form
    VEC(RegionId) callees; // whose nodes are still to be added
} Builder;

// ([i, j], ...) -> ([i, j]). Sizes make no difference where each dimension is one factor of every tensor.
static const Rule *identity_rule(Network *network, uint32_t rank, uint32_t operand_count) {
    Arena *lasting = network->cx->lasting;
    uint32_t key[] = {rank, operand_count};
    void **slot = table_slot(network->arena, &network->identity_rules, key, sizeof key);
    if (*slot)
        return *slot;
    Factor *factors = NEW_ARRAY(lasting, Factor, rank);
    uint32_t *numbers = NEW_ARRAY(lasting, uint32_t, rank);
    DimFactors *dims = NEW_ARRAY(lasting, DimFactors, rank);
    for (uint32_t d = 0; d < rank; d++) {
        factors[d].size = 1;
        numbers[d] = d;
        dims[d] = (DimFactors){&numbers[d], 1};
    }
    TensorFactors *tensors = NEW_ARRAY(lasting, TensorFactors, (size_t)operand_count + 1);
    for (uint32_t t = 0; t <= operand_count; t++)
        tensors[t] = (TensorFactors){dims, rank};
    Rule rule = {.factors = factors,
                 .factor_count = rank,
                 .operand_count = operand_count,
                 .result_count = 1,
                 .tensors = tensors};
    return *slot = COPY_ARRAY(lasting, &rule, 1);
}

// The node's operands follow, by read_uses.
static inline Node *add_node(Network *network, OpId op, NodeKind kind, TensorId first_result, uint32_t result_count) {
    for (uint32_t i = 0; i < result_count; i++)
        network->tensors.items[first_result + i].producer = network->nodes.count;
    VEC_PUSH(network->arena, network->nodes,
             (Node){.op = op,
                    .kind = kind,
                    .first_operand = network->operands.count,
                    .first_result = first_result,
                    .result_count = result_count});
    return &network->nodes.items[network->nodes.count - 1];
}

// There is room, as no use is read twice.
static inline void read_uses(Network *network, Node *node, UseId first, uint32_t count) {
    Use *uses = network->uses.items;
    TensorId *operands = network->operands.items;
    uint32_t next = network->operands.count;
    NodeId reader = network->nodes.count - 1;
    for (UseId id = first; id < first + count; id++) {
        uses[id].reader = reader;
        operands[next++] = uses[id].tensor;
    }
    network->operands.count = next;
    node->operand_count += count;
}

static void pass_unchanged(Network *network, Node *node) {
    uint32_t rank = graph_type(network->graph, network_value(network, node->first_result))->rank;
    if (rank)
        node->rule = identity_rule(network, rank, node->operand_count);
    else
        node->kind = NODE_INERT;
}

static void add_pins(Network *network, TensorId place) {
    for (uint32_t i = network->first_pin ? network->first_pin[place] : NO_ID; i != NO_ID;) {
        const Pin *pin = &network->pins.items[i];
        Node *node = add_node(network, pin->op, NODE_ELEMENTWISE, pin->result, 1);
        read_uses(network, node, pin->use, 1);
        pass_unchanged(network, node);
        add_pins(network, pin->result);
        i = pin->next;
    }
}

static UseId returned_use(const Network *network, RegionId region, uint32_t index) {
    return network->first_use_of_op[graph_terminator(network->graph, region) - network->graph->ops.items] + index;
}

static void add_result_edges(Network *network, OpId id, const Op *op) {
    bool is_loop = op->opcode == OP_WHILE;
    NodeKind kind = is_loop                               ? NODE_LOOP_EDGE
                    : op->opcode == OP_MANUAL_COMPUTATION ? NODE_MANUAL_RESULT_EDGE
                                                          : NODE_EDGE;
    for (uint32_t i = 0; i < op->result_count; i++) {
        Node *node = add_node(network, id, kind, op->first_result + i, 1);
        if (is_loop || op->opcode == OP_OPTIMIZATION_BARRIER)
            read_uses(network, node, network->first_use_of_op[id] + i, 1);
        for (uint32_t r = is_loop; r < op->region_count; r++)
            read_uses(network, node, returned_use(network, op->regions[r], i), 1);
        pass_unchanged(network, node);
        add_pins(network, op->first_result + i);
    }
}

static void add_argument_edges(Network *network, const Region *region, NodeKind kind) {
    for (uint32_t i = 0; i < region->argument_count; i++) {
        Node *node = add_node(network, region->owner, kind, region->first_argument + i, 1);
        read_uses(network, node, network->first_use_of_op[region->owner] + i, 1);
        pass_unchanged(network, node);
        add_pins(network, region->first_argument + i);
    }
}

static NodeKind kind_of(const Graph *graph, const Op *op) {
    if (op->opcode == OP_PROPAGATION_BARRIER) {
        Str way = attrs_text(op->attrs, KEY_ALLOWED_DIRECTION);
        return str_is(way, "FORWARD")    ? NODE_BARRIER_FORWARD
               : str_is(way, "BACKWARD") ? NODE_BARRIER_BACKWARD
                                         : NODE_INERT;
    }
    if (op->opcode == OP_CUSTOM_CALL) {
        Str target = attrs_text(op->attrs, KEY_CALL_TARGET_NAME);
        return str_is(target, "MoveToHost") || str_is(target, "MoveToDevice") ? NODE_REARRANGING : NODE_GENERAL;
    }
    static const uint8_t KINDS[OPCODE_COUNT] = {[OP_RESHAPE] = NODE_REARRANGING,
                                                [OP_TRANSPOSE] = NODE_REARRANGING,
                                                [OP_DYNAMIC_SLICE] = NODE_DYNAMIC_SLICE,
                                                [OP_DYNAMIC_UPDATE_SLICE] = NODE_DYNAMIC_SLICE,
                                                [OP_BROADCAST_IN_DIM] = NODE_BROADCAST};
    return KINDS[op->opcode] ? KINDS[op->opcode] : op_is_elementwise(graph, op) ? NODE_ELEMENTWISE : NODE_GENERAL;
}

// MLIR takes a custom call to have effects unless it says that it has none.
static bool is_removable(const Op *op) {
    if (op->opcode == OP_CUSTOM_CALL)
        return !attrs_int(op->attrs, KEY_HAS_SIDE_EFFECT, 1);
    return op->result_count && !op_has_effect(op) && op_family(op) != FAMILY_COLLECTIVE &&
           op->opcode != OP_SHARDING_CONSTRAINT && op->opcode != OP_CHLO_TOP_K && op->opcode != OP_IF;
}

static bool joins_two_arrays(const Graph *graph, const Op *op) {
    uint32_t arrays = 0;
    for (uint32_t i = op->operand_count + op->result_count; i-- > 0 && arrays < 2;)
        arrays += graph_type(graph, op_tensor(op, i))->rank > 0;
    return arrays == 2;
}

static Role role_of(Builder *builder, const Op *op) {
    const Graph *graph = builder->network->graph;
    Role role = {.kind = NODE_INERT, .removable = is_removable(op), .is_known = rules_follow_form(op->opcode)};
    if (op->opcode == OP_RESHARD || !joins_two_arrays(graph, op))
        return role;
    role.rule = op_family(op) == FAMILY_MARKER
                    ? identity_rule(builder->network, graph_type(graph, op->first_result)->rank, op->operand_count)
                    : rules_for(builder->rules, graph, op);
    role.kind = role.rule ? kind_of(graph, op) : NODE_INERT;
    role.has_built_in_rule = !attrs_find(op->attrs, KEY_SHARDING_RULE);
    role.lacks_rule = !role.rule;
    return role;
}

static void add_op_node(Builder *builder, OpId id, const Op *op) {
    Network *network = builder->network;
    Role *role = &builder->roles[builder->form_of[id]];
    if (!role->is_known)
        *role = role_of(builder, op);
    Node *node = add_node(network, id, role->kind, op->first_result, op->result_count);
    node->rule = role->rule;
    node->has_built_in_rule = role->has_built_in_rule;
    node->removable = role->removable;
    read_uses(network, node, network->first_use_of_op[id], op->operand_count);
    bool used = false;
    for (uint32_t i = 0; i < op->result_count; i++)
        used |= network->tensors.items[op->first_result + i].use_count > 0;
    if (role->removable && !used)
        VEC_PUSH(network->arena, network->unused, network->nodes.count - 1);
    if (role->lacks_rule)
        VEC_PUSH(network->arena, network->without_rule, id);
}

static void add_region(Builder *builder, RegionId region_id) {
    Network *network = builder->network;
    const Region *region = graph_region(network->graph, region_id);
    Opcode owner = region->owner == NO_ID ? OP_UNKNOWN : graph_op(network->graph, region->owner)->opcode;
    if (owner == OP_NAMED_COMPUTATION || owner == OP_MANUAL_COMPUTATION)
        add_argument_edges(network, region,
                           owner == OP_NAMED_COMPUTATION ? NODE_ARGUMENT_EDGE : NODE_MANUAL_ARGUMENT_EDGE);
    else if (region->argument_count)
        add_pins(network, region->first_argument);
    FOR_EACH (id, region->ops) {
        context_tick(network->cx);
        const Op *op = graph_op(network->graph, *id);
        if (op_family(op) == FAMILY_TERMINATOR || (network->is_pinned && network->is_pinned[*id]))
            continue;
        if (!op_has_edges(op))
            add_op_node(builder, *id, op);
        if (network_calls_function(network, op))
            VEC_PUSH(network->arena, builder->callees, op->regions[0]);
        else
            for (uint32_t i = 0; i < op->region_count; i++)
                add_region(builder, op->regions[i]);
        if (op_has_edges(op))
            add_result_edges(network, *id, op);
        else if (network->first_pin && op->result_count)
            add_pins(network, op->first_result);
    }
}

// A function comes after all of its caller, and that of a later call before that of an earlier one.
static void add_functions(Builder *builder, RegionId entry) {
    add_region(builder, entry);
    while (builder->callees.count)
        add_region(builder, builder->callees.items[--builder->callees.count]);
}

void network_add_nodes(Network *network, Rules *rules) {
    const Graph *graph = network->graph;
    const Function *entry = graph_entry(graph);
    VEC_RESERVE(network->arena, network->nodes, (size_t)network->tensors.count + 16);
    VEC_RESERVE(network->arena, network->operands, network->uses.count);
    const Forms *forms = graph_forms(network->arena, graph);
    add_functions(&(Builder){network, rules, forms->of_op, NEW_ARRAY(network->arena, Role, forms->count), {0}},
                  entry->body);
    network->first_output_node = network->nodes.count;
    for (uint32_t i = 0; i < entry->result_count; i++) {
        UseId use = returned_use(network, entry->body, i);
        Node *node = add_node(network, network->uses.items[use].op, NODE_OUTPUT, network->first_output + i, 1);
        read_uses(network, node, use, 1);
        pass_unchanged(network, node);
    }
}

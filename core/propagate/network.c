#include "core/propagate/network.h"

#include "core/import/annotations.h"
#include "core/propagate/manual.h"

static TensorId add_tensor(Network *network, const Sharding *annotation) {
    TensorId id = network->tensors.count;
    VEC_PUSH(network->arena, network->tensors, (Tensor){.first_use = NO_ID, .producer = NO_ID, .home = id});
    VEC_PUSH(network->arena, network->annotations, annotation);
    return id;
}

static void describe_arguments(Network *network, const Region *region) {
    const Op *op = graph_op(network->graph, region->owner);
    for (uint32_t i = 0; i < region->argument_count; i++) {
        TensorId argument = region->first_argument + i;
        if (op->opcode == OP_WHILE)
            network->tensors.items[argument].home = op->first_result + i;
        else if (op->opcode == OP_MANUAL_COMPUTATION)
            network->annotations.items[argument] = manual_inside(network->cx, op, manual_in_shardings(op)[i]);
    }
}

static void add_tensors(Network *network) {
    const Graph *graph = network->graph;
    const Function *entry = graph_entry(graph);
    uint32_t room = network->tensors.capacity = network->annotations.capacity =
        graph->values.count + entry->result_count;
    Tensor *tensors = network->tensors.items = arena_alloc_raw(network->arena, room, sizeof *tensors);
    const Sharding **annotations = network->annotations.items =
        arena_alloc_raw(network->arena, room, sizeof(Sharding *));
    uint32_t count = network->tensors.count = network->annotations.count = graph->values.count;
    for (ValueId id = 0; id < count; id++) {
        tensors[id] = (Tensor){.first_use = NO_ID, .producer = NO_ID, .home = id};
        annotations[id] = graph_value(graph, id)->sharding;
    }
    for (uint32_t i = 0; i < entry->result_count; i++)
        add_tensor(network, entry->results[i].sharding);
    FOR_EACH (region, graph->regions)
        if (region->owner != NO_ID)
            describe_arguments(network, region);
}

Network *network_new(const Graph *graph, Rules *rules, const Sharding *const *overrides) {
    Network *network = NEW(graph->cx->arena, Network);
    *network =
        (Network){.cx = graph->cx, .arena = graph->cx->arena, .graph = graph, .first_output = graph->values.count};
    network->keeps_functions = rules_release(rules) >= SHARDY_OF_JAX_0_12;
    add_tensors(network);
    for (ValueId v = 0; overrides && v < graph->values.count; v++)
        if (overrides[v])
            network_set(network, network->annotations.items, v, overrides[v]);
    network_link_uses(network);
    network_apply_constraints(network);
    network_join_groups(network);
    network_add_nodes(network, rules);
    return network;
}

static const Op *producer_of(const Network *network, TensorId tensor) {
    return tensor < network->first_output ? graph_producer(network->graph, tensor) : NULL;
}

void network_set(const Network *network, const Sharding **shardings, TensorId tensor, const Sharding *sharding) {
    tensor = network_home(network, tensor);
    const Op *op = shardings[tensor] ? NULL : producer_of(network, tensor);
    shardings[tensor] = sharding;
    if (!op || op_has_edges(op))
        return;
    for (ValueId v = op->first_result; v < op->first_result + op->result_count; v++)
        if (!shardings[v])
            shardings[v] = sharding_open(network->cx, sharding->mesh, graph_type(network->graph, v)->rank);
}

const Op *network_edge_owner(const Network *network, TensorId tensor) {
    if (tensor >= network->first_output)
        return NULL;
    const Value *value = graph_value(network->graph, tensor);
    OpId id = value->op != NO_ID ? value->op : graph_region(network->graph, value->region)->owner;
    if (id == NO_ID || value->type->kind != TYPE_TENSOR)
        return NULL;
    return op_has_edges(graph_op(network->graph, id)) ? graph_op(network->graph, id) : NULL;
}

TensorId network_pin_place(const Network *network, TensorId tensor) {
    if (tensor >= network->first_output)
        return tensor;
    if (network_edge_owner(network, tensor) && network_home(network, tensor) == tensor)
        return tensor;
    const Op *op = producer_of(network, tensor);
    return op ? op->first_result
              : graph_region(network->graph, graph_value(network->graph, tensor)->region)->first_argument;
}

ValueId network_value(const Network *network, TensorId tensor) {
    const Function *entry = graph_entry(network->graph);
    if (tensor >= network->first_output && tensor - network->first_output < entry->result_count)
        return graph_terminator(network->graph, entry->body)->operands[tensor - network->first_output];
    while (tensor >= network->first_output)
        tensor = network->pinned_tensors.items[tensor - network->first_output - entry->result_count];
    return tensor;
}

// Each use can give rise to one added pin at most.
static void prepare_pins(Network *network) {
    size_t places = (size_t)network->tensors.count + network->uses.count;
    network->first_pin = memset(NEW_ARRAY(network->arena, uint32_t, places), 0xff, places * sizeof(uint32_t));
    network->is_pinned = NEW_ARRAY(network->arena, bool, network->graph->ops.count);
}

TensorId network_pin(Network *network, TensorId tensor, OpId op, const Sharding *sharding) {
    if (!network->first_pin)
        prepare_pins(network);
    Pin pin = {.op = op};
    if (sharding) {
        pin.use = network->uses.count;
        pin.result = add_tensor(network, sharding);
        VEC_PUSH(network->arena, network->uses, (Use){.op = NO_ID, .reader = NO_ID});
        VEC_PUSH(network->arena, network->pinned_tensors, tensor);
    } else {
        pin.use = network->first_use_of_op[op];
        pin.result = graph_op(network->graph, op)->first_result;
        network->is_pinned[op] = true;
        use_unlink(network, pin.use);
    }
    for (UseId use; (use = network->tensors.items[tensor].first_use) != NO_ID;) {
        use_unlink(network, use);
        use_link(network, use, pin.result);
    }
    use_link(network, pin.use, tensor);
    uint32_t *first = &network->first_pin[network_pin_place(network, tensor)];
    pin.next = *first;
    *first = network->pins.count;
    VEC_PUSH(network->arena, network->pins, pin);
    return pin.result;
}

void network_depend_on(Network *network, TensorId tensor) {
    if (!network->shapes_network)
        network->shapes_network = NEW_ARRAY(network->arena, bool, network->first_output);
    if (tensor < network->first_output)
        network->shapes_network[network_home(network, tensor)] = true;
}

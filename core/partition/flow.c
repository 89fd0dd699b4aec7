#include "core/partition/flow.h"

#include "core/analysis/liveness.h"
#include "core/analysis/trip_counts.h"
#include "core/ir/signature.h"

enum {
    MAX_FREE_DEPTH = 256, // bounds the recursion that makes a free value; JAX's random numbers take half as many ops
    ASSUMED_TRIPS = 8,    // a loop of unknown length is still worth moving work out of
};
static const double MAX_RUNS = 1e12;
// One of an op's branches runs. A little less, so that a tie puts a reshard inside them, where some may need none.
static const double BRANCH_RUNS = 0.99;

// The first op to have a wire as its newest operand repeats none, so it goes into the table only once another has too.
typedef struct {
    void *op;
    uint64_t setting; // 0 until there is such an op
    bool is_in_table;
} FirstReader;

typedef struct {
    Context *cx;
    Arena *scratch;
    const Graph *graph;
    const bool *pinned;
    Flow *flow;
    Liveness live;
    Movements movements;
    bool *is_added;                   // by OpId: a movement that has its wire
    WireId *wire_of;                  // by ValueId
    Table earlier, earlier_movements; // the first of each distinct pure op
    VEC(FirstReader) first_readers;   // by WireId
    Signature key;
    ScopeId scope;
    const Zone *zone;
} Builder;

static void add_region(Builder *builder, RegionId region);

static inline NodeId add_node(Builder *builder, NodeRole role, OpId op, uint32_t slot, uint32_t input_count) {
    Flow *flow = builder->flow;
    Arena *arena = builder->cx->lasting;
    NodeId id = flow->nodes.count;
    VEC_PUSH(arena, flow->nodes,
             (FlowNode){role, op, slot, builder->scope, flow->uses.count, input_count, flow->wires.count, 0,
                        builder->zone, NULL, NULL});
    VEC_RESERVE(arena, flow->uses, (size_t)flow->uses.count + input_count);
    flow->uses.count += input_count;
    return id;
}

static void connect_wire(Builder *builder, NodeId node, uint32_t input, WireId wire) {
    Flow *flow = builder->flow;
    flow->uses.items[flow->nodes.items[node].first_use + input] = (FlowUse){wire, node, builder->scope};
}

static void connect(Builder *builder, NodeId node, uint32_t input, ValueId value) {
    connect_wire(builder, node, input, builder->wire_of[value]);
}

// The wire is the next output of the latest node.
static inline Wire *add_wire(Builder *builder, ValueId value) {
    Flow *flow = builder->flow;
    NodeId node = flow->nodes.count - 1;
    flow->nodes.items[node].output_count++;
    builder->wire_of[value] = flow->wires.count;
    VEC_PUSH(builder->cx->lasting, flow->wires, (Wire){value, node, builder->scope, builder->zone, .free_depth = 0});
    return &flow->wires.items[flow->wires.count - 1];
}

static void schedule(Builder *builder, NodeId first, uint32_t count) {
    for (NodeId id = first; id < first + count; id++)
        VEC_PUSH(builder->cx->lasting, builder->flow->order, id);
}

// Gives `op` the nodes from `first` on.
static NodeRun close_run(Builder *builder, OpId op, NodeId first) {
    return builder->flow->runs[op] = (NodeRun){first, builder->flow->nodes.count - first};
}

static ScopeId add_scope(Builder *builder, RegionId region, bool is_loop, double times) {
    Flow *flow = builder->flow;
    double runs = builder->scope == NO_ID ? 1 : flow->scopes.items[builder->scope].runs * times;
    VEC_PUSH(builder->cx->lasting, flow->scopes, (Scope){builder->scope, is_loop, runs < MAX_RUNS ? runs : MAX_RUNS});
    return flow->scope_of[region] = flow->scopes.count - 1;
}

static const Wire *wire_for(const Builder *builder, ValueId value) {
    return &builder->flow->wires.items[builder->wire_of[value]];
}

static void add_pin(Builder *builder, OpId op, ValueId from, ValueId to) {
    if (wire_for(builder, from)->free_depth) {
        builder->wire_of[to] = builder->wire_of[from];
        return;
    }
    NodeId node = add_node(builder, ROLE_PIN, op, 0, 1);
    connect(builder, node, 0, from);
    add_wire(builder, to);
    schedule(builder, node, 1);
}

// Of what is cheaply made from these.
static inline uint32_t depth_after(const Builder *builder, const ValueId *operands, uint32_t count, uint32_t most) {
    uint32_t deepest = 0;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t depth = wire_for(builder, operands[i])->free_depth;
        if (depth == 0 || depth >= most)
            return 0;
        deepest = depth > deepest ? depth : deepest;
    }
    return deepest + 1;
}

static uint32_t free_depth(const Builder *builder, const Op *op) {
    OpFamily family = op_family(op);
    bool is_source = family == FAMILY_SOURCE && op->opcode != OP_PARTITION_ID;
    bool is_cheap = is_source || family == FAMILY_ELEMENTWISE || family == FAMILY_SHAPE;
    // A reshape may have to be run whole, and for what is dear to make that is the search's to decide.
    bool keeps_any_layout = op->opcode != OP_RESHAPE;
    return is_cheap
               ? depth_after(builder, op->operands, op->operand_count, keeps_any_layout ? MAX_FREE_DEPTH : CHEAP_DEPTH)
               : 0;
}

// Where an op stands, as far as that keeps it from repeating another. Never 0.
static uint64_t setting_of(const Builder *builder, bool is_free) {
    return (uint64_t)(is_free ? NO_ID : builder->scope) << 32 | (builder->zone->id + 1);
}

static inline void **earlier_slot(Builder *builder, Table *table, const ValueId *operands, uint32_t count,
                                  uint64_t setting) {
    uint32_t start = builder->key.words.count;
    uint64_t *words = signature_of_size(&builder->key, (size_t)start + 1 + count) + start;
    words[0] = setting;
    for (uint32_t i = 0; i < count; i++)
        words[1 + i] = builder->wire_of[operands[i]];
    return signature_slot(&builder->key, builder->scratch, table);
}

static void **op_slot(Builder *builder, const Op *op, uint64_t setting) {
    const Sharding *asked =
        op_family(op) == FAMILY_MARKER ? graph_value(builder->graph, op->first_result)->sharding : NULL;
    *signature_of_size(&builder->key, 1) =
        (uint64_t)(asked ? asked->id : NO_ID) << 32 | builder->flow->forms->of_op[op - builder->graph->ops.items];
    return earlier_slot(builder, &builder->earlier, op->operands, op->operand_count, setting);
}

static FirstReader *first_reader(Builder *builder, const Op *op) {
    WireId newest = 0;
    for (uint32_t i = 0; i < op->operand_count; i++)
        newest = builder->wire_of[op->operands[i]] > newest ? builder->wire_of[op->operands[i]] : newest;
    while (builder->first_readers.count <= newest)
        VEC_PUSH(builder->scratch, builder->first_readers, (FirstReader){0});
    return &builder->first_readers.items[newest];
}

// Where the first op that equals this one is kept; NULL for an op that must run each time it is written.
static void **find_earlier(Builder *builder, const Op *op, bool is_free) {
    if (op_has_effect(op) || op_family(op) == FAMILY_OPAQUE || op_family(op) == FAMILY_COLLECTIVE)
        return NULL;
    if (is_free) // most of which do repeat
        return op_slot(builder, op, setting_of(builder, true));
    FirstReader *first = first_reader(builder, op);
    if (!first->setting) {
        first->setting = setting_of(builder, false);
        return &first->op;
    }
    if (first->op && !first->is_in_table)
        *op_slot(builder, first->op, first->setting) = first->op;
    first->is_in_table = true;
    return op_slot(builder, op, setting_of(builder, false));
}

static void add_test(Builder *builder, OpId id, ValueId value) {
    NodeId node = add_node(builder, ROLE_TEST, id, 0, 1);
    connect(builder, node, 0, value);
    schedule(builder, node, 1);
}

// A broadcast scalar is free once every device has the scalar. Returns a free wire that stands for it.
static WireId add_shared_scalar(Builder *builder, OpId id, ValueId scalar) {
    Flow *flow = builder->flow;
    add_test(builder, id, scalar);
    WireId wire = flow->wires.count;
    VEC_PUSH(builder->cx->lasting, flow->wires,
             (Wire){scalar, flow->nodes.count - 1, builder->scope, builder->zone, .free_depth = 1});
    return wire;
}

static void add_repeat(Builder *builder, OpId id, const Op *op, const Op *first) {
    for (uint32_t i = 0; i < op->result_count; i++)
        builder->wire_of[op->first_result + i] = builder->wire_of[first->first_result] + i;
    VEC_PUSH(builder->cx->lasting, builder->flow->repeats, (Repeat){id, (OpId)(first - builder->graph->ops.items)});
}

// Closed constraints that ask the same of one value are one, so that the ops after them can be seen to repeat.
static void add_constraint(Builder *builder, OpId id, const Op *op) {
    const Sharding *sharding = op->result_count ? graph_value(builder->graph, op->first_result)->sharding : NULL;
    bool is_settled =
        sharding && sharding_is_closed(sharding) && !(builder->pinned && builder->pinned[op->first_result]);
    void **slot = is_settled ? find_earlier(builder, op, false) : NULL;
    if (slot && *slot) {
        add_repeat(builder, id, op, *slot);
        return;
    }
    add_pin(builder, id, op->operands[0], op->first_result);
    if (slot)
        *slot = (void *)op;
}

static void add_computation(Builder *builder, OpId id, const Op *op) {
    uint32_t depth = free_depth(builder, op);
    void **earlier = find_earlier(builder, op, depth > 0);
    if (earlier && *earlier) {
        add_repeat(builder, id, op, *earlier);
        return;
    }
    bool is_pinned = false;
    bool spreads_scalar =
        !depth && op->opcode == OP_BROADCAST_IN_DIM && graph_type(builder->graph, op->operands[0])->rank == 0;
    WireId scalar = spreads_scalar ? add_shared_scalar(builder, id, op->operands[0]) : NO_ID;
    NodeId node = add_node(builder, ROLE_OP, id, 0, op->operand_count);
    for (uint32_t i = 0; i < op->operand_count; i++)
        connect(builder, node, i, op->operands[i]);
    if (spreads_scalar) {
        connect_wire(builder, node, 0, scalar);
        depth = 2;
    }
    for (uint32_t i = 0; i < op->result_count; i++) {
        add_wire(builder, op->first_result + i)->free_depth = depth;
        is_pinned |= builder->pinned && builder->pinned[op->first_result + i];
    }
    if (earlier && !is_pinned)
        *earlier = (void *)op;
    if (!depth)
        schedule(builder, node, 1);
}

// Adds one node for the movement and its later siblings, but for those that repeat an earlier one.
static void add_movement(Builder *builder, OpId first) {
    const Movement *movement = builder->movements.of_op[first];
    if (builder->is_added[first])
        return;
    uint32_t count = movement_operand_count(movement);
    ValueId *operands = NEW_ARRAY(builder->scratch, ValueId, count);
    for (uint32_t i = 0; i < count; i++)
        operands[i] = movement_operand(movement, i);
    uint32_t depth = depth_after(builder, operands, count, CHEAP_DEPTH);
    bool runs_alone = count == 0 || wire_for(builder, operands[0])->free_depth;
    Movement joint = *movement;
    joint.portions = (__typeof__(joint.portions)){0};
    NodeId node = NO_ID;
    for (OpId id = first; id != NO_ID; id = runs_alone ? NO_ID : builder->movements.next_sibling[id] - 1) {
        const Op *op = graph_op(builder->graph, id);
        builder->is_added[id] = true;
        builder->key.words.count = 0;
        signature_add_movement(&builder->key, builder->graph, builder->movements.of_op[id]);
        void **earlier =
            earlier_slot(builder, &builder->earlier_movements, operands, count, setting_of(builder, depth > 0));
        if (*earlier) {
            add_repeat(builder, id, op, *earlier);
            continue;
        }
        *earlier = builder->pinned && builder->pinned[op->first_result] ? NULL : (void *)op;
        if (node == NO_ID)
            node = add_node(builder, ROLE_OP, id, 0, count);
        add_wire(builder, op->first_result)->free_depth = depth;
        FOR_EACH (portion, builder->movements.of_op[id]->portions)
            VEC_PUSH(builder->cx->lasting, joint.portions, *portion);
    }
    if (node == NO_ID)
        return;
    FlowNode *added = &builder->flow->nodes.items[node];
    joint.type = graph_type(builder->graph, graph_op(builder->graph, added->op)->first_result);
    joint.arrangement = added->output_count > 1 ? PORTIONS_APART : joint.arrangement;
    added->movement = COPY_ARRAY(builder->cx->lasting, &joint, 1);
    for (uint32_t i = 0; i < count; i++)
        connect(builder, node, i, operands[i]);
    if (!depth)
        schedule(builder, node, 1);
}

static void add_call(Builder *builder, const Op *op) {
    const Region *body = graph_region(builder->graph, op->regions[0]);
    for (uint32_t i = 0; i < op->operand_count; i++)
        builder->wire_of[body->first_argument + i] = builder->wire_of[op->operands[i]];
    add_region(builder, op->regions[0]);
    const Op *end = graph_terminator(builder->graph, op->regions[0]);
    for (uint32_t i = 0; i < op->result_count; i++)
        builder->wire_of[op->first_result + i] = builder->wire_of[end->operands[i]];
}

// What a loop hands on unchanged is read from outside it, so that its reshards can be made there.
static void add_carry(Builder *builder, OpId id, const Op *op, uint32_t slot) {
    const Graph *graph = builder->graph;
    ValueId held[] = {graph_region(graph, op->regions[0])->first_argument + slot,
                      graph_region(graph, op->regions[1])->first_argument + slot, op->first_result + slot};
    if (graph_terminator(graph, op->regions[1])->operands[slot] == held[1]) {
        for (size_t i = 0; i < COUNT_OF(held); i++)
            builder->wire_of[held[i]] = builder->wire_of[op->operands[slot]];
        return;
    }
    connect(builder, add_node(builder, ROLE_CARRY, id, slot, 2), 0, op->operands[slot]);
    add_wire(builder, held[0])->scope = builder->flow->scope_of[op->regions[0]];
    add_wire(builder, held[1])->scope = builder->flow->scope_of[op->regions[1]];
    add_wire(builder, held[2]);
}

// Connects the results of a region to the nodes that take them.
static void connect_results(Builder *builder, RegionId region, NodeRun run, uint32_t input) {
    const Op *end = graph_terminator(builder->graph, region);
    for (NodeId node = run.first; node < run.first + run.count; node++)
        connect(builder, node, input, end->operands[builder->flow->nodes.items[node].slot]);
}

static OpId terminator_id(const Graph *graph, RegionId region) {
    return (OpId)(graph_terminator(graph, region) - graph->ops.items);
}

static void add_loop(Builder *builder, OpId id, const Op *op) {
    Trips trips = loop_trips(op);
    double times = trips.certainty == TRIPS_UNKNOWN ? ASSUMED_TRIPS : (double)int_max(trips.count, 1);
    ScopeId outer = builder->scope, condition = add_scope(builder, op->regions[0], true, times),
            body = add_scope(builder, op->regions[1], true, times);
    NodeId first = builder->flow->nodes.count;
    for (uint32_t slot = 0; slot < op->result_count; slot++)
        if (liveness_carries(&builder->live, builder->graph, op, slot))
            add_carry(builder, id, op, slot);
    NodeRun carries = close_run(builder, id, first);
    schedule(builder, carries.first, carries.count);

    builder->scope = condition;
    add_region(builder, op->regions[0]);
    OpId test = terminator_id(builder->graph, op->regions[0]);
    add_test(builder, test, graph_op(builder->graph, test)->operands[0]);
    close_run(builder, test, builder->flow->nodes.count - 1);

    builder->scope = body;
    add_region(builder, op->regions[1]);
    connect_results(builder, op->regions[1], carries, 1);
    builder->scope = outer;
    schedule(builder, carries.first, carries.count);
}

// Adds a node for each result that is used.
static NodeRun add_results(Builder *builder, NodeRole role, OpId id, uint32_t input_count) {
    const Op *op = graph_op(builder->graph, id);
    NodeId first = builder->flow->nodes.count;
    for (uint32_t slot = 0; slot < op->result_count; slot++) {
        if (!builder->live.values[op->first_result + slot] && op->opcode != OP_OPTIMIZATION_BARRIER)
            continue;
        add_node(builder, role, id, slot, input_count);
        add_wire(builder, op->first_result + slot);
    }
    return (NodeRun){first, builder->flow->nodes.count - first};
}

static void add_branches(Builder *builder, OpId id, const Op *op) {
    add_test(builder, id, op->operands[0]);
    NodeRun joins = add_results(builder, ROLE_JOIN, id, op->region_count);
    close_run(builder, id, joins.first - 1);
    ScopeId outer = builder->scope;
    for (uint32_t i = 0; i < op->region_count; i++) {
        builder->scope = add_scope(builder, op->regions[i], false, BRANCH_RUNS / op->region_count);
        add_region(builder, op->regions[i]);
        connect_results(builder, op->regions[i], joins, i);
        builder->scope = outer;
    }
    schedule(builder, joins.first, joins.count);
}

static void add_barrier(Builder *builder, OpId id, const Op *op) {
    NodeRun joins = builder->flow->runs[id] = add_results(builder, ROLE_JOIN, id, 1);
    for (uint32_t i = 0; i < joins.count; i++)
        connect(builder, joins.first + i, 0, op->operands[i]);
    schedule(builder, joins.first, joins.count);
}

static const Zone *zone_inside(const Builder *builder, const Op *op) {
    const Attr *names = attrs_find(op->attrs, KEY_MANUAL_AXES), *in = attrs_find(op->attrs, KEY_IN_SHARDINGS);
    const Sharding *any = op->result_count ? graph_value(builder->graph, op->first_result)->sharding : NULL;
    if (in && in->item_count)
        any = *(const Sharding *const *)in->items;
    const Mesh *mesh = any && any->mesh->axis_count ? any->mesh : builder->zone->mesh;
    AxisList taken = {.count = 0};
    axes_append_all(&taken, builder->zone->replicated);
    for (uint32_t i = 0; names && i < names->item_count; i++) {
        int axis = mesh_find_axis(mesh, ((const Str *)names->items)[i]);
        if (axis >= 0 && mesh->axes[axis].size > 1 && axes_can_coexist(axes_of(&taken), axis_whole(mesh, axis)))
            axes_append(&taken, axis_whole(mesh, axis));
    }
    axes_sort(&taken);
    return taken.count ? sharding_intern(builder->cx, (Sharding){.mesh = mesh, .replicated = axes_of(&taken)})
                       : builder->zone;
}

static void add_manual(Builder *builder, OpId id, const Op *op) {
    const Zone *outer = builder->zone, *inner = zone_inside(builder, op);
    const Region *body = graph_region(builder->graph, op->regions[0]);
    NodeId first = builder->flow->nodes.count;
    for (uint32_t slot = 0; slot < op->operand_count; slot++) {
        if (!builder->live.values[body->first_argument + slot])
            continue;
        connect(builder, add_node(builder, ROLE_ENTER, id, slot, 1), 0, op->operands[slot]);
        add_wire(builder, body->first_argument + slot)->zone = inner;
    }
    schedule(builder, first, builder->flow->nodes.count - first);
    NodeRun leaves = add_results(builder, ROLE_LEAVE, id, 1);
    close_run(builder, id, first);
    builder->zone = inner;
    add_region(builder, op->regions[0]);
    builder->zone = outer;
    connect_results(builder, op->regions[0], leaves, 0);
    for (uint32_t i = 0; i < leaves.count; i++)
        builder->flow->nodes.items[leaves.first + i].zone = inner;
    schedule(builder, leaves.first, leaves.count);
}

static void add_plain(Builder *builder, OpId id, const Op *op) {
    NodeId first = builder->flow->nodes.count;
    bool is_marker = op_family(op) == FAMILY_MARKER;
    if (is_marker)
        add_constraint(builder, id, op);
    else if (builder->movements.of_op[id])
        add_movement(builder, id);
    else
        add_computation(builder, id, op);
    for (ValueId value = op->first_result; value < op->first_result + op->result_count; value++)
        if (!is_marker && builder->pinned && builder->pinned[value])
            add_pin(builder, id, value, value);
    close_run(builder, id, first);
}

static void add_op(Builder *builder, OpId id, const Op *op) {
    switch (op->opcode) {
    case OP_NAMED_COMPUTATION:
        add_call(builder, op);
        break;
    case OP_WHILE:
        add_loop(builder, id, op);
        break;
    case OP_CASE:
    case OP_IF:
        add_branches(builder, id, op);
        break;
    case OP_OPTIMIZATION_BARRIER:
        add_barrier(builder, id, op);
        break;
    case OP_MANUAL_COMPUTATION:
        add_manual(builder, id, op);
        break;
    case OP_PROPAGATION_BARRIER:
        builder->wire_of[op->first_result] = builder->wire_of[op->operands[0]];
        break;
    default:
        add_plain(builder, id, op);
    }
}

static void add_region(Builder *builder, RegionId region) {
    FOR_EACH (id, graph_region(builder->graph, region)->ops) {
        context_tick(builder->cx);
        if (builder->live.ops[*id])
            add_op(builder, *id, graph_op(builder->graph, *id));
    }
}

static void add_function(Builder *builder, const Function *function) {
    builder->scope = NO_ID;
    builder->scope = add_scope(builder, function->body, false, 1);
    const Region *body = graph_region(builder->graph, function->body);
    OpId end = terminator_id(builder->graph, function->body);
    NodeId first = builder->flow->nodes.count;
    for (uint32_t slot = 0; slot < body->argument_count; slot++) {
        add_node(builder, ROLE_INPUT, NO_ID, slot, 0);
        add_wire(builder, body->first_argument + slot);
    }
    schedule(builder, first, body->argument_count);
    NodeRun outputs = {builder->flow->nodes.count, function->result_count};
    for (uint32_t slot = 0; slot < outputs.count; slot++)
        add_node(builder, ROLE_OUTPUT, end, slot, 1);
    close_run(builder, end, first);
    add_region(builder, function->body);
    connect_results(builder, function->body, outputs, 0);
    schedule(builder, outputs.first, outputs.count);
}

static void list_readers(Flow *flow, Arena *arena) {
    FOR_EACH (use, flow->uses)
        flow->wires.items[use->wire].readers += !flow->wires.items[use->wire].free_depth;
    uint32_t total = 0;
    FOR_EACH (wire, flow->wires) {
        wire->first_reader = total;
        total += wire->readers;
        wire->readers = 0;
    }
    flow->readers = NEW_ARRAY(arena, uint32_t, total);
    for (uint32_t id = 0; id < flow->uses.count; id++) {
        Wire *wire = &flow->wires.items[flow->uses.items[id].wire];
        if (!wire->free_depth)
            flow->readers[wire->first_reader + wire->readers++] = id;
    }
}

static void note_devices(Context *cx, const Sharding *sharding, int64_t *count) {
    if (!sharding || sharding->mesh->device_count == *count ||
        (sharding_tile_count(sharding) == 1 && !sharding->unreduced.count))
        return;
    if (*count)
        fail(cx, FAULT_INVALID, "invalid_mesh", NOWHERE,
             "tensors are sharded on meshes of %lld and %lld devices, and one program has one number of devices; give "
             "all meshes the same devices",
             (long long)*count, (long long)sharding->mesh->device_count);
    *count = sharding->mesh->device_count;
}

// Of the meshes that tensors are sharded on, or 0 if none is. A module may declare others too.
static int64_t devices_in_use(Context *cx, const Graph *graph, PropagateOptions given) {
    int64_t count = 0;
    for (ValueId id = 0; id < graph->values.count; id++)
        note_devices(cx, given.values && given.values[id] ? given.values[id] : graph_value(graph, id)->sharding,
                     &count);
    FOR_EACH (op, graph->ops)
        for (uint32_t i = 0; op->opcode == OP_MANUAL_COMPUTATION && i < op->operand_count; i++)
            note_devices(cx, manual_in_shardings(op)[i], &count);
    for (uint32_t i = 0; i < graph_entry(graph)->result_count; i++)
        note_devices(cx, given.outputs && given.outputs[i] ? given.outputs[i] : graph_entry(graph)->results[i].sharding,
                     &count);
    return count;
}

// Replicated values are put on one mesh, so that they compare equal.
static const Mesh *mesh_in_use(Context *cx, const Graph *graph, PropagateOptions given) {
    int64_t devices = 1, in_use = graph->meshes.count > 1 ? devices_in_use(cx, graph, given) : 0;
    FOR_EACH (mesh, graph->meshes) {
        if ((*mesh)->axis_count && (!in_use || (*mesh)->device_count == in_use))
            return *mesh;
        devices = int_max(devices, mesh_device_at(*mesh, 0) + 1);
    }
    return mesh_intern(cx, STR("devices"), &(MeshAxis){STR("device"), devices}, 1, (Ints){0}, NOWHERE);
}

Flow *flow_build(Context *cx, const Graph *graph, PartitionerSetup setup) {
    Arena *scratch = arena_open(cx);
    Flow *flow = NEW(cx->lasting, Flow);
    flow->graph = graph;
    flow->forms = graph_forms(cx->lasting, graph);
    flow->contents = contents_find(cx->lasting, graph, setup.given.values);
    flow->everywhere = sharding_replicated(cx, mesh_in_use(cx, graph, setup.given), 0);
    flow->device_count = flow->everywhere->mesh->device_count;
    flow->runs = NEW_ARRAY(cx->lasting, NodeRun, graph->ops.count);
    flow->scope_of = NEW_ARRAY(cx->lasting, ScopeId, graph->regions.count);
    Builder builder = {.cx = cx,
                       .scratch = scratch,
                       .graph = graph,
                       .pinned = setup.pinned,
                       .flow = flow,
                       .live = liveness_find(scratch, graph, false),
                       .wire_of = NEW_ARRAY(scratch, WireId, graph->values.count),
                       .key = {.arena = scratch},
                       .zone = flow->everywhere};
    builder.movements = movements_find(cx->lasting, scratch, graph, setup.pinned, &builder.live);
    builder.is_added = NEW_ARRAY(scratch, bool, graph->ops.count);
    VEC_RESERVE(cx->lasting, flow->nodes, (size_t)graph->ops.count + graph_entry(graph)->argument_count);
    table_reserve(scratch, &builder.earlier, graph->ops.count / 4);
    VEC_RESERVE(scratch, builder.first_readers, graph->values.count);
    VEC_RESERVE(cx->lasting, flow->order, graph->ops.count);
    VEC_RESERVE(cx->lasting, flow->repeats, graph->ops.count / 2);
    VEC_RESERVE(cx->lasting, flow->wires, graph->values.count);
    VEC_RESERVE(cx->lasting, flow->uses, 2 * (size_t)graph->ops.count);
    flow->needed = COPY_ARRAY(cx->lasting, builder.live.ops, graph->ops.count);
    FOR_EACH (function, graph->functions)
        if (function->body != NO_ID)
            add_function(&builder, function);
    list_readers(flow, cx->lasting);
    arena_close(scratch);
    return flow;
}

// Functions and control flow. It walks the imported graph, and emits the nodes that each op was given.
#include "core/partition/emit.h"

#include <stdlib.h>

#include "core/partition/search/candidates.h"

static void emit_region(Emitter *emitter, RegionId region);

static const FlowNode *node_of(const Emitter *emitter, NodeId id) {
    return &emitter->flow->nodes.items[id];
}

// Input number `input` of each node of a run.
static ValueId *emit_inputs(Emitter *emitter, NodeRun run, uint32_t input) {
    ValueId *values = NEW_ARRAY(emitter->search->arena, ValueId, run.count);
    for (uint32_t i = 0; i < run.count; i++)
        values[i] = emit_input(emitter, run.first + i, input);
    return values;
}

// For nodes whose tensors all have one local type.
static const Type **local_types(const Emitter *emitter, NodeRun run) {
    const Type **types = arena_alloc(emitter->search->arena, run.count, sizeof(Type *));
    for (uint32_t i = 0; i < run.count; i++)
        types[i] = search_chosen(emitter->search, run.first + i)->layouts[0]->local;
    return types;
}

// Gives output number `output` of each node of a run the next of the values from `first` on.
static void bind(Emitter *emitter, NodeRun run, uint32_t output, ValueId first) {
    for (uint32_t i = 0; i < run.count; i++)
        emitter->value_of[node_of(emitter, run.first + i)->first_wire + output] = first + i;
}

// Ops go to the new region from here on. Its arguments are output `output` of the nodes.
static RegionId open_region(Emitter *emitter, RegionId original, NodeRun arguments, uint32_t output) {
    Graph *graph = emitter->spmd->graph;
    RegionId region = graph_add_region(graph, local_types(emitter, arguments), arguments.count);
    bind(emitter, arguments, output, graph_region(graph, region)->first_argument);
    return emitter->spmd->region = emitter->region_of[emitter->flow->scope_of[original]] = region;
}

static void close_region(Emitter *emitter, Opcode terminator, NodeRun results, uint32_t input) {
    spmd_op(emitter->spmd, terminator, emit_inputs(emitter, results, input), results.count, NULL, NULL);
}

// Appends an op like the one with this id, and returns its first result.
static ValueId add_like(Emitter *emitter, OpId id, Op draft, NodeRun results) {
    const Op *original = graph_op(emitter->flow->graph, id);
    draft.opcode = original->opcode;
    draft.attrs = attrs_without_shardings(emitter->spmd->cx, original->attrs);
    draft.source = original->source;
    draft.line = original->line;
    draft.column = original->column;
    draft.result_count = results.count;
    emitter->spmd->source = id;
    return spmd_add(emitter->spmd, draft, local_types(emitter, results));
}

static void emit_loop(Emitter *emitter, OpId id, const Op *op, NodeRun carries) {
    const Graph *graph = emitter->flow->graph;
    RegionId outer = emitter->spmd->region, regions[2];
    ValueId *operands = emit_inputs(emitter, carries, 0);
    regions[0] = open_region(emitter, op->regions[0], carries, 0);
    emit_region(emitter, op->regions[0]);
    close_region(emitter, OP_RETURN, emitter->flow->runs[graph_terminator(graph, op->regions[0]) - graph->ops.items],
                 0);
    regions[1] = open_region(emitter, op->regions[1], carries, 1);
    emit_region(emitter, op->regions[1]);
    close_region(emitter, OP_RETURN, carries, 1);
    emitter->spmd->region = outer;
    Op draft = {.operands = operands, .operand_count = carries.count, .regions = regions, .region_count = 2};
    bind(emitter, carries, 2, add_like(emitter, id, draft, carries));
}

static void emit_branches(Emitter *emitter, OpId id, const Op *op, NodeRun run) {
    RegionId outer = emitter->spmd->region, *regions = NEW_ARRAY(emitter->search->arena, RegionId, op->region_count);
    ValueId index = emit_input(emitter, run.first, 0);
    NodeRun joins = {run.first + 1, run.count - 1};
    for (uint32_t i = 0; i < op->region_count; i++) {
        regions[i] = open_region(emitter, op->regions[i], (NodeRun){0}, 0);
        emit_region(emitter, op->regions[i]);
        close_region(emitter, OP_RETURN, joins, i);
    }
    emitter->spmd->region = outer;
    Op draft = {.operands = &index, .operand_count = 1, .regions = regions, .region_count = op->region_count};
    bind(emitter, joins, 0, add_like(emitter, id, draft, joins));
}

static void emit_barrier(Emitter *emitter, OpId id, NodeRun joins) {
    Op draft = {.operands = emit_inputs(emitter, joins, 0), .operand_count = joins.count};
    bind(emitter, joins, 0, add_like(emitter, id, draft, joins));
}

// The other devices pass a token on, and make up zeros that nothing reads.
static ValueId stand_in(Spmd *spmd, const Type *type, const ValueId *operands, uint32_t count) {
    if (type->kind == TYPE_TENSOR)
        return spmd_fill(spmd, type, 0);
    for (uint32_t i = 0; i < count; i++)
        if (spmd_type(spmd, operands[i]) == type)
            return operands[i];
    return spmd_op(spmd, OP_AFTER_ALL, NULL, 0, NULL, type);
}

static void emit_on_one_device(Emitter *emitter, NodeId id, const ValueId *operands, ValueId *results) {
    Spmd *spmd = emitter->spmd;
    const FlowNode *node = node_of(emitter, id);
    const Strategy *strategy = search_chosen(emitter->search, id);
    const Type **types = arena_alloc(emitter->search->arena, node->output_count, sizeof(Type *));
    ValueId device = spmd_index(spmd, mesh_device_at(node->kind->only_on, 0));
    const Element *index = spmd_type(spmd, device)->element;
    const Type *id_type = type_scalar(spmd->cx, element_named(spmd->cx, STR("ui32")));
    ValueId own = spmd_convert(spmd, spmd_op(spmd, OP_PARTITION_ID, NULL, 0, NULL, id_type), index);
    ValueId branch = spmd_convert(spmd, spmd_compare(spmd, "EQ", own, device), index);
    RegionId outer = spmd->region, regions[2];
    spmd->region = regions[0] = graph_add_region(spmd->graph, NULL, 0);
    for (uint32_t i = 0; i < node->output_count; i++) {
        types[i] = strategy->layouts[node->input_count + i]->local;
        results[i] = stand_in(spmd, types[i], operands, node->input_count);
    }
    spmd_op(spmd, OP_RETURN, results, node->output_count, NULL, NULL);
    spmd->region = regions[1] = graph_add_region(spmd->graph, NULL, 0);
    emit_op(emitter, node, strategy, operands, results);
    spmd_op(spmd, OP_RETURN, results, node->output_count, NULL, NULL);
    spmd->region = outer;
    Op draft = {.opcode = OP_CASE,
                .operands = &branch,
                .operand_count = 1,
                .result_count = node->output_count,
                .regions = regions,
                .region_count = 2};
    ValueId first = spmd_add(spmd, draft, types);
    for (uint32_t i = 0; i < node->output_count; i++)
        results[i] = first + i;
}

// What a frontend says of a call or a movement, such as where it is computed, holds for the ops that take its place.
static void hand_down_attributes(Spmd *spmd, const Op *call, OpId first) {
    const Attr *attr = attrs_find_other(call->attrs, "mhlo.frontend_attributes");
    for (OpId id = first; attr && id < spmd->graph->ops.count; id++) {
        Op *op = &spmd->graph->ops.items[id];
        bool computes = op->parent == spmd->region && op_family(op) != FAMILY_SOURCE && !op_is_collective(op);
        if (computes && !attrs_find_other(op->attrs, "mhlo.frontend_attributes"))
            op->attrs = attrs_with(spmd->cx, op->attrs, attr);
    }
}

// A compiler stores random numbers that are then rearranged, however few of them a device keeps. The barrier says so.
static ValueId stored_if_dear(Emitter *emitter, const FlowNode *node, uint32_t input, ValueId shard) {
    bool rearranges = node->movement || node->kind->op->opcode == OP_RESHAPE;
    return rearranges && flow_wire(emitter->flow, node, input)->free_depth > CHEAP_DEPTH
               ? spmd_barrier(emitter->spmd, shard)
               : shard;
}

static void emit_node(Emitter *emitter, NodeId id) {
    const FlowNode *node = node_of(emitter, id);
    ValueId *results = &emitter->value_of[node->first_wire];
    const Unit *unit = emitter->search->unit_of[id];
    if (!unit || node->role == ROLE_TEST)
        return;
    if (node->role != ROLE_OP) {
        *results = emit_input(emitter, id, 0);
        return;
    }
    ValueId few[4], *operands = node->input_count <= COUNT_OF(few)
                                    ? few
                                    : NEW_ARRAY(emitter->search->arena, ValueId, node->input_count);
    for (uint32_t i = 0; i < node->input_count; i++)
        operands[i] = unit->takes_as_made && unit->pool->stated[i]
                          ? emitter->value_of[flow_use(emitter->flow, node, i)->wire]
                          : stored_if_dear(emitter, node, i, emit_input(emitter, id, i));
    OpId first = emitter->spmd->graph->ops.count;
    if (node->kind->only_on)
        emit_on_one_device(emitter, id, operands, results);
    else
        emit_op(emitter, node, unit->strategy, operands, results);
    if (node->movement)
        hand_down_attributes(emitter->spmd, graph_op(emitter->flow->graph, node->op), first);
    for (uint32_t i = 0; !unit->gives_as_made && i < node->output_count; i++)
        emit_early_reshards(emitter, node->first_wire + i);
}

// The body of a call or a manual computation goes in line, between the nodes that enter it and those that leave it.
static void emit_in_line(Emitter *emitter, const Op *op, NodeRun run) {
    NodeId id = run.first, end = run.first + run.count;
    for (; id < end && node_of(emitter, id)->role == ROLE_ENTER; id++)
        emit_node(emitter, id);
    if (op_family(op) == FAMILY_DATA_FLOW) {
        OpId first = emitter->spmd->graph->ops.count;
        emit_region(emitter, op->regions[0]);
        hand_down_attributes(emitter->spmd, op, first);
    }
    for (; id < end; id++)
        emit_node(emitter, id);
}

static void emit_region(Emitter *emitter, RegionId region) {
    const Flow *flow = emitter->flow;
    FOR_EACH (id, graph_region(flow->graph, region)->ops) {
        if (!flow->needed[*id])
            continue;
        const Op *op = graph_op(flow->graph, *id);
        if (op->opcode == OP_WHILE)
            emit_loop(emitter, *id, op, flow->runs[*id]);
        else if (op->opcode == OP_CASE || op->opcode == OP_IF)
            emit_branches(emitter, *id, op, flow->runs[*id]);
        else if (op->opcode == OP_OPTIMIZATION_BARRIER)
            emit_barrier(emitter, *id, flow->runs[*id]);
        else
            emit_in_line(emitter, op, flow->runs[*id]);
    }
}

static Port *local_ports(Emitter *emitter, const Port *ports, NodeRun nodes) {
    Port *copies = COPY_ARRAY(emitter->spmd->graph->arena, ports, nodes.count);
    for (uint32_t i = 0; i < nodes.count; i++) {
        copies[i].type = search_chosen(emitter->search, nodes.first + i)->layouts[0]->local;
        copies[i].sharding = NULL;
        copies[i].attrs = attrs_without_shardings(emitter->spmd->cx, ports[i].attrs);
    }
    return copies;
}

// An input cannot hold an output whose shard has another shape, but its memory can still be given away.
static void loosen_aliases(Context *cx, Function *function) {
    for (uint32_t i = 0; i < function->argument_count; i++) {
        Port *port = &function->arguments[i];
        const Attr *alias = attrs_find_other(port->attrs, "tf.aliasing_output");
        unsigned long output =
            alias && alias->text.size <= ATTR_LONG_TEXT ? strtoul(alias->text.data, NULL, 10) : NO_ID;
        if (output < function->result_count && function->results[output].type != port->type)
            port->attrs = attrs_with(cx, attrs_without(cx, port->attrs, alias),
                                     attr_other(cx, STR("jax.buffer_donor"), STR("true")));
    }
}

static Function emit_function(Emitter *emitter, Function function) {
    if (function.body == NO_ID)
        return function;
    const Graph *graph = emitter->flow->graph;
    RegionId original = function.body;
    NodeRun run = emitter->flow->runs[graph_terminator(graph, original) - graph->ops.items];
    NodeRun inputs = {run.first, function.argument_count}, outputs = {run.first + inputs.count, function.result_count};
    function.body = open_region(emitter, original, inputs, 0);
    Graph *program = emitter->spmd->graph;
    VEC_RESERVE(program->arena, program->regions.items[function.body].ops, graph_region(graph, original)->ops.count);
    emit_region(emitter, original);
    close_region(emitter, OP_FUNC_RETURN, outputs, 0);
    function.arguments = local_ports(emitter, function.arguments, inputs);
    function.results = local_ports(emitter, function.results, outputs);
    function.attrs = attrs_without_shardings(emitter->spmd->cx, function.attrs);
    loosen_aliases(emitter->spmd->cx, &function);
    return function;
}

static const Attrs *module_attrs(Context *cx, const Flow *flow) {
    Str partitions = arena_format(cx->arena, "%lld : i32", (long long)flow->device_count);
    const Attrs *attrs = attrs_without_shardings(cx, flow->graph->attrs);
    attrs = attrs_with(cx, attrs, attr_other(cx, STR("mhlo.num_partitions"), partitions));
    return attrs_with(cx, attrs, attr_other(cx, STR("mhlo.num_replicas"), STR("1 : i32")));
}

static const Sharding **chosen_shardings(const Search *search, Arena *arena) {
    const Flow *flow = search->flow;
    const Sharding **shardings = NEW_ARRAY(arena, const Sharding *, flow->graph->values.count);
    for (WireId id = 0; id < flow->wires.count; id++) {
        const Wire *wire = &flow->wires.items[id];
        const FlowNode *node = &flow->nodes.items[wire->node];
        if (!wire->free_depth && search->unit_of[wire->node])
            shardings[wire->value] =
                unit_layouts(search->unit_of[wire->node])[node->input_count + id - node->first_wire]->sharding;
    }
    return shardings;
}

Program *emit_program(Search *search) {
    const Flow *flow = search->flow;
    Context *cx = search->catalog->cx;
    Spmd *spmd = spmd_new(cx, search->catalog->memo, flow->everywhere->mesh);
    spmd->program->source = flow->graph;
    spmd->program->shardings = chosen_shardings(search, cx->arena);
    spmd->forbidden = search->catalog->forbidden;
    Graph *graph = spmd->graph;
    size_t expected = (size_t)flow->nodes.count + flow->nodes.count / 2;
    VEC_RESERVE(graph->arena, graph->ops, expected);
    VEC_RESERVE(graph->arena, graph->values, expected);
    VEC_RESERVE(graph->arena, spmd->program->notes, expected);
    Emitter emitter = {.search = search,
                       .flow = flow,
                       .spmd = spmd,
                       .has_forcing_op = search_has_forcing_op(search),
                       .value_of = NEW_ARRAY(search->arena, ValueId, (size_t)flow->wires.count + 1),
                       .region_of = NEW_ARRAY(search->arena, RegionId, flow->scopes.count)};
    FOR_EACH (function, flow->graph->functions) {
        Function local = emit_function(&emitter, *function);
        VEC_PUSH(graph->arena, graph->functions, local);
    }
    graph->entry = flow->graph->entry;
    graph->functions.items[graph->entry].name = STR("main");
    graph->functions.items[graph->entry].is_public = true;
    graph->name = flow->graph->name;
    graph->attrs = module_attrs(cx, flow);
    graph->resources = flow->graph->resources;
    program_drop_unused(spmd->program);
    spmd_check_scales(spmd);
    return spmd->program;
}

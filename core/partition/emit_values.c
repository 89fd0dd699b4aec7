// Single ops, and the reshards between them.
#include "core/partition/emit.h"
#include "core/spmd/traffic.h"

static void begin_transfer(Spmd *spmd, Transfer transfer) {
    spmd->transfer = spmd->program->transfers.count;
    VEC_PUSH(spmd->graph->arena, spmd->program->transfers, transfer);
}

// The transfer, or NULL if no op from `first` on has sent anything, in which case it is forgotten.
static Transfer *end_transfer(Spmd *spmd, OpId first) {
    Program *program = spmd->program;
    for (OpId op = first; op < spmd->graph->ops.count; op++)
        if (op_is_collective(graph_op(spmd->graph, op)))
            return &program->transfers.items[spmd->transfer];
    program->transfers.count--;
    return NULL;
}

static void note_value(Spmd *spmd, ValueId shard, OpId first, ValueId value) {
    OpId op = graph_value(spmd->graph, shard)->op;
    if (op != NO_ID && op >= first && shard == graph_op(spmd->graph, op)->first_result)
        spmd->program->notes.items[op].value = value;
}

// As users know shardings: without the axes that manual computations have taken.
static const Sharding *shown(Context *cx, const Layout *layout) {
    return sharding_with_combiner(cx, sharding_closed(cx, layout->sharding), layout->combiner);
}

static ValueId move(Emitter *emitter, uint32_t use, ValueId shard, const Layout *from, const Layout *to) {
    if (from == to)
        return shard;
    Spmd *spmd = emitter->spmd;
    const FlowUse *about = &emitter->flow->uses.items[use];
    ValueId value = emitter->flow->wires.items[about->wire].value;
    OpId first = spmd->graph->ops.count, op = spmd->source = emitter->flow->nodes.items[about->node].op;
    begin_transfer(spmd, (Transfer){TRANSFER_RESHARD, value, op, shown(spmd->cx, from), shown(spmd->cx, to), NULL});
    shard = layout_emit_move(emitter->search->layouts, spmd, shard, from, to);
    note_value(spmd, shard, first, value);
    Transfer *transfer = end_transfer(spmd, first);
    if (transfer && emitter->search->sharing_of[use])
        transfer_note_fallback(emitter, use, transfer);
    return shard;
}

void emit_op(Emitter *emitter, const FlowNode *node, const Strategy *strategy, const ValueId *operands,
             ValueId *results) {
    Spmd *spmd = emitter->spmd;
    const Op *op = graph_op(emitter->flow->graph, node->op);
    if (strategy->only_copies) {
        spmd->source = node->op;
        Op *copy = spmd_add_like(spmd, op, operands, &strategy->layouts[op->operand_count]->local);
        copy->attrs = strategy->local_attrs;
        *results = copy->first_result;
        spmd->program->notes.items[spmd->graph->ops.count - 1].value = op->first_result;
        return;
    }
    Collective written = op_collective(op);
    if (written != COLLECTIVE_COUNT && spmd->forbidden >> written & 1)
        fail(spmd->cx, FAULT_UNSUPPORTED, "collective_unavailable", op_place(op),
             "the module's own %.*s is not among the request's `collectives`; add it there", STR_ARG(op_name(op)));
    OpId first = spmd->graph->ops.count;
    spmd->source = node->op;
    spmd->cause = NULL;
    begin_transfer(spmd, (Transfer){.kind = written == COLLECTIVE_COUNT ? TRANSFER_INSIDE : TRANSFER_WRITTEN,
                                    .value = op->result_count ? op->first_result : NO_ID,
                                    .op = node->op});
    if (!strategy_emit(emitter->search->catalog, node->kind, strategy, spmd, op, operands, results))
        fail(spmd->cx, FAULT_INTERNAL, "internal", op_place(op), "%.*s cannot be split as an equal op could",
             STR_ARG(op_name(op)));
    for (uint32_t i = 0; i < node->output_count && (i == 0 || node->movement); i++)
        note_value(spmd, results[i], first, flow_wire(emitter->flow, node, node->input_count + i)->value);
    Transfer *transfer = end_transfer(spmd, first);
    if (transfer) {
        transfer->cause = spmd->cause;
        transfer->from = shown(spmd->cx, strategy->layouts[0]);
        transfer->to = shown(spmd->cx, strategy->layouts[node->output_count ? node->input_count : 0]);
    }
}

// One that makes the layout and sends nothing, or else the whole op.
static const Strategy *local_strategy(Emitter *emitter, FlowNode *node, Layout *layout) {
    Catalog *catalog = emitter->search->catalog;
    if (!node->kind)
        node->kind = catalog_kind(catalog, node);
    if (sharding_tile_count(layout->sharding) == 1)
        return strategy_whole(catalog, node->kind);
    Layout *few[4] = {0}, **given = node->input_count < COUNT_OF(few)
                                        ? few
                                        : arena_alloc(emitter->search->arena, node->input_count + 1, sizeof(Layout *));
    given[node->input_count] = layout;
    FOR_EACH (strategy, *strategies_suggested(catalog, node->kind, given, (int)node->input_count))
        if ((*strategy)->layouts[node->input_count] == layout && !(*strategy)->sends)
            return *strategy;
    return strategy_whole(catalog, node->kind);
}

static ValueId make_free(Emitter *emitter, uint32_t use, Layout *layout, ScopeId reader);

static ValueId run_free(Emitter *emitter, uint32_t use, Layout *layout, ScopeId scope) {
    Search *search = emitter->search;
    const Wire *wire = &emitter->flow->wires.items[emitter->flow->uses.items[use].wire];
    FlowNode *node = &emitter->flow->nodes.items[wire->node];
    if (node->role == ROLE_TEST)
        return emit_input(emitter, wire->node, 0);
    Layout *plain = layout_is_pending(layout) ? layout_finished(search->layouts, layout) : layout;
    const Strategy *strategy = local_strategy(emitter, node, plain);
    Layout *made = strategy->layouts[node->input_count];
    if (made != layout)
        return move(emitter, use, make_free(emitter, use, made, scope), made, layout);
    ValueId result, *operands = NEW_ARRAY(search->arena, ValueId, node->input_count);
    for (uint32_t i = 0; i < node->input_count; i++)
        operands[i] = make_free(emitter, node->first_use + i, strategy->layouts[i], scope);
    emit_op(emitter, node, strategy, operands, &result);
    return result;
}

// What takes long to make, as random numbers do, is not made again on each trip of a loop.
static ScopeId scope_for_free(const Flow *flow, const Wire *wire, ScopeId reader) {
    ScopeId scope = reader;
    while (wire->free_depth > CHEAP_DEPTH && scope != wire->scope && flow->scopes.items[scope].is_loop)
        scope = flow->scopes.items[scope].parent;
    return scope == wire->scope ? scope : reader;
}

static ValueId make_free(Emitter *emitter, uint32_t use, Layout *layout, ScopeId reader) {
    const Flow *flow = emitter->flow;
    ScopeId scope = scope_for_free(flow, &flow->wires.items[flow->uses.items[use].wire], reader);
    RegionId here = emitter->spmd->region, region = emitter->region_of[scope];
    uint64_t key[] = {(uint64_t)flow->uses.items[use].wire << 32 | region, layout->index};
    Arena *arena = emitter->search->arena;
    void **known = table_slot_of_words(arena, &emitter->free_values, key, COUNT_OF(key));
    if (*known)
        return *(const ValueId *)*known;
    emitter->spmd->region = region;
    ValueId value = run_free(emitter, use, layout, scope);
    emitter->spmd->region = here;
    *known = COPY_ARRAY(arena, &value, 1);
    return value;
}

// Where the shard of a demand is kept, holding NO_ID until it is made.
static ValueId *kept_shard(Emitter *emitter, SharedUses *sharing, uint32_t index, ScopeId scope) {
    Arena *arena = emitter->search->arena;
    size_t size = sharing->bundle->demand_count * sizeof(ValueId);
    uintptr_t key[] = {(uintptr_t)sharing, scope};
    void **shards =
        scope == sharing->scope ? &sharing->shards : table_slot(arena, &emitter->inner_shards, key, sizeof key);
    if (!*shards)
        *shards = memset(arena_alloc_raw(arena, size, 1), 0xff, size);
    return (ValueId *)*shards + index;
}

// `reader` is the scope that needs it.
static ValueId make_demand(Emitter *emitter, uint32_t use, uint32_t index, ScopeId reader) {
    SharedUses *sharing = emitter->search->sharing_of[use];
    const Bundle *bundle = sharing->bundle;
    ScopeId scope =
        reader != sharing->scope && ledger_stays_inside(emitter->search, bundle, index) ? reader : sharing->scope;
    ValueId *kept = kept_shard(emitter, sharing, index, scope);
    if (*kept != NO_ID)
        return *kept;
    int source = ledger_source_of(emitter->search, bundle, index);
    ValueId shard = source < 0 ? emitter->value_of[emitter->flow->uses.items[use].wire]
                               : make_demand(emitter, use, (uint32_t)source, scope);
    const Layout *from = source < 0 ? bundle_source(bundle) : bundle->demands[source].layout;
    RegionId here = emitter->spmd->region;
    emitter->spmd->region = emitter->region_of[scope];
    *kept = move(emitter, use, shard, from, bundle->demands[index].layout);
    emitter->spmd->region = here;
    return *kept;
}

ValueId emit_input(Emitter *emitter, NodeId node, uint32_t input) {
    Search *search = emitter->search;
    uint32_t use = emitter->flow->nodes.items[node].first_use + input;
    Layout *layout = unit_layouts(search->unit_of[node])[input];
    if (!search->sharing_of[use])
        return make_free(emitter, use, layout, emitter->flow->uses.items[use].scope);
    const Bundle *bundle = search->sharing_of[use]->bundle;
    if (bundle_source(bundle) == layout)
        return emitter->value_of[emitter->flow->uses.items[use].wire];
    return make_demand(emitter, use, (uint32_t)(bundle_demand(bundle, layout) - bundle->demands),
                       emitter->flow->uses.items[use].scope);
}

void emit_early_reshards(Emitter *emitter, WireId id) {
    const Flow *flow = emitter->flow;
    const Wire *wire = &flow->wires.items[id];
    const uint32_t *uses = flow->readers + wire->first_reader;
    const SharedUses *sharing = wire->readers ? emitter->search->sharing_of[uses[0]] : NULL;
    if (!sharing || sharing->scope != wire->scope || sharing->bundle->inner_price > 0)
        return;
    const Bundle *bundle = sharing->bundle;
    const Layout *made = bundle_source(bundle);
    if (bundle_demand(bundle, made))
        return;
    double bytes = 0;
    for (uint32_t i = 0; i < bundle->demand_count; i++)
        bytes += ledger_source_of(emitter->search, bundle, i) < 0 ? bundle->demands[i].layout->bytes : 0;
    bool pays = layout_is_pending(made) ? bytes <= made->bytes : bytes < made->bytes;
    for (uint32_t r = 0; pays && r < wire->readers; r++)
        pays = emitter->search->sharing_of[uses[r]] == sharing;
    for (uint32_t r = 0; pays && r < wire->readers; r++) {
        NodeId reader = flow->uses.items[uses[r]].node;
        uint32_t input = uses[r] - flow->nodes.items[reader].first_use;
        const Demand *demand = bundle_demand(bundle, unit_layouts(emitter->search->unit_of[reader])[input]);
        if (ledger_source_of(emitter->search, bundle, (uint32_t)(demand - bundle->demands)) < 0)
            emit_input(emitter, reader, input);
    }
}

// Sorts ops into kinds, and finds the lowerings that apply to each.
#include "core/partition/lower/indexing.h"
#include "core/partition/lower/movement.h"
#include "core/partition/strategy.h"

static const Lowering *const TABLES[] = {BASIC_LOWERINGS, WINDOW_LOWERINGS, INDEXING_LOWERINGS,   ALGORITHM_LOWERINGS,
                                         TOP_K_LOWERINGS, FFT_LOWERINGS,    BATCH_NORM_LOWERINGS, RAGGED_DOT_LOWERINGS};

// For an op that no table lists: shards along pass-through factors are independent.
static const Lowering UNCHANGED = {.rule = rule_passing_through, .emit = site_emit_unchanged};

static const Lowering MOVING = {.emit = movement_emit}, BRIDGING = {.emit = movement_emit_bridging};

static void add_way(Catalog *catalog, Kind *kind, const Lowering *lowering) {
    const Graph *graph = catalog->flow->graph;
    const Rule *rule = rules_built_in(catalog->rules, graph, kind->op);
    if (lowering->rule)
        rule = lowering->rule(catalog->cx, graph, kind->op, rule);
    if (!rule)
        return;
    Opcode combiner = lowering->combiner ? lowering->combiner(graph, kind->op) : OP_UNKNOWN;
    if (combiner == JOIN_PIECES && op_only_moves(kind->op) && !kind->keeps_bits)
        combiner = OP_ADD;
    // A scatter's terms would take in what no update reaches, so it joins them itself.
    if (kind->op->opcode == OP_SCATTER && operands_have(kind->moved, 0))
        combiner = OP_UNKNOWN;
    VEC_PUSH(catalog->cx->lasting, kind->ways, (Way){lowering, rule, combiner});
}

// MLIR lets an initial value have any precision. One that is neither the operand's nor the result's has no lowering.
static bool starts_in_stray_type(const Graph *graph, const Op *op) {
    if (op->opcode != OP_REDUCE && op->opcode != OP_REDUCE_WINDOW && op->opcode != OP_SELECT_AND_SCATTER)
        return false;
    for (uint32_t i = 0; i < op->result_count; i++) {
        const Element *initial = graph_type(graph, op->operands[op->operand_count - op->result_count + i])->element;
        if (initial != graph_type(graph, op->operands[i])->element &&
            initial != graph_type(graph, op->first_result + i)->element)
            return true;
    }
    return false;
}

static void find_ways(Catalog *catalog, Kind *kind) {
    if (starts_in_stray_type(catalog->flow->graph, kind->op))
        return;
    bool listed = false;
    for (size_t i = 0; i < COUNT_OF(TABLES); i++)
        for (const Lowering *lowering = TABLES[i]; lowering->emit; lowering++)
            if (lowering->opcode == kind->op->opcode) {
                listed = true;
                add_way(catalog, kind, lowering);
            }
    if (!listed && !op_may_be_movement(kind->op))
        add_way(catalog, kind, &UNCHANGED);
}

static const Sharding *stated_sharding(const Graph *graph, const Op *op) {
    const Attr *resultless = attrs_find(op->attrs, KEY_RESULTLESS_SHARDING);
    if (resultless && resultless->item_count)
        return *(const Sharding *const *)resultless->items;
    return op->result_count ? graph_value(graph, op->first_result)->sharding : NULL;
}

// A side effect outside a manual computation happens once, unless the module puts it on every device.
static const Mesh *device_of_effect(Catalog *catalog, const Op *op, const Zone *zone) {
    const Flow *flow = catalog->flow;
    if (!op_has_effect(op) || zone->replicated.count || flow->device_count == 1)
        return NULL;
    const Sharding *stated = stated_sharding(flow->graph, op);
    for (uint32_t i = 0; i < op->result_count; i++) {
        TypeKind kind = graph_type(flow->graph, op->first_result + i)->kind;
        if (kind != TYPE_TENSOR && kind != TYPE_TOKEN)
            return NULL;
    }
    if (stated && mesh_is_maximal(stated->mesh))
        return stated->mesh;
    if (rules_for(catalog->rules, flow->graph, op) || (stated && op->opcode == OP_CUSTOM_CALL))
        return NULL;
    return mesh_intern(catalog->cx, STR("first_device"), NULL, 0, INTS(0), NOWHERE);
}

// Lowerings may look at constant operands: padding values, initial values, places, scales.
static bool looks_at_constants(const Op *op) {
    return op_family(op) != FAMILY_ELEMENTWISE || op->opcode == OP_MULTIPLY || op->opcode == OP_DIVIDE;
}

static void add_constants(Signature *key, const Flow *flow, const FlowNode *node, const Op *op) {
    for (uint32_t i = 0; i < op->operand_count; i++) {
        double number = 0;
        if (!flow_wire(flow, node, i)->free_depth || !value_constant(flow->graph, op->operands[i], &number))
            continue;
        uint64_t bits;
        memcpy(&bits, &number, sizeof bits);
        signature_add(key, i);
        signature_add(key, bits);
    }
}

static Kind *movement_kind(Catalog *catalog, const FlowNode *node, Kind kind) {
    const Flow *flow = catalog->flow;
    Arena *lasting = catalog->cx->lasting;
    const Movement *movement = kind.movement = node->movement;
    kind.linear_in[0] = movement_linear_operands(flow->graph, movement, kind.keeps_bits);
    Signature *key = &catalog->key;
    key->words.count = 0;
    signature_add(key, (uint64_t)kind.moved << 32 | kind.linear_in[0]);
    signature_add(key, (uint64_t)kind.zone->id << 1 | kind.keeps_bits);
    signature_add_movement(key, flow->graph, movement);
    for (uint32_t i = 0; i < node->input_count; i++)
        signature_add(key, flow_wire(flow, node, i)->free_depth > 0);
    void **slot = signature_slot(key, lasting, &catalog->movement_kinds);
    if (*slot)
        return *slot;
    bool *is_free = NEW_ARRAY(lasting, bool, node->input_count);
    for (uint32_t i = 0; i < node->input_count; i++)
        is_free[i] = flow_wire(flow, node, i)->free_depth > 0;
    kind.graph = movement_graph(flow->graph, movement);
    kind.op = graph_op(kind.graph, 0);
    const Rule *rules[MOST_MOVEMENT_RULES];
    for (uint32_t i = 0, count = movement_rules(kind.graph, movement, is_free, rules); i < count; i++)
        VEC_PUSH(lasting, kind.ways, (Way){&MOVING, rules[i], kind.keeps_bits ? JOIN_PIECES : OP_ADD});
    kind.rule = rules[0];
    if (movement_only_reorders(flow->graph, movement))
        kind.bridge = COPY_ARRAY(lasting, &((Way){&BRIDGING, kind.rule, OP_UNKNOWN}), 1);
    return *slot = COPY_ARRAY(lasting, &kind, 1);
}

// Elementwise ops are split and priced alike whatever they compute, unless they differ in which terms they hand on.
static void start_key(Signature *key, const Flow *flow, const FlowNode *node, const Kind *kind) {
    const Op *op = kind->op;
    if (op_family(op) != FAMILY_ELEMENTWISE) {
        *signature_of_size(key, 1) = flow->forms->of_op[node->op];
        add_constants(key, flow, node, op);
        return;
    }
    signature_start_with_types(key, flow->graph, op);
    signature_add(key, (uintptr_t)op->attrs);
    signature_add(key, (uint64_t)kind->linear_in[0] << 32 | kind->linear_in[1]);
}

static Kind *find_kind(Catalog *catalog, const FlowNode *node) {
    const Flow *flow = catalog->flow;
    const Op *op = graph_op(flow->graph, node->op);
    Kind kind = {.graph = flow->graph, .op = op, .zone = node->zone, .tensor_count = node_tensor_count(node)};
    kind.only_on = device_of_effect(catalog, op, kind.zone);
    kind.keeps_bits = op->result_count && flow->contents[op->first_result] == CONTENTS_MOVED;
    for (uint32_t i = 0; i < node->input_count && i < 31; i++)
        kind.moved |= (OperandSet)(flow_contents(flow, node, i) == CONTENTS_MOVED) << i;
    if (node->movement)
        return movement_kind(catalog, node, kind);
    if (op_family(op) != FAMILY_INDEXING && !op_may_carry_terms(flow->graph, op))
        kind.moved = kind.keeps_bits = 0; // so that more ops are of one kind
    Signature *key = &catalog->key;
    kind_find_linear_operands(&kind, flow->graph);
    start_key(key, flow, node, &kind);
    signature_add(key, (uint64_t)kind.moved << 1 | kind.keeps_bits);
    signature_add(key, (uint64_t)kind.zone->id << 32 | (kind.only_on ? kind.only_on->id : NO_ID));
    if (op_family(op) == FAMILY_INDEXING)
        signature_add_places(key, flow->graph, op);
    bool rule_reads_operands = op->opcode == OP_GATHER || op->opcode == OP_SCATTER;
    if (rule_reads_operands) {
        find_ways(catalog, &kind);
        FOR_EACH (way, kind.ways)
            signature_add_rule(key, way->rule);
    }
    void **slot = signature_slot(key, catalog->cx->lasting, &catalog->kinds);
    if (*slot)
        return *slot;
    if (!rule_reads_operands && !kind.only_on)
        find_ways(catalog, &kind);
    kind.rule = rules_for(catalog->rules, flow->graph, op);
    return *slot = COPY_ARRAY(catalog->cx->lasting, &kind, 1);
}

// For most ops, all that find_kind looks at follows from the form, the zone, the contents and which free wires they
// read.
Kind *catalog_kind(Catalog *catalog, const FlowNode *node) {
    enum { MOST_INPUTS = 3 };
    const Flow *flow = catalog->flow;
    const Op *op = graph_op(flow->graph, node->op);
    if (node->movement || node->input_count > MOST_INPUTS || op->result_count != 1 ||
        op_family(op) == FAMILY_INDEXING || op_has_effect(op))
        return find_kind(catalog, node);
    struct {
        FormId form;
        uint32_t zone, contents;
        WireId free[MOST_INPUTS]; // plus one
    } key = {flow->forms->of_op[node->op], node->zone->id, flow->contents[op->first_result] == CONTENTS_MOVED, {0}};
    for (uint32_t i = 0; i < node->input_count; i++) {
        WireId id = flow_use(flow, node, i)->wire;
        const Wire *wire = &flow->wires.items[id];
        key.contents = key.contents << 1 | (flow->contents[wire->value] == CONTENTS_MOVED);
        key.free[i] = wire->free_depth && looks_at_constants(op) ? id + 1 : 0;
    }
    void **slot =
        table_slot_of_words(catalog->cx->lasting, &catalog->kinds_by_inputs, &key, sizeof key / sizeof(uint64_t));
    return *slot ? *slot : (*slot = find_kind(catalog, node));
}

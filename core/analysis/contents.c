#include "core/analysis/contents.h"

#include <math.h>

#include "core/analysis/constants.h"
#include "core/analysis/trip_counts.h"
#include "core/ir/forms.h"

typedef struct {
    const Graph *graph;
    const Sharding *const *given;
    uint8_t *contents;
    Arena *scratch;
    const Forms *forms;
    uint8_t *of_constants; // by form: 1 + their contents, once known
    OpId *readers; // by ValueId, once a loop is met: 1 + the op that reads it; 0 if none does, NO_ID if several do
} Walk;

bool element_is_narrow(const Element *element) {
    return element && element->kind == ELEMENT_FLOAT && (element->bits < 16 || str_is(element->name, "f16"));
}

bool op_only_moves(const Op *op) {
    switch (op->opcode) {
    case OP_SELECT:
    case OP_CONVERT:
    case OP_NEGATE:
        return true;
    case OP_BITCAST_CONVERT:
    case OP_SCATTER:
        return false;
    default:
        return op_family(op) == FAMILY_SHAPE || op_family(op) == FAMILY_INDEXING || op_family(op) == FAMILY_MARKER;
    }
}

static bool is_unreduced(const Sharding *sharding) {
    return sharding && sharding->unreduced.count;
}

// Says whether the value's contents have changed.
static inline bool include(Walk *walk, ValueId id, Contents contents) {
    const Value *value = graph_value(walk->graph, id);
    if (!element_is_inexact(value->type->element))
        return false;
    if (is_unreduced(value->sharding) || (walk->given && is_unreduced(walk->given[id])))
        contents = CONTENTS_COMPUTED;
    bool grows = contents > walk->contents[id];
    walk->contents[id] = grows ? (uint8_t)contents : walk->contents[id];
    return grows;
}

static bool hand_on(Walk *walk, const ValueId *from, uint32_t count, ValueId first) {
    bool changed = false;
    for (uint32_t i = 0; i < count; i++)
        changed |= include(walk, first + i, walk->contents[from[i]]);
    return changed;
}

static bool has_reduction_factor(const Op *op) {
    const Attr *stated = attrs_find(op->attrs, KEY_SHARDING_RULE);
    const Rule *rule = stated ? stated->items : NULL;
    for (uint32_t f = 0; rule && f < rule->factor_count; f++)
        if (rule->factors[f].kind == FACTOR_REDUCTION)
            return true;
    return false;
}

static bool body_adds(const Graph *graph, const Op *op) {
    const Op *step = graph_producer(graph, graph_terminator(graph, op->regions[0])->operands[0]);
    return op->result_count == 1 && step && (step->opcode == OP_ADD || step->opcode == OP_SUBTRACT);
}

static Contents contents_of_constant(const Graph *graph, const Op *op) {
    const double least_normal = 0x1p-14; // in f16, and so in the wider types
    double number;
    bool is_ordinary = value_constant(graph, op->first_result, &number) &&
                       (fabs(number) >= least_normal || (number == 0 && !signbit(number)));
    return is_ordinary ? CONTENTS_PLAIN : CONTENTS_MOVED;
}

static Contents contents_of_result(const Walk *walk, const Op *op) {
    switch (op->opcode) {
    case OP_CONSTANT:
    case OP_SDY_CONSTANT: {
        uint8_t *known = &walk->of_constants[walk->forms->of_op[op - walk->graph->ops.items]];
        *known = *known ? *known : 1 + contents_of_constant(walk->graph, op);
        return *known - 1;
    }
    case OP_ADD:
    case OP_SUBTRACT:
    case OP_MULTIPLY:
    case OP_DIVIDE:
        return CONTENTS_COMPUTED;
    case OP_REDUCE:
    case OP_REDUCE_WINDOW:
        return body_adds(walk->graph, op) ? CONTENTS_COMPUTED : CONTENTS_MOVED;
    case OP_SCATTER: // what no update reaches is only moved
        return body_adds(walk->graph, op) && walk->contents[op->operands[0]] != CONTENTS_MOVED ? CONTENTS_COMPUTED
                                                                                               : CONTENTS_MOVED;
    default:
        if (!op_only_moves(op))
            return op_family(op) == FAMILY_CONTRACTION || has_reduction_factor(op) ? CONTENTS_COMPUTED : CONTENTS_MOVED;
        Contents contents = op->opcode == OP_NEGATE ? CONTENTS_COMPUTED : CONTENTS_PLAIN; // it may make a -0
        for (uint32_t i = 0; i < op->operand_count; i++)
            contents = walk->contents[op->operands[i]] > contents ? walk->contents[op->operands[i]] : contents;
        return contents;
    }
}

static const ValueId *walk_region(Walk *walk, RegionId id);

static OpId reader_of(Walk *walk, ValueId value) {
    const Graph *graph = walk->graph;
    if (!walk->readers) {
        walk->readers = NEW_ARRAY(walk->scratch, OpId, graph->values.count);
        for (OpId id = 0; id < graph->ops.count; id++)
            for (uint32_t i = 0; i < graph_op(graph, id)->operand_count; i++) {
                OpId *reader = &walk->readers[graph_op(graph, id)->operands[i]];
                *reader = *reader ? NO_ID : id + 1;
            }
    }
    return walk->readers[value];
}

// Whether an addition, and nothing else, reads the value.
static bool is_only_added(Walk *walk, ValueId value) {
    for (OpId reader; (reader = reader_of(walk, value)) && reader != NO_ID;) {
        const Op *op = graph_op(walk->graph, reader - 1);
        if (op->opcode != OP_NAMED_COMPUTATION)
            return op->opcode == OP_ADD;
        uint32_t slot = 0;
        while (op->operands[slot] != value)
            slot++;
        value = graph_region(walk->graph, op->regions[0])->first_argument + slot;
    }
    return false;
}

// A total that is certain to be added to may start from any bits.
static void enter_loop(Walk *walk, const Op *op, ValueId state) {
    Trips trips = loop_trips(op);
    ValueId tested = graph_region(walk->graph, op->regions[0])->first_argument;
    for (uint32_t i = 0; i < op->operand_count; i++) {
        Contents first = walk->contents[op->operands[i]];
        bool is_total = first == CONTENTS_MOVED && trips.certainty == TRIPS_EXACT && trips.count > 0 &&
                        !reader_of(walk, tested + i) && is_only_added(walk, state + i);
        include(walk, state + i, is_total ? CONTENTS_COMPUTED : first);
    }
}

// What changes twice may go on changing, so all the state is then taken to be any bits.
static void walk_loop(Walk *walk, const Op *op) {
    enum { CAREFUL_ROUNDS = 3 };
    ValueId state = graph_region(walk->graph, op->regions[1])->first_argument;
    enter_loop(walk, op, state);
    for (int round = 1; hand_on(walk, walk_region(walk, op->regions[1]), op->operand_count, state); round++)
        for (uint32_t i = 0; round == CAREFUL_ROUNDS && i < op->operand_count; i++)
            include(walk, state + i, CONTENTS_MOVED);
    for (uint32_t i = 0; i < op->operand_count; i++) {
        include(walk, graph_region(walk->graph, op->regions[0])->first_argument + i, walk->contents[state + i]);
        include(walk, op->first_result + i, walk->contents[state + i]);
    }
    walk_region(walk, op->regions[0]);
}

static void walk_data_flow(Walk *walk, const Op *op) {
    if (op->region_count == 0)
        hand_on(walk, op->operands, op->result_count, op->first_result);
    for (uint32_t r = 0; r < op->region_count; r++) {
        const Region *body = graph_region(walk->graph, op->regions[r]);
        hand_on(walk, op->operands, body->argument_count, body->first_argument);
        hand_on(walk, walk_region(walk, op->regions[r]), op->result_count, op->first_result);
    }
}

// Returns what the region returns. Import has bounded the depth.
static const ValueId *walk_region(Walk *walk, RegionId id) {
    FOR_EACH (op_id, graph_region(walk->graph, id)->ops) {
        const Op *op = graph_op(walk->graph, *op_id);
        context_tick(walk->graph->cx);
        if (op->opcode == OP_WHILE)
            walk_loop(walk, op);
        else if (op_family(op) == FAMILY_DATA_FLOW)
            walk_data_flow(walk, op);
        else
            for (uint32_t i = 0; i < op->result_count; i++)
                include(walk, op->first_result + i, contents_of_result(walk, op));
    }
    return graph_terminator(walk->graph, id)->operands;
}

const uint8_t *contents_find(Arena *arena, const Graph *graph, const Sharding *const *given) {
    Arena *scratch = arena_open(graph->cx);
    const Forms *forms = graph_forms(scratch, graph);
    Walk walk = {graph,   given, NEW_ARRAY(arena, uint8_t, graph->values.count),
                 scratch, forms, NEW_ARRAY(scratch, uint8_t, forms->count),
                 NULL};
    FOR_EACH (function, graph->functions) {
        if (function->body == NO_ID)
            continue;
        for (uint32_t i = 0; i < function->argument_count; i++)
            include(&walk, graph_region(graph, function->body)->first_argument + i, CONTENTS_MOVED);
        walk_region(&walk, function->body);
    }
    arena_close(walk.scratch);
    return walk.contents;
}

// How often a loop runs: from its counter where that is plain to see, else from the request.
#include <errno.h>
#include <stdlib.h>

#include "core/hardware/model.h"

enum { MAX_LOOKUPS = 4096, MAX_DEPTH = 32 }; // past these, a count is unknown

typedef struct {
    const Graph *graph;
    uint32_t lookups;
} Tracer;

static bool is_inlined(const Op *op) {
    return op->opcode == OP_NAMED_COMPUTATION || op->opcode == OP_MANUAL_COMPUTATION;
}

// The op whose argument or result `id` is, and which one it is. NULL for an input.
static const Op *owner_of(const Graph *graph, ValueId id, uint32_t *index) {
    const Op *producer = graph_producer(graph, id);
    const Region *region = graph_region(graph, graph_value(graph, id)->region);
    *index = id - (producer ? producer->first_result : region->first_argument);
    return producer ? producer : region->owner == NO_ID ? NULL : graph_op(graph, region->owner);
}

// Follows a value back through calls and through ops that hand it on unchanged.
static ValueId origin_of(Tracer *tracer, ValueId id) {
    const Graph *graph = tracer->graph;
    for (uint32_t index; tracer->lookups++ < MAX_LOOKUPS;) {
        const Op *op = owner_of(graph, id, &index);
        if (op && is_inlined(op))
            id = (graph_producer(graph, id) ? graph_terminator(graph, op->regions[0]) : op)->operands[index];
        else if (op && (op_family(op) == FAMILY_MARKER || op->opcode == OP_OPTIMIZATION_BARRIER))
            id = op->operands[index];
        else
            break;
    }
    return id;
}

static ValueId carried(const Graph *graph, const Op *loop, uint32_t region, uint32_t slot) {
    return graph_region(graph, loop->regions[region])->first_argument + slot;
}

static ValueId next_value(Tracer *tracer, const Op *loop, uint32_t slot) {
    return origin_of(tracer, graph_terminator(tracer->graph, loop->regions[1])->operands[slot]);
}

// Reads dense<12>, dense<0xC> or the little-endian dense<"0x0C000000">.
static bool read_integer(Str text, const Element *element, int64_t *number) {
    char copy[48] = {0}, *end;
    if (!str_starts_with(text, STR("dense<")) || text.size >= sizeof copy)
        return false;
    memcpy(copy, text.data, text.size);
    const char *start = copy + strlen("dense<"), *hex = strstr(start, "0x");
    errno = 0;
    if (hex && strchr(start, '"')) {
        uint64_t bits = strtoull(hex, &end, 16);
        if (end - hex - 2 != element->bits / 4 || element->bits < 8)
            return false;
        uint64_t sign = element->kind == ELEMENT_SIGNED ? (uint64_t)1 << (element->bits - 1) : 0;
        *number = (int64_t)((__builtin_bswap64(bits << (64 - element->bits)) ^ sign) - sign);
        return errno == 0;
    }
    *number = strtoll(start, &end, hex ? 16 : 10);
    return errno == 0 && end != start && end[strspn(end, " \t\r\n")] == '>';
}

static bool holds(const Element *element, int64_t number) {
    if (element->kind == ELEMENT_UNSIGNED)
        return number >= 0 && (element->bits >= 63 || number >> element->bits == 0);
    return element->kind == ELEMENT_SIGNED && (number < 0 ? ~number : number) >> (element->bits - 1) == 0;
}

static bool fold(Opcode opcode, int64_t a, int64_t b, int64_t *result) {
    return opcode == OP_ADD        ? !__builtin_add_overflow(a, b, result)
           : opcode == OP_SUBTRACT ? !__builtin_sub_overflow(a, b, result)
                                   : !__builtin_mul_overflow(a, b, result);
}

// Whether the value is a whole number that is known before the program runs.
static bool evaluate(Tracer *tracer, ValueId id, uint32_t depth, int64_t *number) {
    id = origin_of(tracer, id);
    uint32_t index;
    const Op *op = owner_of(tracer->graph, id, &index);
    const Type *type = graph_type(tracer->graph, id);
    if (!op || !type->element || type->rank || depth > MAX_DEPTH || tracer->lookups > MAX_LOOKUPS)
        return false;
    int64_t a, b;
    switch (op->opcode) {
    case OP_CONSTANT:
    case OP_SDY_CONSTANT:
        return read_integer(attrs_text(op->attrs, KEY_VALUE), type->element, number) && holds(type->element, *number);
    case OP_WHILE:
        return next_value(tracer, op, index) == carried(tracer->graph, op, 1, index) &&
               evaluate(tracer, op->operands[index], depth + 1, number);
    case OP_CONVERT:
    case OP_RESHAPE:
    case OP_BROADCAST_IN_DIM:
        return evaluate(tracer, op->operands[0], depth + 1, number) && holds(type->element, *number);
    case OP_ADD:
    case OP_SUBTRACT:
    case OP_MULTIPLY:
        return evaluate(tracer, op->operands[0], depth + 1, &a) && evaluate(tracer, op->operands[1], depth + 1, &b) &&
               fold(op->opcode, a, b, number) && holds(type->element, *number);
    default:
        return false;
    }
}

// What the body adds to a slot each time, or 0 if that is not a constant.
static int64_t step_of(Tracer *tracer, const Op *loop, uint32_t slot) {
    const Op *update = graph_producer(tracer->graph, next_value(tracer, loop, slot));
    uint32_t sides = !update ? 0 : update->opcode == OP_ADD ? 2 : update->opcode == OP_SUBTRACT;
    int64_t step;
    for (uint32_t side = 0; side < sides; side++)
        if (origin_of(tracer, update->operands[side]) == carried(tracer->graph, loop, 1, slot) &&
            evaluate(tracer, update->operands[1 - side], 0, &step) && step != INT64_MIN)
            return update->opcode == OP_ADD ? step : -step;
    return 0;
}

// The steps that a counter takes while `counter DIRECTION limit` holds, with the limit `distance` above its start.
static int64_t count_steps(Str direction, bool is_swapped, int64_t distance, int64_t step) {
    if (str_is(direction, "NE"))
        return distance % step == 0 && distance / step >= 0 ? distance / step : -1;
    if (direction.size != 2 || str_is(direction, "EQ"))
        return -1;
    int64_t sign = (direction.data[0] == 'L') != is_swapped ? 1 : -1;
    int64_t room = sign * distance + (direction.data[1] == 'E');
    return room <= 0 ? 0 : sign * step > 0 ? ceil_div(room, sign * step) : -1;
}

static int64_t counted_trips(const Graph *graph, const Op *loop) {
    Tracer tracer = {graph, 0};
    const Op *test = graph_producer(graph, origin_of(&tracer, graph_terminator(graph, loop->regions[0])->operands[0]));
    for (uint32_t side = 0; test && test->opcode == OP_COMPARE && side < 2; side++) {
        uint32_t slot = origin_of(&tracer, test->operands[side]) - carried(graph, loop, 0, 0);
        int64_t start, limit, distance, last, step = slot < loop->operand_count ? step_of(&tracer, loop, slot) : 0;
        if (step == 0 || !evaluate(&tracer, loop->operands[slot], 0, &start) ||
            !evaluate(&tracer, test->operands[1 - side], 0, &limit) || !fold(OP_SUBTRACT, limit, start, &distance) ||
            distance <= -INT64_MAX || distance == INT64_MAX)
            continue;
        int64_t trips = count_steps(attrs_text(test->attrs, KEY_COMPARISON_DIRECTION), side, distance, step);
        // A counter that wraps around never meets its limit as counted.
        if (fold(OP_MULTIPLY, trips, step, &last) && fold(OP_ADD, start, last, &last) &&
            holds(graph_type(graph, loop->operands[slot])->element, last))
            return trips;
    }
    return -1;
}

// The request's count for this loop by its name, else by its line; or NULL.
static const TripCount *stated_for(const CostModel *model, const Graph *graph, const Op *loop, bool by_line) {
    char digits[16];
    size_t first = sizeof digits;
    for (uint32_t line = loop->line; line; line /= 10)
        digits[--first] = (char)('0' + line % 10);
    Str key = by_line              ? (Str){digits + first, sizeof digits - first}
              : loop->result_count ? graph_value(graph, loop->first_result)->name
                                   : STR("");
    return key.size ? table_get(&model->trip_counts, key.data, key.size) : NULL;
}

int64_t cost_trip_count(CostModel *model, const Graph *graph, const Op *loop) {
    int64_t trips = counted_trips(graph, loop);
    if (trips >= 0 || !model->options.trip_counts.count)
        return trips;
    const TripCount *stated = stated_for(model, graph, loop, true);
    stated = stated ? stated : stated_for(model, graph, loop, false);
    stated = stated ? stated : table_get(&model->trip_counts, "*", 1);
    return stated ? stated->count : -1;
}

void trip_counts_index(CostModel *model) {
    Context *cx = model->cx;
    const TripCount *first = model->options.trip_counts.items;
    if (!model->options.trip_counts.count || !model->graph)
        return;
    FOR_EACH (stated, model->options.trip_counts)
        *table_slot(cx->lasting, &model->trip_counts, stated->loop.data, stated->loop.size) = stated;
    enum {
        NO_LOOP,
        COUNTED_LOOP,
        OPEN_LOOP
    } *matched = arena_alloc(cx->arena, model->options.trip_counts.count, sizeof *matched);
    FOR_EACH (op, model->graph->ops)
        for (int by_line = 0; op->opcode == OP_WHILE && by_line < 2; by_line++) {
            context_tick(cx);
            const TripCount *stated = stated_for(model, model->graph, op, by_line);
            if (stated && matched[stated - first] != OPEN_LOOP)
                matched[stated - first] = counted_trips(model->graph, op) < 0 ? OPEN_LOOP : COUNTED_LOOP;
        }
    FOR_EACH (stated, model->options.trip_counts) {
        if (matched[stated - first] == COUNTED_LOOP)
            warn(cx, "trip_count_ignored", NO_ID, "the loop %.*s has a constant trip count, which is used instead",
                 STR_ARG(stated->loop));
        if (matched[stated - first] == NO_LOOP && !str_is(stated->loop, "*"))
            fail(cx, FAULT_INVALID, "unknown_loop", stated->place,
                 "no while is called \"%.*s\"; name one by its result, as in \"%%18\", or by its line, as in \"42\", "
                 "or use \"*\" for all whose count is unknown",
                 STR_ARG(stated->loop));
    }
}

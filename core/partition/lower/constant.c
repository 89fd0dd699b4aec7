// Finds the one number that a value is filled with.
#include <math.h>
#include <stdlib.h>

#include "core/partition/lower/basic.h"

enum { MAX_STEPS = 24 }; // keeps the work for one op bounded

Str constant_splat(const Op *constant) {
    Str text = attrs_text(constant->attrs, KEY_VALUE), opening = STR("dense<");
    if (text.size > ATTR_LONG_TEXT || text.size < opening.size + 2 || !str_starts_with(text, opening))
        return (Str){0};
    const char *start = text.data + opening.size + strspn(text.data + opening.size, " \t\r\n");
    return strchr("[\">/", *start) ? (Str){0} : (Str){start, (size_t)(text.data + text.size - 1 - start)};
}

// MLIR writes a float as its bits if it has no short decimal form. Only zeros and infinities are told apart here.
static bool read_float_bits(const Element *element, uint64_t bits, double *number) {
    static const struct {
        const char *name;
        uint64_t infinity;
    } FORMATS[] = {{"f16", 0x7C00}, {"bf16", 0x7F80}, {"f32", 0x7F800000}, {"f64", 0x7FF0000000000000}};
    uint64_t sign = (uint64_t)1 << (element->bits - 1);
    for (size_t i = 0; i < COUNT_OF(FORMATS); i++)
        if (str_is(element->name, FORMATS[i].name) && (bits == 0 || (bits & ~sign) == FORMATS[i].infinity)) {
            *number = bits == 0 ? 0 : bits & sign ? -INFINITY : INFINITY;
            return true;
        }
    return false;
}

static bool read_number(const Element *element, Str text, double *number) {
    if (text.size == 0 || element->kind == ELEMENT_QUANTIZED || element->kind == ELEMENT_COMPLEX)
        return false;
    if (str_is(text, "true") || str_is(text, "false")) {
        *number = text.data[0] == 't';
        return true;
    }
    if (str_starts_with(text, STR("0x")))
        return element->kind == ELEMENT_FLOAT && read_float_bits(element, strtoull(text.data, NULL, 16), number);
    char *end;
    *number = strtod(text.data, &end);
    // A signless integer may be written past its signed range, and then wraps.
    double limit = element->kind == ELEMENT_SIGNED ? ldexp(1, (int)element->bits - 1) : INFINITY;
    return end == text.data + text.size && *number < limit &&
           (element->kind == ELEMENT_FLOAT || fabs(*number) < 0x1p53);
}

ValueId value_passed_on(const Graph *graph, ValueId id) {
    const Value *value = graph_value(graph, id);
    const Region *region = graph_region(graph, value->region);
    OpId holder = value->op == NO_ID ? region->owner : value->op;
    if (holder == NO_ID)
        return NO_ID;
    const Op *op = graph_op(graph, holder);
    uint32_t place = id - (value->op == NO_ID ? region->first_argument : op->first_result);
    if (op->opcode == OP_NAMED_COMPUTATION)
        return (value->op == NO_ID ? op : graph_terminator(graph, op->regions[0]))->operands[place];
    if (op->opcode == OP_WHILE) {
        ValueId carried = graph_region(graph, op->regions[1])->first_argument + place;
        return graph_terminator(graph, op->regions[1])->operands[place] == carried ? op->operands[place] : NO_ID;
    }
    return op_family(op) == FAMILY_MARKER ? op->operands[0] : NO_ID;
}

// The value that this one only repeats, or NO_ID.
static ValueId repeated(const Graph *graph, ValueId id) {
    const Op *op = graph_producer(graph, id);
    bool repeats = op && (op->opcode == OP_BROADCAST_IN_DIM || op->opcode == OP_BROADCAST || op->opcode == OP_RESHAPE ||
                          op->opcode == OP_CONVERT);
    return repeats ? op->operands[0] : value_passed_on(graph, id);
}

bool site_constant(const Graph *graph, ValueId value, double *number) {
    const Element *element = graph_type(graph, value)->element;
    bool converted = false;
    for (int step = 0; element && value != NO_ID && step < MAX_STEPS; step++, value = repeated(graph, value)) {
        const Op *op = graph_producer(graph, value);
        const Element *held = graph_type(graph, value)->element;
        if (!held || held->kind == ELEMENT_QUANTIZED)
            return false;
        converted |= held != element;
        // Every type holds 0 and 1 as they are.
        if (op && (op->opcode == OP_CONSTANT || op->opcode == OP_SDY_CONSTANT))
            return read_number(held, constant_splat(op), number) && (!converted || *number == 0 || *number == 1);
    }
    return false;
}

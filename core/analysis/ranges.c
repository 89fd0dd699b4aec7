// Follows a value back to its constants and iotas. A range is listed for each element only along the dimensions on
// which it depends, so an index that is broadcast over a large tensor stays small.
#include "core/analysis/ranges.h"

#include <math.h>
#include <stdlib.h>

#include "core/analysis/constants.h"
#include "core/ir/literal.h"

enum { MAX_STEPS = 200, MOST_ITEMS = 1 << 18, MOST_ITEMS_IN_ALL = 1 << 22, NO_DIM = -1 };

// The elements of a value whose index along `dim` is `index`; all of them with NO_DIM.
typedef struct {
    ValueId value;
    int32_t dim;
    int64_t index;
} Part;

typedef struct {
    Arena *arena;
    const Graph *graph;
    Table known; // by Part
    int64_t steps_left, items_left;
} Tracer;

static Ranges trace(Tracer *tracer, Part part);

static uint64_t bit(int64_t dim) {
    return dim < 0 || dim >= MAX_RANK ? 0 : (uint64_t)1 << dim;
}

static int64_t item_count(const Type *type, uint64_t varies) {
    int64_t count = 1;
    for (uint32_t d = 0; d < type->rank; d++)
        count *= varies >> d & 1 ? type->shape[d] : 1;
    return count;
}

static int64_t item_offset(const Type *type, uint64_t varies, const int64_t *index) {
    int64_t offset = 0;
    for (uint32_t d = 0; d < type->rank; d++)
        offset = varies >> d & 1 ? offset * type->shape[d] + index[d] : offset;
    return offset;
}

static Range range_at(const Ranges *ranges, const int64_t *index) {
    return ranges_item(ranges, item_offset(ranges->type, ranges->varies, index));
}

static void advance(const Type *type, uint64_t varies, int64_t *index) {
    for (uint32_t d = type->rank; d-- > 0;)
        if (varies >> d & 1 && (index[d] = (index[d] + 1) % type->shape[d]))
            return;
}

// ---- Lists

static Ranges narrowed(Arena *arena, Ranges ranges, uint64_t kept) {
    int64_t count = item_count(ranges.type, kept), index[MAX_RANK] = {0};
    Range *items = NEW_ARRAY(arena, Range, count);
    for (int64_t i = 0; i < count; i++)
        items[i] = (Range){INFINITY, -INFINITY};
    for (int64_t i = 0, all = item_count(ranges.type, ranges.varies); i < all; i++) {
        Range *item = &items[item_offset(ranges.type, kept, index)];
        *item = range_joined(*item, ranges.items[i]);
        advance(ranges.type, ranges.varies, index);
    }
    return (Ranges){ranges.type, ranges.all, kept, kept ? items : NULL, false};
}

static bool repeats_along(const Ranges *ranges, uint32_t dim) {
    int64_t stride = item_count(ranges->type, ranges->varies >> dim >> 1 << dim << 1);
    for (int64_t i = stride, count = item_count(ranges->type, ranges->varies); i < count; i++)
        if (i / stride % ranges->type->shape[dim] && (ranges->items[i].least != ranges->items[i - stride].least ||
                                                      ranges->items[i].most != ranges->items[i - stride].most))
            return false;
    return true;
}

// From a list that may say more than it needs to.
static Ranges tidied(Arena *arena, const Type *type, uint64_t varies, const Range *items) {
    Ranges ranges = {type, items[0], varies, items, false};
    for (int64_t i = 1, count = item_count(type, varies); i < count; i++)
        ranges.all = range_joined(ranges.all, items[i]);
    uint64_t kept = 0;
    for (uint32_t d = 0; d < type->rank; d++)
        kept |= varies >> d & 1 && !repeats_along(&ranges, d) ? bit(d) : 0;
    ranges = kept == varies && kept ? ranges : narrowed(arena, ranges, kept);
    ranges.counts = kept && !(kept & (kept - 1));
    for (int64_t i = 0, count = item_count(type, kept); ranges.counts && i < count; i++)
        ranges.counts = range_is(ranges.items[i], (double)i);
    ranges.items = ranges.counts ? NULL : ranges.items;
    return ranges;
}

// An op's result, as the elements of its operands give it.
typedef struct {
    const Graph *graph;
    const Op *op;
    const Ranges *operands;
} Formula;

// Lists `at` each index, unless that is too much work, in which case only `all` is known.
static Ranges listed(Tracer *tracer, Part part, uint64_t varies, Range all, Formula formula,
                     Range (*at)(const Formula *formula, const int64_t *index)) {
    const Type *type = graph_type(tracer->graph, part.value);
    varies &= ~bit(part.dim);
    int64_t count = item_count(type, varies), index[MAX_RANK] = {0};
    if (all.least == all.most || count > int_min(MOST_ITEMS, tracer->items_left))
        return (Ranges){type, .all = all};
    tracer->items_left -= count;
    if (part.dim != NO_DIM)
        index[part.dim] = part.index;
    Range *items = NEW_ARRAY(tracer->arena, Range, count);
    for (int64_t i = 0; i < count; i++, advance(type, varies, index)) {
        context_tick(tracer->graph->cx);
        items[i] = at(&formula, index);
    }
    return tidied(tracer->arena, type, varies, items);
}

// ---- Constants and iotas

static Ranges anything(const Type *type) {
    return (Ranges){type, .all = range_of_any(type->element)};
}

static Ranges counting(const Type *type, Part part, int dim) {
    if (dim == part.dim)
        return (Ranges){type, .all = {(double)part.index, (double)part.index}};
    bool varies = type->shape[dim] > 1;
    return (Ranges){type, {0, (double)type->shape[dim] - 1}, varies ? bit(dim) : 0, NULL, varies};
}

static Ranges trace_iota(const Type *type, const Op *op, Part part) {
    int dim = (int)attrs_int(op->attrs, KEY_IOTA_DIMENSION, 0);
    double most = type->element->kind == ELEMENT_FLOAT ? 0x1p24 : range_of_any(type->element).most;
    return (double)type->shape[dim] - 1 > most ? anything(type) : counting(type, part, dim);
}

static Ranges trace_constant(Tracer *tracer, const Op *op, Part part) {
    const Type *type = graph_type(tracer->graph, part.value);
    LiteralReader reader = literal_open(attrs_text(op->attrs, KEY_VALUE), type->element);
    uint64_t all = op_is_splat(tracer->graph, op) ? 0 : bit(type->rank) - 1, varies = all & ~bit(part.dim);
    int64_t index[MAX_RANK] = {0}, count = item_count(type, all);
    if (count > tracer->items_left || count > (int64_t)attrs_text(op->attrs, KEY_VALUE).size)
        return anything(type);
    tracer->items_left -= count;
    Range *items = NEW_ARRAY(tracer->arena, Range, item_count(type, varies)), *next = items;
    for (double number; count-- > 0; advance(type, all, index)) {
        context_tick(tracer->graph->cx);
        if (!literal_next_number(&reader, &number) || !(fabs(number) < 0x1p100))
            return anything(type);
        number = type->element->kind == ELEMENT_FLOAT && type->element->bits == 32 ? (float)number : number;
        if (all == varies || index[part.dim] == part.index)
            *next++ = (Range){number, number};
    }
    return tidied(tracer->arena, type, varies, items);
}

// ---- Ops that rearrange

// The dimension of `to` that a reshape leaves as dimension `dim` of `from`, or NO_DIM.
static int reshaped_dim(const Type *from, const Type *to, uint32_t dim) {
    int64_t before = item_count(from, bit(dim) - 1), seen = 1;
    for (uint32_t d = 0; d < to->rank; seen *= to->shape[d++])
        if (seen == before && to->shape[d] == from->shape[dim])
            return (int)d;
    return NO_DIM;
}

// Where an operand's dimension is in the result; NO_DIM if a reshape breaks it up.
static int dim_in_result(const Graph *graph, const Op *op, uint32_t dim) {
    switch (op->opcode) {
    case OP_BROADCAST_IN_DIM:
        return (int)ints_at(attrs_ints(op->attrs, KEY_BROADCAST_DIMENSIONS), dim, NO_DIM);
    case OP_TRANSPOSE:
        return ints_find(attrs_ints(op->attrs, KEY_PERMUTATION), dim);
    case OP_RESHAPE:
        return reshaped_dim(graph_type(graph, op->operands[0]), graph_type(graph, op->first_result), dim);
    default:
        return (int)dim;
    }
}

static int64_t index_in_operand(const Op *op, const Type *operand, uint32_t dim, int64_t index) {
    if (op->opcode == OP_SLICE)
        return ints_at(attrs_ints(op->attrs, KEY_START_INDICES), dim, 0) +
               index * ints_at(attrs_ints(op->attrs, KEY_STRIDES), dim, 1);
    bool is_reversed = op->opcode == OP_REVERSE && ints_contain(attrs_ints(op->attrs, KEY_DIMENSIONS), dim);
    return is_reversed ? operand->shape[dim] - 1 - index : index;
}

static Range rearranged_at(const Formula *formula, const int64_t *index) {
    const Type *from = formula->operands->type, *to = graph_type(formula->graph, formula->op->first_result);
    int64_t source[MAX_RANK], offset = item_offset(to, UINT64_MAX, index);
    for (uint32_t d = from->rank; d-- > 0; offset /= from->shape[d])
        source[d] = formula->op->opcode == OP_RESHAPE
                        ? offset % from->shape[d]
                        : index_in_operand(formula->op, from, d, index[dim_in_result(formula->graph, formula->op, d)]);
    return range_at(formula->operands, source);
}

static Ranges trace_rearranged(Tracer *tracer, const Op *op, Part part) {
    const Type *from = graph_type(tracer->graph, op->operands[0]), *to = graph_type(tracer->graph, part.value);
    Part source = {op->operands[0], NO_DIM, 0};
    for (uint32_t d = 0; part.dim != NO_DIM && d < from->rank; d++)
        if (from->shape[d] > 1 && dim_in_result(tracer->graph, op, d) == part.dim)
            source = (Part){op->operands[0], (int32_t)d, index_in_operand(op, from, d, part.index)};
    Ranges operand = trace(tracer, source);
    uint64_t varies = 0;
    for (uint32_t d = 0; d < from->rank; d++) {
        if (!(operand.varies >> d & 1))
            continue;
        int dim = dim_in_result(tracer->graph, op, d);
        if (operand.counts && dim != NO_DIM && index_in_operand(op, from, d, 0) == 0 &&
            index_in_operand(op, from, d, 1) == 1)
            return counting(to, part, dim);
        varies |= dim == NO_DIM ? bit(to->rank) - 1 : bit(dim);
    }
    return listed(tracer, part, varies, operand.all, (Formula){tracer->graph, op, &operand}, rearranged_at);
}

static Range concatenated_at(const Formula *formula, const int64_t *index) {
    int64_t source[MAX_RANK], dim = attrs_int(formula->op->attrs, KEY_DIMENSION, 0);
    const Ranges *operand = formula->operands;
    memcpy(source, index, operand->type->rank * sizeof *source);
    for (; source[dim] >= operand->type->shape[dim]; operand++)
        source[dim] -= operand->type->shape[dim];
    return range_at(operand, source);
}

static Ranges trace_concatenate(Tracer *tracer, const Op *op, Part part) {
    const Type *type = graph_type(tracer->graph, part.value);
    int64_t dim = attrs_int(op->attrs, KEY_DIMENSION, 0);
    if (dim == part.dim) {
        const ValueId *operand = op->operands;
        for (; part.index >= graph_type(tracer->graph, *operand)->shape[dim]; operand++)
            part.index -= graph_type(tracer->graph, *operand)->shape[dim];
        return trace(tracer, (Part){*operand, part.dim, part.index});
    }
    if (op->operand_count > tracer->steps_left)
        return anything(type);
    Ranges *operands = NEW_ARRAY(tracer->arena, Ranges, op->operand_count);
    Range all = {INFINITY, -INFINITY};
    uint64_t varies = bit(dim);
    for (uint32_t i = 0; i < op->operand_count; i++) {
        operands[i] = trace(tracer, (Part){op->operands[i], part.dim, part.index});
        if (operands[i].type->shape[dim] == type->shape[dim])
            return operands[i];
        all = range_joined(all, operands[i].all);
        varies |= operands[i].varies;
    }
    return listed(tracer, part, varies, all, (Formula){tracer->graph, op, operands}, concatenated_at);
}

// ---- Elementwise ops

static Range computed_at(const Formula *formula, const int64_t *index) {
    Range operands[3];
    for (uint32_t i = 0; i < formula->op->operand_count; i++)
        operands[i] = range_at(&formula->operands[i], index);
    return range_of_result(formula->graph, formula->op, operands);
}

// Whether the result is operand number `i`, as after JAX has wrapped and clamped an index that needs neither.
static bool leaves_unchanged(const Op *op, const Range *all, uint32_t i, Range result) {
    Range other = all[op->operand_count > 1 && i == 0];
    if (result.least != all[i].least || result.most != all[i].most)
        return false;
    switch (op->opcode) {
    case OP_CONVERT:
        return true;
    case OP_ADD:
    case OP_MULTIPLY:
        return range_is(other, op->opcode == OP_MULTIPLY);
    case OP_MAXIMUM:
        return other.most <= result.least;
    case OP_MINIMUM:
        return other.least >= result.most;
    case OP_CLAMP:
        return i == 1 && all[0].most <= result.least && all[2].least >= result.most;
    default:
        return false;
    }
}

static Ranges trace_elementwise(Tracer *tracer, const Op *op, Part part) {
    Ranges operands[3];
    Range all[3];
    uint64_t varies = 0;
    for (uint32_t i = 0; i < op->operand_count; i++) {
        operands[i] = trace(tracer, (Part){op->operands[i], part.dim, part.index});
        all[i] = operands[i].all;
        varies |= operands[i].varies;
        if (op->opcode == OP_SELECT && all[0].least == all[0].most)
            return trace(tracer, (Part){op->operands[all[0].least ? 1 : 2], part.dim, part.index});
    }
    Range result = range_of_result(tracer->graph, op, all);
    for (uint32_t i = 0; i < op->operand_count; i++)
        if (operands[i].counts && leaves_unchanged(op, all, i, result))
            return operands[i];
    return listed(tracer, part, varies, result, (Formula){tracer->graph, op, operands}, computed_at);
}

// ---- Sorts

typedef struct {
    double key;
    int64_t place;
} Keyed;

static int by_key_then_place(const void *left, const void *right) {
    const Keyed *a = left, *b = right;
    return a->key != b->key ? (a->key < b->key ? -1 : 1) : (a->place > b->place) - (a->place < b->place);
}

// Whether it puts a list of integers in rising order, as `argsort` does to invert a permutation.
static bool sorts_by_first_operand(const Graph *graph, const Op *op) {
    const Type *keys = graph_type(graph, op->operands[0]);
    const Op *test = graph_producer(graph, graph_terminator(graph, op->regions[0])->operands[0]);
    ValueId first = graph_region(graph, op->regions[0])->first_argument;
    return keys->rank == 1 && keys->element->kind == ELEMENT_SIGNED && attrs_int(op->attrs, KEY_IS_STABLE, 0) && test &&
           test->opcode == OP_COMPARE && test->operands[0] == first && test->operands[1] == first + 1 &&
           str_is(attrs_text(test->attrs, KEY_COMPARISON_DIRECTION), "LT");
}

static Ranges trace_sort(Tracer *tracer, const Op *op, Part part) {
    const Type *type = graph_type(tracer->graph, part.value);
    int64_t count = type->element_count;
    if (!sorts_by_first_operand(tracer->graph, op) || count > int_min(MOST_ITEMS, tracer->items_left))
        return anything(type);
    Ranges keys = trace(tracer, (Part){op->operands[0], NO_DIM, 0});
    if (!ranges_are_exact(keys) || fmax(-keys.all.least, keys.all.most) >= 0x1p53) // doubles would merge such keys
        return anything(type);
    Ranges values = trace(tracer, (Part){op->operands[part.value - op->first_result], NO_DIM, 0});
    tracer->items_left -= count;
    Keyed *order = NEW_ARRAY(tracer->arena, Keyed, count);
    for (int64_t i = 0; i < count; i++)
        order[i] = (Keyed){ranges_item(&keys, i).least, i};
    qsort(order, (size_t)count, sizeof *order, by_key_then_place);
    if (part.dim != NO_DIM)
        return (Ranges){type, .all = ranges_item(&values, order[part.index].place)};
    Range *items = NEW_ARRAY(tracer->arena, Range, count);
    for (int64_t i = 0; i < count; i++)
        items[i] = ranges_item(&values, order[i].place);
    return tidied(tracer->arena, type, count > 1, items);
}

// ---- Any value

static Ranges trace_op(Tracer *tracer, const Op *op, Part part) {
    const Type *type = graph_type(tracer->graph, part.value);
    switch (op->opcode) {
    case OP_IOTA:
        return trace_iota(type, op, part);
    case OP_CONSTANT:
    case OP_SDY_CONSTANT:
        return trace_constant(tracer, op, part);
    case OP_BROADCAST_IN_DIM:
    case OP_RESHAPE:
    case OP_REVERSE:
    case OP_SLICE:
    case OP_TRANSPOSE:
        return trace_rearranged(tracer, op, part);
    case OP_CONCATENATE:
        return trace_concatenate(tracer, op, part);
    case OP_SORT:
        return trace_sort(tracer, op, part);
    default:
        return range_follows(op) ? trace_elementwise(tracer, op, part) : anything(type);
    }
}

static bool is_followed(const Element *element) {
    return element->kind == ELEMENT_FLOAT ? element->bits >= 32
                                          : element->kind != ELEMENT_COMPLEX && element->kind != ELEMENT_QUANTIZED;
}

static Ranges trace(Tracer *tracer, Part part) {
    const Type *type = graph_type(tracer->graph, part.value);
    if (tracer->steps_left <= 0 || type->element_count == 0 || !is_followed(type->element))
        return anything(type);
    if (part.dim == NO_DIM || part.dim >= (int)type->rank || type->shape[part.dim] == 1)
        part = (Part){part.value, NO_DIM, 0};
    ValueId same = value_passed_on(tracer->graph, part.value);
    const Op *op = graph_producer(tracer->graph, part.value);
    if (same == NO_ID && !op)
        return anything(type);
    void **slot = table_slot(tracer->arena, &tracer->known, &part, sizeof part);
    if (!*slot) {
        tracer->steps_left--;
        Ranges ranges = same != NO_ID ? trace(tracer, (Part){same, part.dim, part.index}) : trace_op(tracer, op, part);
        ranges.type = type;
        *slot = COPY_ARRAY(tracer->arena, &ranges, 1);
    }
    return *(Ranges *)*slot;
}

Ranges ranges_find(Arena *arena, const Graph *graph, ValueId value, uint32_t dim, int64_t index) {
    Tracer tracer = {arena, graph, .steps_left = MAX_STEPS, .items_left = MOST_ITEMS_IN_ALL};
    return trace(&tracer, (Part){value, (int32_t)dim, index});
}

Ranges ranges_along(Arena *arena, Ranges ranges, uint32_t dim) {
    if (!(ranges.varies & bit(dim)))
        return (Ranges){ranges.type, .all = ranges.all};
    return ranges.varies == bit(dim) ? ranges : narrowed(arena, ranges, bit(dim));
}

bool ranges_are_exact(Ranges ranges) {
    for (int64_t i = 0, count = ranges.items ? item_count(ranges.type, ranges.varies) : 1; i < count; i++)
        if (ranges_item(&ranges, i).least != ranges_item(&ranges, i).most)
            return false;
    return true;
}

int counting_dim(const Graph *graph, ValueId value, uint32_t dim, int64_t index) {
    Arena *scratch = arena_open(graph->cx);
    Ranges ranges = ranges_find(scratch, graph, value, dim, index);
    arena_close(scratch);
    return ranges.counts ? __builtin_ctzll(ranges.varies) : -1;
}

// Ops that send nothing.
#include "core/ir/same_shape.h"
#include "core/spmd/internal.h"

// No price depends on them, so a trial goes without.
#define LOCAL_ATTRS(spmd, ...) ((spmd)->is_trial ? NULL : ATTRS((spmd)->cx, __VA_ARGS__))

static bool counts_up(Ints list) {
    for (uint32_t i = 0; i < list.count; i++)
        if (list.items[i] != i)
            return false;
    return true;
}

// The narrowest of the two integer types, or else i64, that holds the values of both.
static const Element *wider_element(const Spmd *spmd, const Element *a, const Element *b) {
    const Element *wide = a->bits > b->bits || (a->bits == b->bits && a->kind == ELEMENT_UNSIGNED) ? a : b;
    return a->kind != b->kind && wide->kind == ELEMENT_UNSIGNED && wide->bits < 64 ? spmd->memo->i64 : wide;
}

static void match_operands(Spmd *spmd, ValueId pair[2]) {
    const Type *a = spmd_type(spmd, pair[0]), *b = spmd_type(spmd, pair[1]);
    if (a == b)
        return;
    const Element *element = wider_element(spmd, a->element, b->element);
    for (int i = 0; i < 2; i++) {
        pair[i] = spmd_convert(spmd, pair[i], element);
        if (spmd_type(spmd, pair[i])->rank == 0)
            pair[i] = spmd_broadcast(spmd, pair[i], type_shape(a->rank ? a : b), (Ints){0});
    }
}

ValueId spmd_binary(Spmd *spmd, Opcode opcode, ValueId a, ValueId b) {
    ValueId pair[] = {a, b};
    match_operands(spmd, pair);
    return spmd_op(spmd, opcode, pair, 2, NULL, spmd_type(spmd, pair[0]));
}

ValueId spmd_compare(Spmd *spmd, const char *direction, ValueId a, ValueId b) {
    Context *cx = spmd->cx;
    ValueId pair[] = {a, b};
    match_operands(spmd, pair);
    return spmd_op(spmd, OP_COMPARE, pair, 2,
                   LOCAL_ATTRS(spmd, attr_text(cx, KEY_COMPARISON_DIRECTION, str_from(direction))),
                   type_with_element(cx, spmd_type(spmd, pair[0]), spmd->memo->i1));
}

ValueId spmd_select(Spmd *spmd, ValueId condition, ValueId if_true, ValueId if_false) {
    ValueId operands[] = {condition, if_true, if_false};
    match_operands(spmd, operands + 1);
    for (int i = 1; i < 3; i++)
        if (spmd_type(spmd, operands[i])->rank == 0)
            operands[i] = spmd_broadcast(spmd, operands[i], type_shape(spmd_type(spmd, condition)), (Ints){0});
    return spmd_op(spmd, OP_SELECT, operands, 3, NULL, spmd_type(spmd, operands[1]));
}

ValueId spmd_convert(Spmd *spmd, ValueId value, const Element *element) {
    const Type *type = spmd_type(spmd, value);
    if (type->element == element)
        return value;
    return spmd_op(spmd, OP_CONVERT, &value, 1, NULL, type_with_element(spmd->cx, type, element));
}

ValueId spmd_broadcast(Spmd *spmd, ValueId value, Ints shape, Ints dims) {
    Context *cx = spmd->cx;
    const Type *type = spmd_type(spmd, value);
    if (type_has_shape(type, shape) && counts_up(dims))
        return value;
    return spmd_op(spmd, OP_BROADCAST_IN_DIM, &value, 1,
                   LOCAL_ATTRS(spmd, attr_ints(cx, KEY_BROADCAST_DIMENSIONS, dims)),
                   type_tensor(cx, type->element, shape));
}

ValueId spmd_reshape(Spmd *spmd, ValueId value, Ints shape) {
    const Op *producer = graph_producer(spmd->graph, value);
    if (type_has_shape(spmd_type(spmd, value), shape))
        return value;
    if (producer && producer->opcode == OP_RESHAPE && !producer->attrs)
        return spmd_reshape(spmd, producer->operands[0], shape);
    return spmd_op(spmd, OP_RESHAPE, &value, 1, NULL, type_tensor(spmd->cx, spmd_type(spmd, value)->element, shape));
}

ValueId spmd_transpose(Spmd *spmd, ValueId value, Ints permutation) {
    if (counts_up(permutation))
        return value;
    Context *cx = spmd->cx;
    const Type *type = spmd_type(spmd, value);
    int64_t shape[MAX_RANK];
    for (uint32_t d = 0; d < permutation.count; d++)
        shape[d] = type->shape[permutation.items[d]];
    return spmd_op(spmd, OP_TRANSPOSE, &value, 1, LOCAL_ATTRS(spmd, attr_ints(cx, KEY_PERMUTATION, permutation)),
                   type_tensor(cx, type->element, (Ints){shape, permutation.count}));
}

ValueId spmd_concatenate(Spmd *spmd, const ValueId *values, uint32_t count, uint32_t dim) {
    Context *cx = spmd->cx;
    ValueId *kept = NEW_ARRAY(spmd->graph->arena, ValueId, count);
    uint32_t kept_count = 0;
    int64_t size = 0;
    for (uint32_t i = 0; i < count; i++) {
        size += spmd_type(spmd, values[i])->shape[dim];
        if (spmd_type(spmd, values[i])->shape[dim])
            kept[kept_count++] = values[i];
    }
    if (kept_count < 2)
        return kept_count ? kept[0] : values[0];
    return spmd_op(spmd, OP_CONCATENATE, kept, kept_count, LOCAL_ATTRS(spmd, attr_int(cx, KEY_DIMENSION, dim)),
                   type_with_dim(cx, spmd_type(spmd, kept[0]), dim, size));
}

// A list with `number` at `dim` and `otherwise` at each other dimension.
static const Attr *attr_at_dim(Context *cx, AttrKey key, uint32_t rank, uint32_t dim, int64_t number,
                               int64_t otherwise) {
    int64_t items[MAX_RANK];
    for (uint32_t d = 0; d < rank; d++)
        items[d] = d == dim ? number : otherwise;
    return attr_ints(cx, key, (Ints){items, rank});
}

ValueId spmd_slice_dim(Spmd *spmd, ValueId value, uint32_t dim, int64_t start, int64_t limit, int64_t stride) {
    Context *cx = spmd->cx;
    const Type *type = spmd_type(spmd, value);
    int64_t size = ceil_div(limit - start, stride);
    if (size == type->shape[dim])
        return value;
    const Attrs *attrs = LOCAL_ATTRS(spmd, attr_at_dim(cx, KEY_START_INDICES, type->rank, dim, start, 0),
                                     attr_ints(cx, KEY_LIMIT_INDICES, type_shape(type_with_dim(cx, type, dim, limit))),
                                     attr_at_dim(cx, KEY_STRIDES, type->rank, dim, stride, 1));
    return spmd_op(spmd, OP_SLICE, &value, 1, attrs, type_with_dim(cx, type, dim, size));
}

ValueId spmd_pad_dim(Spmd *spmd, ValueId value, ValueId fill, uint32_t dim, int64_t low, int64_t high,
                     int64_t interior) {
    Context *cx = spmd->cx;
    const Type *type = spmd_type(spmd, value);
    int64_t between = interior * int_max(type->shape[dim] - 1, 0), size = low + type->shape[dim] + between + high;
    if (low <= 0 && high <= 0 && between == 0)
        return spmd_slice_dim(spmd, value, dim, -low, size - low, 1);
    ValueId operands[] = {value, fill == NO_ID ? spmd_fill(spmd, type_scalar(cx, type->element), 0) : fill};
    const Attrs *attrs = LOCAL_ATTRS(spmd, attr_at_dim(cx, KEY_EDGE_PADDING_LOW, type->rank, dim, low, 0),
                                     attr_at_dim(cx, KEY_EDGE_PADDING_HIGH, type->rank, dim, high, 0),
                                     attr_at_dim(cx, KEY_INTERIOR_PADDING, type->rank, dim, interior, 0));
    return spmd_op(spmd, OP_PAD, operands, 2, attrs, type_with_dim(cx, type, dim, size));
}

// The start indices of one op must share a type.
static void write_starts(Spmd *spmd, ValueId *operands, const ValueId *starts, uint32_t rank) {
    const Element *element = NULL;
    for (uint32_t d = 0; d < rank; d++)
        if (starts[d] != NO_ID) {
            const Element *own = spmd_type(spmd, starts[d])->element;
            element = element ? wider_element(spmd, element, own) : own;
        }
    element = element ? element : spmd->memo->i32;
    for (uint32_t d = 0; d < rank; d++)
        operands[d] = starts[d] == NO_ID ? spmd_fill(spmd, type_scalar(spmd->cx, element), 0)
                                         : spmd_convert(spmd, starts[d], element);
}

ValueId spmd_dynamic_slice(Spmd *spmd, ValueId value, const ValueId *starts, Ints sizes) {
    Context *cx = spmd->cx;
    const Type *type = spmd_type(spmd, value);
    if (type_has_shape(type, sizes))
        return value;
    ValueId operands[MAX_RANK + 1] = {value};
    write_starts(spmd, operands + 1, starts, type->rank);
    return spmd_op(spmd, OP_DYNAMIC_SLICE, operands, type->rank + 1,
                   LOCAL_ATTRS(spmd, attr_ints(cx, KEY_SLICE_SIZES, sizes)), type_tensor(cx, type->element, sizes));
}

ValueId spmd_dynamic_update(Spmd *spmd, ValueId value, ValueId update, const ValueId *starts) {
    const Type *type = spmd_type(spmd, value);
    if (spmd_type(spmd, update) == type)
        return update;
    ValueId operands[MAX_RANK + 2] = {value, update};
    write_starts(spmd, operands + 2, starts, type->rank);
    return spmd_op(spmd, OP_DYNAMIC_UPDATE_SLICE, operands, type->rank + 2, NULL, type);
}

ValueId spmd_dynamic_slice_dim(Spmd *spmd, ValueId value, uint32_t dim, ValueId start, int64_t size) {
    const Type *result = type_with_dim(spmd->cx, spmd_type(spmd, value), dim, size);
    ValueId starts[MAX_RANK];
    for (uint32_t d = 0; d < MAX_RANK; d++)
        starts[d] = d == dim ? start : NO_ID;
    return spmd_dynamic_slice(spmd, value, starts, type_shape(result));
}

ValueId spmd_barrier(Spmd *spmd, ValueId value) {
    return spmd_op(spmd, OP_OPTIMIZATION_BARRIER, &value, 1, NULL, spmd_type(spmd, value));
}

ValueId spmd_split_dim(Spmd *spmd, ValueId value, uint32_t dim, int64_t outer) {
    const Type *type = spmd_type(spmd, value);
    int64_t shape[MAX_RANK + 1];
    for (uint32_t d = 0; d < type->rank; d++)
        shape[d + (d >= dim)] = d == dim ? type->shape[d] / outer : type->shape[d];
    shape[dim] = outer;
    return spmd_reshape(spmd, value, (Ints){shape, type->rank + 1});
}

ValueId spmd_merge_dims(Spmd *spmd, ValueId value, uint32_t dim) {
    const Type *type = spmd_type(spmd, value);
    int64_t shape[MAX_RANK];
    for (uint32_t d = 0; d + 1 < type->rank; d++)
        shape[d] = d == dim ? type->shape[d] * type->shape[d + 1] : type->shape[d + (d > dim)];
    return spmd_reshape(spmd, value, (Ints){shape, type->rank - 1});
}

ValueId move_dim(Spmd *spmd, ValueId value, uint32_t from, uint32_t to) {
    uint32_t rank = spmd_type(spmd, value)->rank;
    int64_t order[MAX_RANK];
    for (uint32_t d = 0; d < rank; d++) {
        uint32_t among_others = d - (d > to);
        order[d] = d == to ? from : among_others + (among_others >= from);
    }
    return spmd_transpose(spmd, value, (Ints){order, rank});
}

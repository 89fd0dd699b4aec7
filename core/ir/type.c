#include "core/ir/type.h"

#include "core/base/buffer.h"

static const struct {
    const char *name;
    ElementKind kind;
    uint32_t bits;
} ELEMENTS[] = {
    {"f32", ELEMENT_FLOAT, 32},
    {"i32", ELEMENT_SIGNED, 32},
    {"i1", ELEMENT_BOOL, 1},
    {"bf16", ELEMENT_FLOAT, 16},
    {"f16", ELEMENT_FLOAT, 16},
    {"f64", ELEMENT_FLOAT, 64},
    {"i2", ELEMENT_SIGNED, 2},
    {"i4", ELEMENT_SIGNED, 4},
    {"i8", ELEMENT_SIGNED, 8},
    {"i16", ELEMENT_SIGNED, 16},
    {"i64", ELEMENT_SIGNED, 64},
    {"ui2", ELEMENT_UNSIGNED, 2},
    {"ui4", ELEMENT_UNSIGNED, 4},
    {"ui8", ELEMENT_UNSIGNED, 8},
    {"ui16", ELEMENT_UNSIGNED, 16},
    {"ui32", ELEMENT_UNSIGNED, 32},
    {"ui64", ELEMENT_UNSIGNED, 64},
    {"f4E2M1FN", ELEMENT_FLOAT, 4},
    {"f6E2M3FN", ELEMENT_FLOAT, 6},
    {"f6E3M2FN", ELEMENT_FLOAT, 6},
    {"f8E3M4", ELEMENT_FLOAT, 8},
    {"f8E4M3", ELEMENT_FLOAT, 8},
    {"f8E4M3FN", ELEMENT_FLOAT, 8},
    {"f8E4M3FNUZ", ELEMENT_FLOAT, 8},
    {"f8E4M3B11FNUZ", ELEMENT_FLOAT, 8},
    {"f8E5M2", ELEMENT_FLOAT, 8},
    {"f8E5M2FNUZ", ELEMENT_FLOAT, 8},
    {"f8E8M0FNU", ELEMENT_FLOAT, 8},
    {"tf32", ELEMENT_FLOAT, 32},
    {"complex<f32>", ELEMENT_COMPLEX, 64},
    {"index", ELEMENT_SIGNED, 64},
    {"complex<f64>", ELEMENT_COMPLEX, 128},
};

// A quantized type is as wide as its storage type, which is the first number in "!quant.uniform<i8:f32, ...>".
static bool describe_quantized(Str name, Element *element) {
    Str prefix = STR("!quant.uniform<");
    if (!str_starts_with(name, prefix))
        return false;
    size_t at = prefix.size;
    while (at < name.size && (name.data[at] < '0' || name.data[at] > '9'))
        at++;
    element->kind = ELEMENT_QUANTIZED;
    for (; at < name.size && name.data[at] >= '0' && name.data[at] <= '9' && element->bits <= 64; at++)
        element->bits = 10 * element->bits + (uint32_t)(name.data[at] - '0');
    return element->bits > 0 && element->bits <= 64;
}

static bool describe_element(Str name, Element *element) {
    for (size_t i = 0; i < COUNT_OF(ELEMENTS); i++)
        if (str_is(name, ELEMENTS[i].name)) {
            element->kind = ELEMENTS[i].kind;
            element->bits = ELEMENTS[i].bits;
            return true;
        }
    return describe_quantized(name, element);
}

const Element *element_named(Context *cx, Str name) {
    const Element *known = table_get(&cx->elements, name.data, name.size);
    Element element = {0};
    if (known || !describe_element(name, &element))
        return known;
    element.name = arena_str(cx->lasting, name);
    Element *kept = COPY_ARRAY(cx->lasting, &element, 1);
    return *table_slot(cx->lasting, &cx->elements, name.data, name.size) = kept;
}

static const Type *keep(Context *cx, Type type, const void *key, size_t key_size) {
    type.id = cx->types.count;
    Type *kept = COPY_ARRAY(cx->lasting, &type, 1);
    return *table_slot(cx->lasting, &cx->types, key, key_size) = kept;
}

static int64_t count_elements(Context *cx, Ints shape, Place place) {
    int64_t count = 1; // of the sizes that are not zero, so that no product of some dimensions overflows
    FOR_EACH (size, shape) {
        if (*size < 0)
            fail(cx, FAULT_INVALID, "invalid_shape", place, "a dimension has the negative size %lld", (long long)*size);
        if (__builtin_mul_overflow(count, int_max(*size, 1), &count) || count > MAX_ELEMENT_COUNT)
            fail(cx, FAULT_LIMIT, "size_limit", place, "a tensor has more than 2^56 elements; make it smaller");
    }
    return ints_contain(shape, 0) ? 0 : count;
}

const Type *type_tensor_at(Context *cx, const Element *element, Ints shape, Place place) {
    if (shape.count > cx->limits.rank)
        fail(cx, FAULT_LIMIT, "rank_limit", place, "a tensor has rank %u, and the limit is %u; raise --max-rank",
             shape.count, cx->limits.rank);
    // A tensor's key starts with a zero word, which the text that keys any other type cannot.
    int64_t key[MAX_RANK + 2];
    key[0] = 0;
    key[1] = (intptr_t)element;
    for (uint32_t i = 0; i < shape.count; i++)
        key[i + 2] = shape.items[i];
    size_t key_size = (shape.count + 2) * sizeof *key;
    const Type *known = table_get(&cx->types, key, key_size);
    if (known)
        return known;

    Type type = {.kind = TYPE_TENSOR, .rank = shape.count, .element = element};
    type.element_count = count_elements(cx, shape, place);
    type.shape = COPY_ARRAY(cx->lasting, shape.items, shape.count);
    Buffer text = {.arena = cx->lasting};
    buffer_add_text(&text, "tensor<");
    FOR_EACH (size, shape) {
        buffer_add_int(&text, *size);
        buffer_add_char(&text, 'x');
    }
    buffer_add(&text, element->name);
    buffer_add_char(&text, '>');
    type.text = buffer_str(&text);
    return keep(cx, type, key, key_size);
}

const Type *type_tensor(Context *cx, const Element *element, Ints shape) {
    return type_tensor_at(cx, element, shape, NOWHERE);
}

static const Type *type_spelled(Context *cx, Type type) {
    const Type *known = table_get(&cx->types, type.text.data, type.text.size);
    if (known)
        return known;
    type.text = arena_str(cx->lasting, type.text);
    type.members = COPY_ARRAY(cx->lasting, type.members, type.member_count);
    return keep(cx, type, type.text.data, type.text.size);
}

const Type *type_token(Context *cx) {
    return type_spelled(cx, (Type){.kind = TYPE_TOKEN, .text = STR("!stablehlo.token")});
}

const Type *type_opaque(Context *cx, Str text) {
    return type_spelled(cx, (Type){.kind = TYPE_OPAQUE, .text = text});
}

const Type *type_tuple(Context *cx, const Type *const *members, uint32_t count) {
    Buffer text = {.arena = cx->arena};
    buffer_add_text(&text, "tuple<");
    for (uint32_t i = 0; i < count; i++) {
        buffer_add_text(&text, i ? ", " : "");
        buffer_add(&text, members[i]->text);
    }
    buffer_add_char(&text, '>');
    Type type = {.kind = TYPE_TUPLE, .members = members, .member_count = count, .text = buffer_str(&text)};
    return type_spelled(cx, type);
}

const Type *type_scalar(Context *cx, const Element *element) {
    if (!element->scalar)
        ((Element *)element)->scalar = type_tensor(cx, element, (Ints){0});
    return element->scalar;
}

const Type *type_with_element(Context *cx, const Type *tensor, const Element *element) {
    return element == tensor->element ? tensor : type_tensor(cx, element, type_shape(tensor));
}

const Type *type_with_dim(Context *cx, const Type *tensor, uint32_t dim, int64_t size) {
    int64_t shape[MAX_RANK];
    memcpy(shape, tensor->shape, tensor->rank * sizeof *shape);
    shape[dim] = size;
    return type_tensor(cx, tensor->element, (Ints){shape, tensor->rank});
}

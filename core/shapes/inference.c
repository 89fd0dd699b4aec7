#include "core/shapes/inference.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

void reject(const Inference *in, const char *format, ...) {
    char message[sizeof in->cx->fault.detail];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    fail(in->cx, FAULT_INVALID, "invalid_op", op_place(in->op), "%.*s: %s", STR_ARG(op_name(in->op)), message);
}

const char *describe_ints(const Inference *in, Ints list) {
    Buffer text = {.arena = in->cx->arena};
    buffer_add_char(&text, '[');
    for (uint32_t i = 0; i < list.count && i < MAX_RANK; i++)
        buffer_format(&text, "%s%" PRId64, i ? ", " : "", list.items[i]);
    buffer_add_text(&text, list.count > MAX_RANK ? ", ...]" : "]");
    return buffer_str(&text).data;
}

bool elements_agree(const Element *a, const Element *b) {
    return a == b || (a->kind == ELEMENT_QUANTIZED && b->kind == ELEMENT_QUANTIZED);
}

bool types_agree(const Type *a, const Type *b) {
    return a == b || (a->element && b->element && elements_agree(a->element, b->element) && type_same_shape(a, b));
}

const Element *real_element(const Inference *in, const Element *element) {
    if (element->kind != ELEMENT_COMPLEX)
        return element;
    return element_named(in->cx, element->bits == 64 ? STR("f32") : STR("f64"));
}

const Element *complex_element(const Inference *in, const Element *part) {
    REQUIRE(in, str_is(part->name, "f32") || str_is(part->name, "f64"),
            "complex numbers are made of f32 or f64, not %s; convert the operand", part->name.data);
    return element_named(in->cx, part->bits == 32 ? STR("complex<f32>") : STR("complex<f64>"));
}

const Type *scalar_named(const Inference *in, const char *element) {
    return type_scalar(in->cx, element_named(in->cx, str_from(element)));
}

void add_result(Inference *in, const Type *type) {
    VEC_PUSH(in->cx->arena, in->results, type);
}

void add_tensor_result(Inference *in, const Element *element, Ints shape) {
    add_result(in, type_tensor_at(in->cx, element, shape, op_place(in->op)));
}

Ints stated_shape(const Inference *in) {
    REQUIRE(in, in->stated.shape, "its result must be a tensor whose shape is stated");
    return *in->stated.shape;
}

const Element *stated_element(const Inference *in, const Element *otherwise) {
    REQUIRE(in, in->stated.element || otherwise, "its result must be a tensor whose dtype is stated");
    return in->stated.element ? in->stated.element : otherwise;
}

void require_kinds(const Inference *in, const Type *tensor, unsigned kinds, const char *role) {
    static const char *const NAMES[] = {[ELEMENT_BOOL] = "boolean",
                                        [ELEMENT_SIGNED] = "signed integer",
                                        [ELEMENT_UNSIGNED] = "unsigned integer",
                                        [ELEMENT_FLOAT] = "floating-point",
                                        [ELEMENT_COMPLEX] = "complex"};
    if (kinds >> tensor->element->kind & 1)
        return;
    Buffer allowed = {.arena = in->cx->arena};
    for (size_t kind = 0; kind < COUNT_OF(NAMES); kind++)
        if (kinds >> kind & 1)
            buffer_format(&allowed, "%s%s", allowed.size ? " or " : "", NAMES[kind]);
    reject(in, "%s must have %s elements, not %s", role, buffer_str(&allowed).data, tensor->element->name.data);
}

void require_same_element(const Inference *in, uint32_t operand, uint32_t other) {
    const Type *a = operand_type(in, operand), *b = operand_type(in, other);
    REQUIRE(in, elements_agree(a->element, b->element),
            "operand %u is %s and operand %u is %s; convert one to the other's element type", operand, a->text.data,
            other, b->text.data);
}

void require_same_shape(const Inference *in, uint32_t operand, uint32_t other) {
    const Type *a = operand_type(in, operand), *b = operand_type(in, other);
    REQUIRE(in, type_same_shape(a, b),
            "operand %u is %s and operand %u is %s; give them one shape, as with broadcast_in_dim", operand,
            a->text.data, other, b->text.data);
}

void require_scalar(const Inference *in, uint32_t operand, const char *role) {
    const Type *type = operand_type(in, operand);
    REQUIRE(in, type->rank == 0, "operand %u, %s, must be a scalar, not %s", operand, role, type->text.data);
}

const Attr *required_attr(const Inference *in, AttrKey key) {
    const Attr *attr = attrs_find(in->op->attrs, key);
    REQUIRE(in, attr, "it needs the attribute %s", key_name(key));
    return attr;
}

int64_t required_int(const Inference *in, AttrKey key) {
    return ints_at(required_attr(in, key)->ints, 0, 0);
}

Ints required_list(const Inference *in, AttrKey key, uint32_t count, int64_t least) {
    Ints list = required_attr(in, key)->ints;
    REQUIRE(in, list.count == count, "%s must have %u entries, not %u", key_name(key), count, list.count);
    FOR_EACH (item, list)
        REQUIRE(in, *item >= least && *item <= MAX_ELEMENT_COUNT,
                "%s is %s; each entry must be from %" PRId64 " to 2^56", key_name(key), describe_ints(in, list), least);
    return list;
}

Ints optional_list(const Inference *in, AttrKey key, uint32_t count, int64_t least) {
    return attrs_ints(in->op->attrs, key).count ? required_list(in, key, count, least) : (Ints){0};
}

int required_case(const Inference *in, AttrKey key, const char *cases) {
    Str text = required_attr(in, key)->text;
    const char *at = cases;
    for (int index = 0; *at; index++) {
        Str known = {at, strcspn(at, ",")};
        if (str_equal(known, text))
            return index;
        at += known.size + strspn(at + known.size, ", ");
    }
    reject(in, "%s must be one of %s, not '%.*s'", key_name(key), cases, STR_ARG(text));
}

static void require_dim_exists(const Inference *in, AttrKey key, int64_t dim, uint32_t rank) {
    REQUIRE(in, dim >= 0 && dim < rank,
            "%s names dimension %" PRId64 " of a tensor of rank %u; dimensions count from 0", key_name(key), dim, rank);
}

uint32_t required_dim(const Inference *in, AttrKey key, uint32_t rank) {
    int64_t dim = required_int(in, key);
    require_dim_exists(in, key, dim, rank);
    return (uint32_t)dim;
}

Ints claim_dims(const Inference *in, AttrKey key, uint32_t rank, DimSet *taken) {
    Ints dims = attrs_ints(in->op->attrs, key);
    FOR_EACH (dim, dims) {
        require_dim_exists(in, key, *dim, rank);
        REQUIRE(in, !dims_contain(*taken, *dim),
                "%s names dimension %" PRId64 ", which is already in use; name it once", key_name(key), *dim);
        *taken |= (DimSet)1 << *dim;
    }
    return dims;
}

int64_t padded_size(const Inference *in, int64_t size, int64_t step, int64_t low, int64_t high) {
    int64_t span = 0;
    REQUIRE(in, size == 0 || (!__builtin_mul_overflow(size - 1, step, &span) && span < MAX_ELEMENT_COUNT),
            "a dimension of size %" PRId64 " would be spread over more than 2^56 elements; dilate it less", size);
    return span + (size > 0) + low + high;
}

// Types are interned: equal types are one pointer.
#ifndef SHARDD_IR_TYPE_H
#define SHARDD_IR_TYPE_H

#include "core/base/context.h"

typedef enum {
    ELEMENT_BOOL,
    ELEMENT_SIGNED,
    ELEMENT_UNSIGNED,
    ELEMENT_FLOAT,
    ELEMENT_COMPLEX,
    ELEMENT_QUANTIZED,
} ElementKind;

typedef struct {
    Str name; // as MLIR spells it: "i1", "ui8", "bf16", "f8E4M3FN", "complex<f32>"
    ElementKind kind;
    uint32_t bits;
    const struct Type *scalar; // once type_scalar has been asked for it
} Element;

typedef enum { TYPE_TENSOR, TYPE_TOKEN, TYPE_TUPLE, TYPE_OPAQUE } TypeKind;

typedef struct Type {
    TypeKind kind;
    uint32_t rank; // 0 unless a tensor
    const int64_t *shape;
    const Element *element; // NULL unless a tensor
    int64_t element_count;  // at most MAX_ELEMENT_COUNT, as is each dimension
    const struct Type *const *members;
    uint32_t member_count;
    uint32_t id; // dense, for side tables
    Str text;    // as MLIR spells it
} Type;

// Leaves room to multiply by an element's bytes, and to add padding.
#define MAX_ELEMENT_COUNT ((int64_t)1 << 56)

// NULL if StableHLO has no such element type.
const Element *element_named(Context *cx, Str name);

// Fails at `place` if a size is negative, or if the rank or the size is past its limit.
const Type *type_tensor_at(Context *cx, const Element *element, Ints shape, Place place);
const Type *type_tensor(Context *cx, const Element *element, Ints shape);
const Type *type_token(Context *cx);
const Type *type_tuple(Context *cx, const Type *const *members, uint32_t count);
const Type *type_opaque(Context *cx, Str text);

const Type *type_scalar(Context *cx, const Element *element);
const Type *type_with_element(Context *cx, const Type *tensor, const Element *element);
const Type *type_with_dim(Context *cx, const Type *tensor, uint32_t dim, int64_t size);

static inline Ints type_shape(const Type *type) {
    return (Ints){type->shape, type->rank};
}

// As an element is spelled in a literal.
static inline int64_t element_bytes(const Element *element) {
    return (element->bits + 7) / 8;
}

// In memory and on a link, elements of 2 or 4 bits share a byte.
static inline bool element_is_packed(const Element *element) {
    return element->bits == 2 || element->bits == 4;
}

static inline double element_packed_bytes(const Element *element) {
    return element_is_packed(element) ? element->bits / 8.0 : (double)element_bytes(element);
}

// 0 for what is not a tensor.
static inline int64_t type_bytes(const Type *type) {
    if (type->element && element_is_packed(type->element))
        return ceil_div(type->element_count * type->element->bits, 8);
    return type->element ? type->element_count * element_bytes(type->element) : 0;
}

#endif

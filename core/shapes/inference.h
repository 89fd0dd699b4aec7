// The state of inferring one op's results, and the checks that many ops share. A failed check ends the job with a
// message that names the op.
#ifndef SHARDD_SHAPES_INFERENCE_H
#define SHARDD_SHAPES_INFERENCE_H

#include "core/ir/same_shape.h"
#include "core/shapes/shapes.h"

typedef struct {
    Context *cx;
    const Graph *graph;
    const Op *op;
    StatedResult stated;
    TypeList results;
} Inference;

// A shape under construction. Two operands' dimensions fit, so that only the finished type checks the rank.
typedef struct {
    int64_t sizes[2 * MAX_RANK + 1];
    uint32_t rank;
} Shape;

typedef uint64_t DimSet;

// Sets of element kinds. Quantized types pass wherever floats do.
enum {
    KINDS_BOOL = 1 << ELEMENT_BOOL,
    KINDS_SIGNED = 1 << ELEMENT_SIGNED,
    KINDS_INTEGER = KINDS_SIGNED | 1 << ELEMENT_UNSIGNED,
    KINDS_FLOAT = 1 << ELEMENT_FLOAT | 1 << ELEMENT_QUANTIZED,
    KINDS_COMPLEX = 1 << ELEMENT_COMPLEX,
    KINDS_INEXACT = KINDS_FLOAT | KINDS_COMPLEX,
    KINDS_NUMBER = KINDS_INTEGER | KINDS_INEXACT,
    KINDS_ANY = KINDS_BOOL | KINDS_NUMBER,
};

_Noreturn void reject(const Inference *in, const char *format, ...) __attribute__((format(printf, 2, 3)));
// The message's arguments are evaluated only on failure.
#define REQUIRE(in, condition, ...) ((condition) ? (void)0 : reject(in, __VA_ARGS__))
// For messages: [2, 3]
const char *describe_ints(const Inference *in, Ints list);

static inline const char *key_name(AttrKey key) {
    return ATTR_INFO[key].name.data;
}

static inline const Type *operand_type(const Inference *in, uint32_t index) {
    return graph_type(in->graph, in->op->operands[index]);
}

static inline Ints shape_ints(const Shape *shape) {
    return (Ints){shape->sizes, shape->rank};
}

static inline bool dims_contain(DimSet set, int64_t dim) {
    return set >> dim & 1;
}

static inline void shape_append(Shape *shape, Ints sizes) {
    FOR_EACH (size, sizes)
        shape->sizes[shape->rank++] = *size;
}

static inline void shape_append_others(Shape *shape, const Type *type, DimSet left_out) {
    for (uint32_t dim = 0; dim < type->rank; dim++)
        if (!dims_contain(left_out, dim))
            shape->sizes[shape->rank++] = type->shape[dim];
}

// Equal, or both quantized: ops may rescale those.
bool elements_agree(const Element *a, const Element *b);
bool types_agree(const Type *a, const Type *b);
// The type of a complex number's parts; any other type as it is.
const Element *real_element(const Inference *in, const Element *element);
const Element *complex_element(const Inference *in, const Element *part);
const Type *scalar_named(const Inference *in, const char *element);

void add_result(Inference *in, const Type *type);
void add_tensor_result(Inference *in, const Element *element, Ints shape);
Ints stated_shape(const Inference *in);
// With no `otherwise`, the element type must be stated.
const Element *stated_element(const Inference *in, const Element *otherwise);

void require_kinds(const Inference *in, const Type *tensor, unsigned kinds, const char *role);
void require_same_element(const Inference *in, uint32_t operand, uint32_t other);
void require_same_shape(const Inference *in, uint32_t operand, uint32_t other);
void require_scalar(const Inference *in, uint32_t operand, const char *role);

const Attr *required_attr(const Inference *in, AttrKey key);
int64_t required_int(const Inference *in, AttrKey key);
// A list of exactly `count` numbers in [least, MAX_ELEMENT_COUNT]. An optional one may also be missing or empty.
Ints required_list(const Inference *in, AttrKey key, uint32_t count, int64_t least);
Ints optional_list(const Inference *in, AttrKey key, uint32_t count, int64_t least);
// The place of the attribute's case among `cases`, which are separated by ", ".
int required_case(const Inference *in, AttrKey key, const char *cases);
uint32_t required_dim(const Inference *in, AttrKey key, uint32_t rank);
// Adds the attribute's dimensions, if it is there, to `taken`. They must be below `rank`, and new.
Ints claim_dims(const Inference *in, AttrKey key, uint32_t rank, DimSet *taken);

// The size of a dimension with `step - 1` elements put between each two, and `low` and `high` at its ends.
int64_t padded_size(const Inference *in, int64_t size, int64_t step, int64_t low, int64_t high);

#endif

// Comparing shapes. Whole types are compared by their pointers.
#ifndef SHARDD_IR_SAME_SHAPE_H
#define SHARDD_IR_SAME_SHAPE_H

#include "core/ir/type.h"

static inline bool type_has_shape(const Type *type, Ints shape) {
    return ints_equal(type_shape(type), shape);
}

static inline bool type_same_shape(const Type *a, const Type *b) {
    return a == b || type_has_shape(a, type_shape(b));
}

#endif

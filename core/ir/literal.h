// The text of single elements, as it stands inside dense<...>.
#ifndef SHARDD_IR_LITERAL_H
#define SHARDD_IR_LITERAL_H

#include "core/ir/ops.h"
#include "core/ir/type.h"

// A whole number that the element type can hold; for i1, whether it is not 0.
Str literal_whole(Arena *arena, const Element *element, int64_t number);
// The least or the greatest value: an infinity, where the type has them.
Str literal_extreme(Arena *arena, const Element *element, bool greatest);
// What add, multiply, minimum, maximum, and, or or xor leaves unchanged.
Str literal_identity(Arena *arena, const Element *element, Opcode combiner);

#endif

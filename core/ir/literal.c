#include "core/ir/literal.h"

// MLIR has no word for infinity, so floats are given by their bits.
static const struct {
    const char *name, *least, *greatest;
} FLOAT_EXTREMES[] = {
    {"f32", "0xFF800000", "0x7F800000"},
    {"bf16", "0xFF80", "0x7F80"},
    {"f16", "0xFC00", "0x7C00"},
    {"f64", "0xFFF0000000000000", "0x7FF0000000000000"},
    {"tf32", "0x7FC00", "0x3FC00"},
    {"f8E5M2", "0xFC", "0x7C"},
    {"f8E4M3", "0xF8", "0x78"},
    {"f8E3M4", "0xF0", "0x70"},
    {"f8E4M3FN", "0xFE", "0x7E"},
    {"f8E8M0FNU", "0x00", "0xFE"},
    {"complex<f32>", "(0xFF800000,0xFF800000)", "(0x7F800000,0x7F800000)"},
    {"complex<f64>", "(0xFFF0000000000000,0xFFF0000000000000)", "(0x7FF0000000000000,0x7FF0000000000000)"},
};

Str literal_whole(Arena *arena, const Element *element, int64_t number) {
    if (element->kind == ELEMENT_BOOL)
        return number ? STR("true") : STR("false");
    if (number == 0 && str_is(element->name, "f8E8M0FNU"))
        return STR("0x00"); // it has no zero, and this is the nearest
    if (element->kind == ELEMENT_COMPLEX)
        return arena_format(arena, "(%lld.0,0.0)", (long long)number);
    return arena_format(arena, "%lld%s", (long long)number, element->kind == ELEMENT_FLOAT ? ".0" : "");
}

Str literal_extreme(Arena *arena, const Element *element, bool greatest) {
    for (size_t i = 0; i < COUNT_OF(FLOAT_EXTREMES); i++)
        if (str_is(element->name, FLOAT_EXTREMES[i].name))
            return str_from(greatest ? FLOAT_EXTREMES[i].greatest : FLOAT_EXTREMES[i].least);
    unsigned long long all_bits = UINT64_MAX >> (64 - element->bits);
    switch (element->kind) {
    case ELEMENT_BOOL:
        return literal_whole(arena, element, greatest);
    case ELEMENT_FLOAT: // in the remaining types every pattern of magnitude bits is a number
        return arena_format(arena, "0x%llX", all_bits >> greatest);
    case ELEMENT_UNSIGNED:
        return arena_format(arena, "%llu", greatest ? all_bits : 0);
    default:
        return arena_format(arena, "%s%llu", greatest ? "" : "-", (all_bits >> 1) + !greatest);
    }
}

Str literal_identity(Arena *arena, const Element *element, Opcode combiner) {
    if (combiner == OP_MINIMUM || combiner == OP_MAXIMUM)
        return literal_extreme(arena, element, combiner == OP_MINIMUM);
    if (combiner == OP_AND)
        return element->kind == ELEMENT_SIGNED ? STR("-1") : literal_extreme(arena, element, true);
    return literal_whole(arena, element, combiner == OP_MULTIPLY);
}

#include "core/ir/ops.h"

const OpInfo OP_INFO[OPCODE_COUNT] = {
#define OP(id, name, family, operands, results, regions, traits)                                                       \
    {{name, sizeof(name) - 1}, FAMILY_##family, operands, results, regions, traits},
#include "core/ir/ops.def"
#undef OP
};

const uint8_t OP_FAMILIES[OPCODE_COUNT] = {
#define OP(id, name, family, ...) FAMILY_##family,
#include "core/ir/ops.def"
#undef OP
};

Opcode opcode_named(Str name) {
    for (int opcode = OP_UNKNOWN + 1; opcode < OPCODE_COUNT; opcode++)
        if (str_equal(OP_INFO[opcode].name, name))
            return (Opcode)opcode;
    return OP_UNKNOWN;
}

// The table of ops. A stage that needs more keys a table of its own by opcode or family.
#ifndef SHARDD_IR_OPS_H
#define SHARDD_IR_OPS_H

#include <stdint.h>

#include "core/base/str.h"

typedef enum {
#define OP(id, ...) OP_##id,
#include "core/ir/ops.def"
#undef OP
    OPCODE_COUNT
} Opcode;

typedef enum {
    FAMILY_ELEMENTWISE,
    FAMILY_SOURCE,
    FAMILY_SHAPE,
    FAMILY_INDEXING,
    FAMILY_CONTRACTION,
    FAMILY_REDUCTION,
    FAMILY_ALGORITHM,
    FAMILY_DATA_FLOW,
    FAMILY_CALL,
    FAMILY_TERMINATOR,
    FAMILY_MARKER,
    FAMILY_COLLECTIVE,
    FAMILY_OPAQUE,
    FAMILY_COUNT
} OpFamily;

enum {
    ANY = -1,
    TRAIT_EFFECT = 1,      // it must run even if nothing uses its results
    TRAIT_SCALAR_BODY = 2, // its regions are combiners or comparators, which are never sharded
    TRAIT_REWRITTEN = 4,   // the reader turns it into other ops, so no later stage meets it
};

typedef struct {
    Str name;
    OpFamily family;
    int operands, results, regions;
    unsigned traits;
} OpInfo;

extern const OpInfo OP_INFO[OPCODE_COUNT];
// The families once more, close together, as every pass over a graph reads them.
extern const uint8_t OP_FAMILIES[OPCODE_COUNT];

// OP_UNKNOWN if no op has this full name. It searches the whole table, so cache the answer.
Opcode opcode_named(Str name);

#endif

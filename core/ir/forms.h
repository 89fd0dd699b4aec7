// Ops are of one form if they differ only in which values they read and make: their signatures are equal. Models
// repeat their layers, so a stage works an answer out once for a form, and keeps it in an array.
#ifndef SHARDD_IR_FORMS_H
#define SHARDD_IR_FORMS_H

#include "core/ir/graph.h"

typedef uint32_t FormId;

// A loop, a branch or a call has a form to itself.
struct Forms {
    const FormId *of_op;
    uint32_t count;
    const OpId *examples; // an op of each form
    bool has_opcode[OPCODE_COUNT], has_effect;
};

// The graph's own `forms` if it has them; else new ones, in `arena`.
const Forms *graph_forms(Arena *arena, const Graph *graph);

// False only if it has none. That spares most graphs the search for a rare op.
static inline bool graph_may_have(const Graph *graph, Opcode opcode) {
    return !graph->forms || graph->forms->has_opcode[opcode];
}

#endif

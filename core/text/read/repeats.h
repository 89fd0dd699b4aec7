// Models repeat their layers, so most ops are written as an earlier one was, but for the names of their values.
#ifndef SHARDD_TEXT_READ_REPEATS_H
#define SHARDD_TEXT_READ_REPEATS_H

#include "core/text/read/draft.h"

// The meaning of the text after an op's operands.
struct Tail {
    const Attr *head;       // the attribute before the operands, if any
    uint32_t operand_count; // which some forms' types depend on
    uint32_t last_seen;     // in the reader's history
    size_t size;
    OpFacts facts;

    // The whole text of one such op, cut at its names: "%1 = add %a, %b : T" gives " = add ", ", " and " : T".
    const Str *pieces;    // or NULL
    Op model;             // what such an op is, if there are pieces
    RegionId combiner;    // of the latest
    uint32_t name_offset; // of the op's name, in the first
    uint32_t longest;     // that such a text can be
};

// Whether what follows could not be more of the same op, put on a later line.
static inline bool at_end_of_op(const Scanner *s) {
    char next = scan_peek(s);
    return next == '%' || next == '"' || next == '}' || char_is(next, CHAR_LETTER);
}

// For an op that has just been read up to its location, and whose name stands at `name`.
void repeats_note(Reader *r, const OpDraft *draft, Tail *tail, const char *name);

#endif

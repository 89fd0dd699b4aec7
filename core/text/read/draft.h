// An op while it is being read. Its pretty and its generic form fill in the same draft.
#ifndef SHARDD_TEXT_READ_DRAFT_H
#define SHARDD_TEXT_READ_DRAFT_H

#include "core/text/read/reader.h"

typedef struct {
    ValueName name;
    uint32_t count;
    Place place;
} ResultName;

// Shardings for several values. An empty list that is written must fit, unlike one that is left out.
typedef struct {
    ShardingList list;
    bool written;
} OptionalShardings;

// What an op's text says besides its operands and regions.
typedef struct {
    TypeList operand_types, result_types;
    OptionalShardings shardings; // of the results
    const Attrs *attrs;
    Opcode combiner; // that a reduce `applies`, or OP_UNKNOWN
} OpFacts;

// The name that an op is written with.
typedef struct {
    Str name;
    Opcode opcode;
    bool is_sdy_collective; // read as the reshard that it carries out
    bool is_mhlo;           // read as the op that it stands for
    Table tails[2];         // by the text after the operands, in pretty and in generic form
} OpSpelling;

enum { MOST_REPEATED_OPERANDS = 6 };

// There is one for each depth, used again and again so that its lists keep their room.
struct OpDraft {
    OpSpelling *spelling;
    Opcode opcode;
    Place place;
    VEC(ResultName) result_names;
    VEC(ValueId) operands;
    VEC(RegionId) regions;
    AttrList attrs;
    OptionalShardings in_shardings;
    const Type *value_type; // of a constant's elements
    OpFacts facts;
    Str value_texts[MOST_REPEATED_OPERANDS]; // of its first operands, in the order of the text
    uint32_t values_read;
    OpDraft *inner;
};

#define REJECT_OP(r, draft, format, ...)                                                                               \
    fail((r)->cx, FAULT_INVALID, "invalid_op", (draft)->place, "%.*s: " format, STR_ARG((draft)->spelling->name),      \
         ##__VA_ARGS__)

static inline void draft_add_attr(Reader *r, OpDraft *draft, const Attr *attr) {
    VEC_PUSH(r->scratch, draft->attrs, attr);
}

// operations.c

// %name or %name#1
ValueId parse_value(Reader *r);
void parse_operand(Reader *r, OpDraft *draft);
// (%a, %b)
void parse_operand_list(Reader *r, OpDraft *draft);
void parse_op_region(Reader *r, OpDraft *draft, const ArgumentList *arguments);
// An op's name in the pretty form.
OpSpelling *parse_op_spelling(Reader *r);

// pretty.c: everything before the operands' end, and everything after.

void parse_pretty_head(Reader *r, OpDraft *draft);
void parse_pretty_tail(Reader *r, OpDraft *draft);

// pretty_regions.c: the tails of the ops with regions.

void parse_while(Reader *r, OpDraft *draft);
void parse_reduce_operands(Reader *r, OpDraft *draft);
void parse_reduce(Reader *r, OpDraft *draft);
// The region that `applies stablehlo.add` stands for.
RegionId add_combiner(Reader *r, Opcode opcode, ValueId input, Place place);
void parse_sdy_computation(Reader *r, OpDraft *draft);
void parse_scan(Reader *r, OpDraft *draft);

// op_attributes.c

// {name = value, ...}, if it is there.
void parse_op_attributes(Reader *r, OpDraft *draft);
// The shardings of the op's results, or of its inputs, to be filled in once.
ShardingList *draft_shardings(Reader *r, OpDraft *draft, OptionalShardings *which);
void parse_result_sharding(Reader *r, OpDraft *draft);
// As the pretty form spells the value: 1, true, [1, 2], [[1, 2]], LT.
void parse_bare_attribute(Reader *r, OpDraft *draft, AttrKey key);
// The value of mhlo.topk's `largest`, which must be true.
void parse_largest(Reader *r, const OpDraft *draft);
// [b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f]
void parse_convolution_layout(Reader *r, OpDraft *draft);

#endif

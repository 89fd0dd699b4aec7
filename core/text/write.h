// What the files of the module writer share.
#ifndef SHARDD_TEXT_WRITE_H
#define SHARDD_TEXT_WRITE_H

#include "core/ir/forms.h"
#include "core/text/text.h"

// The text that all ops with one opcode and one set of attributes have in common:
//   results = HEAD operands TAIL {ATTRIBUTES} : types
typedef struct {
    Str head, tail, attributes;
} OpText;

enum { MOST_PATTERN_OPERANDS = 8 };

// A named computation that is written as a call.
typedef struct {
    Str name;
    const Op *op;
} Callee;

typedef struct {
    Context *cx;
    Arena *scratch;
    Buffer *out;
    Escape escape;  // or NULL
    size_t escaped; // how much of `out` is in its final form
    Str line_start; // a line end and the deepest indent, in their final form
    const Graph *graph;
    const WrittenShardings *shardings; // or NULL
    const Mesh *default_mesh;          // with `shardings`: the one that they use, or NULL if there is none
    ValueId first_argument;            // of the function being written
    uint32_t argument_count, depth;
    const Forms *forms;
    Table patterns;                                                                    // by form and sharding
    struct LatestPattern *latest;                                                      // by form
    size_t operand_starts[MOST_PATTERN_OPERANDS], operand_ends[MOST_PATTERN_OPERANDS]; // in `out`, of the last op
    const Sharding *replicated[MAX_RANK + 1];                                          // on the default mesh, by rank
    Table op_texts, device_lists, known_meshes;
    VEC(Str) sharding_texts; // by the sharding's id
    VEC(const Mesh *) meshes;
    Buffer aliases;
    VEC(Callee) callees;
    Table symbols; // the names that a callee cannot have
    uint32_t symbol_suffix;
} Writer;

#define PUT(out, literal) buffer_add(out, STR(literal))

// Shardy's pipeline rejects a module that already has named computations, so one that is meant for it has calls.
static inline bool is_written_as_call(const Writer *writer, const Op *op) {
    return writer->shardings && op->opcode == OP_NAMED_COMPUTATION;
}

// Brings what has been written since the last call into its final form.
static inline void writer_settle(Writer *writer) {
    if (writer->escape && writer->escaped < writer->out->size)
        writer->escape(writer->out, writer->escaped);
    writer->escaped = writer->out->size;
}

// write.c
// Has the module define a private function with the op's body, and returns its name.
Str declare_callee(Writer *writer, const Op *op);

// write_attrs.c
// [1, 2]
void write_int_list(Buffer *out, Ints list);
// @name, in quotes if it needs them.
void write_symbol(Buffer *out, Str name);
// {"x", "y"}, from an attribute of strings or NULL.
void write_string_set(Buffer *out, const Attr *strings);
// The entries of a dictionary, without its braces. The opcode says which structure holds the dimension numbers.
Str attributes_text(Writer *writer, Opcode opcode, const Attrs *attrs);

// write_shardings.c
// Has the module declare the mesh, if it has a name.
void declare_mesh(Writer *writer, const Mesh *mesh);
// <["x"=2]>
void write_mesh(Buffer *out, const Mesh *mesh);
// <@mesh, [{"x"}, {}]>
void write_sharding(Writer *writer, const Sharding *sharding);
void write_rule(Buffer *out, const Rule *rule);
const Sharding *sharding_for_none(Writer *writer, const Value *value);

// The sharding to write for a value, or NULL.
static inline const Sharding *written_sharding(Writer *writer, ValueId id) {
    const Value *value = graph_value(writer->graph, id);
    const Sharding *sharding = writer->shardings ? writer->shardings->values[id] : value->sharding;
    return sharding || !writer->default_mesh || !value->type->rank ? sharding : sharding_for_none(writer, value);
}

// The first that is written for these values, or NULL if none is or if their types allow none.
const Sharding *first_written_sharding(Writer *writer, ValueId first, uint32_t count);
// [<...>, <...>]; values with no sharding get an empty one on the mesh of the first that has one.
void write_value_shardings(Writer *writer, ValueId first, uint32_t count);

// write_syntax.c
// Whether the op is written as "name"(operands) (regions) {attributes} : types.
bool is_written_generic(Opcode opcode);
const OpText *op_text(Writer *writer, const Op *op);

// write_ops.c
// %3: tensor<f32>
void write_argument(Writer *writer, ValueId value);
// ` loc("name")`, if the source has a name.
void write_name(Buffer *out, const Source *source);
// The op that a reduce's region consists of, if the short form can say so; else NULL.
const Op *simple_combiner(const Graph *graph, const Op *reduce);
// What follows the names of its results, but for its location.
void write_op(Writer *writer, const Op *op);

// write_lines.c
void write_value(Writer *writer, ValueId value);
void start_line(Writer *writer);
// The region's ops, each on a line of its own, and then its closing brace.
void write_region_body(Writer *writer, RegionId region);

#endif

// What the parts of the module parser share. It descends recursively, straight from the text into a Graph.
#ifndef SHARDD_TEXT_READ_READER_H
#define SHARDD_TEXT_READ_READER_H

#include "core/shapes/shapes.h"
#include "core/text/read/names.h"
#include "core/text/read/scanner.h"
#include "core/text/text.h"

typedef VEC(const Attr *) AttrList;
typedef VEC(const Sharding *) ShardingList;

typedef struct {
    Source source; // first, so that an op can point here before the location's alias is defined
    bool in_library;
} Location;

// #name or !name.
typedef struct {
    Str name;
    Str text; // with other aliases expanded; NULL data until it is defined
    Cursor definition;
    Location *location;
    Place first_use;
    const Attr *decoded;    // spares reading a long device list for each use
    const Type *value_type; // if `decoded` is a constant
} Alias;

typedef struct {
    Str name;
    Place place;
    const Type *type;
    const Source *source;
} Argument;

typedef VEC(Argument) ArgumentList;
typedef struct OpDraft OpDraft;
typedef struct Tail Tail;

// The request's mesh, and what it takes the place of. All but `given` have no name.
typedef struct {
    const Mesh *given;    // or NULL
    const Mesh *replaced; // every mesh that equals it becomes `given`; known only on a second reading
    const Mesh *namesake; // what the module declares under the same name
    const Mesh *similar;  // a mesh whose axes `given` has too
    bool has_other_similar, is_used;
} MeshRequest;

typedef struct {
    Context *cx;
    Scanner *s;
    Graph *graph;
    Arena *scratch;
    uint32_t depth;

    ValueNames names;
    RegionId region;     // that ops are added to
    OpDraft *draft;      // of the innermost op being read
    VEC(Tail *) history; // of the ops so far
    uint32_t replayed;   // the place in it that most likely comes again next
    VEC(OpId) first_ops; // all but those whose text repeats that of an earlier op, and so need no checks of their own
    Table op_spellings;  // by name
    Table types, dynamic_types, port_shardings, groups; // by text
    bool is_round_trip;                                 // some frontend attribute is one of xla.sdy.*

    Table aliases;
    VEC(Alias *) awaited_locations;
    size_t expansion_left; // bytes that uses of aliases may still stand for

    Table meshes; // by symbol
    bool looked_ahead_for_meshes;
    MeshRequest request;

    VEC(int64_t) ints;
} Reader;

static inline void reader_descend(Reader *r) {
    context_check_nesting(r->cx, ++r->depth, scan_place(r->s));
}

static inline void reader_ascend(Reader *r) {
    r->depth--;
}

enum { LONGEST_CACHED_TEXT = 256 };

// What `text`, which is at the cursor, meant before. If it is known, steps over it.
static inline const void *reader_recall(Reader *r, const Table *cache, Str text) {
    const void *known = text.size ? table_get(cache, text.data, text.size) : NULL;
    if (known)
        scan_advance(r->s, text.size);
    return known;
}

// Keeps `meaning` if it was just read from exactly `text`, on one line. Returns it.
static inline const void *reader_remember(Reader *r, Table *cache, Str text, const void *meaning) {
    if (scan_since(r->s, text.data).size == text.size && !memchr(text.data, '\n', text.size))
        *table_slot(r->scratch, cache, text.data, text.size) = (void *)meaning;
    return meaning;
}

// aliases.c

void parse_alias_definition(Reader *r);
// The alias with this name, defined or not.
Alias *alias_named(Reader *r, Str name);
// Whether the cursor is on an alias, as opposed to a dialect's attribute or type.
bool at_alias(const Reader *r);
// Steps over an alias, which must be defined.
Alias *parse_alias(Reader *r);
// Steps over an alias, and gives the text that it stands for.
Str expand_alias(Reader *r);
// If the cursor is on an alias, moves it to the definition. Pass the result to alias_leave after reading that.
Cursor alias_enter(Reader *r);
void alias_leave(Reader *r, Cursor after);
// What was read since `start`, made to stand alone: on one line, with no comments or aliases.
Str standalone_text(Reader *r, Cursor start);

// types.c

// A size written as ?. Types that have one are the reader's own, and none is left when it has finished.
enum { DYNAMIC_SIZE = -1 };

static inline bool type_is_dynamic(const Type *type) {
    return type->element_count == DYNAMIC_SIZE;
}

// Like type_tensor_at, but sizes may be dynamic.
const Type *tensor_type(Reader *r, const Element *element, Ints shape, Place place);
const Type *parse_type(Reader *r);
// T, T, ...
void parse_types(Reader *r, TypeList *types);
// T or (T, ...)
void parse_result_types(Reader *r, TypeList *types);
// (T, ...) -> results
void parse_function_type(Reader *r, TypeList *inputs, TypeList *results);
// Steps over any type of MLIR's, even one that no value here may have.
void skip_type(Reader *r);

// attributes.c

// Any attribute, as standalone text.
Str parse_attribute_text(Reader *r);
Str parse_attribute_name(Reader *r);
// What follows the name of an entry that no stage reads.
const Attr *parse_other_attribute(Reader *r, Str name);
// A string, or an alias of one.
Str parse_string_attribute(Reader *r);
// The text of one entry of an attribute that is a dictionary, or NULL data.
Str dictionary_entry(Reader *r, const Attr *dictionary, const char *name, Place place);
// The string with this name in mhlo.frontend_attributes, or NULL data.
Str frontend_attribute(Reader *r, const Attrs *attrs, const char *name, Place place);
// Has the reader read `text`, with every fault at `place`. Pass the result to reader_leave_text at its end.
Scanner *reader_enter_text(Reader *r, Str text, Place place);
void reader_leave_text(Reader *r, Scanner *outer);
// Sorts the list, and fails at `place` if a name is in it twice.
const Attrs *finish_attributes(Reader *r, AttrList *list, Place place);

// dense.c

// [1, 2, ...]. This and the next are valid until the next list is read.
Ints parse_int_list(Reader *r);
// dense<...> : tensor<...> of integers or booleans.
Ints parse_dense_ints(Reader *r, const Type **type);
// A constant's value and type.
const Attr *parse_elements(Reader *r, const Type **type);

// op_attributes.c: values as the generic form spells them.

int64_t parse_typed_integer(Reader *r);
Str parse_enum(Reader *r, AttrKey key);
const Attr *parse_matrix(Reader *r, AttrKey key);
const Attr *parse_manual_axes_attribute(Reader *r);
const Attr *parse_rule_attribute(Reader *r);

// groups.c

// #stablehlo.replica_group_mesh_axes<...>, as the lists of devices that it stands for. Refuses any other form.
const Attr *parse_groups_by_axes(Reader *r);
// A ragged all-to-all keeps its groups in its backend_config. Has that list their devices, or fails.
void list_ragged_groups(Reader *r, Op *op);

// locations.c

Location parse_location(Reader *r);
// The loc(...) after an op or an argument, or NULL. It may be filled in only when the whole text has been read.
const Source *parse_trailing_location(Reader *r);
void require_locations_defined(const Reader *r);

// shardings.c

// <["x"=2], device_ids=[1, 0]>, with or without #sdy.mesh before it. It has no name.
const Mesh *parse_mesh(Reader *r);
// <@mesh, [...]>, with or without #sdy.sharding before it.
const Sharding *parse_sharding(Reader *r);
// The same as an attribute's value, where the prefix is needed.
const Sharding *parse_sharding_attribute(Reader *r);
// [<...>, ...]
void parse_sharding_list(Reader *r, ShardingList *list);
void parse_shardings_attribute(Reader *r, ShardingList *list);
// sum, max or min, if one is there.
Reduction parse_reduction(Reader *r);
// {"x", "y"}
const Attr *parse_manual_axes(Reader *r);

// rules.c

// From the first '(' up to the closing '>', which it leaves.
const Rule *parse_rule(Scanner *s);

// regions.c

// %name: type, without a location.
Argument parse_argument(Reader *r);
// (%name: type loc(...), ...)
void parse_arguments(Reader *r, ArgumentList *arguments);
// { ops }. With NULL `arguments` they come from the block's label, and are appended to `labelled` if it is given.
// `owner` is the op that takes the region, or OP_FUNC_RETURN for a function.
RegionId parse_region(Reader *r, Opcode owner, const ArgumentList *arguments, ArgumentList *labelled);

// operations.c

Opcode parse_op(Reader *r);

// repeats.c
// The text is taken to go on as it did before. This reads ops for as long as it does. None of them is a terminator.
void parse_repeats(Reader *r);

// functions.c; each starts after the op's name.

Function parse_function(Reader *r, Place place);
Function parse_generic_function(Reader *r, Place place);
// Turns the locations of a function's arguments into their names, once all are known.
void name_arguments(Reader *r, Function *function);

// requested_mesh.c

// `mesh` as the module writes it, or the request's in its place. Neither has a name.
const Mesh *mesh_as_requested(Reader *r, const Mesh *mesh);
// Once the text is read: the mesh that the request's should replace on a second reading, or NULL.
const Mesh *mesh_to_replace(const Reader *r);
// Fails if the request changes a mesh whose devices the module has listed or counted.
void require_mesh_replaceable(const Reader *r);

// formats.c

// Fails if `text` is something that people send in place of module text.
void refuse_other_formats(const Scanner *s, Str text);

// verify.c

// Like verify_module, for the listed ops, or with no list for the first `count`.
void verify_ops(const Graph *graph, const OpId *ops, uint32_t count, const Table *functions);

// module.c

// The mesh that a symbol names, wherever the module declares it.
const Mesh *mesh_of_symbol(Reader *r, Str name, Place place);
// The `()` that starts the generic form of a module, a function or a mesh, and the `: () -> ()` that ends it.
void parse_no_operands(Reader *r);
void parse_empty_signature(Reader *r);

// For the op that takes a shape as an operand, the one that has it in its type or attributes. Else `opcode`.
static inline Opcode opcode_with_static_shape(Opcode opcode) {
    static const uint16_t STATIC_FORMS[OPCODE_COUNT] = {[OP_DYNAMIC_BROADCAST_IN_DIM] = OP_BROADCAST_IN_DIM,
                                                        [OP_DYNAMIC_CONV] = OP_CONVOLUTION,
                                                        [OP_DYNAMIC_GATHER] = OP_GATHER,
                                                        [OP_DYNAMIC_IOTA] = OP_IOTA,
                                                        [OP_DYNAMIC_PAD] = OP_PAD,
                                                        [OP_DYNAMIC_RESHAPE] = OP_RESHAPE,
                                                        [OP_REAL_DYNAMIC_SLICE] = OP_SLICE};
    return STATIC_FORMS[opcode] ? STATIC_FORMS[opcode] : opcode;
}

#endif

// What the parts of the module parser share. It descends recursively, straight from the text into a Graph.
#ifndef SHARDD_TEXT_READ_READER_H
#define SHARDD_TEXT_READ_READER_H

#include "core/shapes/shapes.h"
#include "core/text/read/names.h"
#include "core/text/read/scanner.h"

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

typedef struct {
    Context *cx;
    Scanner *s;
    Graph *graph;
    Arena *scratch;
    uint32_t depth;

    Names names;
    RegionId region;             // that ops are added to
    OpDraft *draft;              // of the innermost op being read
    Table op_spellings;          // by name
    Table types, port_shardings; // by text

    Table aliases;
    VEC(Alias *) awaited_locations;
    size_t expansion_left; // bytes that uses of aliases may still stand for

    Table meshes; // by symbol
    const Mesh *given_mesh;
    bool looked_ahead_for_meshes;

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
// Sorts the list, and fails at `place` if a name is in it twice.
const Attrs *finish_attributes(Reader *r, AttrList *list, Place place);

// dense.c

// [1, 2, ...]. This and the next are valid until the next list is read.
Ints parse_int_list(Reader *r);
// dense<...> : tensor<...> of integers or booleans.
Ints parse_dense_ints(Reader *r, const Type **type);
// A constant's value and type.
const Attr *parse_elements(Reader *r, const Type **type);

// locations.c

Location parse_location(Reader *r);
// The loc(...) after an op or an argument, or NULL. It may be filled in only when the whole text has been read.
const Source *parse_trailing_location(Reader *r);
void require_locations_defined(const Reader *r);

// shardings.c

// <["x"=2], device_ids=[1, 0]>, with or without #sdy.mesh before it.
const Mesh *parse_mesh(Reader *r, Str name);
// <@mesh, [...]>, with or without #sdy.sharding before it.
const Sharding *parse_sharding(Reader *r);
// The same as an attribute's value, where the prefix is needed.
const Sharding *parse_sharding_attribute(Reader *r);
// [<...>, ...]
void parse_sharding_list(Reader *r, ShardingList *list);
void parse_shardings_attribute(Reader *r, ShardingList *list);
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

void parse_op(Reader *r);

// functions.c; each starts after the op's name.

Function parse_function(Reader *r, Place place);
Function parse_generic_function(Reader *r, Place place);
// Turns the locations of a function's arguments into their names, once all are known.
void name_arguments(Reader *r, Function *function);

// module.c

// The mesh that a symbol names, wherever the module declares it.
const Mesh *mesh_of_symbol(Reader *r, Str name, Place place);
// The `()` that starts the generic form of a module, a function or a mesh, and the `: () -> ()` that ends it.
void parse_no_operands(Reader *r);
void parse_empty_signature(Reader *r);

// verify.c

// Calls, returns and sdy's regions. `functions` maps each name to its Function.
void verify_module(const Graph *graph, const Table *functions);

#endif

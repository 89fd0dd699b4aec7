// The top level: aliases, the module, its meshes and functions, and resources.
#include "core/base/nearest.h"
#include "core/text/read/draft.h"
#include "core/text/rewrite/forms.h"

typedef struct {
    Reader *r;
    Table symbols;
    AttrList attrs;
    VEC(Str) mesh_attributes; // as KEY_MESH_ATTRIBUTES has them
    bool has_module_op, declares_given_mesh;
} Module;

typedef struct {
    Str name;
    const Mesh *mesh;
    Buffer attributes; // the entries of its dictionary
} MeshOp;

void parse_no_operands(Reader *r) {
    scan_expect(r->s, '(');
    scan_expect(r->s, ')');
}

void parse_empty_signature(Reader *r) {
    scan_expect(r->s, ':');
    parse_no_operands(r);
    scan_expect_text(r->s, "->");
    parse_no_operands(r);
}

static void parse_mesh_dictionary(Reader *r, MeshOp *op) {
    SCAN_LIST (r->s, '{', '}') {
        const char *start = r->s->cursor.at;
        Str name = parse_attribute_name(r), written = scan_since(r->s, start);
        if (str_is(name, "sym_name") && scan_accept(r->s, '=')) {
            op->name = parse_string_attribute(r);
        } else if (str_is(name, "mesh") && scan_accept(r->s, '=')) {
            op->mesh = parse_mesh(r);
        } else {
            Str value = parse_other_attribute(r, name)->text;
            buffer_add_text(&op->attributes, op->attributes.size ? ", " : "{");
            buffer_add(&op->attributes, written);
            buffer_add_text(&op->attributes, value.size ? " = " : "");
            buffer_add(&op->attributes, value);
        }
    }
}

// Returns it with its name. The symbol keeps a meaning that it already has.
static const Mesh *define_mesh(Reader *r, Str name, const Mesh *nameless, Place place) {
    const Mesh *mesh = mesh_intern(r->cx, name, nameless->axes, nameless->axis_count, nameless->device_ids, place);
    if (r->request.given && str_equal(name, r->request.given->name))
        r->request.namesake = nameless;
    void **slot = table_slot(r->scratch, &r->meshes, name.data, name.size);
    if (!*slot)
        *slot = (void *)mesh;
    return mesh;
}

// After the op's name.
static MeshOp parse_mesh_op(Reader *r, bool generic, Place place) {
    Scanner *s = r->s;
    MeshOp op = {.attributes.arena = r->scratch};
    if (generic) {
        parse_no_operands(r);
        if (scan_accept(s, '<')) {
            parse_mesh_dictionary(r, &op);
            scan_expect(s, '>');
        }
    } else {
        op.name = scan_symbol(s);
        scan_expect(s, '=');
        op.mesh = parse_mesh(r);
    }
    if (scan_peek(s) == '{' && scan_peek_at(s, 1) != '-')
        parse_mesh_dictionary(r, &op);
    if (generic)
        parse_empty_signature(r);
    if (!op.mesh || !op.name.size)
        fail(r->cx, FAULT_INVALID, "invalid_mesh", place, "sdy.mesh needs a name and a mesh");
    op.mesh = define_mesh(r, op.name, op.mesh, place);
    return op;
}

// A mesh may be declared after its first use. That is rare, so only then is the rest of the text searched.
static void look_ahead_for_meshes(Reader *r) {
    Scanner *s = r->s;
    Cursor start = s->cursor;
    r->looked_ahead_for_meshes = true;
    while (s->cursor.at < s->end) {
        context_tick(r->cx);
        Place place = scan_place(s);
        if (scan_peek(s) == '"') {
            if (str_is(scan_raw_string(s), "\"sdy.mesh\"") && scan_peek(s) == '(')
                parse_mesh_op(r, true, place);
        } else if (scan_accept_text(s, "sdy.mesh")) {
            if (scan_peek(s) == '@')
                parse_mesh_op(r, false, place);
        } else {
            scan_advance(s, scan_run(s, 1, CHAR_WORD));
        }
    }
    s->cursor = start;
}

const Mesh *mesh_of_symbol(Reader *r, Str name, Place place) {
    const Mesh *mesh = table_get(&r->meshes, name.data, name.size);
    if (!mesh && !r->looked_ahead_for_meshes) {
        look_ahead_for_meshes(r);
        mesh = table_get(&r->meshes, name.data, name.size);
    }
    r->request.is_used |= mesh && mesh == r->request.given;
    if (mesh)
        return mesh;
    Nearest nearest = {.wanted = name};
    FOR_EACH (known, r->graph->meshes)
        nearest_offer(&nearest, (*known)->name);
    fail(r->cx, FAULT_INVALID, "unknown_mesh", place,
         "there is no mesh @%.*s; declare it, as in sdy.mesh @%.*s = <[\"x\"=2]>%s", STR_ARG(name), STR_ARG(name),
         nearest_hint(r->scratch, &nearest));
}

static void claim_symbol(Module *module, Str name, Place place) {
    Reader *r = module->r;
    void **slot = table_slot(r->scratch, &module->symbols, name.data, name.size);
    if (*slot)
        fail(r->cx, FAULT_INVALID, "duplicate_name", place, "@%.*s is already defined; rename one", STR_ARG(name));
    *slot = module;
}

static void add_mesh(Module *module, MeshOp op, Place place) {
    Reader *r = module->r;
    const Mesh *mesh = table_get(&r->meshes, op.name.data, op.name.size);
    claim_symbol(module, op.name, place);
    VEC_PUSH(r->graph->arena, r->graph->meshes, mesh);
    module->declares_given_mesh |= mesh == r->request.given;
    bool is_as_written = mesh == op.mesh && !r->request.replaced;
    if (op.attributes.size && is_as_written) { // they describe the declared mesh, not one given in its place
        buffer_add_char(&op.attributes, '}');
        VEC_PUSH(r->scratch, module->mesh_attributes, str_intern(r->cx, op.name));
        VEC_PUSH(r->scratch, module->mesh_attributes, str_intern(r->cx, buffer_str(&op.attributes)));
    }
}

// Either form of an op's name. Sets `generic`.
static bool accept_op(Scanner *s, const char *name, bool *generic) {
    *generic = scan_peek(s) == '"';
    if (!*generic)
        return scan_accept_text(s, name);
    Cursor start = s->cursor;
    if (str_is(scan_string(s), name))
        return true;
    s->cursor = start;
    return false;
}

static void parse_symbol_op(Module *module) {
    Reader *r = module->r;
    Place place = scan_place(r->s);
    bool generic;
    if (accept_op(r->s, "func.func", &generic)) {
        Function function = generic ? parse_generic_function(r, place) : parse_function(r, place);
        claim_symbol(module, function.name, place);
        VEC_PUSH(r->graph->arena, r->graph->functions, function);
    } else if (accept_op(r->s, "sdy.mesh", &generic)) {
        add_mesh(module, parse_mesh_op(r, generic, place), place);
        parse_trailing_location(r);
    } else {
        scan_expected(r->s, "func.func or sdy.mesh, in one module");
    }
}

static void parse_module_dictionary(Module *module) {
    Reader *r = module->r;
    SCAN_LIST (r->s, '{', '}') {
        Str name = parse_attribute_name(r);
        if (str_is(name, "sym_name") && scan_accept(r->s, '='))
            r->graph->name = parse_string_attribute(r);
        else
            VEC_PUSH(r->scratch, module->attrs, parse_other_attribute(r, name));
    }
}

static void parse_module_body(Module *module) {
    Scanner *s = module->r->s;
    scan_expect(s, '{');
    while (!scan_accept(s, '}'))
        parse_symbol_op(module);
}

static void parse_generic_module(Module *module) {
    Reader *r = module->r;
    parse_no_operands(r);
    if (scan_accept(r->s, '<')) {
        parse_module_dictionary(module);
        scan_expect(r->s, '>');
    }
    scan_expect(r->s, '(');
    parse_module_body(module);
    scan_expect(r->s, ')');
    if (scan_peek(r->s) == '{')
        parse_module_dictionary(module);
    parse_empty_signature(r);
}

static void parse_pretty_module(Module *module) {
    Reader *r = module->r;
    if (scan_peek(r->s) == '@')
        r->graph->name = scan_symbol(r->s);
    if (scan_accept_text(r->s, "attributes"))
        parse_module_dictionary(module);
    parse_module_body(module);
}

// {-# ... #-} holds the data of dense_resource constants.
static void parse_resources(Reader *r) {
    const char *start = r->s->cursor.at;
    if (r->graph->resources.size)
        SYNTAX_ERROR(r->s, scan_place(r->s), "a module can have one {-# ... #-} section; join them");
    scan_skip_brackets(r->s);
    r->graph->resources = scan_since(r->s, start);
}

static void parse_top_level(Module *module) {
    Reader *r = module->r;
    Scanner *s = r->s;
    bool generic;
    while (s->cursor.at < s->end) {
        context_tick(r->cx);
        if (scan_peek(s) == '#' || scan_peek(s) == '!') {
            parse_alias_definition(r);
        } else if (str_starts_with((Str){s->cursor.at, (size_t)(s->end - s->cursor.at)}, STR("{-#"))) {
            parse_resources(r);
        } else if (module->has_module_op) {
            scan_expected(s, "nothing more after the module");
        } else if (!module->symbols.count &&
                   (accept_op(s, "builtin.module", &generic) || scan_accept_text(s, "module"))) {
            module->has_module_op = true;
            (generic ? parse_generic_module : parse_pretty_module)(module);
            parse_trailing_location(r);
        } else {
            parse_symbol_op(module);
        }
    }
}

// In XLA's form of a module, the meshes are in a string: {mesh = #sdy.mesh<["x"=2]>}
static void declare_round_trip_meshes(Module *module) {
    Reader *r = module->r;
    Place start = {1, 1, NULL};
    Str text = frontend_attribute(r, r->graph->attrs, "xla.sdy.meshes", start);
    if (!text.data)
        return;
    Scanner *outer = reader_enter_text(r, text, start);
    SCAN_LIST (r->s, '{', '}') {
        MeshOp op = {.name = parse_attribute_name(r)};
        scan_expect(r->s, '=');
        op.mesh = define_mesh(r, op.name, parse_mesh(r), start);
        if (!table_get(&module->symbols, op.name.data, op.name.size)) // XLA declares those that collectives name
            add_mesh(module, op, start);
    }
    reader_leave_text(r, outer);
}

static void declare_given_mesh(Module *module) {
    Reader *r = module->r;
    const Mesh *given = r->request.given;
    if (!given || module->declares_given_mesh || (r->request.replaced && !r->request.is_used))
        return;
    if (table_get(&module->symbols, given->name.data, given->name.size))
        fail(r->cx, FAULT_INVALID, "duplicate_name", (Place){1, 1, NULL},
             "the request's mesh and a function are both named @%s; rename one", given->name.data);
    VEC_PUSH(r->graph->arena, r->graph->meshes, given);
}

static uint32_t find_named_entry(const Graph *graph, ReadOptions options) {
    Str name = options.entry;
    if (str_starts_with(name, STR("@")))
        name = (Str){name.data + 1, name.size - 1};
    const Function *function = graph_find_function(graph, name);
    if (function && function->body != NO_ID)
        return (uint32_t)(function - graph->functions.items);
    Nearest nearest = {.wanted = name};
    FOR_EACH (other, graph->functions)
        if (other->body != NO_ID)
            nearest_offer(&nearest, other->name);
    fail(graph->cx, FAULT_INVALID, "no_entry", options.entry_place, "the module defines no function @%.*s%s",
         STR_ARG(name), nearest_hint(graph->arena, &nearest));
}

static uint32_t find_entry(const Graph *graph) {
    enum { MOST_LISTED = 8 };
    uint32_t entry = NO_ID, public_count = 0;
    Buffer names = {.arena = graph->arena};
    for (uint32_t i = 0; i < graph->functions.count; i++) {
        const Function *function = &graph->functions.items[i];
        if (str_is(function->name, "main") && function->body != NO_ID)
            return i;
        if (function->is_public && public_count++ < MOST_LISTED) {
            entry = i;
            buffer_format(&names, "%s@%.*s", names.size ? ", " : ": ", STR_ARG(function->name));
        }
    }
    if (public_count != 1)
        fail(graph->cx, FAULT_INVALID, "no_entry", (Place){1, 1, NULL},
             "the module has no @main and %u public functions%s; name the one to shard in \"entry\" or --entry",
             public_count, buffer_str(&names).data);
    return entry;
}

static void finish_module(Module *module, ReadOptions options) {
    Reader *r = module->r;
    Graph *graph = r->graph;
    require_locations_defined(r);
    declare_given_mesh(module);
    require_mesh_replaceable(r);
    if (module->mesh_attributes.count)
        graph->attrs = attrs_with(r->cx, graph->attrs,
                                  attr_intern(r->cx, (Attr){.key = KEY_MESH_ATTRIBUTES,
                                                            .items = module->mesh_attributes.items,
                                                            .item_count = module->mesh_attributes.count}));
    Table functions = {0};
    FOR_EACH (function, graph->functions) {
        name_arguments(r, function);
        *table_slot(r->scratch, &functions, function->name.data, function->name.size) = function;
    }
    graph->entry = options.entry.data ? find_named_entry(graph, options) : find_entry(graph);
    graph->functions.items[graph->entry].is_public = true;
    if (rewrite_dynamic_shapes(r, &functions, options)) {
        r->first_ops.count = 0;
        for (OpId id = 0; id < graph->ops.count; id++)
            VEC_PUSH(r->scratch, r->first_ops, id);
    }
    verify_ops(graph, r->first_ops.items, r->first_ops.count, &functions);
    if (rewrite_other_forms(r, &functions))
        verify_module(graph, &functions);
}

// A typical op takes 80 bytes. A very large module may be mostly constants, so its lines are counted.
static size_t likely_op_count(Str text, uint32_t limit) {
    enum { TRUSTED_OPS = 1 << 17 };
    size_t by_size = (size_t)int_min((int64_t)text.size / 80, limit), lines = 0;
    if (by_size <= TRUSTED_OPS)
        return by_size;
    const char *at = text.data, *end = at + text.size;
    for (; lines < by_size && (at = memchr(at, '\n', (size_t)(end - at))) != NULL; at++)
        lines++;
    return lines + lines / 8; // a reduce on one line is three ops
}

// `replaced` is as in MeshRequest.
static Graph *read_module(Context *cx, Str text, const Mesh *mesh, const Mesh *replaced, ReadOptions options) {
    Scanner scanner = scanner_new(cx, text);
    refuse_other_formats(&scanner, text);
    Arena *scratch = arena_open(cx);
    Reader reader = {.cx = cx,
                     .s = &scanner,
                     .graph = graph_new(cx),
                     .scratch = scratch,
                     .names.arena = scratch,
                     .draft = NEW(scratch, OpDraft),
                     .expansion_left = ((size_t)16 << 20) + 16 * text.size,
                     .request = {.given = mesh, .replaced = replaced}};
    size_t likely_ops = likely_op_count(text, cx->limits.ops); // so that the arrays are seldom copied
    VEC_RESERVE(cx->arena, reader.graph->ops, likely_ops);
    VEC_RESERVE(cx->arena, reader.graph->values, likely_ops + likely_ops / 4);
    VEC_RESERVE(scratch, reader.history, likely_ops);
    VEC_RESERVE(scratch, reader.names.numbered[STEM_NONE], likely_ops);
    if (mesh)
        *table_slot(scratch, &reader.meshes, mesh->name.data, mesh->name.size) = (void *)mesh;
    Module module = {.r = &reader};
    parse_top_level(&module);
    reader.looked_ahead_for_meshes = true;
    reader.graph->attrs = finish_attributes(&reader, &module.attrs, (Place){1, 1, NULL});
    declare_round_trip_meshes(&module);
    replaced = mesh_to_replace(&reader);
    if (!replaced)
        finish_module(&module, options);
    arena_close(scratch);
    return replaced ? read_module(cx, text, mesh, replaced, options) : reader.graph;
}

Graph *text_read_with(Context *cx, Str text, const Mesh *mesh, ReadOptions options) {
    return read_module(cx, text, mesh, NULL, options);
}

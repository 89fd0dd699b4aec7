// func.func, in both forms.
#include "core/ir/verify_sharding.h"
#include "core/text/read/reader.h"

typedef struct {
    Port port;
    Place place;
} PlacedPort;

typedef VEC(PlacedPort) PortList;

typedef struct {
    Function function;
    Place place;
    PortList arguments, results;
    ArgumentList parameters; // of its body
    AttrList attrs;
} FunctionDraft;

#define REJECT(r, place, ...) fail((r)->cx, FAULT_INVALID, "invalid_function", place, __VA_ARGS__)

static void parse_port_entry(Reader *r, Port *port, AttrList *attrs) {
    Scanner *s = r->s;
    Str name = parse_attribute_name(r);
    if (str_is(name, "sdy.sharding")) {
        if (port->sharding)
            SYNTAX_ERROR(s, scan_place(s), "the attribute sdy.sharding is given twice; remove one");
        scan_expect(s, '=');
        port->sharding = parse_sharding_attribute(r);
        return;
    }
    const Attr *attr = parse_other_attribute(r, name);
    VEC_PUSH(r->scratch, *attrs, attr);
    if (str_is(name, "jax.result_info") && str_starts_with(attr->text, STR("\""))) {
        Scanner text = scanner_new(r->cx, attr->text);
        port->source = COPY_ARRAY(r->cx->arena, &(Source){.name = scan_string(&text)}, 1);
    }
}

// With its attributes, if they are at the cursor.
static void parse_port(Reader *r, PortList *ports, const Type *type) {
    PlacedPort placed = {{.type = type}, scan_place(r->s)};
    Cursor after = alias_enter(r);
    if (scan_peek(r->s) == '{') {
        AttrList attrs = {0};
        SCAN_LIST (r->s, '{', '}')
            parse_port_entry(r, &placed.port, &attrs);
        placed.port.attrs = finish_attributes(r, &attrs, placed.place);
    }
    alias_leave(r, after);
    VEC_PUSH(r->scratch, *ports, placed);
}

static Port *finish_ports(Reader *r, const PortList *list) {
    Port *ports = NEW_ARRAY(r->graph->arena, Port, list->count);
    for (uint32_t i = 0; i < list->count; i++) {
        ports[i] = list->items[i].port;
        verify_sharding_fits(r->cx, ports[i].sharding, ports[i].type, list->items[i].place);
    }
    return ports;
}

static void join_arguments_to_body(Reader *r, const FunctionDraft *draft, Function *function) {
    if (draft->parameters.count != function->argument_count)
        REJECT(r, draft->place, "@%.*s takes %u arguments, but its body names %u; write each as %%name: type",
               STR_ARG(function->name), function->argument_count, draft->parameters.count);
    Value *values = r->graph->values.items;
    ValueId first = graph_region(r->graph, function->body)->first_argument;
    for (uint32_t i = 0; i < function->argument_count; i++) {
        Port *port = &function->arguments[i];
        const Argument *parameter = &draft->parameters.items[i];
        if (parameter->type != port->type)
            REJECT(r, parameter->place, "%.*s must be a %.*s, as the function's type says", STR_ARG(parameter->name),
                   STR_ARG(port->type->text));
        values[first + i].sharding = port->sharding;
        port->sharding = NULL;
        port->source = parameter->source;
    }
}

static Function finish_function(Reader *r, FunctionDraft *draft) {
    Function function = draft->function;
    function.line = draft->place.line;
    function.column = draft->place.column;
    function.attrs = finish_attributes(r, &draft->attrs, draft->place);
    function.arguments = finish_ports(r, &draft->arguments);
    function.argument_count = draft->arguments.count;
    function.results = finish_ports(r, &draft->results);
    function.result_count = draft->results.count;
    if (function.body != NO_ID)
        join_arguments_to_body(r, draft, &function);
    else if (function.is_public)
        REJECT(r, draft->place, "@%.*s has no body; give it one, or declare it private", STR_ARG(function.name));
    parse_trailing_location(r);
    return function;
}

static void parse_signature(Reader *r, FunctionDraft *draft) {
    Scanner *s = r->s;
    SCAN_LIST (s, '(', ')') {
        bool named = scan_peek(s) == '%'; // a declaration has only types
        Argument argument = named ? parse_argument(r) : (Argument){.type = parse_type(r)};
        parse_port(r, &draft->arguments, argument.type);
        argument.source = parse_trailing_location(r);
        if (named)
            VEC_PUSH(r->scratch, draft->parameters, argument);
    }
    if (!scan_accept_text(s, "->"))
        return;
    if (scan_peek(s) == '(') {
        SCAN_LIST (s, '(', ')')
            parse_port(r, &draft->results, parse_type(r));
    } else {
        const Type *type = parse_type(r);
        VEC_PUSH(r->scratch, draft->results, (PlacedPort){.port.type = type});
    }
}

Function parse_function(Reader *r, Place place) {
    Scanner *s = r->s;
    FunctionDraft draft = {.function.body = NO_ID, .place = place};
    draft.function.is_public =
        scan_accept_text(s, "public") || !(scan_accept_text(s, "private") || scan_accept_text(s, "nested"));
    draft.function.name = scan_symbol(s);
    parse_signature(r, &draft);
    if (scan_accept_text(s, "attributes"))
        SCAN_LIST (s, '{', '}')
            VEC_PUSH(r->scratch, draft.attrs, parse_other_attribute(r, parse_attribute_name(r)));
    if (scan_peek(s) == '{')
        draft.function.body = parse_region(r, OP_FUNC_RETURN, &draft.parameters, &draft.parameters);
    return finish_function(r, &draft);
}

typedef struct {
    TypeList arguments, results;
    bool written;
} Signature;

static void parse_port_list(Reader *r, PortList *ports) {
    Cursor after = alias_enter(r);
    SCAN_LIST (r->s, '[', ']')
        parse_port(r, ports, NULL);
    alias_leave(r, after);
}

static void parse_generic_entry(Reader *r, FunctionDraft *draft, Signature *signature) {
    Str name = parse_attribute_name(r);
    if (str_is(name, "function_type") && !signature->written && scan_accept(r->s, '=')) {
        parse_function_type(r, &signature->arguments, &signature->results);
        signature->written = true;
    } else if (str_is(name, "sym_name") && scan_accept(r->s, '=')) {
        draft->function.name = parse_string_attribute(r);
    } else if (str_is(name, "sym_visibility") && scan_accept(r->s, '=')) {
        draft->function.is_public = str_is(parse_string_attribute(r), "public");
    } else if (str_is(name, "arg_attrs") && scan_accept(r->s, '=')) {
        parse_port_list(r, &draft->arguments);
    } else if (str_is(name, "res_attrs") && scan_accept(r->s, '=')) {
        parse_port_list(r, &draft->results);
    } else {
        VEC_PUSH(r->scratch, draft->attrs, parse_other_attribute(r, name));
    }
}

static void give_types(Reader *r, PortList *ports, const TypeList *types, Place place) {
    if (ports->count && ports->count != types->count)
        REJECT(r, place, "arg_attrs and res_attrs must have one dictionary for each argument and result");
    while (ports->count < types->count)
        VEC_PUSH(r->scratch, *ports, (PlacedPort){.place = place});
    for (uint32_t i = 0; i < types->count; i++)
        ports->items[i].port.type = types->items[i];
}

static void parse_generic_body(Reader *r, FunctionDraft *draft) {
    Scanner *s = r->s;
    scan_expect(s, '(');
    Cursor start = s->cursor;
    if (!scan_accept(s, '{') || !scan_accept(s, '}')) {
        s->cursor = start;
        draft->function.body = parse_region(r, OP_FUNC_RETURN, NULL, &draft->parameters);
    }
    scan_expect(s, ')');
}

Function parse_generic_function(Reader *r, Place place) {
    Scanner *s = r->s;
    FunctionDraft draft = {.function = {.body = NO_ID, .is_public = true}, .place = place};
    Signature signature = {0};
    parse_no_operands(r);
    if (scan_accept(s, '<')) {
        SCAN_LIST (s, '{', '}')
            parse_generic_entry(r, &draft, &signature);
        scan_expect(s, '>');
    }
    parse_generic_body(r, &draft);
    if (scan_peek(s) == '{')
        SCAN_LIST (s, '{', '}')
            parse_generic_entry(r, &draft, &signature);
    parse_empty_signature(r);
    if (!signature.written || !draft.function.name.data)
        REJECT(r, place, "func.func needs the attributes function_type and sym_name");
    give_types(r, &draft.arguments, &signature.arguments, place);
    give_types(r, &draft.results, &signature.results, place);
    return finish_function(r, &draft);
}

void name_arguments(Reader *r, Function *function) {
    for (uint32_t i = 0; i < function->argument_count; i++) {
        const Source *source = function->arguments[i].source;
        // JAX gives the argument of an inner function the location of the call, whose scope is no name.
        if (!source || (source->file.size && !function->is_public))
            continue;
        Source named = {.name = source->scope, .file = source->file, .line = source->line, .column = source->column};
        function->arguments[i].source = COPY_ARRAY(r->graph->arena, &named, 1);
    }
}

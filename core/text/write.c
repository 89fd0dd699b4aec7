// The module and its functions.
#include "core/text/write.h"

enum { USUAL_LINE_SIZE = 160 };

// An input or output with no sharding would be open to whoever reads the module next, so it is written as replicated.
static const Sharding *or_replicated(const Writer *writer, const Sharding *sharding, const Type *type) {
    if (sharding || type->kind != TYPE_TENSOR || !writer->default_mesh)
        return sharding;
    return sharding_replicated(writer->cx, writer->default_mesh, type->rank);
}

// The first that a tensor is split on, or else the first with axes.
static const Mesh *find_default_mesh(const Graph *graph, const WrittenShardings *shardings) {
    for (ValueId id = 0; id < graph->values.count; id++)
        if (sharding_tile_count(shardings->values[id]) > 1)
            return shardings->values[id]->mesh;
    for (uint32_t i = 0; i < graph_entry(graph)->result_count; i++)
        if (sharding_tile_count(shardings->outputs[i]) > 1)
            return shardings->outputs[i]->mesh;
    FOR_EACH (mesh, graph->meshes)
        if ((*mesh)->axis_count)
            return *mesh;
    return NULL;
}

// A request may have changed the mesh since the module counted its devices.
static const Attrs *module_attrs(const Writer *writer) {
    const Attrs *attrs = writer->graph->attrs;
    if (!writer->default_mesh || !attrs_find_other(attrs, "mhlo.num_partitions"))
        return attrs;
    Str count = arena_format(writer->scratch, "%lld : i32", (long long)writer->default_mesh->device_count);
    return attrs_with(writer->cx, attrs, attr_other(writer->cx, STR("mhlo.num_partitions"), count));
}

static void write_port_attributes(Writer *writer, const Port *port, const Sharding *sharding) {
    if (!port->attrs && !sharding)
        return;
    PUT(writer->out, " {");
    buffer_add(writer->out, attributes_text(writer, OP_UNKNOWN, port->attrs));
    if (sharding) {
        buffer_add_text(writer->out, port->attrs ? ", sdy.sharding = #sdy.sharding" : "sdy.sharding = #sdy.sharding");
        write_sharding(writer, sharding);
    }
    PUT(writer->out, "}");
}

static void write_arguments(Writer *writer, const Function *function, bool is_decided) {
    PUT(writer->out, "(");
    for (uint32_t i = 0; i < function->argument_count; i++) {
        const Port *port = &function->arguments[i];
        context_tick(writer->cx);
        buffer_add_text(writer->out, i ? ", " : "");
        if (function->body == NO_ID) {
            buffer_add(writer->out, port->type->text);
            write_port_attributes(writer, port, NULL);
            continue;
        }
        const Sharding *sharding = written_sharding(writer, writer->first_argument + i);
        write_argument(writer, writer->first_argument + i);
        write_port_attributes(writer, port, is_decided ? or_replicated(writer, sharding, port->type) : sharding);
        write_name(writer->out, port->source);
    }
    PUT(writer->out, ")");
}

static void write_results(Writer *writer, const Function *function, bool is_decided) {
    for (uint32_t i = 0; i < function->result_count; i++) {
        const Port *port = &function->results[i];
        context_tick(writer->cx);
        buffer_add_text(writer->out, i ? ", " : " -> (");
        buffer_add(writer->out, port->type->text);
        write_port_attributes(writer, port,
                              is_decided ? or_replicated(writer, writer->shardings->outputs[i], port->type)
                                         : port->sharding);
    }
    if (function->result_count)
        PUT(writer->out, ")");
}

static void write_attributes_clause(Writer *writer, Buffer *out, const Attrs *attrs) {
    Str text = attributes_text(writer, OP_UNKNOWN, attrs);
    if (!text.size)
        return;
    PUT(out, " attributes {");
    buffer_add(out, text);
    PUT(out, "}");
}

static void write_function(Writer *writer, const Function *function) {
    bool has_body = function->body != NO_ID;
    bool is_decided = writer->shardings && function == graph_entry(writer->graph);
    writer->first_argument = has_body ? graph_region(writer->graph, function->body)->first_argument : 0;
    writer->argument_count = function->argument_count;
    buffer_add_text(writer->out, function->is_public ? "\n  func.func public " : "\n  func.func private ");
    write_symbol(writer->out, function->name);
    write_arguments(writer, function, is_decided);
    write_results(writer, function, is_decided);
    write_attributes_clause(writer, writer->out, function->attrs);
    if (has_body) {
        PUT(writer->out, " {");
        write_region_body(writer, function->body);
    }
}

static bool claim_symbol(Writer *writer, Str name) {
    void **slot = table_slot(writer->scratch, &writer->symbols, name.data, name.size);
    bool is_free = !*slot;
    *slot = writer;
    return is_free;
}

Str declare_callee(Writer *writer, const Op *op) {
    if (!writer->symbols.count) {
        FOR_EACH (function, writer->graph->functions)
            claim_symbol(writer, function->name);
        FOR_EACH (mesh, writer->meshes)
            claim_symbol(writer, (*mesh)->name);
    }
    Str stem = attrs_text(op->attrs, KEY_NAME), name = stem;
    while (!name.size || !claim_symbol(writer, name))
        name = arena_format(writer->scratch, "%.*s_%u", STR_ARG(stem), writer->symbol_suffix++);
    VEC_PUSH(writer->scratch, writer->callees, (Callee){name, op});
    return name;
}

// The shardings of its results are on the call.
static void write_callee(Writer *writer, Callee callee) {
    const Region *body = graph_region(writer->graph, callee.op->regions[0]);
    Function function = {.name = callee.name,
                         .body = callee.op->regions[0],
                         .arguments = NEW_ARRAY(writer->scratch, Port, body->argument_count),
                         .results = NEW_ARRAY(writer->scratch, Port, callee.op->result_count),
                         .argument_count = body->argument_count,
                         .result_count = callee.op->result_count};
    for (uint32_t i = 0; i < function.argument_count; i++)
        function.arguments[i].type = graph_type(writer->graph, body->first_argument + i);
    for (uint32_t i = 0; i < function.result_count; i++)
        function.results[i].type = graph_type(writer->graph, callee.op->first_result + i);
    write_function(writer, &function);
}

// By the mesh's name.
static Table mesh_dictionaries(Writer *writer) {
    Table dictionaries = {0};
    const Attr *attr = attrs_find(writer->graph->attrs, KEY_MESH_ATTRIBUTES);
    for (uint32_t i = 0; attr && i < attr->item_count; i += 2) {
        const Str *name = (const Str *)attr->items + i;
        *table_slot(writer->scratch, &dictionaries, name->data, name->size) = (void *)(name + 1);
    }
    return dictionaries;
}

// The aliases, the module's first line and its meshes.
static Str preamble(Writer *writer) {
    Buffer *out = NEW(writer->scratch, Buffer);
    out->arena = writer->scratch;
    buffer_add(out, buffer_str(&writer->aliases));
    PUT(out, "module");
    if (writer->graph->name.size) {
        PUT(out, " ");
        write_symbol(out, writer->graph->name);
    }
    write_attributes_clause(writer, out, module_attrs(writer));
    PUT(out, " {");
    Table dictionaries = mesh_dictionaries(writer);
    FOR_EACH (mesh, writer->meshes) {
        PUT(out, "\n  sdy.mesh ");
        write_symbol(out, (*mesh)->name);
        PUT(out, " = ");
        write_mesh(out, *mesh);
        const Str *dictionary = table_get(&dictionaries, (*mesh)->name.data, (*mesh)->name.size);
        if (dictionary) {
            PUT(out, " ");
            buffer_add(out, *dictionary);
        }
    }
    if (writer->escape)
        writer->escape(out, 0);
    return buffer_str(out);
}

// Nearly always as long as the final one, so that the text after it need not move.
static Str likely_preamble(const Writer *writer) {
    Writer trial = {.cx = writer->cx,
                    .scratch = writer->scratch,
                    .escape = writer->escape,
                    .graph = writer->graph,
                    .default_mesh = writer->default_mesh,
                    .aliases = {.arena = writer->scratch}};
    FOR_EACH (mesh, writer->graph->meshes)
        declare_mesh(&trial, *mesh);
    for (FormId form = 0; form < writer->forms->count; form++) {
        const Op *op = graph_op(writer->graph, writer->forms->examples[form]);
        if (op_family(op) == FAMILY_COLLECTIVE)
            attributes_text(&trial, op->opcode, op->attrs);
    }
    return preamble(&trial);
}

static void replace_text(Buffer *out, size_t at, size_t size, Str text) {
    buffer_reserve(out, text.size);
    if (text.size != size)
        memmove(out->data + at + text.size, out->data + at + size, out->size - at - size);
    memcpy(out->data + at, text.data, text.size);
    out->size = out->size - size + text.size;
}

void text_write_escaped(Buffer *out, const Graph *graph, const WrittenShardings *shardings, Escape escape) {
    Arena *scratch = arena_open(graph->cx);
    Writer *writer = NEW(scratch, Writer);
    *writer = (Writer){.cx = graph->cx,
                       .scratch = scratch,
                       .out = out,
                       .escape = escape,
                       .graph = graph,
                       .forms = graph_forms(scratch, graph),
                       .shardings = shardings,
                       .default_mesh = shardings ? find_default_mesh(graph, shardings) : NULL,
                       .depth = 1,
                       .aliases = {.arena = scratch}};
    FOR_EACH (mesh, graph->meshes)
        declare_mesh(writer, *mesh);
    size_t start = out->size;
    buffer_reserve(out, (size_t)USUAL_LINE_SIZE / 2 * graph->ops.count); // which a buffer doubles
    buffer_add(out, likely_preamble(writer));
    size_t preamble_size = out->size - start;
    writer->escaped = out->size;
    FOR_EACH (function, graph->functions)
        write_function(writer, function);
    for (uint32_t i = 0; i < writer->callees.count; i++)
        write_callee(writer, writer->callees.items[i]);
    PUT(out, "\n}\n");
    if (graph->resources.size) {
        buffer_add(out, graph->resources);
        PUT(out, "\n");
    }
    writer_settle(writer);
    // Only now is it known which device lists and further meshes the functions use.
    replace_text(out, start, preamble_size, preamble(writer));
    arena_close(scratch);
}

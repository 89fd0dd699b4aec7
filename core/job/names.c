#include "core/job/names.h"

typedef struct {
    Str text;
    size_t shared_size;
} Name;

struct Names {
    Context *cx;
    const Graph *graph;
    Name *inputs, *outputs, *values;
    VEC(ValueId) inner;
    Table taken; // to how many have asked for each name
    Buffer draft;
};

// Takes the name in `draft`, or else the first free one with a number after it.
static Name claim(Names *names, Table *taken) {
    Arena *arena = names->cx->lasting;
    Buffer *draft = &names->draft;
    size_t shared_size = draft->size;
    void **slot = table_slot(arena, taken, draft->data, shared_size);
    while (*slot) {
        uint32_t *claims = table_get(taken, draft->data, shared_size);
        draft->size = shared_size;
        buffer_add_char(draft, '~');
        buffer_add_int(draft, ++*claims);
        slot = table_slot(arena, taken, draft->data, draft->size);
    }
    *slot = COPY_ARRAY(arena, (uint32_t[]){1}, 1);
    Name name = {arena_str(arena, (Str){draft->data, draft->size}), shared_size};
    draft->size = 0;
    return name;
}

// A port is called what its source says, or else `written`, or else by its place.
static Name claim_port(Names *names, Table *taken, const Port *port, Str written, const char *side, uint32_t index) {
    Str given = port->source && port->source->name.size ? port->source->name : written;
    buffer_add(&names->draft, given.size ? given : str_from(side));
    if (given.size == 0)
        buffer_add_int(&names->draft, index);
    return claim(names, taken);
}

Names *names_new(Context *cx, const Graph *graph) {
    const Function *entry = graph_entry(graph);
    Names *names = NEW(cx->lasting, Names);
    *names = (Names){.cx = cx, .graph = graph, .draft = {.arena = cx->lasting}};
    names->inputs = NEW_ARRAY(cx->lasting, Name, entry->argument_count);
    names->outputs = NEW_ARRAY(cx->lasting, Name, entry->result_count);
    ValueId first = graph_region(graph, entry->body)->first_argument;
    for (uint32_t i = 0; i < entry->argument_count; i++)
        names->inputs[i] =
            claim_port(names, &names->taken, &entry->arguments[i], graph_value(graph, first + i)->name, "input", i);
    Table outputs_taken = {0};
    for (uint32_t i = 0; i < entry->result_count; i++)
        names->outputs[i] = claim_port(names, &outputs_taken, &entry->results[i], STR(""), "output", i);
    return names;
}

// An `index` of -1 is none.
static void name_value(Names *names, ValueId value, Str function, Str own, int64_t index) {
    Buffer *draft = &names->draft;
    context_tick(names->cx);
    if (function.size) {
        buffer_add(draft, function);
        buffer_add_char(draft, '/');
    }
    buffer_add(draft, own);
    if (index >= 0) {
        buffer_add_char(draft, '#');
        buffer_add_int(draft, index);
    }
    names->values[value] = claim(names, &names->taken);
    VEC_PUSH(names->cx->lasting, names->inner, value);
}

static void name_results(Names *names, const Op *op, Str function) {
    const Value *results = names->graph->values.items + op->first_result;
    Str unnamed = op->source && op->source->name.size ? op->source->name : op_name(op);
    for (uint32_t i = 0, run_start = 0; i < op->result_count; i++) {
        if (!str_equal(results[i].name, results[run_start].name))
            run_start = i;
        bool is_shared = i > run_start || (i + 1 < op->result_count && str_equal(results[i + 1].name, results[i].name));
        name_value(names, op->first_result + i, function, results[i].name.size ? results[i].name : unnamed,
                   is_shared ? (int64_t)(i - run_start) : -1);
    }
}

// Import has bounded the depth.
static void name_region(Names *names, RegionId id, Str function) {
    const Graph *graph = names->graph;
    const Region *region = graph_region(graph, id);
    for (uint32_t i = 0; region->owner != NO_ID && i < region->argument_count; i++) {
        Str written = graph_value(graph, region->first_argument + i)->name;
        name_value(names, region->first_argument + i, function, written.size ? written : STR("argument"),
                   written.size ? -1 : (int64_t)i);
    }
    FOR_EACH (op_id, region->ops) {
        const Op *op = graph_op(graph, *op_id);
        name_results(names, op, function);
        for (uint32_t r = 0; r < op->region_count && !(OP_INFO[op->opcode].traits & TRAIT_SCALAR_BODY); r++)
            name_region(names, op->regions[r],
                        op->opcode == OP_NAMED_COMPUTATION ? attrs_text(op->attrs, KEY_NAME) : function);
    }
}

static void name_inner_values(Names *names) {
    if (names->values)
        return;
    names->values = NEW_ARRAY(names->cx->lasting, Name, names->graph->values.count);
    name_region(names, graph_entry(names->graph)->body, STR(""));
}

static const Name *name_of(Names *names, ValueId value) {
    const Function *entry = graph_entry(names->graph);
    uint32_t input = value - graph_region(names->graph, entry->body)->first_argument;
    if (input < entry->argument_count)
        return &names->inputs[input];
    name_inner_values(names);
    Name *name = &names->values[value];
    if (!name->text.data) { // inside a combiner, or a function that a custom call names
        Str written = graph_value(names->graph, value)->name;
        buffer_add(&names->draft, written.size ? written : STR("value"));
        *name = claim(names, &names->taken);
    }
    return name;
}

Str names_of_value(Names *names, ValueId value) {
    return name_of(names, value)->text;
}

Str names_shared_by_clones(Names *names, ValueId value) {
    const Name *name = name_of(names, value);
    return (Str){name->text.data, name->shared_size};
}

Str names_of_output(Names *names, uint32_t output) {
    return names->outputs[output].text;
}

ValueIds names_inner_values(Names *names) {
    name_inner_values(names);
    return (ValueIds){names->inner.items, names->inner.count};
}

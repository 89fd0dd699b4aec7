#include "core/job/names.h"

#include "core/ir/value_name.h"

typedef struct {
    const char *text;
    uint32_t size, shared_size;
    uint32_t clone_count; // how many others have asked for it
} Name;

// Names that differ from each other.
typedef struct {
    Name *items;
    uint32_t count;
    uint32_t *numbered[STEM_COUNT]; // 1 + the item that has the name, or 0; by numbers below `count`
    Table others;                   // likewise, by text
} NameSet;

struct Names {
    Context *cx;
    const Graph *graph;
    NameSet inputs, outputs, values; // the last is by ValueId, and is made when first needed
    VEC(ValueId) inner;
    Buffer draft;
};

static NameSet name_set_new(Context *cx, uint32_t count) {
    return (NameSet){.items = NEW_ARRAY(cx->lasting, Name, count), .count = count};
}

static uint32_t *holder_by_text(Arena *arena, NameSet *set, Str text) {
    void **slot = table_slot(arena, &set->others, text.data, text.size);
    return *slot ? *slot : (*slot = NEW(arena, uint32_t));
}

static inline uint32_t *holder_of(Arena *arena, NameSet *set, Str text) {
    ValueName name = value_name_of(text);
    if (name.number >= set->count)
        return holder_by_text(arena, set, text);
    if (!set->numbered[name.stem])
        set->numbered[name.stem] = NEW_ARRAY(arena, uint32_t, set->count);
    return &set->numbered[name.stem][name.number];
}

// Gives item `index` the text, unless another has it. Returns the one that has it.
__attribute__((always_inline)) static inline Name *offer(Names *names, NameSet *set, uint32_t index, Str text) {
    uint32_t *holder = holder_of(names->cx->lasting, set, text);
    if (!*holder) {
        set->items[index] = (Name){text.data, (uint32_t)text.size, (uint32_t)text.size, 0};
        *holder = index + 1;
    }
    return &set->items[*holder - 1];
}

static void claim_numbered(Names *names, NameSet *set, uint32_t index, Name *first) {
    Name *own = &set->items[index];
    Buffer *draft = &names->draft;
    for (const Name *holder = first; holder != own;) {
        draft->size = 0;
        buffer_add(draft, (Str){first->text, first->size});
        buffer_add_char(draft, '~');
        buffer_add_int(draft, ++first->clone_count + 1);
        holder = offer(names, set, index, arena_str(names->cx->lasting, buffer_str(draft)));
    }
    own->shared_size = first->size;
}

// Takes `wanted`, which must last, or else the first free name that has a number after it. Returns the index
// of the item that has `wanted` itself.
static inline uint32_t claim(Names *names, NameSet *set, uint32_t index, Str wanted) {
    Name *first = offer(names, set, index, wanted);
    if (first == &set->items[index])
        return index;
    claim_numbered(names, set, index, first);
    return (uint32_t)(first - set->items);
}

// function/own#index, without a function that is empty or an index of -1.
static inline Str compose(Names *names, Str function, Str own, const char *mark, int64_t index) {
    if (function.size == 0 && index < 0)
        return own;
    Buffer *draft = &names->draft;
    draft->size = 0;
    if (function.size) {
        buffer_add(draft, function);
        buffer_add_char(draft, '/');
    }
    buffer_add(draft, own);
    if (index >= 0) {
        buffer_add_text(draft, mark);
        buffer_add_int(draft, index);
    }
    return arena_str(names->cx->lasting, buffer_str(draft));
}

// A port is called what its source says, or else `written`, or else by its place.
static Str port_name(Names *names, const Port *port, Str written, Str side, uint32_t index) {
    Str given = port->source && port->source->name.size ? port->source->name : written;
    return given.size ? given : compose(names, STR(""), side, "", index);
}

static ValueId first_input(const Graph *graph) {
    return graph_region(graph, graph_entry(graph)->body)->first_argument;
}

static void name_inputs(Names *names, NameSet *set, uint32_t first_index) {
    const Function *entry = graph_entry(names->graph);
    const Value *inputs = names->graph->values.items + first_input(names->graph);
    for (uint32_t i = 0; i < entry->argument_count; i++)
        claim(names, set, first_index + i, port_name(names, &entry->arguments[i], inputs[i].name, STR("input"), i));
}

Names *names_new(Context *cx, const Graph *graph) {
    const Function *entry = graph_entry(graph);
    Names *names = NEW(cx->lasting, Names);
    *names = (Names){.cx = cx,
                     .graph = graph,
                     .inputs = name_set_new(cx, entry->argument_count),
                     .outputs = name_set_new(cx, entry->result_count),
                     .draft = {.arena = cx->lasting}};
    name_inputs(names, &names->inputs, 0);
    for (uint32_t i = 0; i < entry->result_count; i++)
        claim(names, &names->outputs, i, port_name(names, &entry->results[i], STR(""), STR("output"), i));
    return names;
}

// Clones come from one line. Other values only happen to reuse a name, in another region.
static bool are_clones(const Graph *graph, ValueId a, ValueId b) {
    const Op *one = graph_producer(graph, a), *other = graph_producer(graph, b);
    return one && other && one->line == other->line;
}

static inline void name_value(Names *names, ValueId value, Str function, Str own, int64_t index) {
    ValueId first = claim(names, &names->values, value, compose(names, function, own, "#", index));
    if (first != value && !are_clones(names->graph, first, value))
        names->values.items[value].shared_size = names->values.items[value].size;
    names->inner.items[names->inner.count++] = value;
}

static void name_results(Names *names, const Op *op, Str function) {
    const Value *results = names->graph->values.items + op->first_result;
    if (op->result_count == 1 && results->name.size) {
        name_value(names, op->first_result, function, results->name, -1);
        return;
    }
    Str unnamed = op->source && op->source->name.size ? op->source->name : op_name(op);
    for (uint32_t i = 0, run_start = 0; i < op->result_count; i++) {
        if (i && !str_equal(results[i].name, results[run_start].name))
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
        context_tick(names->cx);
        name_results(names, op, function);
        for (uint32_t r = 0; r < op->region_count && !(OP_INFO[op->opcode].traits & TRAIT_SCALAR_BODY); r++)
            name_region(names, op->regions[r],
                        op->opcode == OP_NAMED_COMPUTATION ? attrs_text(op->attrs, KEY_NAME) : function);
    }
}

static void name_inner_values(Names *names) {
    if (names->values.items)
        return;
    const Graph *graph = names->graph;
    names->values = name_set_new(names->cx, graph->values.count);
    table_reserve(names->cx->lasting, &names->values.others, graph->values.count / 16);
    VEC_RESERVE(names->cx->lasting, names->inner, graph->values.count);
    name_inputs(names, &names->values, first_input(graph));
    name_region(names, graph_entry(graph)->body, STR(""));
}

static const Name *name_of(Names *names, ValueId value) {
    uint32_t input = value - first_input(names->graph);
    if (input < graph_entry(names->graph)->argument_count)
        return &names->inputs.items[input];
    name_inner_values(names);
    if (!names->values.items[value].text) { // inside a combiner, or a function that a custom call names
        Str written = graph_value(names->graph, value)->name;
        claim(names, &names->values, value, written.size ? written : STR("value"));
    }
    return &names->values.items[value];
}

Str names_of_value(Names *names, ValueId value) {
    const Name *name = name_of(names, value);
    return (Str){name->text, name->size};
}

Str names_shared_by_clones(Names *names, ValueId value) {
    const Name *name = name_of(names, value);
    return (Str){name->text, name->shared_size};
}

Str names_of_output(Names *names, uint32_t output) {
    const Name *name = &names->outputs.items[output];
    return (Str){name->text, name->size};
}

ValueIds names_inner_values(Names *names) {
    name_inner_values(names);
    return (ValueIds){names->inner.items, names->inner.count};
}

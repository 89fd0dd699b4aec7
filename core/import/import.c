#include "core/import/import.h"

#include "core/import/annotations.h"
#include "core/import/constants.h"

typedef struct {
    OpId op;
    uint32_t next_operand;
} PendingCopy;

typedef struct {
    Context *cx;
    const Graph *module;
    Graph *graph;
    Arena *scratch;
    Survey survey;
    Annotations annotations;
    ValueId *mapped;      // by the module's ValueId: its latest copy
    uint32_t *copied_for; // by the module's OpId: the use that it was last copied for
    uint32_t use_count;
    OpId *first_group, *next_group; // by ValueId and OpId, plus one: the sharding groups of values copied for each use
    VEC(PendingCopy) pending;
    VEC(ValueId) operands; // a stack, as ops nest
    VEC(const Function *) functions;
    bool *kept; // by the module's function
    uint32_t depth;
} Importer;

static RegionId copy_region(Importer *importer, RegionId original, bool is_callee);

static bool is_copied_for_each_use(const Importer *importer, ValueId id) {
    return importer->survey.is_copied[id];
}

static inline void copy_value(Importer *importer, ValueId copy, ValueId original) {
    const Value *from = graph_value(importer->module, original);
    Value *to = &importer->graph->values.items[copy];
    to->type = from->type;
    to->name = from->name;
    if (from->sharding)
        to->sharding = annotation_normalize(&importer->annotations, from->sharding);
}

// A call has shardings on all of its arguments or on none, and likewise on its results.
static void complete_shardings(Importer *importer, ValueId first, uint32_t count) {
    Value *values = importer->graph->values.items;
    const Mesh *mesh = NULL;
    for (ValueId v = first; v < first + count && !mesh; v++)
        if (values[v].sharding && !mesh_is_maximal(values[v].sharding->mesh))
            mesh = values[v].sharding->mesh;
    for (ValueId v = first; v < first + count; v++)
        if (!mesh || !values[v].sharding)
            values[v].sharding = mesh ? sharding_open(importer->cx, mesh, values[v].type->rank) : NULL;
}

static void inherit_result_shardings(Importer *importer, const Op *call, const Function *callee) {
    Value *results = &importer->graph->values.items[call->first_result];
    for (uint32_t i = 0; i < call->result_count; i++)
        if (results[i].sharding)
            return;
    for (uint32_t i = 0; i < call->result_count; i++)
        results[i].sharding = annotation_normalize(&importer->annotations, callee->results[i].sharding);
    complete_shardings(importer, call->first_result, call->result_count);
}

static const Attrs *named_computation_attrs(Context *cx, const Op *call, const Function *callee) {
    const Attr *name = attr_text(cx, KEY_NAME, callee->name);
    if (call->opcode == OP_CALL) {
        static const char *const TAKEN[] = {"name", "in_shardings", "out_shardings"}; // free for any use on a call
        const Attrs *attrs = attrs_without(cx, call->attrs, attrs_find(call->attrs, KEY_CALLEE));
        for (size_t i = 0; i < COUNT_OF(TAKEN); i++)
            attrs = attrs_without(cx, attrs, attrs_find_other(attrs, TAKEN[i]));
        return attrs_with(cx, attrs, name);
    }
    Buffer quoted = {.arena = cx->arena};
    buffer_add_quoted(&quoted, attrs_text(call->attrs, KEY_NAME));
    return ATTRS(cx, name, attr_other(cx, STR(COMPOSITE_MARK), buffer_str(&quoted)));
}

static void keep_function(Importer *importer, const Function *function) {
    bool *kept = &importer->kept[function - importer->module->functions.items];
    if (!*kept)
        VEC_PUSH(importer->scratch, importer->functions, function);
    *kept = true;
}

static void keep_called_computations(Importer *importer, const Op *op) {
    const Attr *names = attrs_find(op->attrs, KEY_CALLED_COMPUTATIONS);
    for (uint32_t i = 0; names && i < names->item_count; i++) {
        Str name = ((const Str *)names->items)[i];
        const Function *function = table_get(&importer->survey.functions, name.data, name.size);
        if (function)
            keep_function(importer, function);
    }
}

static void copy_op_regions(Importer *importer, Op *draft, const Function *callee) {
    context_check_nesting(importer->cx, ++importer->depth, op_place(draft));
    RegionId *regions = NEW_ARRAY(importer->scratch, RegionId, callee ? 1 : draft->region_count);
    if (callee) {
        regions[0] = copy_region(importer, callee->body, true);
        const Region *body = graph_region(importer->graph, regions[0]);
        complete_shardings(importer, body->first_argument, body->argument_count);
        draft->attrs = named_computation_attrs(importer->cx, draft, callee);
        draft->opcode = OP_NAMED_COMPUTATION;
        draft->region_count = 1;
    } else if (draft->opcode == OP_MANUAL_COMPUTATION && attrs_find(draft->attrs, KEY_CALLEE)) {
        regions[0] = copy_region(importer, survey_callee(&importer->survey, draft)->body, true);
        draft->attrs = attrs_without(importer->cx, draft->attrs, attrs_find(draft->attrs, KEY_CALLEE));
    } else {
        for (uint32_t i = 0; i < draft->region_count; i++)
            regions[i] = copy_region(importer, draft->regions[i], false);
    }
    draft->regions = regions;
    importer->depth--;
}

static inline const Op *add_like(Importer *importer, const Op *original, RegionId parent) {
    importer->operands.count -= original->operand_count;
    const Op *copy =
        graph_add_like(importer->graph, original, parent, importer->operands.items + importer->operands.count, NULL);
    for (uint32_t i = 0; i < original->result_count; i++)
        copy_value(importer, copy->first_result + i, original->first_result + i);
    return copy;
}

static ValueId add_copy_with_bodies(Importer *importer, const Op *original, RegionId parent) {
    const Function *callee = op_family(original) == FAMILY_CALL ? survey_callee(&importer->survey, original) : NULL;
    Op draft = *original;
    if (callee || draft.region_count)
        copy_op_regions(importer, &draft, callee);
    const Op *copy = add_like(importer, &draft, parent);
    if (callee)
        inherit_result_shardings(importer, copy, callee);
    else if (copy->opcode == OP_MANUAL_COMPUTATION)
        annotations_complete_manual(&importer->annotations, importer->graph, importer->graph->ops.count - 1);
    else if (copy->opcode == OP_CUSTOM_CALL)
        keep_called_computations(importer, copy);
    return copy->first_result;
}

// Adds a copy of `original` whose operands are the top of the stack, and pops them. Returns its first result.
static inline ValueId add_copy(Importer *importer, const Op *original, RegionId parent) {
    if (original->region_count || op_family(original) == FAMILY_CALL || original->opcode == OP_CUSTOM_CALL)
        return add_copy_with_bodies(importer, original, parent);
    return add_like(importer, original, parent)->first_result;
}

static void copy_groups(Importer *importer, ValueId original, RegionId parent) {
    for (OpId group = importer->first_group[original]; group; group = importer->next_group[group - 1]) {
        VEC_PUSH(importer->scratch, importer->operands, importer->mapped[original]);
        add_copy(importer, graph_op(importer->module, group - 1), parent);
    }
}

// For an op whose operands all have their copies.
static void copy_constant(Importer *importer, const Op *op, RegionId parent) {
    for (uint32_t i = 0; i < op->operand_count; i++)
        VEC_PUSH(importer->scratch, importer->operands, importer->mapped[op->operands[i]]);
    ValueId first = add_copy(importer, op, parent);
    for (uint32_t i = 0; i < op->result_count; i++) {
        if (!graph_type(importer->graph, first + i)->rank)
            continue;
        importer->mapped[op->first_result + i] = first + i;
        if (importer->first_group)
            copy_groups(importer, op->first_result + i, parent);
    }
}

// Copies the whole expression behind a value for one use, operands first. Scalars have no sharding and are shared.
static void copy_expression(Importer *importer, ValueId root, RegionId parent) {
    uint32_t use = ++importer->use_count, base = importer->pending.count;
    VEC_PUSH(importer->scratch, importer->pending, (PendingCopy){graph_value(importer->module, root)->op, 0});
    while (importer->pending.count > base) {
        PendingCopy *top = &importer->pending.items[importer->pending.count - 1];
        const Op *op = graph_op(importer->module, top->op);
        if (top->next_operand == op->operand_count) {
            importer->copied_for[top->op] = use;
            importer->pending.count--;
            copy_constant(importer, op, parent);
            continue;
        }
        ValueId operand = op->operands[top->next_operand++];
        OpId producer = is_copied_for_each_use(importer, operand) ? graph_value(importer->module, operand)->op : NO_ID;
        if (producer != NO_ID && importer->copied_for[producer] != use)
            VEC_PUSH(importer->scratch, importer->pending, (PendingCopy){producer, 0});
    }
}

static bool is_copied_only_for_uses(const Importer *importer, const Op *op) {
    if (op->opcode == OP_SHARDING_GROUP)
        return is_copied_for_each_use(importer, op->operands[0]);
    for (uint32_t i = 0; i < op->result_count; i++)
        if (!is_copied_for_each_use(importer, op->first_result + i))
            return false;
    return op->result_count > 0;
}

static void copy_op(Importer *importer, const Op *op, RegionId parent) {
    for (uint32_t i = 0; i < op->operand_count; i++) {
        if (is_copied_for_each_use(importer, op->operands[i]))
            copy_expression(importer, op->operands[i], parent);
        VEC_PUSH(importer->scratch, importer->operands, importer->mapped[op->operands[i]]);
    }
    ValueId first = add_copy(importer, op, parent);
    for (uint32_t i = 0; i < op->result_count; i++)
        importer->mapped[op->first_result + i] = first + i;
}

static RegionId copy_region(Importer *importer, RegionId original, bool is_callee) {
    Graph *graph = importer->graph;
    const Region *region = graph_region(importer->module, original);
    RegionId copy = graph_add_region(graph, NULL, region->argument_count);
    VEC_RESERVE(graph->arena, graph->regions.items[copy].ops, region->ops.count);
    for (uint32_t i = 0; i < region->argument_count; i++) {
        ValueId argument = graph_region(graph, copy)->first_argument + i;
        copy_value(importer, argument, region->first_argument + i);
        importer->mapped[region->first_argument + i] = argument;
    }
    FOR_EACH (id, region->ops) {
        context_tick(importer->cx);
        const Op *op = graph_op(importer->module, *id);
        if (!is_copied_only_for_uses(importer, op))
            copy_op(importer, op, copy);
    }
    if (is_callee)
        graph->ops.items[graph->ops.count - 1].opcode = OP_SDY_RETURN;
    return copy;
}

static void index_groups(Importer *importer) {
    const Graph *module = importer->module;
    importer->first_group = NEW_ARRAY(importer->scratch, OpId, module->values.count);
    importer->next_group = NEW_ARRAY(importer->scratch, OpId, module->ops.count);
    for (OpId id = 0; id < module->ops.count; id++) {
        const Op *op = graph_op(module, id);
        if (op->opcode != OP_SHARDING_GROUP)
            continue;
        importer->next_group[id] = importer->first_group[op->operands[0]];
        importer->first_group[op->operands[0]] = id + 1;
    }
}

static void copy_function(Importer *importer, const Function *original) {
    Function copy = *original;
    if (original->body != NO_ID) {
        survey_function(&importer->survey, original);
        if (importer->survey.has_groups && !importer->first_group)
            index_groups(importer);
        copy.body = copy_region(importer, original->body, false);
    }
    copy.arguments = COPY_ARRAY(importer->graph->arena, original->arguments, original->argument_count);
    copy.results = COPY_ARRAY(importer->graph->arena, original->results, original->result_count);
    for (uint32_t i = 0; i < copy.result_count; i++)
        copy.results[i].sharding = annotation_normalize(&importer->annotations, copy.results[i].sharding);
    VEC_PUSH(importer->graph->arena, importer->graph->functions, copy);
}

Graph *import_module(Context *cx, const Graph *module) {
    Arena *scratch = arena_open(cx);
    Graph *graph = graph_new(cx);
    graph->name = module->name;
    graph->attrs = module->attrs;
    graph->resources = module->resources;
    graph->op_shardings_bind = module->op_shardings_bind;
    VEC_RESERVE(graph->arena, graph->ops, (size_t)module->ops.count + module->ops.count / 4);
    VEC_RESERVE(graph->arena, graph->values, (size_t)module->values.count + module->values.count / 4);
    Importer importer = {.cx = cx,
                         .module = module,
                         .graph = graph,
                         .scratch = scratch,
                         .survey = survey_new(scratch, module),
                         .annotations = annotations_new(module),
                         .mapped = NEW_ARRAY(scratch, ValueId, module->values.count),
                         .copied_for = NEW_ARRAY(scratch, uint32_t, module->ops.count),
                         .kept = NEW_ARRAY(scratch, bool, module->functions.count)};
    VEC_RESERVE(scratch, importer.operands, 16);
    keep_function(&importer, graph_entry(module));
    for (uint32_t i = 0; i < importer.functions.count; i++)
        copy_function(&importer, importer.functions.items[i]);
    FOR_EACH (mesh, importer.annotations.meshes)
        VEC_PUSH(graph->arena, graph->meshes, *mesh);
    arena_close(scratch);
    return graph;
}

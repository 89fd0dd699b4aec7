#include "core/ir/forms.h"

#include "core/ir/signature.h"

enum { MOST_OPERANDS = 3 };

// Enough of a small op to know another like it, without a look-up.
typedef struct {
    const Attrs *attrs;
    const Type *result, *operands[MOST_OPERANDS];
    Opcode opcode;
    uint32_t operand_count; // NO_ID if the op is not small
    OpId last_seen;
} Form;

typedef struct {
    Arena *arena;
    const Graph *graph;
    VEC(Form) forms;
    Table ids;
    Signature key;
} Sorter;

static inline bool has_form(const Value *values, const Op *op, const Form *form) {
    if (op->opcode != form->opcode || op->attrs != form->attrs || op->operand_count != form->operand_count ||
        op->region_count || op->result_count > 1 ||
        (op->result_count ? values[op->first_result].type : NULL) != form->result)
        return false;
    for (uint32_t i = 0; i < op->operand_count; i++)
        if (values[op->operands[i]].type != form->operands[i])
            return false;
    return true;
}

static FormId add_form(Sorter *sorter, OpId id, const Op *op) {
    bool is_small = !op->region_count && op->result_count <= 1 && op->operand_count <= MOST_OPERANDS;
    Form form = {.attrs = op->attrs,
                 .result = op->result_count ? graph_type(sorter->graph, op->first_result) : NULL,
                 .opcode = op->opcode,
                 .operand_count = is_small ? op->operand_count : NO_ID,
                 .last_seen = id};
    for (uint32_t i = 0; is_small && i < op->operand_count; i++)
        form.operands[i] = graph_type(sorter->graph, op->operands[i]);
    VEC_PUSH(sorter->arena, sorter->forms, form);
    return sorter->forms.count - 1;
}

static FormId look_up(Sorter *sorter, OpId id, const Op *op) {
    context_tick(sorter->graph->cx);
    if (op->region_count && op_family(op) == FAMILY_DATA_FLOW)
        return add_form(sorter, id, op);
    signature_start(&sorter->key, sorter->graph, op);
    void **slot = signature_slot(&sorter->key, sorter->arena, &sorter->ids);
    if (!*slot)
        *slot = COPY_ARRAY(sorter->arena, (FormId[]){add_form(sorter, id, op)}, 1);
    return *(const FormId *)*slot;
}

// The ops are taken to go on as they did before. After a surprise, that is from where its form last stood, if anywhere.
const Forms *graph_forms(Arena *arena, const Graph *graph) {
    if (graph->forms)
        return graph->forms;
    Arena *scratch = arena_open(graph->cx);
    Sorter sorter = {.arena = scratch, .graph = graph, .key.arena = scratch};
    FormId *of_op = arena_alloc_raw(arena, graph->ops.count, sizeof *of_op);
    for (OpId id = 0, replayed = 0; id < graph->ops.count; id++, replayed++) {
        const Op *op = graph_op(graph, id);
        FormId form = replayed < id ? of_op[replayed] : NO_ID;
        if (form == NO_ID || !has_form(graph->values.items, op, &sorter.forms.items[form])) {
            FormId found = look_up(&sorter, id, op);
            OpId last_seen = sorter.forms.items[found].last_seen;
            replayed = found == form || last_seen == id ? replayed : last_seen;
            form = found;
        }
        of_op[id] = form;
        sorter.forms.items[form].last_seen = id;
    }
    Forms forms = {.of_op = of_op, .count = sorter.forms.count};
    OpId *example = arena_alloc_raw(arena, forms.count, sizeof *example);
    forms.examples = example;
    FOR_EACH (form, sorter.forms) {
        *example++ = form->last_seen;
        forms.has_opcode[form->opcode] = true;
        forms.has_effect |= op_has_effect(graph_op(graph, form->last_seen));
    }
    arena_close(scratch);
    return COPY_ARRAY(arena, &forms, 1);
}

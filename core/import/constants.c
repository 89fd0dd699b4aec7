#include "core/import/constants.h"

enum { UNSEEN, IN_PROGRESS, KEEPS_CONSTANTS, COMPUTES };

Survey survey_new(Arena *arena, const Graph *module) {
    Survey survey = {.module = module,
                     .state = NEW_ARRAY(arena, uint8_t, module->functions.count),
                     .is_constant = NEW_ARRAY(arena, bool, module->values.count),
                     .is_copied = NEW_ARRAY(arena, bool, module->values.count)};
    FOR_EACH (function, module->functions)
        *table_slot(arena, &survey.functions, function->name.data, function->name.size) = function;
    return survey;
}

const Function *survey_callee(const Survey *survey, const Op *call) {
    Str name = attrs_text(call->attrs, call->opcode == OP_COMPOSITE ? KEY_DECOMPOSITION : KEY_CALLEE);
    const Function *function = table_get(&survey->functions, name.data, name.size);
    if (!function || function->body == NO_ID)
        fail(survey->module->cx, FAULT_UNSUPPORTED, "undefined_function", op_place(call),
             "@%.*s has no body; give it one, or call it as a custom_call with an sdy.sharding_rule", STR_ARG(name));
    return function;
}

static bool survey_region(Survey *survey, RegionId region, uint32_t depth);

// Returns whether the function gives constants when it is given constants.
static bool survey_body(Survey *survey, const Function *function, uint32_t depth, Place place) {
    uint8_t *state = &survey->state[function - survey->module->functions.items];
    if (*state == IN_PROGRESS)
        fail(survey->module->cx, FAULT_UNSUPPORTED, "recursive_call", place,
             "@%.*s calls itself, directly or not; write the recursion as a stablehlo.while", STR_ARG(function->name));
    if (*state == UNSEEN) {
        *state = IN_PROGRESS;
        *state = survey_region(survey, function->body, depth + 1) ? KEEPS_CONSTANTS : COMPUTES;
    }
    return *state == KEEPS_CONSTANTS;
}

static bool keeps_constants(Survey *survey, const Op *op, uint32_t depth) {
    if (op_family(op) == FAMILY_CALL)
        return survey_body(survey, survey_callee(survey, op), depth, op_place(op));
    bool body_keeps = true;
    for (uint32_t i = 0; i < op->region_count; i++)
        body_keeps &= survey_region(survey, op->regions[i], depth + 1);
    switch (op->opcode) {
    case OP_CONSTANT:
    case OP_SDY_CONSTANT:
    case OP_IOTA:
    case OP_BROADCAST_IN_DIM:
    case OP_RESHAPE:
    case OP_SLICE:
        return true;
    case OP_NAMED_COMPUTATION:
        return body_keeps;
    default:
        return op->opcode != OP_SHARDING_CONSTRAINT && op_is_elementwise(survey->module, op);
    }
}

static bool reads_only_constants(const Survey *survey, const Op *op) {
    for (uint32_t i = 0; i < op->operand_count; i++)
        if (!survey->is_constant[op->operands[i]])
            return false;
    return true;
}

static bool survey_region(Survey *survey, RegionId region, uint32_t depth) {
    const Graph *module = survey->module;
    bool all_keep = true;
    FOR_EACH (id, graph_region(module, region)->ops) {
        const Op *op = graph_op(module, *id);
        if (op->region_count || op_family(op) == FAMILY_CALL)
            context_check_nesting(module->cx, depth + 1, op_place(op));
        survey->has_groups |= op->opcode == OP_SHARDING_GROUP;
        if (op->opcode == OP_SHARDING_GROUP || op_family(op) == FAMILY_TERMINATOR)
            continue;
        bool keeps = keeps_constants(survey, op, depth);
        all_keep &= keeps;
        bool is_constant = keeps && reads_only_constants(survey, op);
        if (!is_constant && (op->opcode != OP_BROADCAST_IN_DIM || graph_type(module, op->operands[0])->rank))
            continue;
        for (ValueId value = op->first_result; value < op->first_result + op->result_count; value++) {
            survey->is_constant[value] = is_constant;
            survey->is_copied[value] = graph_type(module, value)->rank > 0;
        }
    }
    return all_keep;
}

void survey_function(Survey *survey, const Function *function) {
    survey_body(survey, function, 0, NOWHERE);
}

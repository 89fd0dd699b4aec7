#include "core/rules/rules.h"

#include "core/ir/signature.h"
#include "core/rules/families.h"

typedef struct {
    DrawRule *draw;
    MatchPattern *match;
    bool stops_shardy; // Shardy has no rule for it, so no sharding may propagate through it
} RuleRow;

// An elementwise op needs no row.
static const RuleRow ROWS[OPCODE_COUNT] = {
    [OP_UNIFORM_DEQUANTIZE] = {draw_elementwise, .stops_shardy = true},
    [OP_UNIFORM_QUANTIZE] = {draw_elementwise, .stops_shardy = true},
    [OP_SHARDING_CONSTRAINT] = {.draw = draw_elementwise},
    [OP_BITCAST_CONVERT] = {.draw = draw_bitcast_convert},
    [OP_BROADCAST] = {draw_broadcast, .stops_shardy = true},
    [OP_BROADCAST_IN_DIM] = {.draw = draw_broadcast_in_dim},
    [OP_CONCATENATE] = {draw_concatenate, .match = concatenates_slices},
    [OP_PAD] = {.draw = draw_pad},
    [OP_RESHAPE] = {.draw = draw_reshape},
    [OP_REVERSE] = {.draw = draw_reverse},
    [OP_SLICE] = {.draw = draw_slice},
    [OP_TRANSPOSE] = {.draw = draw_transpose},
    [OP_DYNAMIC_SLICE] = {.draw = draw_dynamic_slice},
    [OP_DYNAMIC_UPDATE_SLICE] = {draw_dynamic_update_slice, .match = updates_at_constant_place},
    [OP_GATHER] = {.draw = draw_gather},
    [OP_SCATTER] = {draw_scatter, .match = scatters_commutatively},
    [OP_CONVOLUTION] = {.draw = draw_convolution},
    [OP_DOT] = {.draw = draw_dot},
    [OP_DOT_GENERAL] = {.draw = draw_dot_general},
    [OP_CHLO_RAGGED_DOT] = {.draw = draw_ragged_dot},
    [OP_REDUCE] = {.draw = draw_reduce},
    [OP_REDUCE_WINDOW] = {.draw = draw_reduce_window},
    [OP_SELECT_AND_SCATTER] = {.draw = draw_select_and_scatter},
    [OP_BATCH_NORM_GRAD] = {draw_batch_norm_grad, .stops_shardy = true},
    [OP_BATCH_NORM_INFERENCE] = {.draw = draw_batch_norm_inference},
    [OP_BATCH_NORM_TRAINING] = {draw_batch_norm_training, .stops_shardy = true},
    [OP_CHOLESKY] = {.draw = draw_matrix_function},
    [OP_FFT] = {.draw = draw_fft},
    [OP_MAP] = {draw_elementwise, .stops_shardy = true},
    [OP_RNG_BIT_GENERATOR] = {.draw = draw_rng_bit_generator},
    [OP_SORT] = {.draw = draw_sort},
    [OP_TRIANGULAR_SOLVE] = {.draw = draw_triangular_solve},
    [OP_CHLO_TOP_K] = {.draw = draw_top_k},
    [OP_ALL_GATHER] = {.draw = draw_all_gather},
    [OP_ALL_REDUCE] = {.draw = draw_all_reduce},
    [OP_ALL_TO_ALL] = {.draw = draw_all_to_all},
    [OP_COLLECTIVE_BROADCAST] = {.draw = draw_all_reduce},
    [OP_COLLECTIVE_PERMUTE] = {.draw = draw_elementwise},
    [OP_COLLECTIVE_REDUCE] = {.draw = draw_all_reduce},
    [OP_REDUCE_SCATTER] = {.draw = draw_reduce_scatter},
    [OP_CUSTOM_CALL] = {.draw = draw_custom_call},
};

static const RuleRow ELEMENTWISE_ROW = {.draw = draw_elementwise};

struct Rules {
    Context *cx;
    ShardyRelease release;
    Table known;
    Signature key;
    const Graph *searched; // the graph whose random generators' states are in `generator_states`
    Table generator_states;
};

// Stands in the memo for an op with no rule.
static const Rule NO_RULE;

static const RuleRow *row_of(Opcode opcode) {
    return !ROWS[opcode].draw && OP_INFO[opcode].family == FAMILY_ELEMENTWISE ? &ELEMENTWISE_ROW : &ROWS[opcode];
}

Rules *rules_new(Context *cx) {
    Rules *rules = NEW(cx->lasting, Rules);
    rules->cx = cx;
    rules->key.arena = cx->lasting;
    return rules;
}

void rules_follow(Rules *rules, ShardyRelease release) {
    rules->release = release;
}

ShardyRelease rules_release(const Rules *rules) {
    return rules->release;
}

bool rules_follow_form(Opcode opcode) {
    return opcode != OP_CUSTOM_CALL && !row_of(opcode)->match;
}

bool rules_cover(Opcode opcode) {
    return opcode != OP_CUSTOM_CALL && row_of(opcode)->draw;
}

// The one pattern that looks at an op's users, which the graph does not list.
static bool assembles_generator_state(Rules *rules, const Graph *graph, const Op *op) {
    if (op->opcode != OP_CUSTOM_CALL || op->result_count != 1 ||
        !str_is(attrs_text(op->attrs, KEY_CALL_TARGET_NAME), "X64Combine"))
        return false;
    if (rules->searched != graph) {
        rules->searched = graph;
        rules->generator_states = (Table){0};
        FOR_EACH (user, graph->ops)
            if (user->opcode == OP_RNG_BIT_GENERATOR)
                *table_slot(rules->cx->lasting, &rules->generator_states, user->operands, sizeof(ValueId)) = rules;
    }
    return table_get(&rules->generator_states, &op->first_result, sizeof(ValueId));
}

static void **memo_slot(Rules *rules, const Graph *graph, const Op *op, bool strict, bool in_pattern) {
    bool elementwise = row_of(op->opcode) == &ELEMENTWISE_ROW; // these share rules, whatever they compute
    Signature *key = &rules->key;
    signature_start_with_types(key, graph, op);
    signature_add(key, (uint64_t)(elementwise ? OP_UNKNOWN : op->opcode) << 2 | (uint64_t)strict << 1 | in_pattern);
    signature_add(key, elementwise ? 0 : (uintptr_t)op->attrs);
    return signature_slot(key, rules->cx->lasting, &rules->known);
}

static const Rule *find_rule(Rules *rules, const Graph *graph, const Op *op, bool strict) {
    const RuleRow *row = row_of(op->opcode);
    if (!row->draw)
        return NULL;
    bool in_pattern = row->match ? row->match(graph, op) : assembles_generator_state(rules, graph, op);
    void **slot = memo_slot(rules, graph, op, strict, in_pattern);
    if (!*slot) {
        Draft draft = {
            .arena = rules->cx->lasting, .graph = graph, .op = op, .strict = strict, .in_pattern = in_pattern};
        draft_begin(&draft);
        row->draw(&draft);
        FOR_EACH (factor, draft.factors)
            factor->blocked |= row->stops_shardy && !strict;
        const Rule *rule = draft_finish(&draft);
        *slot = (void *)(rule ? rule : &NO_RULE);
    }
    return *slot == &NO_RULE ? NULL : *slot;
}

const Rule *rules_for(Rules *rules, const Graph *graph, const Op *op) {
    const Attr *stated = attrs_find(op->attrs, KEY_SHARDING_RULE);
    return stated ? stated->items : find_rule(rules, graph, op, false);
}

const Rule *rules_built_in(Rules *rules, const Graph *graph, const Op *op) {
    return find_rule(rules, graph, op, true);
}

// Puts the rules that a request gives for call targets on the graph's custom calls.
#include "core/base/nearest.h"
#include "core/hardware/hardware.h"
#include "core/ir/verify_sharding.h"
#include "core/text/text.h"

enum { NO_SIZE = -1, MOST_UNSIZED_FACTORS = 4096 };

// A rule that lists no sizes has a factor for each letter up to the last that it uses.
static uint32_t count_factors(const Rule *rule) {
    uint32_t count = rule->factor_count;
    for (uint32_t t = 0; t < rule->operand_count + rule->result_count && !rule->factor_count; t++)
        for (uint32_t d = 0; d < rule->tensors[t].rank; d++)
            FOR_EACH (factor, rule->tensors[t].dims[d])
                count = *factor >= count && *factor < MOST_UNSIZED_FACTORS ? *factor + 1 : count;
    return count;
}

static void check_sizes(const Graph *graph, const Op *op, const Rule *rule, Place place) {
    for (uint32_t t = 0; t < op->operand_count + op->result_count; t++) {
        const Type *type = graph_type(graph, op_tensor(op, t));
        for (uint32_t d = 0; d < type->rank; d++) {
            double size = 1;
            bool may_differ = false;
            FOR_EACH (id, rule->tensors[t].dims[d]) {
                const Factor *factor = &rule->factors[*id];
                size *= (double)factor->size;
                may_differ |= factor->kind == FACTOR_PERMUTATION || factor->kind == FACTOR_NEED_REPLICATION;
            }
            if (!may_differ && size != (double)type->shape[d])
                fail(
                    graph->cx, FAULT_INVALID, "invalid_rule", place,
                    "dimension %u of the call's %.*s does not fit the rule, by which it has size %.0f; give dimensions "
                    "of different sizes different factors",
                    d, STR_ARG(type->text), size);
        }
    }
}

// One target may be called at many shapes, so a factor that is a whole dimension takes its size from the call.
static const Rule *fit_rule(const Graph *graph, const Op *op, const Rule *written, Place place) {
    Arena *arena = graph->cx->lasting;
    Rule *rule = COPY_ARRAY(arena, written, 1);
    rule->factor_count = count_factors(written);
    rule->custom = true;
    Factor *factors = NEW_ARRAY(arena, Factor, rule->factor_count);
    rule->factors = factors;
    // Until it has its size, a factor of a rule without sizes must not look like one of size 1.
    for (uint32_t f = 0; f < rule->factor_count; f++)
        factors[f] = written->factor_count ? written->factors[f] : (Factor){.size = NO_SIZE};
    verify_rule(graph, op, rule, place);
    for (uint32_t t = op->operand_count + op->result_count; t--;)
        for (uint32_t d = 0; d < rule->tensors[t].rank; d++)
            if (rule->tensors[t].dims[d].count == 1)
                factors[rule->tensors[t].dims[d].items[0]].size = graph_type(graph, op_tensor(op, t))->shape[d];
    for (uint32_t f = 0; f < rule->factor_count; f++)
        if (factors[f].size == NO_SIZE)
            fail(graph->cx, FAULT_INVALID, "invalid_rule", place,
                 "a factor is never a whole dimension, so its size is not known; list the sizes, as in {i=8, j=4}");
    check_sizes(graph, op, rule, place);
    verify_rule(graph, op, rule, place);
    return rule;
}

// Calls with the same types share one rule.
static void state_rule(Graph *graph, Op *op, const Kernel *kernel, Table *fitted) {
    Context *cx = graph->cx;
    uint32_t count = op->operand_count + op->result_count;
    uint64_t *key = NEW_ARRAY(cx->arena, uint64_t, (size_t)count + 2);
    for (uint32_t t = 0; t < count; t++)
        key[t] = graph_type(graph, op_tensor(op, t))->id;
    key[count] = op->operand_count;
    key[count + 1] = (uintptr_t)kernel;
    void **slot = table_slot(cx->arena, fitted, key, ((size_t)count + 2) * sizeof *key);
    if (!*slot) {
        const Rule *rule = fit_rule(graph, op, text_read_rule(cx, kernel->rule, kernel->place), kernel->place);
        *slot = (void *)attr_intern(cx, (Attr){.key = KEY_SHARDING_RULE, .items = rule, .item_count = 1});
    }
    op->attrs = attrs_with(cx, op->attrs, *slot);
}

_Noreturn static void fail_uncalled(Context *cx, const Graph *graph, const Kernel *kernel) {
    Nearest nearest = {.wanted = kernel->target};
    FOR_EACH (op, graph->ops)
        if (op->opcode == OP_CUSTOM_CALL)
            nearest_offer(&nearest, attrs_text(op->attrs, KEY_CALL_TARGET_NAME));
    fail(cx, FAULT_INVALID, "unknown_kernel", kernel->place, "no custom call has the target \"%.*s\"%s",
         STR_ARG(kernel->target), nearest_hint(cx->arena, &nearest));
}

void kernels_state_rules(Context *cx, const CostOptions *options, Graph *graph) {
    if (!options->kernels.count)
        return;
    Table by_target = {0}, fitted = {0};
    bool *is_called = NEW_ARRAY(cx->arena, bool, options->kernels.count);
    FOR_EACH (kernel, options->kernels)
        *table_slot(cx->arena, &by_target, kernel->target.data, kernel->target.size) = kernel;
    FOR_EACH (op, graph->ops) {
        Str target = attrs_text(op->attrs, KEY_CALL_TARGET_NAME);
        const Kernel *kernel = op->opcode == OP_CUSTOM_CALL ? table_get(&by_target, target.data, target.size) : NULL;
        if (!kernel)
            continue;
        context_tick(cx);
        is_called[kernel - options->kernels.items] = true;
        if (kernel->rule.size)
            state_rule(graph, op, kernel, &fitted);
    }
    FOR_EACH (kernel, options->kernels)
        if (!is_called[kernel - options->kernels.items])
            fail_uncalled(cx, graph, kernel);
}

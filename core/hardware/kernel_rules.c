// Puts the rules that a request gives for call targets on the graph's custom calls.
#include "core/base/nearest.h"
#include "core/hardware/hardware.h"

static void state_rule(Graph *graph, Op *op, const Kernel *kernel) {
    (void)op;
    fail(graph->cx, FAULT_UNSUPPORTED, "unsupported_field", kernel->place,
         "a kernel's rule cannot be read yet; put sdy.sharding_rule on the call");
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
    Table by_target = {0};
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
            state_rule(graph, op, kernel);
    }
    FOR_EACH (kernel, options->kernels)
        if (!is_called[kernel - options->kernels.items])
            fail_uncalled(cx, graph, kernel);
}

// Finds products that several devices compute alike.
#include "core/report/wording.h"

#define NOTABLE_SHARE 0.05 // of the step

static double multiplications(const Graph *graph, const Op *op) {
    const Type *right = graph_type(graph, op->operands[1]);
    double count = (double)graph_type(graph, op->first_result)->element_count;
    if (op->opcode == OP_CONVOLUTION)
        return count * (double)right->element_count /
               (double)int_max(right->shape[attrs_int(op->attrs, KEY_KERNEL_OUTPUT_FEATURE_DIMENSION, 0)], 1);
    FOR_EACH (dim, attrs_ints(op->attrs, KEY_RHS_CONTRACTING_DIMENSIONS))
        count *= (double)right->shape[*dim];
    return count;
}

static bool is_manual(const Graph *graph, const Op *op) {
    for (OpId owner; (owner = graph_region(graph, op->parent)->owner) != NO_ID;)
        if ((op = graph_op(graph, owner))->opcode == OP_MANUAL_COMPUTATION)
            return true;
    return false;
}

// How many devices compute each part of the product; 1 for any other op.
static double copies_of_work(const Program *program, OpId id) {
    const Op *op = graph_op(program->graph, id);
    OpId source = program_note(program, id).op;
    if ((op->opcode != OP_DOT_GENERAL && op->opcode != OP_CONVOLUTION) || source == NO_ID)
        return 1;
    const Op *whole = graph_op(program->source, source);
    double all =
        whole->opcode == op->opcode && !is_manual(program->source, whole) ? multiplications(program->source, whole) : 0;
    return all > 0 ? multiplications(program->graph, op) * (double)program->mesh->device_count / all : 1;
}

void warn_of_repeated_work(Wording *wording, const Schedule *schedule) {
    const Program *program = schedule->program;
    double wasted = 0, most = 0;
    OpId worst = NO_ID;
    for (Moment now = 1; now < schedule->buffers.moments.count; now++) {
        OpId id = schedule->buffers.moments.items[now];
        double copies = schedule->tasks[id].is_heavy ? copies_of_work(program, id) : 1;
        double seconds =
            copies < 2 ? 0 : schedule->tasks[id].seconds * schedule->tasks[id].timed_runs * (1 - 1 / copies);
        wasted += seconds;
        if (seconds > most) {
            most = seconds;
            worst = id;
        }
    }
    if (worst == NO_ID || wasted < NOTABLE_SHARE * schedule->totals.step_seconds)
        return;
    OpId source = program_note(program, worst).op;
    warn(
        wording->cx, "repeated_work", graph_first_result(program->source, source),
        "%.0f%% of the step goes on products that other devices compute too. The costliest is %.*s, each part of which "
        "%.0f devices compute; shard its batch or its weights along the axes that it leaves unused",
        100 * wasted / schedule->totals.step_seconds, STR_ARG(word_op(wording, source)),
        copies_of_work(program, worst));
}

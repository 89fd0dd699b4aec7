// A strategy annotates every heavy op, yet propagation would find most of those shardings by itself. So the best plan
// is built up again from its inputs and outputs, with a constraint only where propagation first goes another way.
//
// Our partitioner would mend much of what is left without constraints, at no cost. XLA's keeps to what propagation
// says, and can then send several times as much. So no annotated value may come out otherwise, whatever it costs here.
#include "core/plan/trials.h"

enum { SINGLE_ROUNDS = 6, MOST_ROUNDS = 48 };

static bool is_constraint(const Trials *trials, const Anchor *anchor) {
    return anchor->from != ANCHOR_PORTS && trials->best_annotations[anchor->tensor];
}

static bool play_one_part(const Graph *graph, const Anchor *a, const Anchor *b) {
    const Op *first = graph_producer(graph, a->tensor), *second = graph_producer(graph, b->tensor);
    return a->space == b->space && first->opcode == second->opcode && first->attrs == second->attrs;
}

// Restores the first constraint that propagation misses and, if `in_every_layer`, those like it that it misses too.
static bool restore_missed(Trials *trials, const Outline *outline, const Propagation *result, bool in_every_layer) {
    const Anchor *first = NULL;
    FOR_EACH (anchor, outline->anchors) {
        const Sharding *wanted = trials->best_annotations[anchor->tensor];
        if (!is_constraint(trials, anchor) || trials->annotations[anchor->tensor] ||
            shardings_lie_alike(result->values[anchor->tensor], wanted) ||
            (first && !play_one_part(trials->best_venue->graph, first, anchor)))
            continue;
        trials->annotations[anchor->tensor] = wanted;
        first = anchor;
        if (!in_every_layer)
            break;
    }
    return first != NULL;
}

void thin_constraints(Trials *trials) {
    Venue *venue = trials->best_venue;
    const Outline *outline = venue->explorer->estimator.outline;
    size_t count = (size_t)trials->freedom->first_output + trials->freedom->output_count;
    memcpy(trials->annotations, trials->best_annotations, count * sizeof *trials->annotations);
    uint32_t dropped = 0;
    FOR_EACH (anchor, outline->anchors) {
        if (is_constraint(trials, anchor)) {
            trials->annotations[anchor->tensor] = NULL;
            dropped++;
        }
    }
    for (uint32_t round = 0; dropped && round < MOST_ROUNDS && trials_may_run(trials, UINT32_MAX); round++) {
        if (!restore_missed(trials, outline, trials_propagate(trials, venue), round >= SINGLE_ROUNDS)) {
            trials_accept_equal(trials, venue);
            return;
        }
    }
}

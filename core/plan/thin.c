// A strategy annotates every heavy op, yet propagation and the partitioner would find most of those shardings by
// themselves. So the plan is built up again from its inputs and outputs, with a constraint where propagation goes
// another way than the module, until it is as good as the module.
#include "core/plan/module.h"

enum { SINGLE_ROUNDS = 2, MOST_ROUNDS = 48 };

typedef struct {
    Trials *trials;
    const Outline *outline;
    const PlanModule *module;
    const Propagation *found; // from the constraints so far
} Thinning;

static const Sharding *wanted(const Thinning *thinning, const Anchor *anchor) {
    const Sharding *sharding = plan_module_sharding(thinning->module, anchor->tensor);
    const Trials *trials = thinning->trials;
    return sharding ? sharding
                    : sharding_replicated(trials->cx, trials->best_venue->mesh,
                                          tensor_type(trials->freedom, anchor->tensor)->rank);
}

static bool is_missed(const Thinning *thinning, const Anchor *anchor) {
    return anchor->from != ANCHOR_PORTS && !thinning->trials->annotations[anchor->tensor] &&
           !shardings_lie_alike(thinning->found->values[anchor->tensor],
                                plan_module_sharding(thinning->module, anchor->tensor));
}

static bool matters_more(const Freedom *freedom, const Anchor *a, const Anchor *b) {
    return a->from != b->from
               ? a->from < b->from
               : type_bytes(tensor_type(freedom, a->tensor)) > type_bytes(tensor_type(freedom, b->tensor));
}

static bool play_one_part(const Graph *graph, const Anchor *a, const Anchor *b) {
    const Op *first = graph_producer(graph, a->tensor), *second = graph_producer(graph, b->tensor);
    return a->space == b->space && first->opcode == second->opcode && first->attrs == second->attrs;
}

// Adds the weightiest constraint that propagation misses and, if `in_every_layer`, those like it that it misses too.
static bool add_missed(const Thinning *thinning, bool in_every_layer) {
    Trials *trials = thinning->trials;
    const Anchor *first = NULL;
    FOR_EACH (anchor, thinning->outline->anchors)
        if (is_missed(thinning, anchor) && (!first || matters_more(trials->freedom, anchor, first)))
            first = anchor;
    if (!first)
        return false;
    FOR_EACH (anchor, thinning->outline->anchors)
        if (anchor == first ||
            (in_every_layer && is_missed(thinning, anchor) && play_one_part(trials->best_venue->graph, first, anchor)))
            trials->annotations[anchor->tensor] = wanted(thinning, anchor);
    return true;
}

// If time runs out, the strategy's own annotations stay.
void thin_constraints(Trials *trials, const PlanModule *module) {
    Venue *venue = trials->best_venue;
    Thinning thinning = {trials, venue->explorer->estimator.outline, module, NULL};
    trials_recall_best(trials);
    FOR_EACH (anchor, thinning.outline->anchors)
        if (anchor->from != ANCHOR_PORTS)
            trials->annotations[anchor->tensor] = NULL;
    for (uint32_t round = 0; round < MOST_ROUNDS && clock_has_time(trials->clock, trials->quickest_seconds); round++) {
        thinning.found = trials_propagate(trials, venue);
        bool is_worth_a_trial = (round & (round - 1)) == 0;
        if ((is_worth_a_trial && trials_match_best(trials, trials_measure(trials, venue, thinning.found))) ||
            !add_missed(&thinning, round >= SINGLE_ROUNDS)) {
            trials_keep_as_best(trials, venue, trials->best);
            return;
        }
    }
}

// A strategy annotates every heavy op, yet propagation would find most of those shardings by itself. So the best plan
// is built up again from its inputs and outputs, with a constraint only where propagation first goes another way.
#include "core/plan/trials.h"

enum { SINGLE_ROUNDS = 4, MOST_ROUNDS = 24, MOST_TRIALS = 4 };

static bool is_constraint(const Trials *trials, const Anchor *anchor) {
    return anchor->from != ANCHOR_PORTS && trials->best_annotations[anchor->tensor];
}

// Restores the first constraint that propagation misses; or, if `in_every_layer`, all that it misses in that space.
static bool restore_missed(Trials *trials, const Outline *outline, const Propagation *result, bool in_every_layer) {
    const Space *space = NULL;
    FOR_EACH (anchor, outline->anchors) {
        const Sharding *wanted = trials->best_annotations[anchor->tensor];
        if (!is_constraint(trials, anchor) || trials->annotations[anchor->tensor] ||
            (space && anchor->space != space) || shardings_lie_alike(result->values[anchor->tensor], wanted))
            continue;
        trials->annotations[anchor->tensor] = wanted;
        space = anchor->space;
        if (!in_every_layer)
            break;
    }
    return space != NULL;
}

// The first rounds get trials of their own, since a plan can differ in places and be no worse.
void thin_constraints(Trials *trials) {
    Venue *venue = trials->best_venue;
    const Outline *outline = venue->explorer->estimator.outline;
    size_t size = ((size_t)trials->freedom->first_output + trials->freedom->output_count) * sizeof *trials->annotations;
    memcpy(trials->annotations, trials->best_annotations, size);
    uint32_t dropped = 0;
    FOR_EACH (anchor, outline->anchors) {
        if (is_constraint(trials, anchor)) {
            trials->annotations[anchor->tensor] = NULL;
            dropped++;
        }
    }
    for (uint32_t round = 0; dropped && round < MOST_ROUNDS && trials_may_run(trials, UINT32_MAX); round++) {
        if (round < MOST_TRIALS && trials_accept_equal(trials, venue))
            return;
        if (!restore_missed(trials, outline, trials_propagate(trials, venue), round >= SINGLE_ROUNDS)) {
            trials_accept_equal(trials, venue);
            return;
        }
    }
}

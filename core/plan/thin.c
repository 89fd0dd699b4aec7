// A strategy annotates every heavy op, yet propagation would find most of those shardings by itself. So the best plan
// is built up again from its inputs and outputs, with a constraint only where propagation first goes another way.
#include "core/plan/trials.h"

enum { SINGLE_ROUNDS = 4, MOST_ROUNDS = 24, MOST_TRIALS = 2, MOST_SPACES_DROPPED = 8 };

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

static void start_from_best(Trials *trials) {
    size_t count = (size_t)trials->freedom->first_output + trials->freedom->output_count;
    memcpy(trials->annotations, trials->best_annotations, count * sizeof *trials->annotations);
}

// The first rounds get trials of their own, since a plan can differ in places and be no worse.
static void rebuild(Trials *trials, const Outline *outline) {
    Venue *venue = trials->best_venue;
    start_from_best(trials);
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

// The partitioner mends much of what propagation does otherwise, so a space may not need its constraints after all.
static void drop_spaces(Trials *trials, const Outline *outline) {
    uint32_t *counts = NEW_ARRAY(trials->cx->arena, uint32_t, outline->spaces.count);
    FOR_EACH (anchor, outline->anchors)
        counts[anchor->space->id] += is_constraint(trials, anchor);
    for (uint32_t turn = 0; turn < MOST_SPACES_DROPPED; turn++) {
        uint32_t fullest = 0;
        for (uint32_t id = 0; id < outline->spaces.count; id++)
            fullest = counts[id] > counts[fullest] ? id : fullest;
        if (!outline->spaces.count || !counts[fullest] || !trials_may_run(trials, UINT32_MAX))
            return;
        counts[fullest] = 0;
        start_from_best(trials);
        FOR_EACH (anchor, outline->anchors)
            if (anchor->space->id == fullest && is_constraint(trials, anchor))
                trials->annotations[anchor->tensor] = NULL;
        trials_accept_equal(trials, trials->best_venue);
    }
}

void thin_constraints(Trials *trials) {
    const Outline *outline = trials->best_venue->explorer->estimator.outline;
    rebuild(trials, outline);
    drop_spaces(trials, outline);
}

// A dimension with a priority above 0 waits for its turn. Until then it is closed and empty, and its axes are kept
// off the tensor's other dimensions.
#include "core/propagate/run.h"

#include <stdlib.h>

typedef struct {
    uint32_t priority;
    TensorId tensor;
    uint32_t dim;
    const DimSharding *stated;
} Turn;

typedef VEC(Turn) Turns;

static bool has_priorities(const Sharding *sharding) {
    for (uint32_t d = 0; d < sharding->rank; d++)
        if (sharding->dims[d].has_priority)
            return true;
    return false;
}

// Parts of one axis stay apart in the replicated list, so that each can be taken out again.
static const Sharding *hold_back(Run *run, TensorId tensor, Turns *turns) {
    const Sharding *stated = run->shardings[tensor];
    DimSharding dims[MAX_RANK];
    AxisList reserved = {.count = 0};
    axes_append_all(&reserved, stated->replicated);
    for (uint32_t d = 0; d < stated->rank; d++) {
        const DimSharding *dim = &stated->dims[d];
        bool waits = dim->has_priority && dim->priority > 0;
        dims[d] = waits ? (DimSharding){0} : (DimSharding){.axes = dim->axes, .open = dim->open};
        if (!waits)
            continue;
        VEC_PUSH(run->scratch, *turns, (Turn){dim->priority, tensor, d, dim});
        FOR_EACH (ref, dim->axes)
            reserved.items[reserved.count++] = *ref;
    }
    Sharding draft = *stated;
    draft.dims = dims;
    draft.replicated = axes_of(&reserved);
    return sharding_intern(run->cx, draft);
}

static bool lists_axis(Axes axes, AxisRef ref) {
    FOR_EACH (listed, axes)
        if (axis_equal(*listed, ref))
            return true;
    return false;
}

static const Sharding *release(Context *cx, const Sharding *sharding, const Turn *turn) {
    DimSharding dims[MAX_RANK];
    memcpy(dims, sharding->dims, sharding->rank * sizeof *dims);
    dims[turn->dim] = (DimSharding){.axes = turn->stated->axes, .open = turn->stated->open};
    AxisList reserved = {.count = 0};
    FOR_EACH (ref, sharding->replicated)
        if (!lists_axis(turn->stated->axes, *ref))
            reserved.items[reserved.count++] = *ref;
    Sharding draft = *sharding;
    draft.dims = dims;
    draft.replicated = axes_of(&reserved);
    return sharding_intern(cx, draft);
}

static int compare_turns(const void *left, const void *right) {
    const Turn *a = left, *b = right;
    return (a->priority > b->priority) - (a->priority < b->priority);
}

void priorities_run(Run *run) {
    Turns turns = {0};
    schedule_start(run);
    for (TensorId tensor = 0; tensor < run->network->tensors.count; tensor++) {
        if (!run->shardings[tensor])
            continue;
        if (has_priorities(run->shardings[tensor]))
            run->shardings[tensor] = hold_back(run, tensor, &turns);
        schedule_touch(run, tensor);
    }
    schedule_rounds(run);
    if (turns.count)
        qsort(turns.items, turns.count, sizeof *turns.items, compare_turns);
    for (uint32_t i = 0; i < turns.count; i++) {
        const Turn *turn = &turns.items[i];
        run->shardings[turn->tensor] = release(run->cx, run->shardings[turn->tensor], turn);
        schedule_touch(run, turn->tensor);
        if (i + 1 == turns.count || turn[1].priority != turn->priority)
            schedule_rounds(run);
    }
    schedule_finish(run);
}

// Picks the other plans that are worth showing.
#include "core/plan/trials.h"

#include <math.h>
#include <stdlib.h>

enum { FRONT_STEPS = 5, FEWEST_RUNNERS_UP = 3 };

static int compare_by_time(const void *left, const void *right) {
    const RunnerUp *a = left, *b = right;
    if (a->seconds != b->seconds)
        return a->seconds < b->seconds ? -1 : 1;
    return (a->memory_bytes > b->memory_bytes) - (a->memory_bytes < b->memory_bytes);
}

static bool is_near(const RunnerUp *other, double seconds, double memory_bytes) {
    const double share = 0.01;
    return fabs(other->seconds - seconds) <= share * seconds &&
           fabs(other->memory_bytes - memory_bytes) <= share * memory_bytes;
}

static void offer(Trials *trials, Plan *plan, const RunnerUp *other) {
    FOR_EACH (listed, plan->runners_up)
        if (is_near(other, listed->seconds, listed->memory_bytes))
            return;
    if (!is_near(other, trials->best.seconds, trials->best.memory_bytes))
        VEC_PUSH(trials->cx->arena, plan->runners_up, *other);
}

// From the fastest plan to the smallest, in even steps of the logarithm of memory. Often one plan is both, and then
// the next fastest make up the number.
void pick_runners_up(Trials *trials, Plan *plan) {
    qsort(trials->tried.items, trials->tried.count, sizeof(RunnerUp), compare_by_time);
    double least = INFINITY, bar = INFINITY;
    FOR_EACH (other, trials->tried)
        least = fmin(least, other->memory_bytes);
    double step = pow((least + 1) / (trials->tried.items[0].memory_bytes + 1), 1.0 / FRONT_STEPS);
    FOR_EACH (other, trials->tried) {
        if (other->memory_bytes > fmax(bar, least))
            continue;
        offer(trials, plan, other);
        bar = other->memory_bytes * step;
        if (other->memory_bytes == least)
            break;
    }
    FOR_EACH (other, trials->tried)
        if (plan->runners_up.count < FEWEST_RUNNERS_UP)
            offer(trials, plan, other);
    if (plan->runners_up.count)
        qsort(plan->runners_up.items, plan->runners_up.count, sizeof(RunnerUp), compare_by_time);
}

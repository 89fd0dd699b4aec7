// The module that states a plan. XLA drops the shardings that are written on ops, and where the rest clash it makes
// choices of its own, so the module has constraints at every reshard. The plan's program is made from that module, and
// thus costs what /v1/partition says of it.
#ifndef SHARDD_PLAN_MODULE_H
#define SHARDD_PLAN_MODULE_H

#include "core/plan/trials.h"

// Of the best plan so far.
PlanModule module_of_best(Trials *trials);
// Of a plan on the best one's mesh, given by the annotations on its inputs and outputs and by its reshards. False
// unless it fits and takes less than `most_seconds`; then it becomes the best.
bool module_if_within(Trials *trials, const Sharding **annotations, Constraints moves, double most_seconds,
                      PlanModule *module, Figures *figures);

// polish.c: searches op by op for a better plan than the best. False if it finds none that fits.
bool polish(Trials *trials, PlanModule *module);
// thin.c: makes the best annotations the few that come nearest to the module's cost, and returns what they cost when a
// request gives them. That is infinite if there was no time to try any.
Figures thin_constraints(Trials *trials, const PlanModule *module);

#endif

#include "core/plan/plan.h"

#include "core/plan/stages.h"

// A processor does several million ticks a second. A trial's ticks grow with the graph, so the budget does too.
static const double WORK = 8e6, WORK_PER_OP = 250;
// The prediction's ticks take a third as long as the partitioner's.
static const double MORE_WORK_FOR_XLA = 3;

// Of the work and of the time. The rest is for the module.
static const double ESTIMATE_SHARE = 0.15, TRIAL_SHARE = 0.4, SIMPLEST_SHARE = 0.15, CONSTRAINT_SHARE = 0.25;

// How much slower than the module its annotations may be, and still be said to reach it.
static const double RESTATING_SLACK = 1.001;

static void require_plan(Trials *trials) {
    Context *cx = trials->cx;
    if (!trials->chosen.trial) {
        cx->fault = trials->refusal;
        fail_again(cx);
    }
    if (!trials_fit(trials, trials->chosen.trial->figures))
        fail(cx, FAULT_INVALID, "no_plan_fits", NOWHERE,
             "no plan was found that fits in %.0f bytes a device; the smallest needs %.0f bytes. Raise "
             "memory_limit_bytes%s, use more devices, or shrink the batch",
             trials->problem->request->memory_bytes, trials->chosen.trial->figures.memory_bytes,
             trials->budget->cut_short ? " or time_limit_seconds" : "");
}

static void describe(Plan *plan, const Trials *trials, const Trial *annotated) {
    const PlanProblem *problem = trials->problem;
    const MeshedGraph *on = annotated->on;
    plan->target = problem->request->target;
    plan->graph = on->graph;
    plan->propagator = on->propagator;
    plan->mesh = on->mesh;
    plan->memory_limit_bytes = problem->request->memory_bytes;
    plan->bound = lower_bound(problem, plan->module.partition.schedule);
    plan->ports = trials->chosen.trial->ports;
    plan->annotations = annotations_as_options(problem, annotated->annotations);
    for (ValueId id = 0; id < problem->first_output; id++)
        if (annotated->annotations[id] && !problem->given[id] && !tensor_is_input(problem, id))
            VEC_PUSH(trials->cx->arena, plan->constraints, id);
    plan->spots = problem->spots;
    plan->of_annotations = annotated->figures;
    plan->annotations_suffice =
        annotated->figures.seconds <= RESTATING_SLACK * plan->figures.seconds && trials_fit(trials, annotated->figures);
    plan->ties = problem->ties;
    plan->trial_count = trials->all.count;
    plan->finished = !trials->budget->cut_short;
    pick_runners_up(trials, plan);
}

Plan *plan_search(Context *cx, const PlanRequest *request) {
    bool was_quiet = cx->quiet;
    cx->quiet = true;
    const PlanProblem *problem = plan_problem_new(cx, request);
    const Outline *outline = outline_new(cx, problem);
    bool is_for_xla = request->target == PLAN_FOR_XLA;
    double work = request->effort * (WORK + WORK_PER_OP * request->graph->ops.count);
    Budget budget = budget_new(cx, work, request->deadline);

    budget_start_stage(&budget, ESTIMATE_SHARE);
    Explorers explorers = explore_meshes(cx, outline, &budget);

    budget.work *= is_for_xla ? MORE_WORK_FOR_XLA : 1;
    budget_start_stage(&budget, TRIAL_SHARE);
    Trials trials = trials_new(cx, problem, &budget);
    try_as_written(&trials, explorers.items[0]->estimator.mesh);
    try_proposals(&trials, explorers);
    try_every_input(&trials, explorers);
    require_plan(&trials);

    budget_start_stage(&budget, SIMPLEST_SHARE);
    choose_simplest(&trials, explorers);

    budget_start_stage(&budget, CONSTRAINT_SHARE);
    const Trial *annotated = choose_fewest_constraints(&trials, outline);
    Plan *plan = NEW(cx->arena, Plan);
    plan->module = is_for_xla ? module_of_annotations(&trials) : module_of_moves(&trials);
    plan->figures = is_for_xla ? annotated->figures : figures_of(plan->module.partition.schedule);
    describe(plan, &trials, annotated);
    arena_close(trials.latest.arena);
    cx->quiet = was_quiet;
    return plan;
}

#include "core/job/plan.h"

#include <math.h>

const Plan *job_plan(Job *job, Overrides overrides, PlanOptions options, bool explain) {
    const double share_of_timeout = 0.8;
    Context *cx = job->cx;
    if (!options.device_count && !job->mesh->axis_count)
        fail(cx, FAULT_INVALID, "missing_field", ((Place){0, 0, "/mesh"}),
             "there is no mesh to plan for; give \"mesh\", or a count of \"devices\" to have its shape chosen");
    PropagateOptions given = overrides_resolve(cx, job->graph, job->names, overrides);
    job->overridden = given.values;
    job_prepare_partitioner(job);
    stages_enter(job->stages, "plan");
    double seconds = fmin(options.seconds, share_of_timeout * cx->limits.seconds);
    PlanRequest request = {.graph = job->graph,
                           .rules = job->rules,
                           .propagator = job->propagator,
                           .model = job->model,
                           .setup = job->setup,
                           .given = given,
                           .mesh = options.device_count ? NULL : job->mesh,
                           .device_count = options.device_count,
                           .ties = options.ties,
                           .memory_bytes = options.memory_bytes ? options.memory_bytes : cost_memory_bytes(job->model),
                           .effort = fmax(seconds / DEFAULT_PLAN_SECONDS, 1),
                           .deadline = options.started + seconds};
    const Plan *plan = plan_search(cx, &request);
    if (plan->graph != job->graph)
        job->partitioner = partitioner_new(cx, plan->graph, job->rules, job->model, job->setup);
    job->graph = plan->graph;
    job->mesh = plan->mesh;
    job->propagator = plan->propagator;

    stages_enter(job->stages, "propagate");
    PropagateOptions annotations = plan->annotations;
    annotations.explain = explain;
    job->shardings = propagate(job->propagator, annotations);
    return plan;
}

// The steps after propagation.
#include "core/job/job.h"

#include "core/text/text.h"

// What a request says of an inner value binds. What module text says on an op was written by a propagation: JAX
// puts its users' wishes in constraints.
static const bool *pinned_values(const Job *job) {
    const Graph *graph = job->graph;
    bool *pinned = NEW_ARRAY(job->cx->lasting, bool, graph->values.count);
    for (ValueId id = 0; id < graph->values.count; id++) {
        const Value *value = graph_value(graph, id);
        pinned[id] = (job->overridden && job->overridden[id]) ||
                     (value->sharding && value->op != NO_ID && graph_op(graph, value->op)->line == 0);
    }
    return pinned;
}

void job_prepare_partitioner(Job *job) {
    if (job->partitioner)
        return;
    job->model = cost_model_new(job->cx, &job->costs, job->graph);
    PartitionerSetup setup = {job->forbidden, pinned_values(job)};
    job->partitioner = partitioner_new(job->cx, job->graph, job->rules, job->model, setup);
}

static Str name_in_report(void *names, ValueId value) {
    return names_of_value(names, value);
}

const Program *job_fitting_program(const Job *job, const Propagation *shardings, bool quick) {
    const Program *fastest = partition(job->partitioner, shardings, (PartitionOptions){.quick = quick});
    if (cost_memory_bytes(job->model) == 0)
        return fastest;
    Totals totals = report_totals(job->cx, job->model, job->graph, fastest);
    if (totals.fits)
        return fastest;
    const Program *frugal = partition(job->partitioner, shardings, (PartitionOptions){.frugal = true, .quick = quick});
    Totals lean = report_totals(job->cx, job->model, job->graph, frugal);
    return lean.peak_memory_bytes < totals.peak_memory_bytes ? frugal : fastest;
}

void job_partition(Job *job) {
    stages_enter(job->stages, "partition");
    job_prepare_partitioner(job);
    job->program = job_fitting_program(job, job->shardings, false);
    stages_enter(job->stages, "cost");
    ReportSubject subject = {job->graph, job->shardings, name_in_report, job->names};
    job->report = report_build(job->cx, job->model, &subject, job->program);
}

void job_write_program(Job *job, Buffer *out) {
    stages_enter(job->stages, "print");
    text_write(out, job->program->graph, NULL);
}

// The steps after propagation.
#include "core/job/job.h"

#include "core/text/text.h"

void job_prepare_partitioner(Job *job) {
    if (job->partitioner)
        return;
    job->model = cost_model_new(job->cx, &job->costs, job->graph);
    job->partitioner = partitioner_new(job->cx, job->graph, job->rules, job->model, job->forbidden);
}

static Str name_in_report(void *names, ValueId value) {
    return names_of_value(names, value);
}

void job_partition(Job *job) {
    stages_enter(job->stages, "partition");
    job_prepare_partitioner(job);
    job->program = partition(job->partitioner, job->shardings);
    stages_enter(job->stages, "cost");
    ReportSubject subject = {job->graph, job->shardings, name_in_report, job->names};
    job->report = report_build(job->cx, job->model, &subject, job->program);
}

void job_write_program(Job *job, Buffer *out) {
    stages_enter(job->stages, "print");
    text_write(out, job->program->graph, NULL);
}

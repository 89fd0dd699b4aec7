// The steps after propagation.
#include <stdlib.h>

#include "core/job/job.h"

#include "core/ir/forms.h"
#include "core/partition/partition.h"
#include "core/rules/callback.h"
#include "core/text/text.h"

static const bool *pinned_values(const Job *job) {
    const Graph *graph = job->graph;
    if (!job_may_bind(job))
        return NULL;
    bool *pinned = NEW_ARRAY(job->cx->lasting, bool, graph->values.count);
    for (ValueId id = 0; id < graph->values.count; id++)
        pinned[id] = job_binds(job, id);
    return pinned;
}

void job_prepare_costs(Job *job) {
    if (job->model)
        return;
    Str replicas = attrs_other_text(job->graph->attrs, "mhlo.num_replicas");
    if (replicas.size && strtol(arena_str(job->cx->arena, replicas).data, NULL, 0) > 1)
        fail(job->cx, FAULT_UNSUPPORTED, "unsupported_replicas", NOWHERE,
             "the module runs as several replicas, as those of an older jax.pmap do, and a per-device program has one; "
             "write it with jax.shard_map, or with shardings");
    job->model = cost_model_new(job->cx, &job->costs, job->graph);
    job->setup = (PartitionerSetup){.forbidden = job->forbidden, .pinned = pinned_values(job), .given = job->given};
}

static Str name_in_report(void *names, ValueId value) {
    return names_of_value(names, value);
}

ReportSubject job_report_subject(const Job *job) {
    return (ReportSubject){job->graph, job->shardings, name_in_report, job->names, false};
}

static void warn_of_callbacks(const Job *job) {
    if (!graph_may_have(job->graph, OP_CUSTOM_CALL))
        return;
    FOR_EACH (op, job->graph->ops)
        if (op->result_count && callback_decides(op)) {
            warn(job->cx, "partitioning_assumed", op->first_result,
                 "how a custom_partitioning call is split is up to a Python callback, which is not in the module. It "
                 "is assumed to keep to its rule, to split tensors with the first operand's batch as that one is "
                 "split, and to send nothing itself. Give the function to the Python client, which asks the callback, "
                 "or state the rule under \"kernels\"");
            return;
        }
}

void job_partition(Job *job) {
    stages_enter(job->stages, "partition");
    job_prepare_costs(job);
    if (!job->partition.program)
        job->partition = partition(partitioner_new(job->cx, job->graph, job->rules, job->model, job->setup),
                                   job->shardings, (PartitionOptions){.memory_bytes = cost_memory_bytes(job->model)});
    stages_enter(job->stages, "cost");
    ReportSubject subject = job_report_subject(job);
    job->report = report_build(job->cx, &subject, job->partition);
    warn_of_callbacks(job);
    cost_warn_of_unused_tables(job->model);
}

void job_write_program(Job *job, Buffer *out, Escape escape) {
    stages_enter(job->stages, "print");
    text_write_escaped(out, job->partition.program->graph, NULL, escape);
}

// The pipeline. Each function runs one step, and needs those above it to have run.
#ifndef SHARDD_JOB_JOB_H
#define SHARDD_JOB_JOB_H

#include "core/job/overrides.h"
#include "core/job/stages.h"
#include "core/partition/partition.h"
#include "core/report/report.h"
#include "core/text/text.h"
#include "core/xla/fixes.h"

// What XLA would make of the graph.
typedef struct {
    const Report *report;
    Warnings warnings;
    Fixes fixes;
    const Str *advice; // a sentence for each fix
    Str summary;
} Prediction;

typedef struct {
    // The caller sets these, and the steps fill in the rest.
    Context *cx;
    Stages *stages;
    ReadOptions reading;
    ShardyRelease shardy;
    CostOptions costs;
    unsigned forbidden; // a bit for each Collective that the back end lacks
    bool skips_fixes;   // of XLA's program, whose search takes most of a prediction's time

    const Graph *graph;
    // The mesh of a tensor that nothing shards, and of a request's sharding that names none. If neither the request
    // nor the graph has one, it has no axes and is not among the graph's.
    const Mesh *mesh;
    Names *names;
    Rules *rules;
    Propagator *propagator;

    PropagateOptions given; // what the request sets by name
    const Propagation *shardings;
    // What a plan has written in place of `graph` and `shardings`; else NULL.
    const Constrained *module;
    const Propagation *module_shardings;

    CostModel *model;
    PartitionerSetup setup;
    Partition partition;
    const Report *report;
    const Prediction *xla;
} Job;

// `mesh` is the request's, or NULL. The text must live as long as the context.
Graph *job_read(Job *job, Str text, const Mesh *mesh);
void job_import(Job *job, Graph *module, const Mesh *mesh);
void job_propagate(Job *job, Overrides overrides, bool explain);
// Makes `model` and `setup`, unless they exist.
void job_prepare_costs(Job *job);
// Makes the program that keeps to `shardings`, unless a plan has, and its report.
void job_partition(Job *job);

// Foretells XLA's program for the same shardings.
void job_predict(Job *job);

ReportSubject job_report_subject(const Job *job);
// Whether an op's result must have its sharding. What a request says of it binds. What module text says on an op was
// written by a propagation: JAX puts its users' wishes in constraints.
bool job_binds(const Job *job, ValueId value);

static inline bool job_may_bind(const Job *job) {
    return job->given.values || job->graph->op_shardings_bind;
}

// Appends the module with every sharding written on it. `escape` may be NULL.
void job_write_module(Job *job, Buffer *out, Escape escape);
void job_write_program(Job *job, Buffer *out, Escape escape);

#endif

// Writes what a job found, as members of an object that the caller opens and closes.
#ifndef SHARDD_API_REPLY_REPLY_H
#define SHARDD_API_REPLY_REPLY_H

#include "api/call.h"
#include "api/json/sharding_write.h"
#include "core/job/job.h"

// JSON that is written many times, by a dense id.
typedef VEC(Str) Fragments;

typedef struct {
    Context *cx;
    Buffer *out;
    Job *job;
    Includes include;
    Fragments types, shardings, ops;
    struct {
        double value;
        Str text;
    } numbers[64];                           // the latest that were written, each at its hash
    const Sharding *unsharded[MAX_RANK + 1]; // by rank
} Reply;

Reply reply_new(Call *call, Job *job, Includes include);

// All that /v1/propagate says but the warnings: meshes, inputs, outputs, and the parts that are asked for.
void reply_put_shardings(Reply *reply);
// All that /v1/partition adds: reshards, cost, and the program if it is asked for.
void reply_put_report(Reply *reply);
// Last, since the others may add to them.
void reply_put_warnings(Reply *reply);
void reply_put_warning_list(Reply *reply, Warnings warnings);
// The member "xla".
void reply_put_prediction(Reply *reply, const Prediction *xla);

// ---- Pieces of those

// `reshards` and `cost`, and `trace` if it is asked for.
void reply_put_costs(Reply *reply, const Report *report);
void reply_put_trace(Reply *reply, const Schedule *schedule);
// The reply has no job if the program is a lone reshard's.
void reply_put_program_json(Reply *reply, const Program *program);
void put_dtype(Buffer *out, const char *key, const Type *type);
// `shape` and `dtype`.
void reply_put_type(Reply *reply, const Type *type);
// NULL is unsharded.
void reply_put_sharding(Reply *reply, const char *key, const Sharding *sharding, uint32_t rank);
// Like put_number, for one that is likely to come again.
void reply_put_number(Reply *reply, const char *key, double value);
// Nothing if the value is NO_ID.
void reply_put_name(Reply *reply, const char *key, ValueId value);
// `op`, and `line` and `source` where they are known. Nothing if the op is NO_ID.
void reply_put_op(Reply *reply, OpId id);
// Nothing if it tells of no file and no scope.
void reply_put_source(Reply *reply, const Source *source);
void reply_put_explanation(Reply *reply, const Explanation *explanation);

// One collective, as an item of a list.
void reply_put_step(Reply *reply, const ReportStep *step);

#endif

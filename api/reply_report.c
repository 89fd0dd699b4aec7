// What the per-device program sends and costs.
#include "api/reply.h"

void put_step(Buffer *out, const ReportStep *step, Includes include) {
    put_object(out, NULL);
    put_text(out, "collective", COLLECTIVE_NAMES[step->kind]);
    put_axes(out, "axes", step->mesh, step->axes);
    put_int(out, "group_size", step->group_size);
    put_number(out, "bytes_sent", step->bytes_sent);
    put_number(out, "seconds", step->seconds);
    if (step->after)
        put_sharding(out, "sharding", step->after, step->after->rank, include);
    put_object_end(out);
}

// Layers repeat, so most reshards have the very steps of the one before.
typedef struct {
    const ReportReshard *reshard;
    size_t start, size; // in the reply
} WrittenCost;

static bool same_step(const ReportStep *a, const ReportStep *b) {
    return a->kind == b->kind && a->mesh == b->mesh && a->after == b->after && a->group_size == b->group_size &&
           a->bytes_sent == b->bytes_sent && a->seconds == b->seconds && axes_equal(a->axes, b->axes);
}

static bool same_cost(const ReportReshard *a, const ReportReshard *b) {
    bool same = a->count == b->count && a->bytes_sent == b->bytes_sent && a->seconds == b->seconds &&
                a->step_count == b->step_count;
    for (uint32_t i = 0; same && i < a->step_count; i++)
        same = same_step(&a->steps[i], &b->steps[i]);
    return same;
}

static void put_reshard_cost(Reply *reply, const ReportReshard *reshard, WrittenCost *last) {
    Buffer *out = reply->out;
    if (last->reshard && same_cost(last->reshard, reshard)) {
        buffer_reserve(out, last->size);
        buffer_add(out, (Str){out->data + last->start, last->size});
        return;
    }
    size_t start = out->size;
    put_number(out, "count", reshard->count);
    put_number(out, "bytes_sent", reshard->bytes_sent);
    put_number(out, "seconds", reshard->seconds);
    put_list(out, "steps");
    for (uint32_t i = 0; i < reshard->step_count; i++)
        put_step(out, &reshard->steps[i], reply->include);
    put_list_end(out);
    *last = (WrittenCost){reshard, start, out->size - start};
}

static void put_reshard(Reply *reply, const ReportReshard *reshard, WrittenCost *last) {
    static const char *const KINDS[] = {[TRANSFER_RESHARD] = "reshard",
                                        [TRANSFER_FALLBACK] = "fallback",
                                        [TRANSFER_INSIDE] = "exchange",
                                        [TRANSFER_WRITTEN] = "written"};
    const Value *value = reshard->value == NO_ID ? NULL : graph_value(reply->job->graph, reshard->value);
    const Sharding *from = reshard->from, *to = reshard->to;
    context_tick(reply->cx);
    put_object(reply->out, NULL);
    put_text(reply->out, "kind", KINDS[reshard->kind]);
    reply_put_name(reply, "value", reshard->value);
    if (value)
        reply_put_type(reply, value->type);
    uint32_t rank = value ? value->type->rank : 0;
    reply_put_sharding(reply, "from", from, from && from->rank ? from->rank : rank);
    reply_put_sharding(reply, "to", to, to && to->rank ? to->rank : rank);
    reply_put_op(reply, reshard->op == NO_ID && value ? value->op : reshard->op);
    if (reshard->op != NO_ID) {
        const Op *op = graph_op(reply->job->graph, reshard->op);
        reply_put_name(reply, "at", op->result_count ? op->first_result : NO_ID);
    }
    put_string(reply->out, "reason", reshard->reason);
    put_reshard_cost(reply, reshard, last);
    put_object_end(reply->out);
}

static void put_peak(Reply *reply, const Report *report) {
    Buffer *out = reply->out;
    put_object(out, "peak");
    reply_put_op(reply, report->peak_op);
    put_int(out, "live_count", report->live_count);
    put_list(out, "live");
    FOR_EACH (tensor, report->live_at_peak) {
        put_object(out, NULL);
        reply_put_name(reply, "value", tensor->value);
        put_text(out, "kind", LIVE_KIND_NAMES[tensor->kind]);
        reply_put_type(reply, tensor->type);
        put_number(out, "bytes", tensor->bytes);
        put_object_end(out);
    }
    put_list_end(out);
    put_object_end(out);
}

static void put_uncosted(Reply *reply, const Report *report) {
    Buffer *out = reply->out;
    put_list(out, "uncosted");
    FOR_EACH (uncosted, report->uncosted) {
        put_object(out, NULL);
        put_string(out, "name", uncosted->name);
        put_number(out, "count", uncosted->count);
        reply_put_op(reply, uncosted->op);
        put_object_end(out);
    }
    put_list_end(out);
}

void put_totals(Buffer *out, const Totals *totals) {
    put_number(out, "bytes_sent", totals->bytes_sent);
    put_number(out, "flops", totals->flops);
    put_number(out, "matmul_flops", totals->matmul_flops);
    put_number(out, "comm_seconds", totals->comm_seconds);
    put_number(out, "compute_seconds", totals->compute_seconds);
    put_number(out, "step_seconds", totals->step_seconds);
    put_number(out, "overlapped_step_seconds", totals->overlapped_step_seconds);
    put_number(out, "peak_memory_bytes", totals->peak_memory_bytes);
    put_number(out, "peak_host_memory_bytes", totals->peak_host_memory_bytes);
    if (totals->memory_limit_bytes > 0)
        put_number(out, "memory_limit_bytes", totals->memory_limit_bytes);
    put_bool(out, "fits", totals->fits);
}

void reply_put_report(Reply *reply) {
    Buffer *out = reply->out;
    Job *job = reply->job;
    stages_enter(job->stages, "encode");
    WrittenCost last = {0};
    put_list(out, "reshards");
    FOR_EACH (reshard, job->report->reshards)
        put_reshard(reply, reshard, &last);
    put_list_end(out);
    put_object(out, "cost");
    put_totals(out, &job->report->totals);
    put_peak(reply, job->report);
    put_uncosted(reply, job->report);
    put_object_end(out);
    if (reply->include & INCLUDE_PROGRAM) {
        OpenString text = put_module_start(out, "program", job->program->graph);
        job_write_program(job, out);
        stages_enter(job->stages, "encode");
        put_string_end(out, text);
    }
}

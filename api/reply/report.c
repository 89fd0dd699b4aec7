// What the per-device program sends and costs.
#include <math.h>

#include "api/reply/reply.h"

void reply_put_step(Reply *reply, const ReportStep *step) {
    Buffer *out = reply->out;
    put_object(out, NULL);
    put_text(out, "collective", step->name);
    put_axes(out, "axes", step->mesh, step->axes);
    put_int(out, "group_size", step->group_size);
    reply_put_number(reply, "bytes_sent", step->bytes_sent);
    reply_put_number(reply, "seconds", step->seconds);
    if (step->after)
        reply_put_sharding(reply, "sharding", step->after, step->after->rank);
    put_object_end(out);
}

static void put_reshard_cost(Reply *reply, const ReportReshard *reshard) {
    put_number(reply->out, "count", reshard->count);
    reply_put_number(reply, "bytes_sent", reshard->bytes_sent);
    reply_put_number(reply, "seconds", reshard->seconds);
    reply_put_number(reply, "exposed_seconds", reshard->exposed_seconds);
    put_list(reply->out, "steps");
    for (uint32_t i = 0; i < reshard->step_count; i++)
        reply_put_step(reply, &reshard->steps[i]);
    put_list_end(reply->out);
}

static void put_reshard(Reply *reply, const ReportReshard *reshard) {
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
    // A program that came partitioned says nothing of shardings.
    if (reply->job->shardings) {
        reply_put_sharding(reply, "from", from, from && from->rank ? from->rank : rank);
        reply_put_sharding(reply, "to", to, to && to->rank ? to->rank : rank);
    }
    reply_put_op(reply, reshard->op == NO_ID && value ? value->op : reshard->op);
    if (reshard->op != NO_ID) {
        const Op *op = graph_op(reply->job->graph, reshard->op);
        reply_put_name(reply, "at", op->result_count ? op->first_result : NO_ID);
    }
    put_string(reply->out, "reason", reshard->reason);
    put_reshard_cost(reply, reshard);
    put_object_end(reply->out);
}

static void put_live_group(Reply *reply, const LiveGroup *group) {
    Buffer *out = reply->out;
    put_object(out, NULL);
    put_text(out, "purpose", PURPOSE_NAMES[group->purpose]);
    put_number(out, "bytes", group->bytes);
    put_int(out, "count", group->count);
    reply_put_name(reply, "value", group->value);
    if (group->value != NO_ID)
        reply_put_op(reply, graph_value(reply->job->graph, group->value)->op);
    put_object_end(out);
}

static void put_peak(Reply *reply, const PeakReport *peak) {
    Buffer *out = reply->out;
    put_object(out, "peak");
    reply_put_op(reply, peak->op);
    put_object(out, "by_purpose");
    for (int purpose = 0; purpose < PURPOSE_COUNT; purpose++)
        put_number(out, PURPOSE_NAMES[purpose], peak->bytes[purpose]);
    put_object_end(out);
    put_list(out, "by_line");
    FOR_EACH (group, peak->groups)
        put_live_group(reply, group);
    put_list_end(out);
    put_int(out, "live_count", peak->count);
    put_list(out, "live");
    FOR_EACH (tensor, peak->largest) {
        put_object(out, NULL);
        reply_put_name(reply, "value", tensor->value);
        put_text(out, "kind", LIVE_KIND_NAMES[tensor->kind]);
        put_text(out, "purpose", PURPOSE_NAMES[tensor->purpose]);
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

static void put_totals(Buffer *out, const Totals *totals) {
    put_number(out, "bytes_sent", totals->bytes_sent);
    put_number(out, "flops", totals->flops);
    put_number(out, "matmul_flops", totals->matmul_flops);
    put_number(out, "comm_seconds", totals->comm_seconds);
    put_number(out, "exposed_comm_seconds", totals->exposed_comm_seconds);
    put_number(out, "host_copy_seconds", totals->host_copy_seconds);
    put_number(out, "exposed_host_copy_seconds", totals->exposed_host_copy_seconds);
    put_number(out, "compute_seconds", totals->compute_seconds);
    put_number(out, "step_seconds", totals->step_seconds);
    put_number(out, "overlapped_step_seconds", fmax(totals->comm_seconds, totals->compute_seconds));
    put_number(out, "flops_utilization", totals->utilization);
    put_number(out, "peak_memory_bytes", totals->peak_memory_bytes);
    put_number(out, "peak_host_memory_bytes", totals->peak_host_memory_bytes);
    if (totals->memory_limit_bytes > 0)
        put_number(out, "memory_limit_bytes", totals->memory_limit_bytes);
    put_bool(out, "fits", totals->fits);
}

static void put_caveats(Buffer *out, const Report *report) {
    put_list(out, "incomplete");
    if (report->lacks_bytes)
        put_text(out, NULL, "bytes_sent");
    if (report->lacks_seconds)
        put_text(out, NULL, "step_seconds");
    put_list_end(out);
    if (!report->fastest)
        return;
    put_object(out, "changed_to_fit");
    put_number(out, "memory_saved_bytes", report->fastest->peak_memory_bytes - report->totals.peak_memory_bytes);
    put_number(out, "extra_bytes_sent", report->totals.bytes_sent - report->fastest->bytes_sent);
    put_number(out, "extra_seconds", report->totals.step_seconds - report->fastest->step_seconds);
    put_object_end(out);
}

void reply_put_costs(Reply *reply, const Report *report) {
    Buffer *out = reply->out;
    put_list(out, "reshards");
    FOR_EACH (reshard, report->reshards)
        put_reshard(reply, reshard);
    put_list_end(out);
    put_object(out, "cost");
    put_totals(out, &report->totals);
    put_caveats(out, report);
    put_peak(reply, &report->peak);
    put_uncosted(reply, report);
    put_object_end(out);
    if (reply->include & INCLUDE_TRACE)
        reply_put_trace(reply, report->schedule);
}

void reply_put_report(Reply *reply) {
    Buffer *out = reply->out;
    Job *job = reply->job;
    stages_enter(job->stages, "encode");
    if (job->xla)
        reply_put_prediction(reply, job->xla);
    reply_put_costs(reply, job->report);
    if (reply->include & INCLUDE_PROGRAM) {
        put_string_start(out, "program");
        job_write_program(job, out, escape_for_json);
        stages_enter(job->stages, "encode");
        buffer_add_char(out, '"');
    }
    if (reply->include & INCLUDE_PROGRAM_JSON)
        reply_put_program_json(reply, job->partition.program);
}

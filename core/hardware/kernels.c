// What custom calls cost: as the request says, else as a known kernel does, else by their own cost_estimate.
#include <math.h>

#include "core/analysis/constants.h"
#include "core/hardware/known_kernels.h"
#include "core/hardware/model.h"
#include "core/ir/forms.h"

// Calls that compute nothing, or no more than their bytes pay for: by their whole targets, and by how these start.
static const char *const PLAIN_TARGETS[] = {
    "AllocateBuffer", "ApproxTopK", "LayoutConstraint", "Sharding", "shape_assertion",
    "mhlo.erf",       "mhlo.tan",   "mhlo.topk",        "TopK",     "__gpu$TopK"};
static const char *const PLAIN_PREFIXES[] = {
    "__cub$",        "__cudnn$norm",         "__cudnn$convReorder", "te_act_lu",           "te_dact_",    "te_dbias_",
    "te_norm_",      "te_scaled_",           "te_grouped_quantize", "te_grouped_gemm_d2h", "te_rht_amax", "te_topk",
    "te_fused_topk", "te_fused_moe_aux_loss"};

static bool is_plain(const KernelCall *call) {
    for (size_t i = 0; i < COUNT_OF(PLAIN_TARGETS); i++)
        if (str_is(call->target, PLAIN_TARGETS[i]))
            return true;
    for (size_t i = 0; i < COUNT_OF(PLAIN_PREFIXES); i++)
        if (str_starts_with(call->target, str_from(PLAIN_PREFIXES[i])))
            return true;
    return str_is(call->name, "mha_preprocess_backward");
}

// Pallas writes "cost_estimate": {"bytes_accessed": 69632, "flops": 262144, ...} into backend_config.
static StatedKernel read_estimate(Str config) {
    Str estimate = text_field(config, "cost_estimate");
    estimate = str_starts_with(estimate, STR("{")) ? text_until(estimate, '}') : STR("");
    return (StatedKernel){.flops = text_number_or(text_field(estimate, "flops"), -1),
                          .bytes_accessed = text_number_or(text_field(estimate, "bytes_accessed"), -1),
                          .seconds = -1};
}

// Shares out among a dimension's factors, major first, the number of shards that it is cut into.
static void cut_factors(double *cuts, const Rule *rule, DimFactors factors, int64_t whole, int64_t local) {
    double left = local ? (double)whole / (double)local : 1;
    FOR_EACH (factor, factors) {
        double taken = fmax(fmin(left, (double)rule->factors[*factor].size), 1);
        cuts[*factor] = fmax(cuts[*factor], taken);
        left /= taken;
    }
}

// The share of the whole call's work that falls to one shard: work is taken to grow with each factor of its rule.
static double share_of_work(CostModel *model, const Graph *graph, const Op *op, const Op *whole) {
    const Attr *stated = attrs_find(whole->attrs, KEY_SHARDING_RULE);
    const Rule *rule = stated ? stated->items : NULL;
    if (whole->operand_count != op->operand_count || whole->result_count != op->result_count)
        return 1;
    double *cuts = NEW_ARRAY(model->cx->arena, double, rule ? rule->factor_count : 0), most = 1, product = 1;
    for (uint32_t t = 0; t < op->operand_count + op->result_count; t++) {
        const Type *all = graph_type(model->graph, op_tensor(whole, t)), *local = graph_type(graph, op_tensor(op, t));
        most = local->element_count ? fmax(most, (double)all->element_count / (double)local->element_count) : most;
        for (uint32_t d = 0; rule && d < all->rank && all->rank == local->rank; d++)
            cut_factors(cuts, rule, rule->tensors[t].dims[d], all->shape[d], local->shape[d]);
    }
    for (uint32_t f = 0; rule && f < rule->factor_count; f++)
        product *= fmax(cuts[f], 1);
    return 1 / (rule ? product : most);
}

// That of the largest operand, since a kernel's small ones are indices and scales.
static const Element *main_element(const Graph *graph, const Op *op) {
    const Type *largest = NULL;
    for (uint32_t i = 0; i < op->operand_count; i++) {
        const Type *type = graph_type(graph, op->operands[i]);
        largest = !largest || type_bytes(type) > type_bytes(largest) ? type : largest;
    }
    return largest ? largest->element : NULL;
}

// Of a result that is a tuple too. A library's last result is its scratch space, which it need not touch.
static double tensor_bytes(const KernelCall *call) {
    const Op *op = call->op;
    const Type *first = op->result_count ? graph_type(call->graph, op->first_result) : NULL;
    uint32_t result_count = first && first->kind == TYPE_TUPLE ? first->member_count : op->result_count;
    const Type *last = result_count > 1 ? call_result(call, result_count - 1) : NULL;
    if (last && last->rank == 1 && last->element->bits == 8 &&
        (str_starts_with(call->target, STR("__cu")) || str_starts_with(call->target, STR("te_"))))
        result_count--;
    double bytes = 0;
    for (uint32_t t = 0; t < op->operand_count + result_count; t++) {
        const Type *type = t < op->operand_count ? call_operand(call, t) : call_result(call, t - op->operand_count);
        bytes += type ? (double)type_bytes(type) : 0;
    }
    return bytes;
}

// The constant that a value is, in any shape or shard; or NULL.
static const Op *constant_behind(const Graph *graph, ValueId id) {
    enum { MAX_STEPS = 64 };
    for (int step = 0; id != NO_ID && step < MAX_STEPS; step++) {
        const Op *op = graph_producer(graph, id);
        if (op && (op->opcode == OP_CONSTANT || op->opcode == OP_SDY_CONSTANT))
            return op;
        const Region *region = graph_region(graph, graph_value(graph, id)->region);
        if (op && (op->opcode == OP_BROADCAST_IN_DIM || op->opcode == OP_RESHAPE || op->opcode == OP_TRANSPOSE ||
                   op->opcode == OP_CONVERT))
            id = op->operands[0];
        else if (op && op->opcode == OP_OPTIMIZATION_BARRIER)
            id = op->operands[id - op->first_result];
        else if (!op && region->owner != NO_ID && graph_op(graph, region->owner)->opcode == OP_MANUAL_COMPUTATION)
            id = graph_op(graph, region->owner)->operands[id - region->first_argument];
        else
            id = value_passed_on(graph, id);
    }
    return NULL;
}

// `stated` is for the whole call, of which this is the share `share`, with the share `byte_share` of its tensors.
static void apply_stated(Work *work, const StatedKernel *stated, double share, double byte_share) {
    if (stated->flops >= 0)
        *work = (Work){.flops = stated->flops * share, .bytes = work->bytes, .rate = work->rate};
    else if (stated->seconds >= 0)
        work->kind = WORK_TIMED;
    if (stated->bytes_accessed >= 0)
        work->bytes = stated->bytes_accessed * byte_share;
    work->least_seconds = fmax(stated->seconds, 0) * share;
}

static double ragged_fill_of(const CostModel *model, const StatedKernel *entry) {
    return entry ? entry->fill : model->options.ragged_fill > 0 ? model->options.ragged_fill : 1;
}

typedef struct {
    KnownKernel known;
    KernelEntries entries;
} CallCost;

static CallCost cost_call(CostModel *model, KernelCall *call, const Op *whole) {
    const Op *op = call->op;
    CallCost cost = {.entries = kernel_entries(&model->kernels, op)};
    call->target = attrs_text(op->attrs, KEY_CALL_TARGET_NAME);
    call->name = kernel_name(op);
    call->config = kernel_config(op);
    call->fill = cost.entries.fill ? cost.entries.fill->fill : 0;
    call->ragged_fill = ragged_fill_of(model, cost.entries.fill);
    double bytes = tensor_bytes(call), share = whole ? share_of_work(model, call->graph, op, whole) : 1;
    // Bytes shrink with the tensors, of which some may be whole on each device.
    double all_bytes = whole ? tensor_bytes(&(KernelCall){model->graph, whole, .target = call->target}) : 0;
    double byte_share = all_bytes > 0 ? bytes / all_bytes : 1;
    const Element *element = main_element(call->graph, op);
    Work *work = &cost.known.work;
    *work = (Work){.bytes = bytes, .rate = element ? element_rate(element) : RATE_F16};
    // An estimate knows how often a grouped product reads its tiles, but not what a mask spares an attention kernel.
    StatedKernel estimate = read_estimate(call->config);
    if (estimate.bytes_accessed == 0)
        estimate.bytes_accessed = -1;
    if (!know_attention(call, &cost.known)) {
        apply_stated(work, &estimate, share, byte_share);
        if (!know_product(call, &cost.known)) {
            work->is_unknown = !kernel_states_cost(&estimate) && !is_plain(call);
            cost.known.takes_fill = text_has(call->name, "gmm") && work->flops > 0;
            work_fill_rows(work, cost.known.takes_fill ? call->ragged_fill : 1, false, 0);
        }
    }
    const StatedKernel *stated = cost.entries.cost;
    if (stated) {
        if (stated->seconds >= 0)
            work->bytes = fmin(work->bytes, bytes);
        apply_stated(work, stated, share, byte_share);
        work->is_unknown = false;
        cost.known.hides_mask &= stated->flops < 0 && stated->seconds < 0;
        cost.known.takes_fill &= stated->flops < 0;
    }
    return cost;
}

// Calls of one kernel, whatever their shardings and rules, share these.
static void **first_call_slot(CostModel *model, const Op *op) {
    const Attr *key[] = {attrs_find(op->attrs, KEY_CALL_TARGET_NAME), attrs_find_other(op->attrs, "kernel_name"),
                         attrs_find_other(op->attrs, "backend_config"),
                         attrs_find_other(op->attrs, "mhlo.backend_config")};
    return table_slot(model->cx->lasting, &model->first_calls, (const void *)key, sizeof key);
}

static uintptr_t *put_signature(uintptr_t *key, const Graph *graph, const Op *op) {
    *key++ = (uintptr_t)op->attrs;
    *key++ = op->operand_count;
    *key++ = op->result_count;
    for (uint32_t t = 0; t < op->operand_count + op->result_count; t++)
        *key++ = graph_type(graph, op_tensor(op, t))->id;
    return key;
}

static const CallCost *find_call_cost(CostModel *model, const Graph *graph, const Op *op, const Op *whole) {
    Context *cx = model->cx;
    bool is_for_tpu = op_calls(op, "tpu_custom_call");
    if (!whole)
        whole = graph == model->graph ? op : *first_call_slot(model, op);
    KernelCall call = {.graph = graph, .op = op};
    const Graph *source = whole ? model->graph : graph;
    ValueId mask = is_for_tpu ? splash_block_mask(source, whole ? whole : op) : NO_ID;
    const Op *constant = constant_behind(source, mask);
    if (constant) {
        call.block_mask = attrs_find(constant->attrs, KEY_VALUE);
        call.block_mask_type = graph_type(source, constant->first_result);
    }
    size_t tensors =
        (size_t)op->operand_count + op->result_count + (whole ? (size_t)whole->operand_count + whole->result_count : 0);
    uintptr_t *key = NEW_ARRAY(cx->arena, uintptr_t, tensors + 7), *end = put_signature(key, graph, op);
    end = whole ? put_signature(end, model->graph, whole) : end;
    *end++ = (uintptr_t)call.block_mask;
    void **slot = table_slot(cx->lasting, &model->call_costs, key, (size_t)(end - key) * sizeof *key);
    if (!*slot) {
        context_poll(cx);
        *slot = COPY_ARRAY(cx->lasting, (CallCost[]){cost_call(model, &call, whole)}, 1);
    }
    return *slot;
}

Work work_of_kernel(CostModel *model, const Graph *graph, const Op *op, const Op *whole) {
    return find_call_cost(model, graph, op, whole)->known.work;
}

double cost_ragged_fill(const CostModel *model, const Op *op) {
    return op_calls(op, "ragged_all_to_all") ? ragged_fill_of(model, kernel_entries(&model->kernels, op).fill) : 1;
}

static void warn_of_hidden_mask(Context *cx, const Op *op) {
    Str name = kernel_name(op), key = name.size ? name : attrs_text(op->attrs, KEY_CALL_TARGET_NAME);
    warn(cx, "attention_mask_unknown", op->result_count ? op->first_result : NO_ID,
         "the module does not give the mask of the attention in %.*s, so every score is counted; if it is causal, give "
         "\"kernels\": {\"%.*s\": {\"fill\": 0.5}}",
         STR_ARG(key), STR_ARG(key));
}

static void warn_of_idle_entry(const CostModel *model, const StatedKernel *kernel, bool is_fill_used) {
    const char *pointer = kernel->place.pointer;
    if (kernel->fill > 0 && !is_fill_used)
        warn(model->cx, "field_ignored", NO_ID,
             "%s/fill has no effect: it is for attention and ragged kernels that shardd knows, and whose flops are not "
             "given",
             pointer);
    if (kernel_states_cost(kernel) && str_is(kernel->key, "ragged_all_to_all"))
        warn(model->cx, "field_ignored", NO_ID,
             "the cost of %s has no effect: a collective is priced by its bytes; give its fill, or `measured`",
             pointer);
    else if (kernel->bytes_accessed >= 0 && model->options.hardware.memory_bytes_per_second == 0)
        warn(model->cx, "field_ignored", NO_ID, "%s/bytes_accessed has no effect: the hardware's memory is free",
             pointer);
}

void kernels_index(CostModel *model) {
    Context *cx = model->cx;
    if (!model->graph)
        return;
    StatedKernels kernels = model->options.kernels;
    model->kernels = kernels_by_key(cx, kernels);
    bool *is_fill_used = NEW_ARRAY(cx->arena, bool, kernels.count), is_any_ragged = false, has_warned = false;
    bool has_any = graph_may_have(model->graph, OP_CUSTOM_CALL) || graph_may_have(model->graph, OP_CHLO_RAGGED_DOT);
    for (Op *op = model->graph->ops.items; has_any && op < model->graph->ops.items + model->graph->ops.count; op++) {
        is_any_ragged |= op->opcode == OP_CHLO_RAGGED_DOT;
        if (op->opcode != OP_CUSTOM_CALL)
            continue;
        context_tick(cx);
        void **slot = first_call_slot(model, op);
        *slot = *slot ? *slot : op;
        const CallCost *cost = find_call_cost(model, model->graph, op, op);
        bool takes_fill = cost->known.takes_fill || op_is_collective(op);
        if (takes_fill && cost->entries.fill)
            is_fill_used[cost->entries.fill - kernels.items] = true;
        is_any_ragged |= takes_fill && !cost->entries.fill && cost->known.work.attention.queries == 0;
        if (cost->known.hides_mask && !has_warned)
            warn_of_hidden_mask(cx, op);
        has_warned |= cost->known.hides_mask;
    }
    FOR_EACH (kernel, kernels)
        warn_of_idle_entry(model, kernel, is_fill_used[kernel - kernels.items]);
    if (model->options.ragged_fill > 0 && !is_any_ragged)
        warn(cx, "field_ignored", NO_ID,
             "/ragged_fill has no effect: the module has no ragged op without a fill of its own");
}

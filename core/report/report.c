// Turns a tally's entries into the lists and warnings of a report.
#include <stdlib.h>

#include "core/hardware/work.h"
#include "core/report/tally.h"
#include "core/report/wording.h"

const char *const LIVE_KIND_NAMES[] = {"input", "output", "constant", "temporary", "received"};

enum { MOST_LOOP_WARNINGS = 5 };

// A reshard while its steps are gathered.
typedef struct {
    ReportReshard reshard;
    Transfer transfer;
    ReportStep *steps;
    bool in_loop;
} Draft;

typedef struct {
    Tally tally;
    Wording wording;
    Report *report;
    Arena *scratch;
    VEC(Draft) drafts;
} Builder;

// Returns the draft of each entry. A collective with no transfer behind it is the user's, and stands alone.
static uint32_t *open_drafts(Builder *builder) {
    const Tally *tally = &builder->tally;
    uint32_t transfer_count = tally->program->transfers.count;
    uint32_t *of_entry = NEW_ARRAY(builder->scratch, uint32_t, tally->entries.count);
    uint32_t *after_draft = NEW_ARRAY(builder->scratch, uint32_t, transfer_count); // its index + 1
    FOR_EACH (entry, tally->entries) {
        if (entry->kind != ENTRY_COLLECTIVE)
            continue;
        OpNote note = tally_note(tally, entry->op);
        uint32_t transfer = note.collective ? note.collective->transfer : NO_ID, alone = 0;
        uint32_t *after = transfer < transfer_count ? &after_draft[transfer] : &alone;
        if (!*after) {
            Transfer written = {.kind = TRANSFER_WRITTEN, .value = note.value, .op = note.op};
            Draft draft = {.transfer = transfer < transfer_count ? tally->program->transfers.items[transfer] : written};
            VEC_PUSH(builder->scratch, builder->drafts, draft);
            *after = builder->drafts.count;
        }
        of_entry[entry - tally->entries.items] = *after - 1;
        builder->drafts.items[*after - 1].reshard.step_count++;
    }
    return of_entry;
}

static void add_step(Arena *arena, Draft *draft, const Entry *entry) {
    ReportReshard *reshard = &draft->reshard;
    if (!draft->steps)
        reshard->steps = draft->steps = NEW_ARRAY(arena, ReportStep, reshard->step_count);
    ReportStep *step = draft->steps++;
    *step = entry->step;
    reshard->bytes_sent += step->bytes_sent *= entry->count;
    reshard->seconds += step->seconds *= entry->count;
    reshard->count = entry->count > reshard->count ? entry->count : reshard->count;
    draft->in_loop |= entry->in_loop;
}

// Equals keep the program's order.
static int costliest_first(const void *left, const void *right) {
    const Draft *a = *(const Draft *const *)left, *b = *(const Draft *const *)right;
    if (a->reshard.seconds != b->reshard.seconds)
        return a->reshard.seconds > b->reshard.seconds ? -1 : 1;
    if (a->reshard.bytes_sent != b->reshard.bytes_sent)
        return a->reshard.bytes_sent > b->reshard.bytes_sent ? -1 : 1;
    return (a > b) - (a < b);
}

static void warn_of_fallback(Wording *wording, const Draft *draft) {
    const Transfer *transfer = &draft->transfer;
    warn(wording->cx, "fallback_gather", transfer->value,
         "%.*s cannot run on %.*s %s (%s), so it is gathered first, which sends %.0f bytes from each device",
         STR_ARG(word_op(wording, transfer->op)), STR_ARG(word_value(wording, transfer->value)),
         word_sharding(wording, transfer->from).data,
         transfer->cause ? transfer->cause : "it needs the whole of a dimension", draft->reshard.bytes_sent);
}

static void warn_of_loop(Wording *wording, const ReportReshard *reshard) {
    warn(wording->cx, "reshard_in_loop", reshard->value,
         "%.*s is resharded on every trip of a loop, which sends %s in all: %.*s. Shard it alike on both sides",
         STR_ARG(word_value(wording, reshard->value)), word_bytes(wording, reshard->bytes_sent).data,
         STR_ARG(reshard->reason));
}

static void list_reshards(Builder *builder) {
    Arena *arena = builder->tally.cx->arena;
    const uint32_t *of_entry = open_drafts(builder);
    FOR_EACH (entry, builder->tally.entries)
        if (entry->kind == ENTRY_COLLECTIVE)
            add_step(arena, &builder->drafts.items[of_entry[entry - builder->tally.entries.items]], entry);
    uint32_t count = builder->drafts.count, loop_warnings = 0;
    if (count == 0)
        return;
    Draft **order = NEW_ARRAY(builder->scratch, Draft *, count);
    for (uint32_t i = 0; i < count; i++)
        order[i] = &builder->drafts.items[i];
    qsort((void *)order, count, sizeof *order, costliest_first);

    VEC_RESERVE(arena, builder->report->reshards, count);
    for (uint32_t i = 0; i < count; i++) {
        const Transfer *transfer = &order[i]->transfer;
        ReportReshard *reshard = &order[i]->reshard;
        context_tick(builder->tally.cx);
        reshard->kind = transfer->kind;
        reshard->value = transfer->value;
        reshard->op = transfer->op;
        reshard->from = transfer->from;
        reshard->to = transfer->to;
        reshard->reason = word_reason(&builder->wording, transfer);
        VEC_PUSH(arena, builder->report->reshards, *reshard);
        if (transfer->kind == TRANSFER_FALLBACK)
            warn_of_fallback(&builder->wording, order[i]);
        bool is_clash = transfer->kind == TRANSFER_RESHARD && !finishes_sum(transfer->from, transfer->to);
        if (is_clash && order[i]->in_loop && reshard->bytes_sent > 0 && loop_warnings++ < MOST_LOOP_WARNINGS)
            warn_of_loop(&builder->wording, reshard);
    }
}

static ValueId first_result_of(const Graph *graph, OpId op) {
    return op != NO_ID && graph_op(graph, op)->result_count ? graph_op(graph, op)->first_result : NO_ID;
}

static void warn_of_unknown_loops(Builder *builder) {
    const Tally *tally = &builder->tally;
    FOR_EACH (entry, tally->entries) {
        if (entry->kind != ENTRY_UNKNOWN_LOOP)
            continue;
        OpId loop = tally_note(tally, entry->op).op;
        uint32_t line = loop == NO_ID ? 0 : graph_op(tally->imported, loop)->line;
        warn(tally->cx, "unknown_trip_count", first_result_of(tally->imported, loop),
             "%.*s has no constant trip count, so its cost is that of one trip; give the count, as in "
             "\"trip_counts\": {\"%s\": 100}",
             STR_ARG(word_op(&builder->wording, loop)), line ? arena_format(builder->scratch, "%u", line).data : "*");
    }
}

static void list_uncosted(Builder *builder) {
    const Tally *tally = &builder->tally;
    Report *report = builder->report;
    Table places = {0};
    FOR_EACH (entry, tally->entries) {
        if (entry->kind != ENTRY_UNCOSTED)
            continue;
        const Op *op = graph_op(tally->program->graph, entry->op);
        Str name = op->opcode == OP_CUSTOM_CALL ? attrs_text(op->attrs, KEY_CALL_TARGET_NAME) : op_name(op);
        void **slot = table_slot(builder->scratch, &places, name.data, name.size);
        if (!*slot) {
            *slot = COPY_ARRAY(builder->scratch, &report->uncosted.count, 1);
            OpId source = tally_note(tally, entry->op).op;
            VEC_PUSH(tally->cx->arena, report->uncosted, (Uncosted){name, source, 0});
            if (op->opcode == OP_CUSTOM_CALL)
                warn(tally->cx, "uncosted_op", first_result_of(tally->imported, source),
                     "@%.*s states no cost, so only reading its operands and writing its results is counted; give "
                     "its flops, bytes_accessed or seconds under \"kernels\"",
                     STR_ARG(name));
        }
        report->uncosted.items[*(uint32_t *)*slot].count += entry->count;
    }
}

static LiveTensor describe_live(const Tally *tally, ValueId id) {
    const Graph *graph = tally->program->graph;
    const Value *value = graph_value(graph, id);
    LiveTensor tensor = {.type = value->type, .kind = LIVE_INPUT, .bytes = buffer_bytes(value->type)};
    if (value->op == NO_ID) {
        uint32_t index = id - graph_region(graph, value->region)->first_argument;
        const Function *entry = graph_entry(tally->imported);
        tensor.value =
            index < entry->argument_count ? graph_region(tally->imported, entry->body)->first_argument + index : NO_ID;
        return tensor;
    }
    const Op *op = graph_op(graph, value->op);
    OpNote note = tally_note(tally, value->op);
    tensor.kind = tally->lifetimes.values[id].is_output ? LIVE_OUTPUT
                  : op->opcode == OP_CONSTANT           ? LIVE_CONSTANT
                  : op_is_collective(op)                ? LIVE_RECEIVED
                                                        : LIVE_TEMPORARY;
    tensor.value = note.value != NO_ID ? note.value : first_result_of(tally->imported, note.op);
    if (note.value == NO_ID && note.collective && note.collective->transfer < tally->program->transfers.count)
        tensor.value = tally->program->transfers.items[note.collective->transfer].value;
    else if (note.op != NO_ID && op->result_count > 1 &&
             graph_op(tally->imported, note.op)->result_count == op->result_count)
        tensor.value = graph_op(tally->imported, note.op)->first_result + (id - op->first_result);
    return tensor;
}

// The list has room for one more than it keeps.
static void add_live_tensor(Report *report, LiveTensor tensor) {
    LiveTensor *largest = report->live_at_peak.items;
    uint32_t place = report->live_at_peak.count;
    for (; place > 0 && largest[place - 1].bytes < tensor.bytes; place--)
        largest[place] = largest[place - 1];
    largest[place] = tensor;
    report->live_at_peak.count += report->live_at_peak.count < MAX_LIVE_TENSORS;
    report->live_count++;
}

static void list_live_tensors(Builder *builder) {
    const Tally *tally = &builder->tally;
    const Lifetimes *lifetimes = &tally->lifetimes;
    Report *report = builder->report;
    Moment peak = tally->peak_moment;
    report->peak_op = tally_note(tally, lifetimes->moments.items[peak]).op;
    VEC_RESERVE(tally->cx->arena, report->live_at_peak, MAX_LIVE_TENSORS + 1);
    for (ValueId id = 0; id < lifetimes->graph->values.count; id++) {
        const Lifetime *life = &lifetimes->values[id];
        if (!lifetimes->in_memory[id] || life->on_host || life->first > peak || life->last < peak)
            continue;
        add_live_tensor(report, describe_live(tally, id));
    }
    for (uint32_t i = 0; peak == lifetimes->moments.count - 1 && i < lifetimes->copied.count; i++) {
        LiveTensor copy = describe_live(tally, lifetimes->copied.items[i]);
        copy.kind = LIVE_OUTPUT;
        add_live_tensor(report, copy);
    }
}

static const bool *find_held_whole(const Builder *builder) {
    const Tally *tally = &builder->tally;
    const Graph *graph = tally->program->graph;
    bool *is_held = NEW_ARRAY(builder->scratch, bool, tally->imported->values.count);
    for (ValueId id = 0; id < graph->values.count; id++) {
        const Lifetime *life = &tally->lifetimes.values[id];
        if (!tally->lifetimes.in_memory[id] || life->first == NEVER || life->on_host ||
            type_bytes(graph_type(graph, id)) < LARGE_BYTES)
            continue;
        ValueId value = describe_live(tally, id).value;
        if (value != NO_ID && graph_type(tally->imported, value) == graph_type(graph, id))
            is_held[value] = true;
    }
    return is_held;
}

static void warn_of_memory(Wording *wording, const Report *report) {
    if (report->totals.fits)
        return;
    const LiveTensor *largest = &report->live_at_peak.items[0];
    warn(wording->cx, "memory_exceeded", largest->value,
         "the program needs %s on each device, which has %s. The largest of the %u tensors then live is %.*s, at %s; "
         "shard the largest further, donate inputs, or recompute activations",
         word_bytes(wording, report->totals.peak_memory_bytes).data,
         word_bytes(wording, report->totals.memory_limit_bytes).data, report->live_count,
         STR_ARG(word_value(wording, largest->value)), word_bytes(wording, largest->bytes).data);
}

Report *report_build(Context *cx, CostModel *model, const ReportSubject *subject, const Program *program) {
    Builder builder = {
        .tally = {.cx = cx, .model = model, .imported = subject->graph, .program = program, .keeps_entries = true},
        .wording = {.cx = cx, .subject = subject, .draft = {.arena = cx->arena}},
        .report = NEW(cx->arena, Report),
        .scratch = arena_open(cx)};
    tally_fill(&builder.tally, builder.scratch);
    builder.report->totals = builder.tally.totals;
    list_live_tensors(&builder);
    warn_of_memory(&builder.wording, builder.report);
    list_reshards(&builder);
    warn_of_unknown_loops(&builder);
    list_uncosted(&builder);
    warn_of_shardings(&builder.wording, find_held_whole(&builder));
    arena_close(builder.scratch);
    return builder.report;
}

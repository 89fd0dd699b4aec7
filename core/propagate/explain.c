// Records a reason each time a dimension takes axes, and at the end finds the axes that did not get through.
#include "core/propagate/run.h"

#include "core/import/annotations.h"

const char *conflict_cause_name(ConflictCause cause) {
    static const char *const NAMES[] = {[CONFLICT_OTHER_AXES] = "other_axes",
                                        [CONFLICT_AXIS_TAKEN] = "axis_taken",
                                        [CONFLICT_CLOSED] = "closed",
                                        [CONFLICT_RESERVED] = "reserved",
                                        [CONFLICT_TIE] = "tie"};
    return NAMES[cause];
}

static uint32_t output_index(const Network *network, TensorId tensor) {
    uint32_t index = tensor - network->first_output;
    return tensor >= network->first_output && index < graph_entry(network->graph)->result_count ? index : NO_ID;
}

static ValueId value_unless_output(const Network *network, TensorId tensor) {
    return output_index(network, tensor) == NO_ID ? network_value(network, tensor) : NO_ID;
}

static uint32_t latest_reason(const Run *run, TensorId tensor, uint32_t dim) {
    const uint32_t *reasons = run->explanation->of_value[network_home(run->network, tensor)];
    return reasons ? reasons[dim] : NO_ID;
}

// With no `from`, the reason is an annotation.
static void add_reason(Run *run, TensorId tensor, uint32_t dim, const Sharding *sharding, OpId through, uint32_t from) {
    Explanation *explanation = run->explanation;
    Arena *arena = run->cx->arena;
    uint32_t id = explanation->reasons.count, **latest = &explanation->of_value[tensor];
    Reason reason = {.value = value_unless_output(run->network, tensor),
                     .output = output_index(run->network, tensor),
                     .dim = dim,
                     .sharding = sharding,
                     .through = from == NO_ID ? NO_ID : through,
                     .from = from,
                     .origin = from == NO_ID ? id : explanation->reasons.items[from].origin};
    VEC_PUSH(arena, explanation->reasons, reason);
    if (!*latest)
        *latest = memset(NEW_ARRAY(arena, uint32_t, sharding->rank), 0xff, sharding->rank * sizeof **latest);
    (*latest)[dim] = id;
}

void explain_copy(Run *run, TensorId to, TensorId from, OpId through) {
    const Sharding *sharding = run->shardings[to];
    for (uint32_t d = 0; d < sharding->rank; d++) {
        uint32_t source = latest_reason(run, from, d), own = latest_reason(run, to, d);
        bool is_news = own == NO_ID ||
                       !axes_equal(run->explanation->reasons.items[own].sharding->dims[d].axes, sharding->dims[d].axes);
        if (source != NO_ID && is_news)
            add_reason(run, to, d, sharding, through, source);
    }
}

// An argument of a manual computation is annotated by the op's in_shardings, manual axes included.
static const Sharding *stated_sharding(const Run *run, TensorId tensor) {
    const Graph *graph = run->network->graph;
    const Op *owner = network_edge_owner(run->network, tensor);
    if (!owner || owner->opcode != OP_MANUAL_COMPUTATION || graph_producer(graph, tensor))
        return run->shardings[tensor];
    return manual_in_shardings(owner)[tensor - graph_region(graph, owner->regions[0])->first_argument];
}

void explain_annotations(Run *run, const Sharding *const *overrides) {
    const Network *network = run->network;
    run->explanation = NEW(run->cx->arena, Explanation);
    run->explanation->of_value = NEW_ARRAY(run->cx->arena, uint32_t *, network->tensors.count);
    run->explanation->of_output = run->explanation->of_value + network->first_output;
    bool *inherits = NEW_ARRAY(run->scratch, bool, network->tensors.count);
    FOR_EACH (inheritance, network->inheritances) {
        TensorId home = network_home(network, inheritance->to);
        inherits[home] = !(overrides && home < network->first_output && overrides[home] == run->shardings[home]);
    }
    for (TensorId tensor = 0; tensor < network->tensors.count; tensor++) {
        const Sharding *stated = run->shardings[tensor] && !inherits[tensor] ? stated_sharding(run, tensor) : NULL;
        bool reserves = stated && (stated->replicated.count || stated->unreduced.count);
        for (uint32_t d = 0; stated && d < stated->rank; d++)
            if (reserves || stated->dims[d].axes.count || !stated->dims[d].open)
                add_reason(run, tensor, d, stated, NO_ID, NO_ID);
    }
    FOR_EACH (inheritance, network->inheritances)
        if (inherits[network_home(network, inheritance->to)])
            explain_copy(run, network_home(network, inheritance->to), inheritance->from, inheritance->through);
}

void explain_change(Run *run, const Node *node, const Change *change) {
    const Network *network = run->network;
    TensorId home = network_home(network, node_tensor(network, node, change->tensor));
    for (uint32_t d = 0; d < change->sharding->rank; d++) {
        DimOfTensor source = change->sources[d];
        if (source.tensor != NO_ID && change->sharding->dims[d].axes.count)
            add_reason(run, home, d, run->shardings[home], node->op,
                       latest_reason(run, node_tensor(network, node, source.tensor), source.dim));
    }
}

typedef struct {
    uint32_t tensor;
    const Share *share;
} Holder;

typedef struct {
    Run *run;
    const Node *node;
    const Sharding **shardings;
    Shares *shares;
    Table seen;
} Meeting;

static uint32_t reason_at(const Meeting *meeting, uint32_t tensor, uint32_t dim) {
    return latest_reason(meeting->run, node_tensor(meeting->run->network, meeting->node, tensor), dim);
}

// The first of the offered axes that `held` does not have in full.
static AxisRef first_missing(Axes offered, Axes held) {
    uint32_t i = 0;
    while (i < held.count && axis_equal(offered.items[i], held.items[i]))
        i++;
    return offered.items[i];
}

// Why `taker` lacks the axes of `giver`. Returns the reason that stands in the way, or NO_ID if none does.
static uint32_t find_obstacle(const Meeting *meeting, Holder giver, Holder taker, Holder rival, ConflictCause *cause) {
    const Sharding *sharding = meeting->shardings[taker.tensor];
    uint32_t own = reason_at(meeting, taker.tensor, taker.share->dim);
    *cause = CONFLICT_OTHER_AXES;
    if (!axes_start_with(giver.share->axes, taker.share->axes) || taker.share->leftover.count)
        return own;
    *cause = CONFLICT_CLOSED;
    if (!taker.share->open)
        return own;
    AxisRef missing = first_missing(giver.share->axes, taker.share->axes);
    *cause = CONFLICT_AXIS_TAKEN;
    FOR_EACH (share, meeting->shares[taker.tensor])
        if (share != taker.share && !axes_can_coexist(share->axes, missing))
            return reason_at(meeting, taker.tensor, share->dim);
    *cause = CONFLICT_RESERVED;
    if (sharding &&
        !(axes_can_coexist(sharding->replicated, missing) && axes_can_coexist(sharding->unreduced, missing)))
        return own;
    *cause = CONFLICT_TIE;
    return rival.share ? reason_at(meeting, rival.tensor, rival.share->dim) : NO_ID;
}

static void check_pair(Meeting *meeting, Holder giver, Holder taker, Holder rival) {
    if (axes_start_with(taker.share->axes, giver.share->axes))
        return;
    Run *run = meeting->run;
    TensorId tensor = node_tensor(run->network, meeting->node, taker.tensor);
    Conflict conflict = {.op = meeting->node->op,
                         .value = value_unless_output(run->network, tensor),
                         .output = output_index(run->network, tensor),
                         .dim = taker.share->dim,
                         .lost = reason_at(meeting, giver.tensor, giver.share->dim)};
    conflict.won = find_obstacle(meeting, giver, taker, rival, &conflict.cause);
    if (conflict.lost == NO_ID || conflict.won == NO_ID)
        return;
    const Reason *reasons = run->explanation->reasons.items;
    uint32_t key[] = {conflict.op, reasons[conflict.lost].origin, reasons[conflict.won].origin};
    void **seen = table_slot(run->scratch, &meeting->seen, key, sizeof key);
    if (!*seen && key[1] != key[2])
        VEC_PUSH(run->cx->arena, run->explanation->conflicts, conflict);
    *seen = run;
}

static bool disagree(Holder a, Holder b) {
    return !axes_start_with(a.share->axes, b.share->axes) && !axes_start_with(b.share->axes, a.share->axes);
}

// Each holder of a factor is set against the last: a result, if one has the factor.
static void check_factor(Meeting *meeting, const Holder *holders, uint32_t count) {
    Holder last = holders[count - 1], longest = holders[0], dissenter = {0};
    for (uint32_t i = 1; i < count; i++) {
        if (axes_extend(holders[i].share->axes, longest.share->axes))
            longest = holders[i];
        else if (!dissenter.share && disagree(holders[i], longest))
            dissenter = holders[i];
    }
    for (uint32_t i = 0; i + 1 < count; i++) {
        Holder rival = disagree(holders[i], longest)                        ? longest
                       : dissenter.share && disagree(holders[i], dissenter) ? dissenter
                                                                            : (Holder){0};
        check_pair(meeting, holders[i], last, rival);
        if (!disagree(holders[i], last) || last.tensor < meeting->node->operand_count)
            check_pair(meeting, last, holders[i], (Holder){0});
    }
}

static void find_conflicts(Meeting *meeting, Arena *arena) {
    const Rule *rule = meeting->node->rule;
    uint32_t count = rule->operand_count + rule->result_count;
    meeting->shardings = schedule_read(meeting->run, meeting->node);
    if (!common_mesh(meeting->shardings, count))
        return;
    VEC(Holder) *holders = arena_alloc(arena, rule->factor_count, sizeof *holders);
    meeting->shares = NEW_ARRAY(arena, Shares, count);
    for (uint32_t t = 0; t < count; t++) {
        meeting->shares[t] = shares_of(arena, rule, t, meeting->shardings[t]);
        FOR_EACH (share, meeting->shares[t])
            VEC_PUSH(arena, holders[share->factor], (Holder){t, share});
    }
    for (uint32_t f = 0; f < rule->factor_count; f++)
        if (holders[f].count > 1 && !rule->factors[f].blocked)
            check_factor(meeting, holders[f].items, holders[f].count);
}

void explain_finish(Run *run) {
    const Network *network = run->network;
    Meeting meeting = {.run = run};
    for (NodeId id = 0; id < network->nodes.count; id++) {
        context_tick(run->cx);
        meeting.node = &network->nodes.items[id];
        if (id % 256 == 0)
            arena_clear(run->steps->scratch);
        if (meeting.node->kind != NODE_INERT && !schedule_was_removed(run, id))
            find_conflicts(&meeting, run->steps->scratch);
    }
    for (ValueId v = 0; v < network->first_output; v++)
        run->explanation->of_value[v] = run->explanation->of_value[network_home(network, v)];
}

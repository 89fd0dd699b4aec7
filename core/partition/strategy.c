#include "core/partition/strategy.h"

#include "core/analysis/ragged.h"
#include "core/partition/lower/movement.h"
#include "core/spmd/traffic.h"

enum { USUAL_TRIAL_OPS = 64 };

// Stands in a table for a choice that was refused.
static const Strategy REFUSED;

const Strategy *strategy_plain(Catalog *catalog, Layout *const *layouts, uint32_t count) {
    Arena *arena = catalog->cx->lasting;
    void **slot = table_slot_of_words(arena, &catalog->plain, (const void *)layouts, count);
    if (!*slot)
        *slot = COPY_ARRAY(arena, &(Strategy){.layouts = arena_copy(arena, layouts, count, sizeof(Layout *))}, 1);
    return *slot;
}

// Inside a manual computation each device draws numbers of its own, but along the free axes they must be the same.
static ValueId share_one_draw(Spmd *spmd, ValueId drawn, const Sharding *sharding) {
    AxisList free = {.count = 0};
    for (uint32_t axis = 0; axis < sharding->mesh->axis_count; axis++)
        if (axes_can_coexist(sharding->replicated, axis_whole(sharding->mesh, axis)))
            axes_append(&free, axis_whole(sharding->mesh, axis));
    spmd->cause = "one draw for the devices along its free axes";
    drawn = spmd_keep_once(spmd, drawn, sharding->mesh, axes_of(&free), JOIN_PIECES);
    return spmd_all_reduce(spmd, drawn, JOIN_PIECES, sharding->mesh, axes_of(&free));
}

bool strategy_emit(Catalog *catalog, const Kind *kind, const Strategy *strategy, Spmd *spmd, const Op *op,
                   const ValueId *operands, ValueId *results) {
    Site site = {.spmd = spmd,
                 .resharder = catalog->layouts.resharder,
                 .graph = kind->graph,
                 .op = kind->movement ? kind->op : op,
                 .model = catalog->model,
                 .movement = kind->movement,
                 .rule = strategy->way ? strategy->way->rule : NULL,
                 .mesh = strategy->mesh,
                 .factor_axes = strategy->factor_axes,
                 .shardings = strategy->shardings,
                 .pending = strategy->pending,
                 .combiner = strategy->way ? strategy->way->combiner : OP_UNKNOWN,
                 .operands = operands,
                 .results = results};
    if (strategy->way)
        return strategy->way->lowering->emit(&site);
    if (kind->movement)
        return movement_emit(&site);
    ValueId first = site_copy_op(&site, operands, op->attrs, NULL);
    for (uint32_t i = 0; i < op->result_count; i++)
        results[i] = first + i;
    if (op->opcode == OP_RNG && strategy->layouts[op->operand_count]->sharding->replicated.count)
        results[0] = share_one_draw(spmd, first, strategy->layouts[op->operand_count]->sharding);
    return true;
}

typedef struct {
    Catalog *catalog;
    const Kind *kind;
    Strategy *strategy;
    bool accepted;
} Trial;

// Other lowerings may look at how their operands were made.
static void note_plain_copy(const Kind *kind, Strategy *strategy, const Graph *program, const ValueId *values) {
    const Op *op = kind->op, *copy = program->ops.count == 1 ? graph_op(program, 0) : NULL;
    bool is_local = !strategy->way || strategy->way->lowering->emit == site_emit_unchanged;
    OpFamily family = op_family(op);
    if (!copy || kind->movement || copy->opcode != op->opcode || op->result_count != 1 || op->region_count ||
        copy->operand_count != op->operand_count || values[op->operand_count] != copy->first_result ||
        graph_type(program, copy->first_result) != strategy->layouts[op->operand_count]->local ||
        !(family == FAMILY_CONTRACTION || (is_local && (family == FAMILY_ELEMENTWISE || family == FAMILY_SHAPE))))
        return;
    for (uint32_t i = 0; i < op->operand_count; i++)
        if (copy->operands[i] != values[i])
            return;
    strategy->only_copies = true;
    strategy->local_attrs = copy->attrs;
}

static void run_trial(Context *cx, void *state) {
    Trial *trial = state;
    Catalog *catalog = trial->catalog;
    const Op *op = trial->kind->op;
    Spmd *spmd = spmd_new(cx, catalog->memo, catalog->flow->everywhere->mesh);
    spmd->forbidden = catalog->forbidden;
    spmd->is_trial = true;
    VEC_RESERVE(cx->arena, spmd->graph->ops, USUAL_TRIAL_OPS);
    VEC_RESERVE(cx->arena, spmd->graph->values, USUAL_TRIAL_OPS);
    VEC_RESERVE(cx->arena, spmd->program->notes, USUAL_TRIAL_OPS);
    spmd->region = graph_add_region(spmd->graph, NULL, op->operand_count);
    ValueId *values = NEW_ARRAY(cx->arena, ValueId, trial->kind->tensor_count);
    for (uint32_t i = 0; i < op->operand_count; i++) {
        values[i] = graph_region(spmd->graph, spmd->region)->first_argument + i;
        spmd->graph->values.items[values[i]].type = trial->strategy->layouts[i]->local;
    }
    trial->accepted =
        strategy_emit(catalog, trial->kind, trial->strategy, spmd, op, values, values + op->operand_count);
    if (!trial->accepted)
        return;
    trial->strategy->seconds = spmd_seconds(spmd, catalog->model);
    note_plain_copy(trial->kind, trial->strategy, spmd->graph, values);
    FOR_EACH (emitted, spmd->graph->ops) {
        if (op_is_collective(emitted) && !op_is_collective(op)) {
            trial->strategy->sends = true;
            trial->strategy->send_seconds += traffic_of(catalog->model, spmd->program, emitted).cost.seconds;
        }
        if (emitted->opcode == op->opcode && op_family(op) == FAMILY_CONTRACTION)
            trial->strategy->product_seconds +=
                cost_op_seconds(catalog->model, spmd->graph, emitted) * op_row_share(emitted);
    }
}

// Learns the cost by emitting the op into a program that is then thrown away.
static bool try_out(Catalog *catalog, const Kind *kind, Strategy *strategy) {
    Context *cx = catalog->cx;
    Trial trial = {catalog, kind, strategy, false};
    bool ran = false;
    WITH_ARENA (cx, catalog->scratch)
        ran = context_run(cx, run_trial, &trial);
    if (!ran && strcmp(cx->fault.code, "collective_unavailable") != 0)
        fail_again(cx);
    arena_clear(catalog->scratch);
    return ran && trial.accepted;
}

static const Sharding *tensor_sharding(Context *cx, const Kind *kind, const Strategy *strategy, uint32_t tensor,
                                       uint32_t rank) {
    DimSharding dims[MAX_RANK];
    AxisRef refs[MAX_AXIS_REFS];
    uint32_t used = 0;
    TensorFactors factors = strategy->way ? strategy->way->rule->tensors[tensor] : (TensorFactors){0};
    for (uint32_t d = 0; d < rank; d++) {
        bool has_one_factor = d < factors.rank && factors.dims[d].count == 1;
        dims[d] = (DimSharding){.axes = has_one_factor ? strategy->factor_axes[*factors.dims[d].items] : (Axes){0}};
        if (has_one_factor || d >= factors.rank)
            continue;
        AxisList axes;
        axes.count = 0;
        FOR_EACH (factor, factors.dims[d])
            axes_append_all(&axes, strategy->factor_axes[*factor]);
        dims[d].axes = (Axes){memcpy(refs + used, axes.items, axes.count * sizeof *refs), axes.count};
        used += axes.count;
    }
    Axes unreduced = tensor < kind->op->operand_count ? (Axes){0} : strategy->pending;
    return sharding_intern(cx,
                           (Sharding){strategy->mesh, rank, 0, dims, kind->zone->replicated, unreduced, REDUCTION_SUM});
}

// Completes a draft that has its way, mesh and axes.
static const Strategy *finish(Catalog *catalog, const Kind *kind, Strategy draft) {
    Context *cx = catalog->cx;
    const Sharding **shardings = arena_alloc(cx->lasting, kind->tensor_count, sizeof(Sharding *));
    Layout **layouts = arena_alloc(cx->lasting, kind->tensor_count, sizeof(Layout *));
    for (uint32_t t = 0; t < kind->tensor_count; t++) {
        const Type *type = graph_type(kind->graph, op_tensor(kind->op, t));
        bool is_like_last = t && op_family(kind->op) == FAMILY_ELEMENTWISE && type->rank == shardings[t - 1]->rank;
        const Sharding *sharding = shardings[t] =
            is_like_last ? shardings[t - 1] : tensor_sharding(cx, kind, &draft, t, type->rank);
        if (kind->only_on && t >= kind->op->operand_count)
            sharding = sharding_replicated(cx, kind->only_on, type->rank);
        layouts[t] = layout_stated(&catalog->layouts, type, sharding, kind->zone);
        if (draft.way && layout_is_pending(layouts[t]))
            layouts[t] = layout_intern(&catalog->layouts, type, layouts[t]->sharding, draft.way->combiner);
    }
    draft.shardings = shardings;
    draft.layouts = layouts;
    return try_out(catalog, kind, &draft) ? COPY_ARRAY(cx->lasting, &draft, 1) : &REFUSED;
}

const Strategy *strategy_whole(Catalog *catalog, Kind *kind) {
    if (!kind->whole)
        kind->whole = finish(catalog, kind, (Strategy){.mesh = kind->zone->mesh});
    return kind->whole;
}

static inline void add_axes_to_key(Signature *key, uint32_t place, Axes axes) {
    signature_add(key, (uint64_t)place << 32 | axes.count);
    FOR_EACH (ref, axes)
        signature_add(key, (uint64_t)ref->axis << 56 | (uint64_t)ref->pre_size << 28 | ref->size);
}

const Strategy *strategy_split(Catalog *catalog, Kind *kind, const Way *way, const Mesh *mesh,
                               const Axes *factor_axes) {
    Arena *arena = catalog->cx->lasting;
    Signature *key = &catalog->key;
    key->words.count = 0;
    signature_add(key, (uintptr_t)way);
    signature_add(key, mesh->id);
    uint32_t factor_count = way->rule->factor_count;
    for (uint32_t f = 0; f < factor_count; f++)
        if (factor_axes[f].count)
            add_axes_to_key(key, f, factor_axes[f]);
    if (key->words.count == 2)
        return strategy_whole(catalog, kind);
    void **slot = signature_slot(key, arena, &kind->strategies);
    if (!*slot) {
        Axes *kept = NEW_ARRAY(arena, Axes, factor_count);
        AxisList pending;
        pending.count = 0;
        for (uint32_t f = 0; f < factor_count; f++) {
            kept[f] = axes_copy(arena, factor_axes[f]);
            if (way->rule->factors[f].kind == FACTOR_REDUCTION && way->combiner != OP_UNKNOWN)
                axes_append_all(&pending, kept[f]);
        }
        axes_sort(&pending);
        Strategy draft = {
            .way = way, .mesh = mesh, .factor_axes = kept, .pending = axes_copy(arena, axes_of(&pending))};
        *slot = (void *)finish(catalog, kind, draft);
    }
    return *slot == &REFUSED ? NULL : *slot;
}

const Strategy *strategy_bridging(Catalog *catalog, Kind *kind, Layout *from, Layout *to) {
    const double tie_breaker = 1.001; // an ordinary reshard is easier to explain
    Arena *arena = catalog->cx->lasting;
    Layout *layouts[] = {from, to};
    void **slot = table_slot(arena, &kind->bridgings, (const void *)layouts, sizeof layouts);
    if (!*slot) {
        const Sharding *shardings[] = {from->sharding, to->sharding};
        Strategy draft = {.layouts = arena_copy(arena, (const void *)layouts, 2, sizeof *layouts),
                          .way = kind->bridge,
                          .mesh = from->sharding->mesh,
                          .shardings = arena_copy(arena, (const void *)shardings, 2, sizeof *shardings)};
        bool is_accepted = try_out(catalog, kind, &draft);
        draft.seconds *= tie_breaker;
        *slot = is_accepted ? COPY_ARRAY(arena, &draft, 1) : (void *)&REFUSED;
    }
    return *slot == &REFUSED ? NULL : *slot;
}

static Axes joined(AxisList *room, Axes a, Axes b) {
    room->count = 0;
    axes_append_all(room, a);
    axes_append_all(room, b);
    axes_sort(room);
    return axes_of(room);
}

static bool leaves_free(const Kind *kind, const Strategy *strategy, Axes axes) {
    for (uint32_t t = 0; t < kind->tensor_count; t++)
        FOR_EACH (ref, axes)
            if (!sharding_leaves_free(strategy->shardings[t], *ref))
                return false;
    return !strategy->way || strategy->pending.count == 0 ||
           strategy->way->combiner == kind_carried_combiner(kind, kind->op->operand_count);
}

// The lowering does not learn of the sum: to it, the axes are off limits.
static const Strategy *make_carrying(Catalog *catalog, const Kind *kind, Strategy draft, OperandSet carriers,
                                     Axes axes) {
    Context *cx = catalog->cx;
    const Sharding **shardings = arena_alloc(cx->lasting, kind->tensor_count, sizeof(Sharding *));
    Layout **layouts = arena_alloc(cx->lasting, kind->tensor_count, sizeof(Layout *));
    for (uint32_t t = 0; t < kind->tensor_count; t++) {
        AxisList room;
        Sharding seen = *draft.shardings[t];
        seen.mesh = draft.mesh;
        Sharding held = seen;
        seen.replicated = joined(&room, seen.replicated, axes);
        shardings[t] = sharding_intern(cx, seen);
        if (t >= kind->op->operand_count || operands_have(carriers, t))
            held.unreduced = joined(&room, held.unreduced, axes);
        layouts[t] = layout_stated(&catalog->layouts, draft.layouts[t]->type, sharding_intern(cx, held), kind->zone);
        layouts[t] =
            layout_intern(&catalog->layouts, layouts[t]->type, layouts[t]->sharding, kind_carried_combiner(kind, t));
    }
    draft.shardings = shardings;
    draft.layouts = layouts;
    return COPY_ARRAY(cx->lasting, &draft, 1);
}

const Strategy *strategy_carrying(Catalog *catalog, Kind *kind, const Strategy *strategy, OperandSet carriers,
                                  const Mesh *mesh, Axes axes) {
    if ((strategy->way && strategy->mesh != mesh) || !leaves_free(kind, strategy, axes))
        return NULL;
    Signature *key = &catalog->key;
    key->words.count = 0;
    signature_add(key, (uintptr_t)strategy);
    signature_add(key, (uint64_t)carriers << 32 | mesh->id);
    add_axes_to_key(key, 0, axes);
    void **slot = signature_slot(key, catalog->cx->lasting, &kind->strategies);
    if (!*slot) {
        Strategy draft = *strategy;
        draft.mesh = mesh;
        *slot = (void *)make_carrying(catalog, kind, draft, carriers, axes);
    }
    return *slot;
}

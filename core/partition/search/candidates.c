#include "core/partition/search/candidates.h"

#include <math.h>

#include "core/rules/callback.h"

// As in SEARCH_BUDGET. It counts even if an earlier search has left the answer, which thus changes nothing.
enum { WORK_PER_SUGGESTION = 16 };

// In bytes sent, for each byte of a result that is not laid out as propagated, so that a tie keeps to the shardings.
static const double DEVIATION_PRICE = 1e-5;

// Likewise for a sum that is finished only after a loop, where no later trip can hide it.
static const double POSTPONING_PRICE = 1;

// A kernel's gradient that is split by its kernel reads the halos that the forward op has fetched, if both keep to the
// shardings.
static bool has_its_halos(const CandidatePool *pool, const Strategy *strategy) {
    if (!pool->follows_convolution || !strategy->pending.count || strategy->layouts[0] != pool->stated[0])
        return false;
    for (uint32_t f = 0; f < strategy->way->rule->factor_count; f++)
        if (strategy->way->rule->factors[f].kind == FACTOR_PERMUTATION && strategy->factor_axes[f].count)
            return false;
    return true;
}

// A constant costs nothing where it is fused into its reader, but one that is updated must first be written out.
static double filling_seconds(const Search *search, const CandidatePool *pool, const Strategy *strategy) {
    const Op *op = pool->node->role == ROLE_OP ? pool->node->kind->op : NULL;
    double rate = cost_hardware(search->catalog->model)->memory_bytes_per_second;
    bool updates = op && !pool->node->movement && (op->opcode == OP_SCATTER || op->opcode == OP_DYNAMIC_UPDATE_SLICE);
    return updates && !pool->stated[0] && rate > 0
               ? fmax(strategy->layouts[0]->bytes - pool->stated[pool->node->input_count]->bytes, 0) / rate
               : 0;
}

static double priced_seconds(const Search *search, const CandidatePool *pool, const Strategy *strategy) {
    double bytes = 0;
    for (uint32_t t = pool->node->input_count; t < node_tensor_count(pool->node); t++) {
        const Layout *stated = pool->stated[t], *made = strategy->layouts[t];
        if (made != stated)
            bytes +=
                DEVIATION_PRICE * (stated->bytes + 1) + search->prices.growth * fmax(made->bytes - stated->bytes, 0);
    }
    if (node_holds_for_long(search->flow, pool->node)) {
        const Layout *stated = pool->stated[pool->node->input_count], *held = strategy->layouts[0];
        bool postpones = pool->node->role == ROLE_CARRY && layout_is_pending(held) && !layout_is_pending(stated) &&
                         cost_hardware(search->catalog->model)->overlaps;
        bytes += search->prices.hoisting * fmax(held->bytes - stated->bytes, 0) +
                 (postpones ? POSTPONING_PRICE * held->bytes : 0);
    }
    return fmax(strategy->seconds - (has_its_halos(pool, strategy) ? strategy->send_seconds : 0), pool->least_seconds) +
           filling_seconds(search, pool, strategy) + bytes * search->layouts->byte_seconds;
}

static void add(Search *search, const CandidatePool *pool, Candidates *candidates, const Strategy *strategy) {
    const void *key[] = {pool, strategy};
    void **slot = table_slot_of_words(search->arena, &search->candidates, (const void *)key, COUNT_OF(key));
    if (!*slot)
        *slot = COPY_ARRAY(search->arena, &((Candidate){strategy, priced_seconds(search, pool, strategy), 0}), 1);
    VEC_PUSH(search->arena, *candidates, *slot);
}

static Layout **copy_stated(Search *search, const CandidatePool *pool) {
    return arena_copy(search->arena, pool->stated, node_tensor_count(pool->node), sizeof(Layout *));
}

static void add_uniform(Search *search, const CandidatePool *pool, Candidates *candidates, Layout *layout) {
    Layout **layouts = copy_stated(search, pool);
    for (uint32_t t = 0; t < node_tensor_count(pool->node); t++)
        layouts[t] = layout;
    add(search, pool, candidates, strategy_plain(search->catalog, layouts, node_tensor_count(pool->node)));
}

// Whether each device's shard of `fine` is part of its shard of `coarse`.
static bool is_sliced_from(const Layout *fine, const Layout *coarse) {
    if (layout_is_maximal(fine) || layout_is_maximal(coarse) || layout_is_pending(coarse) ||
        (sharding_tile_count(coarse->sharding) > 1 && fine->sharding->mesh != coarse->sharding->mesh))
        return false;
    for (uint32_t d = 0; d < fine->type->rank; d++) {
        Axes all = sharding_axes(fine->sharding, d), first = sharding_axes(coarse->sharding, d);
        for (uint32_t i = 0; i < first.count; i++) {
            AxisRef ref = i < all.count ? all.items[i] : (AxisRef){0, 0, 0}, wanted = first.items[i];
            if (ref.axis != wanted.axis || ref.pre_size != wanted.pre_size ||
                (i + 1 < first.count ? ref.size != wanted.size : ref.size % wanted.size))
                return false;
        }
    }
    return true;
}

// A constraint places the shards. A device need not get the part of its shard that would only be sliced off again, and
// a sum may still be finished later, along the axes that are left free.
static void add_pin(Search *search, const CandidatePool *pool, Candidates *candidates, Layout *nearby, bool is_read) {
    const Layout *stated = pool->stated[1];
    if (is_read && nearby != stated && is_sliced_from(nearby, stated))
        add_uniform(search, pool, candidates, nearby);
    if (!layout_is_pending(nearby) || (layout_is_pending(stated) && nearby->combiner != OP_ADD) ||
        stated->sharding->mesh != nearby->sharding->mesh)
        return;
    AxisList unreduced = {.count = 0};
    axes_append_all(&unreduced, stated->sharding->unreduced);
    FOR_EACH (ref, nearby->sharding->unreduced)
        if (sharding_leaves_free(stated->sharding, *ref))
            axes_append(&unreduced, *ref);
    axes_sort(&unreduced);
    add_uniform(search, pool, candidates,
                layout_with_terms(search->layouts, stated, axes_of(&unreduced), nearby->combiner));
}

// Whether the shardings put the axis on that factor of an operand.
static bool is_stated_on(const CandidatePool *pool, const Rule *rule, uint32_t factor, AxisRef ref) {
    for (uint32_t t = 0; t < rule->operand_count; t++)
        for (uint32_t d = 0; pool->stated[t] && d < rule->tensors[t].rank; d++)
            FOR_EACH (held, rule->tensors[t].dims[d])
                if (*held == factor && !axes_can_coexist(sharding_axes(pool->stated[t]->sharding, d), ref))
                    return true;
    return false;
}

// The terms of a sum in a narrow type may overflow, so it is split only where the user's shardings split it.
static bool risks_overflow(const CandidatePool *pool, const Strategy *strategy) {
    const FlowNode *node = pool->node;
    if (!strategy->pending.count || strategy->way->combiner != OP_ADD || op_only_moves(node->kind->op) ||
        !element_is_narrow(strategy->layouts[node->input_count]->type->element))
        return false;
    const Rule *rule = strategy->way->rule;
    for (uint32_t f = 0; f < rule->factor_count; f++)
        FOR_EACH (ref, strategy->factor_axes[f])
            if (rule->factors[f].kind == FACTOR_REDUCTION && !is_stated_on(pool, rule, f, *ref))
                return true;
    return false;
}

// A callback that is not in the module may refuse any split that its rule allows, such as that of attention's sequence.
static bool invents_split(const CandidatePool *pool, const Strategy *strategy) {
    if (!strategy->way || !callback_decides(pool->node->kind->op))
        return false;
    for (uint32_t f = 0; f < strategy->way->rule->factor_count; f++)
        FOR_EACH (ref, strategy->factor_axes[f])
            if (!is_stated_on(pool, strategy->way->rule, f, *ref))
                return true;
    return false;
}

static void add_suggested(Search *search, const CandidatePool *pool, Candidates *candidates, int lead, Layout *layout) {
    Layout **given = copy_stated(search, pool);
    search->work += WORK_PER_SUGGESTION;
    if (lead != EVERY_TENSOR)
        given[lead] = layout;
    const Strategies *found = strategies_suggested(search->catalog, pool->node->kind, given, lead);
    FOR_EACH (strategy, *found)
        if (!risks_overflow(pool, *strategy) && !invents_split(pool, *strategy))
            add(search, pool, candidates, *strategy);
    if (candidates->count == 0)
        add(search, pool, candidates, strategy_whole(search->catalog, pool->node->kind));
}

static bool keeps_bits(const Search *search, const FlowNode *node) {
    return node->output_count && flow_contents(search->flow, node, node->input_count) == CONTENTS_MOVED;
}

// Whether a node that computes nothing may leave this layout's terms as they are.
static bool may_hand_on(const Search *search, const FlowNode *node, const Layout *layout) {
    return !layout_is_pending(layout) || layout->combiner == (keeps_bits(search, node) ? JOIN_PIECES : OP_ADD);
}

const Candidates *pool_find_matching(Search *search, CandidatePool *pool, uint32_t tensor, Layout *layout) {
    Candidates *candidates = NEW(search->arena, Candidates);
    NodeRole role = pool->node->role;
    if (role == ROLE_OP)
        add_suggested(search, pool, candidates, (int)tensor, layout);
    else if (role == ROLE_PIN && may_hand_on(search, pool->node, layout))
        add_pin(search, pool, candidates, layout, tensor == 1);
    else if (may_hand_on(search, pool->node, layout) && !layout_is_maximal(layout))
        add_uniform(search, pool, candidates, layout);
    if (layout->index >= LAYOUT_ROW)
        return candidates;
    if (!pool->by_index[tensor])
        pool->by_index[tensor] = arena_alloc(search->arena, LAYOUT_ROW, sizeof(Candidates *));
    return pool->by_index[tensor][layout->index] = candidates;
}

// Users expect the reshards that their shardings cause, and no others. So an op that is only bound by memory earns
// nothing by running on smaller shards than it was given: no data is sent for that.
static double least_seconds(Search *search, const CandidatePool *pool) {
    const FlowNode *node = pool->node;
    if (node->role != ROLE_OP || node->output_count == 0 || op_family(node->kind->op) == FAMILY_CONTRACTION)
        return 0;
    double least_found = INFINITY;
    const Strategies *found = strategies_suggested(search->catalog, node->kind, pool->stated, EVERY_TENSOR);
    FOR_EACH (strategy, *found)
        if ((*strategy)->layouts[node->input_count]->bytes >= pool->stated[node->input_count]->bytes)
            least_found = fmin(least_found, (*strategy)->sends ? 0 : (*strategy)->seconds);
    return isinf(least_found) ? 0 : least_found;
}

static Layout *stated_layout(const Search *search, const FlowNode *node, uint32_t tensor) {
    return search->stated[flow_wire_id(search->flow, node, tensor)];
}

static bool is_convolution(const FlowNode *node) {
    return node->role == ROLE_OP && node->kind->op->opcode == OP_CONVOLUTION;
}

static bool follows_convolution(const Flow *flow, const FlowNode *node) {
    enum { MOST_READERS = 8 };
    const Wire *wire = is_convolution(node) ? flow_wire(flow, node, 0) : NULL;
    for (uint32_t r = 0; wire && r < wire->readers && r < MOST_READERS; r++) {
        uint32_t use = flow->readers[wire->first_reader + r];
        const FlowNode *reader = &flow->nodes.items[flow->uses.items[use].node];
        if (reader < node && use == reader->first_use && reader->scope == node->scope && is_convolution(reader))
            return true;
    }
    return false;
}

static CandidatePool *pool_new(Search *search, const FlowNode *node, const Strategy *fixed) {
    uint32_t count = node_tensor_count(node);
    CandidatePool *pool = NEW(search->arena, CandidatePool);
    *pool = (CandidatePool){.id = search->pools.count,
                            .node = node,
                            .stated = arena_alloc(search->arena, count, sizeof(Layout *)),
                            .follows_convolution = follows_convolution(search->flow, node),
                            .is_fixed = fixed != NULL,
                            .by_index = arena_alloc(search->arena, count, sizeof(Candidates **))};
    for (uint32_t t = 0; t < count; t++)
        pool->stated[t] = fixed ? fixed->layouts[t] : stated_layout(search, node, t);
    pool->least_seconds = least_seconds(search, pool);
    if (fixed)
        add(search, pool, &pool->first, fixed);
    else if (node->role == ROLE_OP)
        add_suggested(search, pool, &pool->first, EVERY_TENSOR, NULL);
    else
        for (uint32_t t = node->output_count ? node->input_count : 0; t < count; t++)
            add_uniform(search, pool, &pool->first, pool->stated[t]);
    return pool;
}

// What tells the pools of nodes apart, besides their layouts.
static uintptr_t sort_of(const Search *search, const FlowNode *node) {
    if (node->role == ROLE_OP)
        return (uintptr_t)node->kind + follows_convolution(search->flow, node);
    return 4 * node->role + 2 * node_holds_for_long(search->flow, node) + keeps_bits(search, node);
}

CandidatePool *pool_of(Search *search, const FlowNode *node) {
    const Strategy *fixed = node->role == ROLE_OP ? NULL : search_fixed_strategy(search, node);
    uint32_t inputs = fixed ? 0 : node->input_count, outputs = fixed ? 0 : node->output_count;
    uintptr_t sort = fixed ? (uintptr_t)fixed : sort_of(search, node);
    const FlowUse *uses = flow_use(search->flow, node, 0);
    Layout *const *stated = search->stated, *const *made = stated + node->first_wire;
    uint64_t *word = signature_of_size(&search->key, (size_t)1 + inputs + outputs);
    *word++ = sort;
    for (uint32_t i = 0; i < inputs; i++)
        *word++ = (uintptr_t)stated[uses[i].wire];
    for (uint32_t i = 0; i < outputs; i++)
        *word++ = (uintptr_t)made[i];
    void **slot = signature_slot(&search->key, search->arena, &search->pools);
    if (!*slot)
        *slot = pool_new(search, node, fixed);
    return *slot;
}

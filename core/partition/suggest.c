// Turns the layouts around an op into choices of axes for its factors.
#include "core/partition/strategy.h"

enum { MAX_LEADS = 6 }; // a concatenate of many operands is studied from its first few and its result

// One choice being made. Each factor's axes are a run of `refs`, since no axis is used twice.
typedef struct {
    Catalog *catalog;
    Kind *kind;
    Layout *const *given;
    Strategies *found;
    const Way *way;
    const Mesh *mesh;
    AxisList *axes; // by factor
    bool *settled;  // by factor: an earlier tensor has had its say
    Axes *views;
    AxisList used;
    int lead;
    bool has_compound_dim; // some dimension of the way has several factors
} Choice;

static void add_once(Choice *choice, const Strategy *strategy) {
    FOR_EACH (other, *choice->found)
        if (*other == strategy)
            return;
    if (strategy)
        VEC_PUSH(choice->catalog->cx->lasting, *choice->found, strategy);
}

static bool can_take(const Choice *choice, uint32_t factor, AxisRef ref) {
    const Factor *about = &choice->way->rule->factors[factor];
    return about->kind != FACTOR_NEED_REPLICATION && about->size > 0 && axes_can_coexist(axes_of(&choice->used), ref);
}

static void take(Choice *choice, uint32_t factor, AxisRef ref) {
    axes_append(&choice->axes[factor], ref);
    choice->used.items[choice->used.count++] = ref;
}

// A factor takes the axes up to the first that is in use, or, `eagerly`, every one that is not.
static inline void offer(Choice *choice, uint32_t factor, Axes axes, bool eagerly) {
    if (choice->settled[factor] && !eagerly)
        return;
    choice->settled[factor] = true;
    FOR_EACH (ref, axes) {
        if (can_take(choice, factor, *ref))
            take(choice, factor, *ref);
        else if (!eagerly)
            break;
    }
}

// Deals a dimension's axes to its factors, major first, splitting an axis where a factor ends.
static void offer_to_several(Choice *choice, DimFactors factors, Axes axes, bool eagerly) {
    uint32_t next = 0;
    AxisRef rest = {0, 1, 1};
    bool stuck = false;
    FOR_EACH (factor, factors) {
        AxisList share;
        share.count = 0;
        int64_t room = choice->way->rule->factors[*factor].size;
        while (!stuck && room > 1 && (rest.size > 1 || next < axes.count)) {
            rest = rest.size > 1 ? rest : axes.items[next++];
            uint32_t part = (uint32_t)int_gcd(room, rest.size);
            if (part > 1)
                axes_append(&share, (AxisRef){rest.axis, rest.pre_size, part});
            room /= part;
            rest = (AxisRef){rest.axis, rest.pre_size * part, rest.size / part};
            stuck = room > 1 && rest.size > 1;
        }
        offer(choice, *factor, axes_of(&share), eagerly);
    }
}

static void follow(Choice *choice, uint32_t tensor, bool eagerly) {
    const Layout *layout = choice->given[tensor];
    if (!layout || (layout->uses_axes && layout->sharding->mesh != choice->mesh &&
                    !mesh_same_axes(layout->sharding->mesh, choice->mesh)))
        return;
    TensorFactors factors = choice->way->rule->tensors[tensor];
    for (uint32_t d = 0; d < factors.rank; d++) {
        if (factors.dims[d].count == 1)
            offer(choice, factors.dims[d].items[0], sharding_axes(layout->sharding, d), eagerly);
        else
            offer_to_several(choice, factors.dims[d], sharding_axes(layout->sharding, d), eagerly);
    }
}

// In a dimension of several factors, each divides evenly, and one is split only if those above it are used up.
static bool trim_dim(Choice *choice, DimFactors factors) {
    bool changed = false, used_up = true;
    FOR_EACH (factor, factors) {
        AxisList *axes = &choice->axes[*factor];
        int64_t size = choice->way->rule->factors[*factor].size;
        while (axes->count && (!used_up || size % axes_size(axes_of(axes)))) {
            axes->count--;
            changed = true;
        }
        used_up &= axes_size(axes_of(axes)) == size;
    }
    return changed;
}

static void trim(Choice *choice) {
    const Rule *rule = choice->way->rule;
    for (bool changed = choice->has_compound_dim; changed;) {
        changed = false;
        for (uint32_t t = 0; t < choice->kind->tensor_count; t++)
            for (uint32_t d = 0; d < rule->tensors[t].rank; d++)
                changed |= rule->tensors[t].dims[d].count > 1 && trim_dim(choice, rule->tensors[t].dims[d]);
    }
}

static void add_carrying(Choice *choice, const Strategy *strategy) {
    const Layout *lead = choice->lead == EVERY_TENSOR ? NULL : choice->given[choice->lead];
    if (!lead || !layout_is_pending(lead) ||
        lead->combiner != kind_carried_combiner(choice->kind, (uint32_t)choice->lead))
        return;
    bool is_result = (uint32_t)choice->lead >= choice->kind->op->operand_count;
    AxisList axes;
    axes.count = 0;
    FOR_EACH (ref, lead->sharding->unreduced)
        if (!is_result || axes_can_coexist(strategy->pending, *ref))
            axes_append(&axes, *ref);
    for (size_t i = 0; axes.count && i < COUNT_OF(choice->kind->linear_in); i++) {
        OperandSet carriers = choice->kind->linear_in[i];
        if (is_result ? carriers != 0 : operands_have(carriers, choice->lead))
            add_once(choice, strategy_carrying(choice->catalog, choice->kind, strategy, carriers, lead->sharding->mesh,
                                               axes_of(&axes)));
    }
}

static bool submit(Choice *choice) {
    trim(choice);
    for (uint32_t f = 0; f < choice->way->rule->factor_count; f++)
        choice->views[f] = axes_of(&choice->axes[f]);
    const Strategy *strategy = strategy_split(choice->catalog, choice->kind, choice->way, choice->mesh, choice->views);
    if (strategy) {
        add_once(choice, strategy);
        add_carrying(choice, strategy);
    }
    return strategy;
}

static void recount_used(Choice *choice) {
    choice->used.count = 0;
    for (uint32_t f = 0; f < choice->way->rule->factor_count; f++)
        FOR_EACH (ref, choice->axes[f])
            choice->used.items[choice->used.count++] = *ref;
}

// An axis that has no place where the tensor holds it may split another factor: an all-to-all beats a gather.
// One that `had_place` in a sum moves only to where it sends nothing more.
static void submit_displaced(Choice *choice, uint32_t tensor, bool had_place) {
    const Sharding *sharding = choice->given[tensor]->sharding;
    const Rule *rule = choice->way->rule;
    for (uint32_t d = 0; d < rule->tensors[tensor].rank; d++) {
        DimFactors targets = rule->tensors[tensor].dims[d];
        uint32_t factor = targets.items[0];
        if (had_place && rule->factors[factor].kind != FACTOR_PASS_THROUGH)
            continue;
        recount_used(choice);
        AxisList before;
        before.count = 0;
        axes_append_all(&before, axes_of(&choice->axes[factor]));
        int64_t room = rule->factors[factor].size;
        for (uint32_t other = 0; other < sharding->rank; other++)
            FOR_EACH (ref, sharding->dims[other].axes)
                if (other != d && can_take(choice, factor, *ref) &&
                    room >= axes_size(axes_of(&choice->axes[factor])) * ref->size)
                    take(choice, factor, *ref);
        if (!axes_equal(axes_of(&before), axes_of(&choice->axes[factor])))
            submit(choice);
        choice->axes[factor].count = 0;
        axes_append_all(&choice->axes[factor], axes_of(&before));
    }
}

static bool drop_factors(Choice *choice, FactorKind kind) {
    bool dropped = false;
    for (uint32_t f = 0; f < choice->way->rule->factor_count; f++) {
        if (choice->way->rule->factors[f].kind != kind)
            continue;
        dropped |= choice->axes[f].count > 0;
        choice->axes[f].count = 0;
    }
    return dropped;
}

typedef enum { ALONE, THEN_FORWARD, THEN_BACKWARD, EAGERLY } Order;

// Makes the choice, unless the other tensors add nothing to the lead's and it has been made.
static void choose(Choice *choice, uint32_t lead, Order order) {
    uint32_t count = choice->kind->tensor_count;
    for (uint32_t f = 0; f < choice->way->rule->factor_count; f++) {
        choice->axes[f].count = 0;
        choice->settled[f] = false;
    }
    choice->used.count = 0;
    follow(choice, lead, false);
    uint32_t taken_alone = choice->used.count;
    bool keeps_lead =
        choice->given[lead] && axes_size(axes_of(&choice->used)) == sharding_tile_count(choice->given[lead]->sharding);
    for (uint32_t i = 1; order != ALONE && i < count; i++)
        follow(choice, (lead + (order == THEN_FORWARD ? i : count - i)) % count, order == EAGERLY);
    bool displaces = order == THEN_BACKWARD && op_family(choice->kind->op) != FAMILY_ELEMENTWISE;
    if (order != ALONE && !displaces && choice->used.count == taken_alone)
        return;
    bool accepted = submit(choice);
    if (drop_factors(choice, FACTOR_PERMUTATION)) {
        accepted = submit(choice);
        keeps_lead = false;
    }
    if ((!accepted || displaces) && drop_factors(choice, FACTOR_REDUCTION))
        submit(choice);
    if (displaces && choice->lead == EVERY_TENSOR)
        submit_displaced(choice, lead, accepted && keeps_lead);
}

static bool lead_settles_all(const Choice *choice) {
    const Rule *rule = choice->way->rule;
    for (uint32_t f = 0; f < rule->factor_count; f++)
        if (!choice->settled[f] || rule->factors[f].kind == FACTOR_REDUCTION)
            return false;
    return true;
}

static const Mesh *mesh_for(const Choice *choice, uint32_t lead) {
    for (uint32_t i = 0; i < choice->kind->tensor_count; i++) {
        const Layout *layout = choice->given[(lead + i) % choice->kind->tensor_count];
        if (layout && layout->uses_axes)
            return layout->sharding->mesh;
    }
    return choice->kind->zone->mesh;
}

static void choose_from(Choice *choice, uint32_t lead) {
    choice->mesh = mesh_for(choice, lead);
    choose(choice, lead, ALONE);
    bool others_matter = !lead_settles_all(choice);
    if (others_matter)
        choose(choice, lead, THEN_FORWARD);
    if (others_matter || choice->lead == EVERY_TENSOR)
        choose(choice, lead, THEN_BACKWARD);
    if (choice->lead == EVERY_TENSOR)
        choose(choice, lead, EAGERLY);
}

static void choose_for_way(Choice *choice) {
    Arena *scratch = choice->catalog->choices;
    uint32_t factor_count = choice->way->rule->factor_count, count = choice->kind->tensor_count;
    choice->axes = arena_alloc_raw(scratch, factor_count, sizeof *choice->axes);
    choice->settled = NEW_ARRAY(scratch, bool, factor_count);
    choice->views = NEW_ARRAY(scratch, Axes, factor_count);
    choice->has_compound_dim = false;
    for (const TensorFactors *tensor = choice->way->rule->tensors; tensor < choice->way->rule->tensors + count;
         tensor++)
        for (uint32_t d = 0; d < tensor->rank; d++)
            choice->has_compound_dim |= tensor->dims[d].count > 1;
    if (choice->lead != EVERY_TENSOR)
        choose_from(choice, choice->lead);
    for (uint32_t i = 0; choice->lead == EVERY_TENSOR && i < count && i < MAX_LEADS; i++)
        if (choice->given[(count - 1 + i) % count])
            choose_from(choice, (count - 1 + i) % count);
    arena_clear(scratch);
}

static void add_bridging(Choice *choice) {
    Layout *from = choice->given[0], *to = choice->given[1];
    if (from && to && from != to && sharding_tile_count(from->sharding) > 1 && !layout_is_pending(from) &&
        !layout_is_pending(to) && from->sharding->mesh == to->sharding->mesh && !choice->kind->zone->replicated.count)
        add_once(choice, strategy_bridging(choice->catalog, choice->kind, from, to));
}

const Strategies *strategies_suggested(Catalog *catalog, Kind *kind, Layout *const *given, int lead) {
    Signature *key = &catalog->key;
    key->words.count = 0;
    signature_add(key, lead);
    for (uint32_t t = 0; t < kind->tensor_count; t++)
        signature_add(key, (uintptr_t)given[t]);
    void **slot = signature_slot(key, catalog->cx->lasting, &kind->suggestions);
    if (*slot)
        return *slot;
    Choice choice; // too large to be worth zeroing
    choice.catalog = catalog;
    choice.kind = kind;
    choice.given = given;
    choice.lead = lead;
    choice.found = NEW(catalog->cx->lasting, Strategies);
    FOR_EACH (way, kind->ways) {
        choice.way = way;
        choose_for_way(&choice);
    }
    if (kind->bridge)
        add_bridging(&choice);
    if (choice.found->count == 0)
        add_once(&choice, strategy_whole(catalog, kind));
    return *slot = choice.found; // only now, since a plan goes on after a run that failed
}

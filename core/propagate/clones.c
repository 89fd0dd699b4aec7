#include "core/propagate/clones.h"

typedef struct {
    Context *cx;
    const Graph *graph;
    bool *is_constant; // by ValueId
    Table by_place;
    MixedClones mixed;
} Finder;

static bool is_constant(const Finder *finder, ValueId value) {
    return finder->is_constant[value] || !graph_type(finder->graph, value)->rank;
}

static void note_clone(Finder *finder, const Op *op, uint32_t result) {
    Arena *arena = finder->cx->arena;
    uint32_t key[] = {op->line, op->column, result};
    void **slot = table_slot(arena, &finder->by_place, key, sizeof key);
    Clones *clones = *slot = *slot ? *slot : NEW(arena, Clones);
    bool was_mixed = clones->of_data.count && clones->of_constants.count;
    ValueId value = op->first_result + result;
    if (finder->is_constant[value])
        VEC_PUSH(arena, clones->of_constants, value);
    else
        VEC_PUSH(arena, clones->of_data, value);
    if (!was_mixed && clones->of_data.count && clones->of_constants.count)
        VEC_PUSH(arena, finder->mixed, clones);
}

static void search_region(Finder *finder, RegionId region, bool in_call);

static void search_call(Finder *finder, const Op *call) {
    const Region *body = graph_region(finder->graph, call->regions[0]);
    for (uint32_t i = 0; i < call->operand_count; i++)
        finder->is_constant[body->first_argument + i] = is_constant(finder, call->operands[i]);
    search_region(finder, call->regions[0], true);
    for (uint32_t i = 0; i < call->result_count; i++)
        finder->is_constant[call->first_result + i] =
            is_constant(finder, graph_terminator(finder->graph, call->regions[0])->operands[i]);
}

// A copy inside a manual computation has other axes to choose from, and is left alone.
static void search_region(Finder *finder, RegionId region, bool in_call) {
    FOR_EACH (id, graph_region(finder->graph, region)->ops) {
        context_tick(finder->cx);
        const Op *op = graph_op(finder->graph, *id);
        if (op->opcode == OP_NAMED_COMPUTATION) {
            search_call(finder, op);
            continue;
        }
        for (uint32_t i = 0; i < op->region_count && op->opcode != OP_MANUAL_COMPUTATION; i++)
            search_region(finder, op->regions[i], in_call);
        bool constant = !op->region_count;
        for (uint32_t i = 0; constant && i < op->operand_count; i++)
            constant = is_constant(finder, op->operands[i]);
        for (uint32_t i = 0; i < op->result_count; i++) {
            finder->is_constant[op->first_result + i] = constant;
            if (in_call && op->line && op_family(op) != FAMILY_MARKER &&
                graph_type(finder->graph, op->first_result + i)->rank)
                note_clone(finder, op, i);
        }
    }
}

MixedClones clones_find_mixed(Context *cx, const Graph *graph) {
    Finder finder = {.cx = cx, .graph = graph, .is_constant = NEW_ARRAY(cx->arena, bool, graph->values.count)};
    search_region(&finder, graph_entry(graph)->body, false);
    return finder.mixed;
}

// All shardings that split nothing count as one.
static uint32_t mark_of(const Sharding *sharding) {
    return sharding_tile_count(sharding) > 1 || (sharding && sharding->unreduced.count) ? sharding->id + 1 : 0;
}

void clones_align(Context *cx, MixedClones mixed, const Sharding *const *overrides, Propagation *result) {
    const Clones **holder = mixed.count ? NEW_ARRAY(cx->arena, const Clones *, (size_t)cx->shardings.count + 1) : NULL;
    FOR_EACH (clones, mixed) {
        ValueId model = (*clones)->of_data.items[0];
        FOR_EACH (value, (*clones)->of_data)
            holder[mark_of(result->values[*value])] = *clones;
        FOR_EACH (value, (*clones)->of_constants) {
            if (holder[mark_of(result->values[*value])] == *clones || (overrides && overrides[*value]))
                continue;
            result->values[*value] = result->values[model];
            if (result->explanation)
                result->explanation->of_value[*value] = result->explanation->of_value[model];
        }
    }
}

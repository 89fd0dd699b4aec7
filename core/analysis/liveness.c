#include "core/analysis/liveness.h"
#include "core/ir/forms.h"

typedef struct {
    Arena *arena;
    const Graph *graph;
    bool keeps_signatures;
    Liveness live;
    RegionId needed_region; // the latest whose owners have all been marked
    ValueId sweep;          // it goes downwards, and has yet to reach the values below this one
    VEC(ValueId) pending;   // needed, though the sweep has passed them
} Marker;

static inline void need_value(Marker *marker, ValueId value) {
    if (value >= marker->sweep && !marker->live.values[value])
        VEC_PUSH(marker->arena, marker->pending, value);
    marker->live.values[value] = true;
}

static inline void need_operands(Marker *marker, const Op *op) {
    for (uint32_t i = 0; i < op->operand_count; i++)
        need_value(marker, op->operands[i]);
}

static void need_op(Marker *marker, OpId id) {
    const Graph *graph = marker->graph;
    while (id != NO_ID && !marker->live.ops[id]) {
        const Op *op = graph_op(graph, id);
        marker->live.ops[id] = true;
        if (op->opcode == OP_WHILE)
            need_operands(marker, graph_terminator(graph, op->regions[0]));
        else if (op_family(op) != FAMILY_DATA_FLOW || op->opcode == OP_CASE || op->opcode == OP_IF ||
                 op->opcode == OP_OPTIMIZATION_BARRIER)
            need_operands(marker, op);
        if (marker->keeps_signatures && op_family(op) == FAMILY_DATA_FLOW)
            need_operands(marker, op);
        for (uint32_t r = 0; marker->keeps_signatures && op->opcode != OP_WHILE && r < op->region_count; r++)
            need_operands(marker, graph_terminator(graph, op->regions[r]));
        id = graph_region(graph, op->parent)->owner;
    }
}

static void need_slot(Marker *marker, const Op *loop, uint32_t slot) {
    need_value(marker, loop->operands[slot]);
    need_value(marker, graph_terminator(marker->graph, loop->regions[1])->operands[slot]);
}

static void trace_argument(Marker *marker, ValueId id) {
    const Region *region = graph_region(marker->graph, graph_value(marker->graph, id)->region);
    const Op *owner = region->owner == NO_ID ? NULL : graph_op(marker->graph, region->owner);
    if (owner && owner->opcode == OP_WHILE)
        need_slot(marker, owner, id - region->first_argument);
    else if (owner && op_family(owner) == FAMILY_DATA_FLOW)
        need_value(marker, owner->operands[id - region->first_argument]);
}

static void trace_result(Marker *marker, ValueId id) {
    OpId producer = graph_value(marker->graph, id)->op;
    const Op *op = graph_op(marker->graph, producer);
    need_op(marker, producer);
    if (op->opcode == OP_WHILE)
        need_slot(marker, op, id - op->first_result);
    else if (op_family(op) == FAMILY_DATA_FLOW)
        for (uint32_t i = 0; i < op->region_count; i++)
            need_value(marker, graph_terminator(marker->graph, op->regions[i])->operands[id - op->first_result]);
}

static inline void trace(Marker *marker, ValueId id) {
    OpId producer = graph_value(marker->graph, id)->op;
    const Op *op = producer == NO_ID ? NULL : graph_op(marker->graph, producer);
    if (!op) {
        trace_argument(marker, id);
    } else if (op->region_count || op->result_count > 1 || op->parent != marker->needed_region) {
        trace_result(marker, id);
        marker->needed_region = op->parent;
    } else {
        marker->live.ops[producer] = true;
        need_operands(marker, op);
    }
}

Liveness liveness_find(Arena *arena, const Graph *graph, bool keeps_signatures) {
    Liveness live = {NEW_ARRAY(arena, bool, graph->values.count), NEW_ARRAY(arena, bool, graph->ops.count)};
    Marker marker = {.arena = arena,
                     .graph = graph,
                     .keeps_signatures = keeps_signatures,
                     .live = live,
                     .needed_region = NO_ID,
                     .sweep = graph->values.count};
    FOR_EACH (function, graph->functions)
        if (function->body != NO_ID)
            need_operands(&marker, graph_terminator(graph, function->body));
    for (OpId id = 0; (!graph->forms || graph->forms->has_effect) && id < graph->ops.count; id++)
        if (op_has_effect(graph_op(graph, id)))
            need_op(&marker, id);
    while (marker.sweep || marker.pending.count) {
        ValueId id = marker.pending.count ? marker.pending.items[--marker.pending.count] : --marker.sweep;
        if (live.values[id])
            trace(&marker, id);
    }
    context_poll(graph->cx);
    return live;
}

bool liveness_carries(const Liveness *live, const Graph *graph, const Op *loop, uint32_t slot) {
    return live->values[loop->first_result + slot] ||
           live->values[graph_region(graph, loop->regions[0])->first_argument + slot] ||
           live->values[graph_region(graph, loop->regions[1])->first_argument + slot];
}

#include "core/partition/lower/roll.h"

#include "core/partition/lower/movement.h"

static int64_t slice_item(const Op *slice, AttrKey key, uint32_t dim) {
    const Attr *list = attrs_find(slice->attrs, key);
    return list ? list->ints.items[dim] : 0;
}

// The slice that makes `value` by taking a run of `dim` and all of the other dimensions, or NULL.
static const Op *run_along(const Graph *graph, ValueId value, uint32_t dim) {
    const Op *slice = graph_producer(graph, value);
    if (!slice || slice->opcode != OP_SLICE || slice_item(slice, KEY_STRIDES, dim) != 1)
        return NULL;
    const Type *part = graph_type(graph, value), *whole = graph_type(graph, slice->operands[0]);
    return type_with_dim(graph->cx, part, dim, whole->shape[dim]) == whole ? slice : NULL;
}

// A roll's operand may have to be resharded in place of its parts, so it must be no larger than they are.
static bool rewrite_as_roll(Arena *arena, const Graph *graph, Op *op) {
    uint32_t dim = (uint32_t)attrs_int(op->attrs, KEY_DIMENSION, 0), count = op->operand_count;
    // A lone operand is its own source, so that no attribute which the op happens to have is read as a roll's.
    const Op *first = count == 1 ? NULL : run_along(graph, op->operands[0], dim);
    ValueId source = first ? first->operands[0] : op->operands[0];
    if (graph_type(graph, source)->shape[dim] > graph_type(graph, op->first_result)->shape[dim])
        return false;
    for (uint32_t i = 0; i < count; i++) {
        const Op *slice = run_along(graph, op->operands[i], dim);
        if (op->operands[i] != source && (!slice || slice->operands[0] != source))
            return false;
    }
    int64_t *starts = NEW_ARRAY(arena, int64_t, count), *limits = NEW_ARRAY(arena, int64_t, count);
    for (uint32_t i = 0; i < count; i++) {
        if (op->operands[i] != source)
            starts[i] = slice_item(graph_producer(graph, op->operands[i]), KEY_START_INDICES, dim);
        limits[i] = starts[i] + graph_type(graph, op->operands[i])->shape[dim];
    }
    op->attrs = attrs_with(graph->cx, op->attrs, attr_ints(graph->cx, KEY_START_INDICES, (Ints){starts, count}));
    op->attrs = attrs_with(graph->cx, op->attrs, attr_ints(graph->cx, KEY_LIMIT_INDICES, (Ints){limits, count}));
    op->operands = COPY_ARRAY(arena, &source, 1);
    op->operand_count = 1;
    return true;
}

const Graph *graph_with_rolls(Arena *arena, const Graph *graph) {
    Graph *view = NULL;
    for (OpId id = 0; id < graph->ops.count; id++) {
        if (graph_op(graph, id)->opcode != OP_CONCATENATE)
            continue;
        Op op = *graph_op(graph, id);
        if (!rewrite_as_roll(arena, graph, &op))
            continue;
        if (!view) {
            view = COPY_ARRAY(arena, graph, 1);
            view->ops.items = COPY_ARRAY(arena, graph->ops.items, graph->ops.count);
        }
        view->ops.items[id] = op;
    }
    return view ? view : graph;
}

static ValueId join_locally(Line line, Ints starts, Ints limits) {
    Spmd *spmd = line.site->spmd;
    ValueId *parts = NEW_ARRAY(spmd->cx->arena, ValueId, starts.count);
    for (uint32_t i = 0; i < starts.count; i++)
        parts[i] = spmd_slice_dim(spmd, line.site->operands[0], line.dim, starts.items[i], ints_at(limits, i, 0), 1);
    return spmd_concatenate(spmd, parts, starts.count, line.dim);
}

static ValueId join_across_shards(Line line, Ints starts, Ints limits) {
    Site *site = line.site;
    Exchange exchange = {.line = line};
    Holding holding = {.shard_size = line_extent(line, site->operands[0]),
                       .stride = 1,
                       .everywhere = axes_size(site_axes(site, 0, line.dim)) == 1};
    int64_t step = site_local_type(site, 1)->shape[line.dim], begin = 0;
    for (uint32_t i = 0; i < starts.count; i++) {
        holding.start = starts.items[i];
        exchange_spread(&exchange, holding, ints_at(limits, i, 0) - starts.items[i], begin, step);
        begin += ints_at(limits, i, 0) - starts.items[i];
    }
    site->spmd->cause = CAUSE_SHIFT;
    return exchange_run(&exchange, site->operands[0], step);
}

bool roll_emit(Site *site) {
    if (site_emit_if_empty(site))
        return true;
    const Attrs *attrs = site->op->attrs;
    Line line = line_of(site, 1, (uint32_t)attrs_int(attrs, KEY_DIMENSION, 0));
    Ints starts = attrs_ints(attrs, KEY_START_INDICES), limits = attrs_ints(attrs, KEY_LIMIT_INDICES);
    site->results[0] = (line.shards == 1 ? join_locally : join_across_shards)(line, starts, limits);
    return site->results[0] != NO_ID;
}

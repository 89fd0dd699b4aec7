// A ragged dot splits like a dot. Along the ragged dimension, each device counts only its own rows of each group.
#include "core/partition/lower/order.h"

enum { LHS, RHS, GROUP_SIZES };

static uint32_t ragged_dim(const Op *op) {
    return (uint32_t)attrs_int(op->attrs, KEY_LHS_RAGGED_DIMENSIONS, 0);
}

const Rule *ragged_dot_rule(Context *cx, const Graph *graph, const Op *op, const Rule *built_in) {
    if (graph_type(graph, op->operands[GROUP_SIZES])->element_count == 0)
        return NULL;
    Factor *factors = NULL;
    const Rule *rule = rule_to_amend(cx, built_in, &factors);
    bool contracted = ints_contain(attrs_ints(op->attrs, KEY_LHS_CONTRACTING_DIMENSIONS), ragged_dim(op));
    factors[rule->tensors[LHS].dims[ragged_dim(op)].items[0]].kind =
        contracted ? FACTOR_REDUCTION : FACTOR_PASS_THROUGH;
    return rule;
}

// Where each group ends.
static ValueId running_sums(Spmd *spmd, ValueId sizes) {
    const Type *type = spmd_type(spmd, sizes);
    uint32_t last = type->rank - 1;
    const Attrs *attrs = attrs_with_item(spmd->cx, NULL, KEY_WINDOW_DIMENSIONS, type->rank, last, type->shape[last]);
    ValueId operands[] = {sizes, spmd_fill(spmd, type_scalar(spmd->cx, type->element), 0)};
    RegionId body = spmd_combiner_region(spmd, OP_ADD, type->element);
    Op sums = {.opcode = OP_REDUCE_WINDOW,
               .operands = operands,
               .operand_count = 2,
               .result_count = 1,
               .regions = &body,
               .region_count = 1,
               .attrs = attrs_with_padding(spmd->cx, attrs, type->rank, last, type->shape[last] - 1, 0)};
    return spmd_add(spmd, sums, &type);
}

static ValueId own_group_sizes(Line line) {
    Site *site = line.site;
    Spmd *spmd = site->spmd;
    ValueId sizes = spmd_convert(spmd, site->operands[GROUP_SIZES], element_named(spmd->cx, STR("i64")));
    int64_t step = line_extent(line, site->operands[LHS]);
    ValueId first = spmd_shard_offset(spmd, site->mesh, line.axes, step, 0);
    ValueId limit = spmd_shard_offset(spmd, site->mesh, line.axes, step, step);
    limit = spmd_binary(spmd, OP_MINIMUM, limit, spmd_index(spmd, site_type(site, LHS)->shape[line.dim]));
    ValueId ends = running_sums(spmd, sizes), begins = spmd_binary(spmd, OP_SUBTRACT, ends, sizes);
    ValueId overlap = spmd_binary(spmd, OP_SUBTRACT, spmd_binary(spmd, OP_MINIMUM, ends, limit),
                                  spmd_binary(spmd, OP_MAXIMUM, begins, first));
    overlap = spmd_binary(spmd, OP_MAXIMUM, overlap, spmd_index(spmd, 0));
    return spmd_convert(spmd, overlap, site_type(site, GROUP_SIZES)->element);
}

bool ragged_dot_emit(Site *site) {
    Line line = line_of(site, LHS, ragged_dim(site->op));
    if (line.shards == 1)
        return site_emit_unchanged(site);
    Site local = *site;
    local.operands = (ValueId[]){site->operands[LHS], site->operands[RHS], own_group_sizes(line)};
    return site_emit_unchanged(&local);
}

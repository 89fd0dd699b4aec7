// Cumulative sums and their like. Each device scans its own shard, and then folds in the total of the shards before
// it. Those totals reach it in log2(shards) permutes, each from twice as far away as the last.
#include "core/partition/lower/window.h"

typedef struct {
    Line line;
    bool forward; // over prefixes
    Opcode combiner;
    ValueId identity;
} Scan;

// The one dimension along which the window slides, or the rank.
static uint32_t sliding_dim(const Site *site) {
    uint32_t rank = site_type(site, 0)->rank, found = rank;
    for (uint32_t dim = 0; dim < rank; dim++) {
        if (window_is_trivial(window_along(site->op, dim)))
            continue;
        if (found != rank)
            return rank;
        found = dim;
    }
    return found;
}

bool scan_applies(const Site *site) {
    const Type *type = site_type(site, 0);
    uint32_t dim = sliding_dim(site);
    if (site->op->result_count != 1 || type != site_type(site, 2) || dim == type->rank || !window_crosses_shards(site))
        return false;
    Window window = window_along(site->op, dim);
    return window.size >= type->shape[dim] && window.stride == 1 && window.base_dilation == 1 &&
           window.window_dilation == 1 && (window.low == 0 || window.high == 0);
}

// `carried` comes from earlier in the scan than `own`.
static ValueId combine(const Scan *scan, ValueId carried, ValueId own) {
    Site *site = scan->line.site;
    ValueId operands[] = {scan->forward ? carried : own, scan->forward ? own : carried};
    if (scan->combiner != OP_UNKNOWN)
        return spmd_binary(site->spmd, scan->combiner, operands[0], operands[1]);
    const Type *type = spmd_type(site->spmd, own);
    int64_t dims[MAX_RANK];
    for (uint32_t dim = 0; dim < type->rank; dim++)
        dims[dim] = dim;
    RegionId body = spmd_copy_scalar_region(site->spmd, site->graph, site->op->regions[0]);
    Op map = {.opcode = OP_MAP,
              .operands = operands,
              .operand_count = 2,
              .result_count = 1,
              .regions = &body,
              .region_count = 1,
              .attrs = ATTRS(site->spmd->cx, attr_ints(site->spmd->cx, KEY_DIMENSIONS, (Ints){dims, type->rank}))};
    return spmd_add(site->spmd, map, &type);
}

// What the shard `distance` earlier in the scan has, or the identity if there is none.
static ValueId receive(const Scan *scan, ValueId total, int64_t distance) {
    Line line = scan->line;
    Spmd *spmd = line.site->spmd;
    int64_t *sources = line_table(line);
    for (int64_t shard = 0; shard < line.shards; shard++) {
        int64_t source = scan->forward ? shard - distance : shard + distance;
        sources[shard] = source >= 0 && source < line.shards ? source : -1;
    }
    ValueId received = spmd_permute(spmd, total, line.site->mesh, line.axes, (Ints){sources, (uint32_t)line.shards});
    ValueId reached =
        spmd_compare(spmd, scan->forward ? "GE" : "LT", spmd_shard_index(spmd, line.site->mesh, line.axes),
                     spmd_index(spmd, scan->forward ? distance : line.shards - distance));
    return spmd_select(spmd, reached, received, scan->identity);
}

static ValueId stretch(Line line, ValueId row, const Type *type) {
    int64_t shape[MAX_RANK], dims[MAX_RANK];
    uint32_t rank = 0;
    for (uint32_t dim = 0; dim < type->rank; dim++)
        if (dim != line.dim) {
            shape[rank] = type->shape[dim];
            dims[rank++] = dim;
        }
    row = spmd_reshape(line.site->spmd, row, (Ints){shape, rank});
    return spmd_broadcast(line.site->spmd, row, type_shape(type), (Ints){dims, rank});
}

static ValueId scan_locally(const Scan *scan) {
    Line line = scan->line;
    Site *site = line.site;
    Context *cx = site->spmd->cx;
    const Type *type = site_type(site, 0);
    ValueId value = site->operands[0];
    if (!scan->forward)
        value = site_fill_padding(site, value, 0, line.dim, scan->identity);
    int64_t reach = line_extent(line, value) - 1;
    const Attrs *attrs = attrs_with_item(cx, site->op->attrs, KEY_WINDOW_DIMENSIONS, type->rank, line.dim, reach + 1);
    attrs = attrs_with_padding(cx, attrs, type->rank, line.dim, scan->forward ? reach : 0, scan->forward ? 0 : reach);
    return site_copy_op(site, (ValueId[]){value, scan->identity}, attrs, NULL);
}

bool scan_emit(Site *site) {
    Spmd *spmd = site->spmd;
    Line line = line_of(site, 0, sliding_dim(site));
    Scan scan = {.line = line,
                 .forward = window_along(site->op, line.dim).high == 0,
                 .combiner = spmd_combiner_of(site->graph, site->op->regions[0]),
                 .identity = site->operands[1]}; // StableHLO lets any other combiner use its initial value often
    if (scan.combiner != OP_UNKNOWN)
        scan.identity = spmd_identity(spmd, site_type(site, 1), scan.combiner);
    ValueId scanned = scan_locally(&scan), before = NO_ID;
    int64_t last = scan.forward ? line_extent(line, scanned) - 1 : 0;
    ValueId total = spmd_slice_dim(spmd, scanned, line.dim, last, last + 1, 1);
    spmd->cause = "the totals of a cumulative reduction";
    for (int64_t distance = 1; distance < line.shards; distance *= 2) {
        ValueId received = receive(&scan, total, distance);
        before = before == NO_ID ? received : combine(&scan, received, before);
        if (2 * distance < line.shards)
            total = combine(&scan, received, total);
    }
    if (scan.combiner != OP_UNKNOWN)
        before = combine(&scan, site->operands[1], before);
    site->results[0] = combine(&scan, stretch(line, before, spmd_type(spmd, scanned)), scanned);
    return true;
}

// Builds a per-device program. Values and types here are local: one device's shard.
// A call that would change nothing (a reshape to the same shape, a collective over one device) returns its operand.
#ifndef SHARDD_SPMD_SPMD_H
#define SHARDD_SPMD_SPMD_H

#include "core/spmd/program.h"

typedef struct SpmdMemo SpmdMemo;

typedef struct {
    Context *cx;
    Program *program;
    Graph *graph;
    SpmdMemo *memo;
    Table made; // the constants and shard offsets that each region already has
    // The caller sets the rest, for the ops that follow.
    RegionId region;   // where they go
    OpId source;       // their OpNote.op
    uint32_t transfer; // what their collectives are for
    const char *cause; // set by a lowering that sends data, as in Transfer
    // A bit for each Collective that the back end lacks. One that is asked for is built from the others, or the job
    // fails with the code collective_unavailable.
    unsigned forbidden;
    bool is_trial; // it will only be priced, so tables and some attributes are left out
} Spmd;

// An empty program in cx->arena, with no region yet. `memo` holds device lists and other attributes in lasting
// memory, and serves many builders.
SpmdMemo *spmd_memo_new(Context *cx);
Spmd *spmd_new(Context *cx, SpmdMemo *memo, const Mesh *mesh);

static inline const Type *spmd_type(const Spmd *spmd, ValueId value) {
    return graph_type(spmd->graph, value);
}

// Appends any op, and returns its first result. `draft.parent` is ignored.
ValueId spmd_add(Spmd *spmd, Op draft, const Type *const *result_types);
// Likewise, as graph_add_like does.
Op *spmd_add_like(Spmd *spmd, const Op *model, const ValueId *operands, const Type *const *result_types);
ValueId spmd_op(Spmd *spmd, Opcode opcode, const ValueId *operands, uint32_t count, const Attrs *attrs,
                const Type *result);
// A copy of a combiner or comparator of `graph`, with any constants that it uses from outside.
RegionId spmd_copy_scalar_region(Spmd *spmd, const Graph *graph, RegionId region);
// Appends the ops of such a region here, for these arguments.
void spmd_inline_scalar_region(Spmd *spmd, const Graph *graph, RegionId region, const ValueId *arguments,
                               ValueId *results);
// A region that applies `combiner` to two scalars.
RegionId spmd_combiner_region(Spmd *spmd, Opcode combiner, const Element *element);
// The add, multiply, minimum, maximum (and, or for i1) that a region applies to its two arguments, if that is all it
// does; else OP_UNKNOWN. Only these may combine in a collective.
Opcode spmd_combiner_of(const Graph *graph, RegionId region);

// Joins the elements along `dim`, which goes away.
ValueId spmd_reduce_dim(Spmd *spmd, ValueId value, Opcode combiner, uint32_t dim);

// ---- Constants and indices. Indices are i32 scalars, or i64 if any number involved needs it.

// A tensor of any element type filled with a small whole number.
ValueId spmd_fill(Spmd *spmd, const Type *type, int64_t number);
// A tensor filled with what `combiner` leaves unchanged.
ValueId spmd_identity(Spmd *spmd, const Type *type, Opcode combiner);
ValueId spmd_index(Spmd *spmd, int64_t number);
ValueId spmd_iota(Spmd *spmd, const Type *type, uint32_t dim);
// Which of the shards that `axes` make this device holds. Made once in a region.
ValueId spmd_shard_index(Spmd *spmd, const Mesh *mesh, Axes axes);
// shard index * scale + offset
ValueId spmd_shard_offset(Spmd *spmd, const Mesh *mesh, Axes axes, int64_t scale, int64_t offset);
// table[shard index]
ValueId spmd_shard_lookup(Spmd *spmd, const Mesh *mesh, Axes axes, Ints table);

// ---- Local ops. Where two operands must match, a scalar is broadcast and the narrower of two integers is widened.

ValueId spmd_binary(Spmd *spmd, Opcode opcode, ValueId a, ValueId b);
ValueId spmd_compare(Spmd *spmd, const char *direction, ValueId a, ValueId b);
ValueId spmd_select(Spmd *spmd, ValueId condition, ValueId if_true, ValueId if_false);
ValueId spmd_convert(Spmd *spmd, ValueId value, const Element *element);
ValueId spmd_broadcast(Spmd *spmd, ValueId value, Ints shape, Ints dims);
ValueId spmd_reshape(Spmd *spmd, ValueId value, Ints shape);
ValueId spmd_transpose(Spmd *spmd, ValueId value, Ints permutation);
ValueId spmd_concatenate(Spmd *spmd, const ValueId *values, uint32_t count, uint32_t dim);
ValueId spmd_slice_dim(Spmd *spmd, ValueId value, uint32_t dim, int64_t start, int64_t limit, int64_t stride);
// With a `fill` of NO_ID, zeros. `low` and `high` may be negative.
ValueId spmd_pad_dim(Spmd *spmd, ValueId value, ValueId fill, uint32_t dim, int64_t low, int64_t high,
                     int64_t interior);
// Views dimension `dim` as [outer, the rest], and joins `dim` with the next again.
ValueId spmd_split_dim(Spmd *spmd, ValueId value, uint32_t dim, int64_t outer);
ValueId spmd_merge_dims(Spmd *spmd, ValueId value, uint32_t dim);
// A start of NO_ID is 0.
ValueId spmd_dynamic_slice(Spmd *spmd, ValueId value, const ValueId *starts, Ints sizes);
ValueId spmd_dynamic_update(Spmd *spmd, ValueId value, ValueId update, const ValueId *starts);
ValueId spmd_dynamic_slice_dim(Spmd *spmd, ValueId value, uint32_t dim, ValueId start, int64_t size);
// The same value, which a compiler does not look through.
ValueId spmd_barrier(Spmd *spmd, ValueId value);

// ---- Shards

// Each element's index along `dim` in the whole tensor, as an integer tensor of `shape`.
ValueId spmd_global_index(Spmd *spmd, Ints shape, uint32_t dim, const Mesh *mesh, Axes axes);
// Replaces the padding of a shard of a dimension of `size` by the scalar `fill` (NO_ID: zero), if it has any.
ValueId spmd_mask_padding(Spmd *spmd, ValueId value, uint32_t dim, int64_t size, const Mesh *mesh, Axes axes,
                          ValueId fill);
// Keeps `value` on the first device along `axes`, and gives the others the identity of `combiner`.
ValueId spmd_keep_once(Spmd *spmd, ValueId value, const Mesh *mesh, Axes axes, Opcode combiner);

// As a combiner: each element is on one device, and the others hold zero bits in its place. It keeps a float's bits.
#define JOIN_PIECES OP_OR

static inline bool element_has_pieces(const Element *element) {
    return element->kind != ELEMENT_QUANTIZED && (element->bits & (element->bits - 1)) == 0;
}

// ---- Collectives among the devices that differ only along `axes`, ordered by their shard index.

ValueId spmd_all_gather(Spmd *spmd, ValueId value, uint32_t dim, const Mesh *mesh, Axes axes);
ValueId spmd_all_reduce(Spmd *spmd, ValueId value, Opcode combiner, const Mesh *mesh, Axes axes);
ValueId spmd_reduce_scatter(Spmd *spmd, ValueId value, Opcode combiner, uint32_t dim, const Mesh *mesh, Axes axes);
ValueId spmd_all_to_all(Spmd *spmd, ValueId value, uint32_t split_dim, uint32_t concat_dim, const Mesh *mesh,
                        Axes axes);
// Shard i receives from shard sources[i], or zeros if that is -1. No shard is a source twice.
ValueId spmd_permute(Spmd *spmd, ValueId value, const Mesh *mesh, Axes axes, Ints sources);
// The same in two steps, for a caller that keeps the lasting result of the first and so never reads `sources` again.
typedef struct Permutation Permutation;
const Permutation *spmd_permutation(Spmd *spmd, const Mesh *mesh, Axes axes, Ints sources);
ValueId spmd_permute_by(Spmd *spmd, ValueId value, const Permutation *permutation);

// The time of a collective, or of what stands in for it if it is forbidden; INFINITY if nothing can.
double spmd_collective_seconds(CostModel *model, unsigned forbidden, Collective kind, const Mesh *mesh, Axes axes,
                               double operand_bytes);

// ---- The whole program

// The time of all the ops, collectives and compute together, each counted once.
double spmd_seconds(const Spmd *spmd, CostModel *model);
// Fails if a tensor that is quantized per axis no longer has an element for each of its scales.
void spmd_check_scales(const Spmd *spmd);

#endif

// Collective ops and their lists of devices. A list is built once for each mesh and axes.
#include "core/spmd/internal.h"

DeviceGroup *group_of(Spmd *spmd, const Mesh *mesh, Axes axes) {
    AxisRef key[MAX_AXIS_REFS + 1];
    uint32_t count = 0;
    key[0] = (AxisRef){mesh->id, 0, 0};
    FOR_EACH (ref, axes)
        if (ref->size > 1)
            key[++count] = *ref;
    Arena *lasting = spmd->cx->lasting;
    void **slot = table_slot(lasting, &spmd->memo->groups, key, (count + 1) * sizeof *key);
    if (!*slot) {
        DeviceGroup group = {.mesh = mesh, .axes = axes_copy(lasting, (Axes){key + 1, count}), .size = axes_size(axes)};
        *slot = COPY_ARRAY(lasting, &group, 1);
    }
    return *slot;
}

const Attr *group_devices(Context *cx, DeviceGroup *group) {
    if (group->replica_groups)
        return group->replica_groups;
    const Mesh *mesh = group->mesh;
    Arena *scratch = arena_open(cx);
    int64_t *offsets = NEW_ARRAY(scratch, int64_t, group->size), filled = 1;
    for (uint32_t i = group->axes.count; i-- > 0; filled *= group->axes.items[i].size) {
        int64_t stride = axis_stride(mesh, group->axes.items[i]);
        for (int64_t shard = filled; shard < filled * group->axes.items[i].size; shard++)
            offsets[shard] = offsets[shard - filled] + stride;
    }
    // The lowest position that no group has yet is shard 0 of the next group.
    bool *listed = NEW_ARRAY(scratch, bool, mesh->device_count);
    int64_t *devices = NEW_ARRAY(scratch, int64_t, mesh->device_count);
    uint32_t count = 0;
    for (int64_t first = 0; first < mesh->device_count; first++) {
        context_tick(cx);
        if (listed[first])
            continue;
        for (int64_t shard = 0; shard < group->size; shard++) {
            listed[first + offsets[shard]] = true;
            devices[count++] = mesh_device_at(mesh, first + offsets[shard]);
        }
    }
    group->replica_groups = attr_matrix(cx, KEY_REPLICA_GROUPS, (Ints){devices, count}, (uint32_t)group->size);
    arena_close(scratch);
    return group->replica_groups;
}

// With `dim`, unless that is NULL.
static const Attrs *group_attrs(Spmd *spmd, DeviceGroup *group, const Attr *dim) {
    const Attr *attrs[] = {spmd->memo->global_ids, group_devices(spmd->cx, group), spmd->memo->channel, dim};
    return attrs_intern(spmd->cx, attrs, COUNT_OF(attrs) - !dim);
}

// `combiner` is OP_UNKNOWN if the collective has none.
static ValueId add_collective(Spmd *spmd, Opcode opcode, ValueId value, Opcode combiner, const Attrs *attrs,
                              const Type *result) {
    RegionId body = combiner == OP_UNKNOWN ? NO_ID : spmd_combiner_region(spmd, combiner, result->element);
    Op draft = {.opcode = opcode,
                .operands = &value,
                .operand_count = 1,
                .result_count = 1,
                .regions = &body,
                .region_count = body != NO_ID,
                .attrs = attrs};
    return spmd_add(spmd, draft, &result);
}

static bool sends_nothing(const Spmd *spmd, ValueId value, Axes axes) {
    return axes_size(axes) == 1 || spmd_type(spmd, value)->element_count == 0;
}

ValueId spmd_all_gather(Spmd *spmd, ValueId value, uint32_t dim, const Mesh *mesh, Axes axes) {
    Context *cx = spmd->cx;
    const Type *type = spmd_type(spmd, value);
    const Type *result = type_with_dim(cx, type, dim, type->shape[dim] * axes_size(axes));
    if (sends_nothing(spmd, value, axes))
        return spmd_reshape(spmd, value, type_shape(result));
    DeviceGroup *group = group_of(spmd, mesh, axes);
    if (!collective_allowed(spmd->forbidden, COLLECTIVE_ALL_GATHER))
        return substitute_all_gather(spmd, value, dim, group);
    if (!group->all_gather[dim])
        group->all_gather[dim] = group_attrs(spmd, group, attr_int(cx, KEY_ALL_GATHER_DIM, dim));
    return add_collective(spmd, OP_ALL_GATHER, value, OP_UNKNOWN, group->all_gather[dim], result);
}

// Unsigned integers with the same bits, and perhaps a further dimension. Back ends widen 16-bit ones, so those are
// bytes.
static const Type *bits_type(Context *cx, const Type *type) {
    if (!element_has_pieces(type->element))
        fail(cx, FAULT_UNSUPPORTED, "unsupported_sharding", NOWHERE,
             "a tensor of %.*s cannot be pieced together, since no integer has its width; convert it to a wider type",
             STR_ARG(type->element->name));
    uint32_t bits = type->element->bits, narrow = bits == 16 ? 8 : bits == 64 ? 32 : bits;
    int64_t shape[MAX_RANK + 1];
    memcpy(shape, type->shape, type->rank * sizeof *shape);
    shape[type->rank] = bits / narrow;
    const Element *element = element_named(cx, arena_format(cx->arena, "ui%u", narrow));
    return type_tensor(cx, element, (Ints){shape, type->rank + (narrow < bits)});
}

// An all-reduce of pieces or, with a `dim` that is not NO_ID, a reduce-scatter.
static ValueId join_pieces(Spmd *spmd, ValueId value, uint32_t dim, const Mesh *mesh, Axes axes) {
    Context *cx = spmd->cx;
    const Type *type = spmd_type(spmd, value);
    const Type *result = dim == NO_ID ? type : type_with_dim(cx, type, dim, type->shape[dim] / axes_size(axes));
    if (type->element->kind == ELEMENT_COMPLEX) {
        const Element *half = element_named(cx, type->element->bits == 64 ? STR("f32") : STR("f64"));
        ValueId parts[2];
        for (int i = 0; i < 2; i++) {
            parts[i] = spmd_op(spmd, i ? OP_IMAG : OP_REAL, &value, 1, NULL, type_with_element(cx, type, half));
            parts[i] = join_pieces(spmd, parts[i], dim, mesh, axes);
        }
        return spmd_op(spmd, OP_COMPLEX, parts, 2, NULL, result);
    }
    bool is_float = type->element->kind == ELEMENT_FLOAT;
    if (is_float)
        value = spmd_op(spmd, OP_BITCAST_CONVERT, &value, 1, NULL, bits_type(cx, type));
    value = dim == NO_ID ? spmd_all_reduce(spmd, value, OP_ADD, mesh, axes)
                         : spmd_reduce_scatter(spmd, value, OP_ADD, dim, mesh, axes);
    return is_float ? spmd_op(spmd, OP_BITCAST_CONVERT, &value, 1, NULL, result) : value;
}

static bool joins_pieces(const Spmd *spmd, ValueId value, Opcode combiner) {
    return combiner == JOIN_PIECES && spmd_type(spmd, value)->element->kind != ELEMENT_BOOL;
}

ValueId spmd_all_reduce(Spmd *spmd, ValueId value, Opcode combiner, const Mesh *mesh, Axes axes) {
    if (sends_nothing(spmd, value, axes))
        return value;
    if (joins_pieces(spmd, value, combiner))
        return join_pieces(spmd, value, NO_ID, mesh, axes);
    DeviceGroup *group = group_of(spmd, mesh, axes);
    if (!collective_allowed(spmd->forbidden, COLLECTIVE_ALL_REDUCE))
        return substitute_all_reduce(spmd, value, combiner, group);
    if (!group->all_reduce)
        group->all_reduce = group_attrs(spmd, group, NULL);
    return add_collective(spmd, OP_ALL_REDUCE, value, combiner, group->all_reduce, spmd_type(spmd, value));
}

ValueId spmd_reduce_scatter(Spmd *spmd, ValueId value, Opcode combiner, uint32_t dim, const Mesh *mesh, Axes axes) {
    Context *cx = spmd->cx;
    const Type *type = spmd_type(spmd, value);
    const Type *result = type_with_dim(cx, type, dim, type->shape[dim] / axes_size(axes));
    if (sends_nothing(spmd, value, axes))
        return spmd_reshape(spmd, value, type_shape(result));
    if (joins_pieces(spmd, value, combiner))
        return join_pieces(spmd, value, dim, mesh, axes);
    DeviceGroup *group = group_of(spmd, mesh, axes);
    if (!collective_allowed(spmd->forbidden, COLLECTIVE_REDUCE_SCATTER))
        return substitute_reduce_scatter(spmd, value, combiner, dim, group);
    if (!group->reduce_scatter[dim])
        group->reduce_scatter[dim] = group_attrs(spmd, group, attr_int(cx, KEY_SCATTER_DIMENSION, dim));
    return add_collective(spmd, OP_REDUCE_SCATTER, value, combiner, group->reduce_scatter[dim], result);
}

// XLA's CPU back end cuts an all-to-all's operand into slices, which must agree in layout. Its simplifier replaces a
// slice of something put together by the part itself, whose layout may be another, and then fails to compile.
static bool may_be_taken_apart(const Graph *graph, ValueId value) {
    const Op *op = graph_producer(graph, value);
    while (op && (op->opcode == OP_RESHAPE || op->opcode == OP_TRANSPOSE || op->opcode == OP_SLICE ||
                  op->opcode == OP_DYNAMIC_SLICE || op->opcode == OP_CONVERT || op->opcode == OP_REVERSE))
        op = graph_producer(graph, value = op->operands[0]);
    if (!op) // a loop that runs once is inlined; the first region is a function's
        return graph_value(graph, value)->region != 0;
    return op_family(op) == FAMILY_SHAPE || op_family(op) == FAMILY_INDEXING || op->opcode == OP_ALL_TO_ALL ||
           op->opcode == OP_SELECT || op->region_count > 1;
}

ValueId spmd_all_to_all(Spmd *spmd, ValueId value, uint32_t split_dim, uint32_t concat_dim, const Mesh *mesh,
                        Axes axes) {
    Context *cx = spmd->cx;
    const Type *type = spmd_type(spmd, value);
    const Type *piece = type_with_dim(cx, type, split_dim, type->shape[split_dim] / axes_size(axes));
    const Type *result = type_with_dim(cx, piece, concat_dim, piece->shape[concat_dim] * axes_size(axes));
    if (sends_nothing(spmd, value, axes))
        return spmd_reshape(spmd, value, type_shape(result));
    DeviceGroup *group = group_of(spmd, mesh, axes);
    if (!collective_allowed(spmd->forbidden, COLLECTIVE_ALL_TO_ALL))
        return substitute_all_to_all(spmd, value, split_dim, concat_dim, group);
    if (may_be_taken_apart(spmd->graph, value))
        value = spmd_barrier(spmd, value);
    const Attrs *attrs =
        ATTRS(cx, attr_int(cx, KEY_SPLIT_DIMENSION, split_dim), attr_int(cx, KEY_CONCAT_DIMENSION, concat_dim),
              attr_int(cx, KEY_SPLIT_COUNT, group->size), group_devices(cx, group), spmd->memo->channel);
    return add_collective(spmd, OP_ALL_TO_ALL, value, OP_UNKNOWN, attrs, result);
}

const Permutation *spmd_permutation(Spmd *spmd, const Mesh *mesh, Axes axes, Ints sources) {
    Context *cx = spmd->cx;
    DeviceGroup *group = group_of(spmd, mesh, axes);
    int64_t *key = arena_alloc_raw(cx->arena, sources.count + 1, sizeof *key);
    key[0] = (intptr_t)group;
    memcpy(key + 1, sources.items, sources.count * sizeof *key);
    void **slot = table_slot(cx->lasting, &spmd->memo->permutations, key, (sources.count + 1) * sizeof *key);
    if (!*slot) {
        Permutation permutation = {.group = group};
        permutation.sources = (Ints){COPY_ARRAY(cx->lasting, sources.items, sources.count), sources.count};
        for (uint32_t shard = 0; shard < sources.count; shard++)
            permutation.moves |= sources.items[shard] >= 0 && sources.items[shard] != shard;
        *slot = COPY_ARRAY(cx->lasting, &permutation, 1);
    }
    return *slot;
}

static const Attrs *permutation_attrs(Spmd *spmd, Permutation *permutation) {
    Context *cx = spmd->cx;
    if (permutation->attrs)
        return permutation->attrs;
    Ints devices = group_devices(cx, permutation->group)->ints, sources = permutation->sources;
    int64_t *pairs = NEW_ARRAY(cx->arena, int64_t, 2 * (size_t)devices.count);
    uint32_t count = 0;
    for (uint32_t i = 0; i < devices.count; i++) {
        uint32_t shard = i % sources.count;
        context_tick(cx);
        if (sources.items[shard] >= 0) {
            pairs[count++] = devices.items[i - shard + sources.items[shard]];
            pairs[count++] = devices.items[i];
        }
    }
    return permutation->attrs =
               ATTRS(cx, attr_matrix(cx, KEY_SOURCE_TARGET_PAIRS, (Ints){pairs, count}, 2), spmd->memo->channel);
}

ValueId spmd_permute_by(Spmd *spmd, ValueId value, const Permutation *permutation) {
    const Type *type = spmd_type(spmd, value);
    if (type->element_count == 0)
        return value;
    if (!permutation->moves)
        return zero_without_source(spmd, value, permutation);
    if (!collective_allowed(spmd->forbidden, COLLECTIVE_PERMUTE))
        return substitute_permute(spmd, value, permutation);
    const Attrs *attrs = permutation_attrs(spmd, (Permutation *)permutation);
    return add_collective(spmd, OP_COLLECTIVE_PERMUTE, value, OP_UNKNOWN, attrs, type);
}

ValueId spmd_permute(Spmd *spmd, ValueId value, const Mesh *mesh, Axes axes, Ints sources) {
    return spmd_permute_by(spmd, value, spmd_permutation(spmd, mesh, axes, sources));
}

// The op sends from the first device of each group.
static const Attr *devices_from_root(Context *cx, DeviceGroup *group, int64_t root) {
    const Attr *in_order = group_devices(cx, group);
    if (root == 0)
        return in_order;
    int64_t *devices = COPY_ARRAY(cx->arena, in_order->ints.items, in_order->ints.count);
    for (int64_t first = 0; first < in_order->ints.count; first += group->size) {
        devices[first] = in_order->ints.items[first + root];
        devices[first + root] = in_order->ints.items[first];
    }
    return attr_matrix(cx, KEY_REPLICA_GROUPS, (Ints){devices, in_order->ints.count}, in_order->columns);
}

ValueId broadcast_from(Spmd *spmd, ValueId value, const Mesh *mesh, Axes axes, int64_t root) {
    Context *cx = spmd->cx;
    DeviceGroup *group = group_of(spmd, mesh, axes);
    int64_t key[] = {(intptr_t)group, root};
    void **attrs = table_slot(cx->lasting, &spmd->memo->broadcasts, key, sizeof key);
    if (!*attrs)
        *attrs = (void *)ATTRS(cx, devices_from_root(cx, group, root), spmd->memo->channel);
    return add_collective(spmd, OP_COLLECTIVE_BROADCAST, value, OP_UNKNOWN, *attrs, spmd_type(spmd, value));
}

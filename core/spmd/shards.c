// Which shard a device holds, and what follows from that.
#include <stdlib.h>

#include "core/spmd/internal.h"

static ValueId look_up(Spmd *spmd, const Attrs *table, const Element *element, int64_t size, ValueId index) {
    ValueId all = spmd_op(spmd, OP_CONSTANT, NULL, 0, table, type_tensor(spmd->cx, element, INTS(size)));
    return spmd_reshape(spmd, spmd_dynamic_slice_dim(spmd, all, 0, index, 1), (Ints){0});
}

static const Attrs *positions_by_device(Spmd *spmd, const Mesh *mesh) {
    void **slot = table_slot(spmd->cx->lasting, &spmd->memo->positions, &mesh->id, sizeof mesh->id);
    if (!*slot) {
        int64_t *positions = NEW_ARRAY(spmd->cx->arena, int64_t, mesh->device_ids.count);
        for (uint32_t position = 0; position < mesh->device_ids.count; position++)
            positions[mesh->device_ids.items[position]] = position;
        *slot = (void *)table_attrs(spmd, (Ints){positions, mesh->device_ids.count});
    }
    return *slot;
}

static ValueId device_position(Spmd *spmd, const Mesh *mesh) {
    int64_t key[] = {0, mesh->device_ids.count ? (intptr_t)mesh : 0};
    const ValueId *known = made_find(spmd, key, COUNT_OF(key));
    if (known)
        return *known;
    ValueId id = spmd_op(spmd, OP_PARTITION_ID, NULL, 0, NULL, type_scalar(spmd->cx, spmd->memo->ui32));
    ValueId position = mesh->device_ids.count
                           ? look_up(spmd, positions_by_device(spmd, mesh), spmd->memo->i32, mesh->device_count, id)
                           : spmd_convert(spmd, id, spmd->memo->i32);
    return made_keep(spmd, key, COUNT_OF(key), position);
}

static ValueId compute_shard_index(Spmd *spmd, const DeviceGroup *group) {
    ValueId index = NO_ID;
    for (uint32_t i = 0; i < group->axes.count;) {
        // A run of axes that follow each other in the mesh is one digit of the position.
        int64_t size = group->axes.items[i].size, stride = axis_stride(group->mesh, group->axes.items[i]);
        for (i++; i < group->axes.count; i++) {
            AxisRef next = group->axes.items[i];
            if (axis_stride(group->mesh, next) * next.size != stride)
                break;
            size *= next.size;
            stride /= next.size;
        }
        ValueId digit = device_position(spmd, group->mesh);
        if (stride > 1)
            digit = spmd_binary(spmd, OP_DIVIDE, digit, spmd_index(spmd, stride));
        if (stride * size < group->mesh->device_count)
            digit = spmd_binary(spmd, OP_REMAINDER, digit, spmd_index(spmd, size));
        if (index != NO_ID)
            digit = spmd_binary(spmd, OP_ADD, spmd_binary(spmd, OP_MULTIPLY, index, spmd_index(spmd, size)), digit);
        index = digit;
    }
    return index;
}

static ValueId compute_shard_offset(Spmd *spmd, const DeviceGroup *group, int64_t scale, int64_t offset) {
    if (scale == 1 && offset == 0)
        return compute_shard_index(spmd, group);
    ValueId value = spmd_shard_index(spmd, group->mesh, group->axes);
    value = spmd_convert(spmd, value, index_element(spmd, llabs(scale) * group->size + llabs(offset)));
    if (scale != 1)
        value = spmd_binary(spmd, OP_MULTIPLY, value, spmd_index(spmd, scale));
    return offset ? spmd_binary(spmd, OP_ADD, value, spmd_index(spmd, offset)) : value;
}

ValueId spmd_shard_offset(Spmd *spmd, const Mesh *mesh, Axes axes, int64_t scale, int64_t offset) {
    if (scale == 0 || axes_size(axes) == 1)
        return spmd_index(spmd, offset);
    const DeviceGroup *group = group_of(spmd, mesh, axes);
    int64_t key[] = {0, (intptr_t)group, scale, offset};
    const ValueId *known = made_find(spmd, key, COUNT_OF(key));
    return known ? *known : made_keep(spmd, key, COUNT_OF(key), compute_shard_offset(spmd, group, scale, offset));
}

ValueId spmd_shard_index(Spmd *spmd, const Mesh *mesh, Axes axes) {
    return spmd_shard_offset(spmd, mesh, axes, 1, 0);
}

ValueId spmd_shard_lookup(Spmd *spmd, const Mesh *mesh, Axes axes, Ints table) {
    int64_t step = table.count > 1 ? table.items[1] - table.items[0] : 0, magnitude = llabs(table.items[0]);
    bool evenly_spaced = true;
    for (uint32_t i = 1; i < table.count; i++) {
        evenly_spaced &= table.items[i] - table.items[i - 1] == step;
        magnitude = int_max(magnitude, llabs(table.items[i]));
    }
    if (evenly_spaced)
        return spmd_shard_offset(spmd, mesh, axes, step, table.items[0]);
    if (spmd->is_trial) // any number that differs between shards has the same price
        return spmd_shard_index(spmd, mesh, axes);
    const Attrs *attrs = table_attrs(spmd, table);
    int64_t key[] = {0, (intptr_t)group_of(spmd, mesh, axes), (intptr_t)attrs};
    const ValueId *known = made_find(spmd, key, COUNT_OF(key));
    if (known)
        return *known;
    ValueId index = spmd_shard_index(spmd, mesh, axes);
    return made_keep(spmd, key, COUNT_OF(key),
                     look_up(spmd, attrs, index_element(spmd, magnitude), table.count, index));
}

ValueId spmd_global_index(Spmd *spmd, Ints shape, uint32_t dim, const Mesh *mesh, Axes axes) {
    const Element *element = index_element(spmd, shape.items[dim] * axes_size(axes));
    ValueId local = spmd_iota(spmd, type_tensor(spmd->cx, element, shape), dim);
    if (axes_size(axes) == 1)
        return local;
    return spmd_binary(spmd, OP_ADD, local, spmd_shard_offset(spmd, mesh, axes, shape.items[dim], 0));
}

ValueId spmd_mask_padding(Spmd *spmd, ValueId value, uint32_t dim, int64_t size, const Mesh *mesh, Axes axes,
                          ValueId fill) {
    const Type *type = spmd_type(spmd, value);
    if (type->shape[dim] * axes_size(axes) <= size || type->element_count == 0)
        return value;
    ValueId index = spmd_global_index(spmd, INTS(type->shape[dim]), 0, mesh, axes);
    ValueId valid = spmd_compare(spmd, "LT", index, spmd_index(spmd, size));
    return spmd_select(spmd, spmd_broadcast(spmd, valid, type_shape(type), INTS(dim)), value,
                       fill == NO_ID ? spmd_fill(spmd, type, 0) : fill);
}

ValueId spmd_keep_once(Spmd *spmd, ValueId value, const Mesh *mesh, Axes axes, Opcode combiner) {
    if (axes_size(axes) == 1)
        return value;
    ValueId index = spmd_shard_index(spmd, mesh, axes);
    ValueId first = spmd_compare(spmd, "EQ", index, spmd_index(spmd, 0));
    return spmd_select(spmd, first, value, spmd_identity(spmd, spmd_type(spmd, value), combiner));
}

#include "core/ir/mesh.h"

static int64_t count_devices(Context *cx, const MeshAxis *axes, uint32_t axis_count, Place place) {
    if (axis_count > MAX_MESH_AXES)
        fail(cx, FAULT_LIMIT, "axis_limit", place, "a mesh has %u axes, and the limit is %d", axis_count,
             MAX_MESH_AXES);
    int64_t count = 1;
    for (uint32_t i = 0; i < axis_count; i++) {
        if (axes[i].size < 1)
            fail(cx, FAULT_INVALID, "invalid_mesh", place, "axis \"%.*s\" has size %lld; give it at least 1",
                 STR_ARG(axes[i].name), (long long)axes[i].size);
        for (uint32_t j = 0; j < i; j++)
            if (str_equal(axes[i].name, axes[j].name))
                fail(cx, FAULT_INVALID, "invalid_mesh", place, "two axes are named \"%.*s\"; rename one",
                     STR_ARG(axes[i].name));
        if (__builtin_mul_overflow(count, axes[i].size, &count) || count > cx->limits.devices)
            fail(cx, FAULT_LIMIT, "device_limit", place, "a mesh has more than %u devices; raise --max-devices",
                 cx->limits.devices);
    }
    return count;
}

// Returns the ids, or none if they only say what the default does.
static Ints check_device_ids(Context *cx, Ints ids, int64_t device_count, bool maximal, Place place) {
    if (ids.count && ids.count != device_count)
        fail(cx, FAULT_INVALID, "invalid_mesh", place, "the mesh has %lld devices but %u device ids; list one for each",
             (long long)device_count, ids.count);
    if (maximal && ids.count && (ids.items[0] < 0 || ids.items[0] >= cx->limits.devices))
        fail(cx, FAULT_INVALID, "invalid_mesh", place, "device id %lld is not in 0 to %u", (long long)ids.items[0],
             cx->limits.devices - 1);
    if (maximal)
        return ids;
    bool *seen = NEW_ARRAY(cx->arena, bool, ids.count), in_order = true;
    for (uint32_t i = 0; i < ids.count; i++) {
        int64_t id = ids.items[i];
        if (id < 0 || id >= device_count || seen[id])
            fail(cx, FAULT_INVALID, "invalid_mesh", place,
                 "device id %lld is repeated or out of range; list each of 0 to %lld once", (long long)id,
                 (long long)device_count - 1);
        seen[id] = true;
        in_order &= id == i;
    }
    return in_order ? (Ints){0} : ids;
}

const Mesh *mesh_intern(Context *cx, Str name, const MeshAxis *axes, uint32_t axis_count, Ints device_ids,
                        Place place) {
    int64_t device_count = count_devices(cx, axes, axis_count, place);
    device_ids = check_device_ids(cx, device_ids, device_count, axis_count == 0, place);
    Buffer key = {.arena = cx->arena};
    buffer_add_quoted(&key, name);
    for (uint32_t i = 0; i < axis_count; i++) {
        buffer_add_quoted(&key, axes[i].name);
        buffer_add_int(&key, axes[i].size);
    }
    buffer_add_char(&key, '/');
    buffer_add(&key, (Str){(const char *)device_ids.items, device_ids.count * sizeof(int64_t)});
    void **slot = table_slot(cx->lasting, &cx->meshes, key.data, key.size);
    if (*slot)
        return *slot;
    MeshAxis *kept = COPY_ARRAY(cx->lasting, axes, axis_count);
    for (uint32_t i = 0; i < axis_count; i++)
        kept[i].name = arena_str(cx->lasting, axes[i].name);
    device_ids.items = COPY_ARRAY(cx->lasting, device_ids.items, device_ids.count);
    Mesh mesh = {arena_str(cx->lasting, name), kept, axis_count, cx->meshes.count - 1, device_ids, device_count};
    return *slot = COPY_ARRAY(cx->lasting, &mesh, 1);
}

int mesh_find_axis(const Mesh *mesh, Str name) {
    for (uint32_t i = 0; i < mesh->axis_count; i++)
        if (str_equal(mesh->axes[i].name, name))
            return (int)i;
    return -1;
}

bool mesh_same_axes(const Mesh *a, const Mesh *b) {
    if (a->axis_count != b->axis_count)
        return false;
    for (uint32_t i = 0; a != b && i < a->axis_count; i++)
        if (a->axes[i].size != b->axes[i].size || !str_equal(a->axes[i].name, b->axes[i].name))
            return false;
    return true;
}

bool mesh_same_device_order(const Mesh *a, const Mesh *b) {
    return a == b || ints_equal(a->device_ids, b->device_ids);
}

int64_t axis_stride(const Mesh *mesh, AxisRef ref) {
    int64_t stride = mesh->axes[ref.axis].size / ref.pre_size / ref.size;
    for (uint32_t minor = ref.axis + 1; minor < mesh->axis_count; minor++)
        stride *= mesh->axes[minor].size;
    return stride;
}

Axes axes_copy(Arena *arena, Axes axes) {
    return (Axes){axes.count ? COPY_ARRAY(arena, axes.items, axes.count) : NULL, axes.count};
}

bool axes_equal(Axes a, Axes b) {
    return a.count == b.count && (a.count == 0 || memcmp(a.items, b.items, a.count * sizeof *a.items) == 0);
}

// Positions fit 32 bits, in which division is quicker.
int64_t axes_index_at(const Mesh *mesh, Axes axes, int64_t position) {
    int64_t index = 0;
    FOR_EACH (ref, axes)
        index = index * ref->size + (uint32_t)position / (uint32_t)axis_stride(mesh, *ref) % ref->size;
    return index;
}

static bool axis_precedes(AxisRef a, AxisRef b) {
    return a.axis != b.axis ? a.axis < b.axis : a.pre_size < b.pre_size;
}

void axes_sort(AxisList *list) {
    for (uint32_t i = 1; i < list->count; i++) {
        AxisRef ref = list->items[i];
        uint32_t place = i;
        for (; place > 0 && axis_precedes(ref, list->items[place - 1]); place--)
            list->items[place] = list->items[place - 1];
        list->items[place] = ref;
    }
    Axes sorted = axes_of(list);
    list->count = 0;
    axes_append_all(list, sorted);
}

void axes_print(Buffer *out, const Mesh *mesh, Axes axes) {
    buffer_add_char(out, '{');
    FOR_EACH (ref, axes) {
        buffer_add_text(out, ref == axes.items ? "" : ", ");
        buffer_add_quoted(out, mesh->axes[ref->axis].name);
        if (!axis_is_whole(mesh, *ref))
            buffer_format(out, ":(%u)%u", ref->pre_size, ref->size);
    }
    buffer_add_char(out, '}');
}

const Mesh *mesh_of_line(Context *cx, int64_t count) {
    return mesh_intern(cx, STR(""), &(MeshAxis){STR("devices"), count}, 1, (Ints){0}, NOWHERE);
}

// Device meshes, and references to their axes and sub-axes.
#ifndef SHARDD_IR_MESH_H
#define SHARDD_IR_MESH_H

#include "core/base/buffer.h"
#include "core/base/context.h"

typedef struct {
    Str name;
    int64_t size;
} MeshAxis;

// Interned. Position p of the row-major grid of axes holds device_ids[p], or device p if there are no ids.
// With no axes, a mesh is maximal if it has one id, and else empty.
typedef struct {
    Str name; // its symbol; empty if it was written inline
    const MeshAxis *axes;
    uint32_t axis_count;
    uint32_t id; // dense, for side tables
    Ints device_ids;
    int64_t device_count;
} Mesh;

// The part of axis number `axis` that is left when it is viewed as [pre_size, size, rest] and the middle is taken.
// A whole axis has pre_size 1 and the axis's size.
typedef struct {
    uint32_t axis, pre_size, size;
} AxisRef;

// Major to minor.
typedef struct {
    const AxisRef *items;
    uint32_t count;
} Axes;

// Parts that do not overlap: at most one for each axis, and one more for each prime factor of the device count.
enum { MAX_AXIS_REFS = MAX_MESH_AXES + 32 };

// Room to build an Axes on the stack.
typedef struct {
    AxisRef items[MAX_AXIS_REFS];
    uint32_t count;
} AxisList;

// Fails at `place` unless the mesh is well formed and within the limits. Ids that are 0, 1, 2, ... are dropped,
// except from a maximal mesh.
const Mesh *mesh_intern(Context *cx, Str name, const MeshAxis *axes, uint32_t axis_count, Ints device_ids, Place place);
// A nameless mesh of one axis.
const Mesh *mesh_of_line(Context *cx, int64_t count);
// The axis's number, or -1.
int mesh_find_axis(const Mesh *mesh, Str name);
bool mesh_same_axes(const Mesh *a, const Mesh *b);
bool mesh_same_device_order(const Mesh *a, const Mesh *b);

static inline bool mesh_is_maximal(const Mesh *mesh) {
    return mesh->axis_count == 0 && mesh->device_ids.count == 1;
}

static inline bool mesh_is_empty(const Mesh *mesh) {
    return mesh->axis_count == 0 && mesh->device_ids.count == 0;
}

static inline int64_t mesh_device_at(const Mesh *mesh, int64_t position) {
    return mesh->device_ids.count ? mesh->device_ids.items[position] : position;
}

static inline AxisRef axis_whole(const Mesh *mesh, uint32_t axis) {
    return (AxisRef){axis, 1, (uint32_t)mesh->axes[axis].size};
}

static inline bool axis_is_whole(const Mesh *mesh, AxisRef ref) {
    return ref.size == mesh->axes[ref.axis].size;
}

static inline bool axis_equal(AxisRef a, AxisRef b) {
    return a.axis == b.axis && a.pre_size == b.pre_size && a.size == b.size;
}

// Whether one tensor can use both: they do not overlap, and one split of the axis yields the two.
static inline bool axis_can_coexist(AxisRef a, AxisRef b) {
    if (a.axis != b.axis)
        return true;
    return !axis_equal(a, b) && (b.pre_size % (a.pre_size * a.size) == 0 || a.pre_size % (b.pre_size * b.size) == 0);
}

// How far apart in position two devices are that are neighbours along `ref`.
int64_t axis_stride(const Mesh *mesh, AxisRef ref);

static inline Axes axes_of(const AxisList *list) {
    return (Axes){list->items, list->count};
}

// Appends `ref`, merged into the last item if it continues it.
static inline void axes_append(AxisList *list, AxisRef ref) {
    AxisRef *last = list->count ? &list->items[list->count - 1] : NULL;
    if (last && last->axis == ref.axis && last->pre_size * last->size == ref.pre_size)
        last->size *= ref.size;
    else
        list->items[list->count++] = ref;
}

static inline void axes_append_all(AxisList *list, Axes axes) {
    FOR_EACH (ref, axes)
        axes_append(list, *ref);
}

Axes axes_copy(Arena *arena, Axes axes);
bool axes_equal(Axes a, Axes b);

// The number of shards that the axes make.
static inline int64_t axes_size(Axes axes) {
    int64_t size = 1;
    FOR_EACH (ref, axes)
        size *= ref->size;
    return size;
}

static inline bool axes_can_coexist(Axes axes, AxisRef ref) {
    FOR_EACH (other, axes)
        if (!axis_can_coexist(*other, ref))
            return false;
    return true;
}

// Which of those shards the device at `position` holds.
int64_t axes_index_at(const Mesh *mesh, Axes axes, int64_t position);
// Puts the list in the mesh's order, merging neighbours.
void axes_sort(AxisList *list);
// As Shardy spells them: {"x", "y":(1)2}
void axes_print(Buffer *out, const Mesh *mesh, Axes axes);

#endif

// The least that a collective can cost on a mesh, for the lower bounds of the search.
#include <math.h>

#include "core/reshard/route.h"

static void lower_floor(Floor *floor, CostModel *model, const Mesh *mesh, Axes axes) {
    static const double SIZES[] = {0x1p24, 0x1p30, 0x1p44};
    for (Collective kind = 0; kind < COLLECTIVE_BROADCAST; kind++) {
        floor->latency = fmin(floor->latency, cost_collective_seconds(model, kind, mesh, axes, 0x1p-20));
        for (size_t i = 0; i < COUNT_OF(SIZES); i++)
            floor->seconds_per_byte =
                fmin(floor->seconds_per_byte, cost_collective_seconds(model, kind, mesh, axes, SIZES[i]) /
                                                  collective_bytes_sent(kind, SIZES[i], axes_size(axes)));
    }
}

// Tries every set of atoms on a small mesh. On a large one it tries each axis alone, and with all that follow.
Floor floor_of(CostModel *model, const Mesh *mesh) {
    Floor floor = {INFINITY, INFINITY};
    Atoms atoms;
    AxisList axes;
    atoms_cut(&atoms, mesh, NULL, NULL, false);
    for (AtomSet set = 1; mesh->device_count <= MAX_EXHAUSTIVE_DEVICES && set <= atoms_all(&atoms); set++) {
        atoms_axes(&atoms, set, &axes);
        lower_floor(&floor, model, mesh, axes_of(&axes));
    }
    axes.count = 0;
    for (uint32_t axis = mesh->axis_count; mesh->device_count > MAX_EXHAUSTIVE_DEVICES && axis-- > 0;)
        if (mesh->axes[axis].size > 1) {
            AxisRef whole = axis_whole(mesh, axis);
            axes_append(&axes, whole);
            axes_sort(&axes);
            lower_floor(&floor, model, mesh, (Axes){&whole, 1});
            lower_floor(&floor, model, mesh, axes_of(&axes));
        }
    return floor;
}

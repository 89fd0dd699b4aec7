// Turns the steps of a route into ops.
#include "core/reshard/route.h"

// Atoms that follow each other both where they come from and where they go.
typedef struct {
    Spot from, to;
    int64_t size;
} Run;

typedef struct {
    Spmd *spmd;
    Ints shape;
    Opcode combiner;
    const AtomLayout *before, *after;
    uint32_t order[MAX_ATOMS], atom_count; // the atoms that the step moves, in the order of their digits
    Run runs[MAX_ATOMS];
    uint32_t run_count;
} Move;

static Spot leading_spot(const Move *move, uint32_t atom) {
    return (move->before->spots[atom].dim >= 0 ? move->before : move->after)->spots[atom];
}

static bool spot_precedes(Spot a, Spot b) {
    return a.dim != b.dim ? a.dim < b.dim : a.pre < b.pre;
}

static bool continues(Spot start, int64_t size, Spot next) {
    return start.dim == next.dim && start.pre * size == next.pre;
}

static void find_runs(Move *move, AtomSet set) {
    move->atom_count = move->run_count = 0;
    FOR_EACH_ATOM (atom, set) {
        uint32_t at = move->atom_count++;
        for (; at > 0 && spot_precedes(leading_spot(move, atom), leading_spot(move, move->order[at - 1])); at--)
            move->order[at] = move->order[at - 1];
        move->order[at] = atom;
    }
    for (uint32_t i = 0; i < move->atom_count; i++) {
        uint32_t atom = move->order[i];
        Run run = {move->before->spots[atom], move->after->spots[atom], atom_size(move->before, atom)};
        Run *last = i ? &move->runs[move->run_count - 1] : NULL;
        if (last && continues(last->from, last->size, run.from) && continues(last->to, last->size, run.to))
            last->size *= run.size;
        else
            move->runs[move->run_count++] = run;
    }
}

// The axes of the next atoms in `order`, up to this many shards.
static Axes take_axes(const Move *move, uint32_t *next, int64_t shards, AxisList *axes) {
    for (axes->count = 0; *next < move->atom_count && axes_size(axes_of(axes)) < shards; ++*next)
        axes_append(axes, move->before->atoms->items[move->order[*next]]);
    return axes_of(axes);
}

// How many values of the digits before `spot` a shard holds.
static int64_t local_pre(const AtomLayout *layout, Spot spot) {
    int64_t pre = spot.pre;
    FOR_EACH_ATOM (atom, layout_atoms_at(layout, spot.dim))
        if (layout->spots[atom].pre < spot.pre)
            pre /= atom_size(layout, atom);
    return pre;
}

static Ints local_shape(const Move *move, const AtomLayout *layout, int64_t *sizes) {
    for (uint32_t d = 0; d < move->shape.count; d++)
        sizes[d] = move->shape.items[d] / layout_shards(layout, d);
    return (Ints){sizes, move->shape.count};
}

// ---- Steps that send nothing

// Views a dimension as [outer, rest], if `outer` is more than 1. Returns which dimension the rest is.
static uint32_t expose(Spmd *spmd, ValueId *value, uint32_t dim, int64_t outer) {
    *value = outer > 1 ? spmd_split_dim(spmd, *value, dim, outer) : *value;
    return dim + (outer > 1);
}

// Of the terms that stand for a shard, one holds it in its place, and the others what changes nothing.
static ValueId spread(const Move *move, ValueId value, uint32_t dim, Axes axes) {
    Spmd *spmd = move->spmd;
    const Type *type = spmd_type(spmd, value);
    ValueId starts[MAX_RANK];
    for (uint32_t d = 0; d < MAX_RANK; d++)
        starts[d] = d == dim ? spmd_shard_offset(spmd, move->before->atoms->mesh, axes, type->shape[dim], 0) : NO_ID;
    const Type *wide = type_with_dim(spmd->cx, type, dim, type->shape[dim] * axes_size(axes));
    return spmd_dynamic_update(spmd, spmd_identity(spmd, wide, move->combiner), value, starts);
}

static ValueId slice(const Move *move, ValueId value, uint32_t dim, Axes axes) {
    int64_t size = spmd_type(move->spmd, value)->shape[dim] / axes_size(axes);
    ValueId start = spmd_shard_offset(move->spmd, move->before->atoms->mesh, axes, size, 0);
    return spmd_dynamic_slice_dim(move->spmd, value, dim, start, size);
}

// Runs go from major to minor, so the digits before each are already as in the layout after the step.
static ValueId emit_local(const Move *move, ValueId value) {
    Spmd *spmd = move->spmd;
    uint32_t next = 0;
    for (const Run *run = move->runs; run < move->runs + move->run_count; run++) {
        AxisList list;
        Axes axes = take_axes(move, &next, run->size, &list);
        Spot spot = run->from.dim >= 0 ? run->from : run->to;
        if (spot.dim < 0) {
            value = spmd_keep_once(spmd, value, move->before->atoms->mesh, axes, move->combiner);
            continue;
        }
        uint32_t dim = expose(spmd, &value, (uint32_t)spot.dim, local_pre(move->after, spot));
        value = (run->from.dim >= 0 ? spread : slice)(move, value, dim, axes);
        value = dim == spot.dim ? value : spmd_merge_dims(spmd, value, (uint32_t)spot.dim);
    }
    return value;
}

// ---- Collectives that move digits

// A shard seen as the digits of each run, which it holds all of, and the stretches between them. `order` lists the runs
// first and the stretches after.
typedef struct {
    int64_t sizes[2 * MAX_ATOMS + 1], order[2 * MAX_ATOMS + 1];
    uint32_t count;
} View;

// How many values a shard holds of all the digits, in any dimension, that are more major than `spot`.
static int64_t elements_before(const Move *move, const AtomLayout *layout, Spot spot) {
    int64_t count = spot.dim < move->shape.count ? local_pre(layout, spot) : 1;
    for (uint32_t d = 0; d < spot.dim; d++)
        count *= move->shape.items[d] / layout_shards(layout, d);
    return count;
}

static View view_of(const Move *move, const AtomLayout *layout, bool arriving) {
    int64_t elements = elements_before(move, layout, (Spot){move->shape.count, 1}), starts[MAX_ATOMS] = {0};
    for (uint32_t r = 0; r < move->run_count; r++)
        starts[r] = elements_before(move, layout, arriving ? move->runs[r].from : move->runs[r].to);
    View view = {.count = 0};
    uint32_t stretches = 0;
    for (int64_t seen = 1; seen < elements; view.count++) {
        uint32_t nearest = move->run_count;
        int64_t start = elements;
        for (uint32_t r = 0; r < move->run_count; r++)
            if (starts[r] >= seen && starts[r] < start)
                start = starts[nearest = r];
        view.order[start > seen ? move->run_count + stretches++ : nearest] = view.count;
        view.sizes[view.count] = start > seen ? start / int_max(seen, 1) : move->runs[nearest].size;
        seen *= view.sizes[view.count];
    }
    return view;
}

// As [group, rest], with the piece for each device in its row.
static ValueId pack_rows(const Move *move, ValueId value, int64_t group_size) {
    Spmd *spmd = move->spmd;
    View view = view_of(move, move->before, false);
    value = spmd_reshape(spmd, value, (Ints){view.sizes, view.count});
    value = spmd_transpose(spmd, value, (Ints){view.order, view.count});
    return spmd_reshape(spmd, value, INTS(group_size, spmd_type(spmd, value)->element_count / group_size));
}

static ValueId unpack_rows(const Move *move, ValueId value) {
    View view = view_of(move, move->after, true);
    int64_t sizes[COUNT_OF(view.sizes)], inverse[COUNT_OF(view.sizes)];
    for (uint32_t i = 0; i < view.count; i++) {
        sizes[i] = view.sizes[view.order[i]];
        inverse[view.order[i]] = i;
    }
    value = spmd_reshape(move->spmd, value, (Ints){sizes, view.count});
    return spmd_transpose(move->spmd, value, (Ints){inverse, view.count});
}

static ValueId collective(const Move *move, unsigned kind, ValueId value, uint32_t split, uint32_t concat, Axes axes) {
    const Mesh *mesh = move->before->atoms->mesh;
    return kind == COLLECTIVE_ALL_GATHER   ? spmd_all_gather(move->spmd, value, concat, mesh, axes)
           : kind == COLLECTIVE_ALL_TO_ALL ? spmd_all_to_all(move->spmd, value, split, concat, mesh, axes)
           : kind == COLLECTIVE_ALL_REDUCE ? spmd_all_reduce(move->spmd, value, move->combiner, mesh, axes)
                                           : spmd_reduce_scatter(move->spmd, value, move->combiner, split, mesh, axes);
}

static ValueId emit_collective(const Move *move, Step *step, ValueId value) {
    Spmd *spmd = move->spmd;
    unsigned kind = step->kind;
    AxisList list;
    Axes axes = take_axes(move, &(uint32_t){0}, INT64_MAX, &list);
    Run run = move->runs[0];
    bool takes = run.to.dim >= 0, gives = run.from.dim >= 0;
    if (move->run_count == 1 && (!takes || local_pre(move->before, run.to) == 1) &&
        (!gives || local_pre(move->after, run.from) == 1) && !(takes && run.to.dim == run.from.dim)) {
        step->axes = axes_copy(spmd->cx->lasting, axes);
        step->split = (uint32_t)run.to.dim;
        step->concat = (uint32_t)run.from.dim;
        return collective(move, kind, value, step->split, step->concat, axes);
    }
    value = takes ? pack_rows(move, value, axes_size(axes))
                  : spmd_reshape(spmd, value, INTS(1, spmd_type(spmd, value)->element_count));
    value = collective(move, kind, value, 0, 0, axes);
    int64_t sizes[MAX_RANK];
    return spmd_reshape(spmd, gives ? unpack_rows(move, value) : value, local_shape(move, move->after, sizes));
}

// ---- Permutes

// Numbers the tiles, and tells apart the copies of one along axes that must be left alone.
static int64_t tile_at(const AtomLayout *layout, const int64_t *weights, int64_t position) {
    const Atoms *atoms = layout->atoms;
    int64_t tile = axes_index_at(atoms->mesh, atoms->left_alone, position);
    for (uint32_t i = 0; i < atoms->count; i++)
        if (weights[i])
            tile += weights[i] * axes_index_at(atoms->mesh, (Axes){&atoms->items[i], 1}, position);
    return tile;
}

static void tile_weights(const AtomLayout *layout, uint32_t rank, int64_t *weights) {
    int64_t weight = axes_size(layout->atoms->left_alone);
    memset(weights, 0, MAX_ATOMS * sizeof *weights);
    for (uint32_t d = 0; d < rank; d++) {
        // Both layouts have the same gaps, and the same number of values in the digits before each.
        int64_t shards = layout_shards(layout, d);
        FOR_EACH_ATOM (atom, layout_atoms_at(layout, d)) {
            Spot spot = layout->spots[atom];
            weights[atom] = weight * (shards / (spot.pre / local_pre(layout, spot)) / atom_size(layout, atom));
        }
        weight *= shards;
    }
}

static int64_t position_of_shard(const Mesh *mesh, Axes axes, int64_t shard) {
    int64_t position = 0;
    for (uint32_t i = axes.count; i-- > 0; shard /= axes.items[i].size)
        position += shard % axes.items[i].size * axis_stride(mesh, axes.items[i]);
    return position;
}

// A device that has the tile it needs keeps it. The others are paired with those that have one to spare.
static Ints match_tiles(Arena *arena, const int64_t *had, const int64_t *needed, uint32_t count, int64_t tile_limit) {
    int64_t *sources = NEW_ARRAY(arena, int64_t, count);
    uint32_t *first_spare = NEW_ARRAY(arena, uint32_t, tile_limit), *next_spare = NEW_ARRAY(arena, uint32_t, count);
    for (uint32_t shard = count; shard-- > 0;)
        if (had[shard] != needed[shard]) {
            next_spare[shard] = first_spare[had[shard]];
            first_spare[had[shard]] = shard;
        }
    for (uint32_t shard = 0; shard < count; shard++) {
        sources[shard] = had[shard] == needed[shard] ? shard : first_spare[needed[shard]];
        if (sources[shard] != shard)
            first_spare[needed[shard]] = next_spare[sources[shard]];
    }
    return (Ints){sources, count};
}

static const Permutation *find_permutation(const Move *move) {
    const Atoms *atoms = move->before->atoms;
    const Mesh *mesh = atoms->mesh, *next_mesh = move->after->atoms->mesh;
    Arena *arena = arena_open(move->spmd->cx);
    AxisList axes;
    atoms_axes(atoms, layout_changes(move->before, move->after), &axes);
    if (atoms != move->after->atoms)
        axes_of_mesh(mesh, &axes);
    int64_t *next_positions = NEW_ARRAY(arena, int64_t, next_mesh->device_ids.count);
    for (uint32_t position = 0; position < next_mesh->device_ids.count; position++)
        next_positions[next_mesh->device_ids.items[position]] = position;
    uint32_t count = (uint32_t)axes_size(axes_of(&axes));
    int64_t *had = NEW_ARRAY(arena, int64_t, count), *needed = NEW_ARRAY(arena, int64_t, count);
    int64_t weights[MAX_ATOMS], next_weights[MAX_ATOMS];
    tile_weights(move->before, move->shape.count, weights);
    tile_weights(move->after, move->shape.count, next_weights);
    for (uint32_t shard = 0; shard < count; shard++) {
        context_tick(arena->cx);
        int64_t position = position_of_shard(mesh, axes_of(&axes), shard), device = mesh_device_at(mesh, position);
        had[shard] = tile_at(move->before, weights, position);
        needed[shard] =
            tile_at(move->after, next_weights, next_mesh->device_ids.count ? next_positions[device] : device);
    }
    Ints sources = match_tiles(arena, had, needed, count, mesh->device_count);
    const Permutation *permutation = spmd_permutation(move->spmd, mesh, axes_of(&axes), sources);
    arena_close(arena);
    return permutation;
}

static void note_sharding_after(Spmd *spmd, OpId first, const Sharding *after) {
    for (OpId op = spmd->graph->ops.count; op-- > first;) {
        if (op_is_collective(graph_op(spmd->graph, op))) {
            spmd->program->notes.items[op].after = after;
            return;
        }
    }
}

ValueId route_emit(Spmd *spmd, ValueId value, Ints shape, const AtomLayout *from, Route *route, Opcode combiner) {
    Move move;
    move.spmd = spmd;
    move.shape = shape;
    move.combiner = combiner;
    move.after = from;
    FOR_EACH (step, route->steps) {
        OpId first = spmd->graph->ops.count;
        move.before = move.after;
        move.after = &step->after;
        if (step->kind == COLLECTIVE_PERMUTE) {
            step->permutation = step->permutation ? step->permutation : find_permutation(&move);
            value = spmd_permute_by(spmd, value, step->permutation);
        } else if (step->axes.count) {
            value = collective(&move, step->kind, value, step->split, step->concat, step->axes);
        } else {
            find_runs(&move, layout_changes(move.before, move.after));
            value = step->kind < COLLECTIVE_COUNT ? emit_collective(&move, step, value) : emit_local(&move, value);
        }
        note_sharding_after(spmd, first, sharding_with_combiner(spmd->cx, step->sharding, combiner));
    }
    return value;
}

#include "core/plan/mesh_shapes.h"

#include <math.h>

typedef struct {
    Context *cx;
    const Outline *outline;
    Clock *clock;
    uint64_t work_each;
    Shapes best;
    double scores[MOST_FINAL_SHAPES];
} Contest;

// Of the graph's own meshes, those with no axes stay.
static bool is_taken(const Graph *graph, Str name) {
    FOR_EACH (mesh, graph->meshes)
        if (!(*mesh)->axis_count && str_equal((*mesh)->name, name))
            return true;
    return graph_find_function(graph, name) != NULL;
}

static Str free_mesh_name(Context *cx, const Graph *graph) {
    Str name = STR("mesh");
    for (uint32_t i = 0; is_taken(graph, name); i++)
        name = arena_format(cx->arena, "mesh_%u", i);
    return name;
}

static double best_score(const Explorer *explorer, double memory_bytes) {
    const double thrift = 0.01;
    double best = INFINITY;
    FOR_EACH (lead, explorer->leads)
        best = fmin(best, goal_score((Goal){thrift, memory_bytes}, (*lead)->estimate));
    return best;
}

// Of two equally good shapes the earlier wins, which has no more axes.
static void enter(Contest *contest, Ints sizes) {
    static const char NAMES[] = "xyz";
    if (contest->best.count && !clock_has_time(contest->clock, 0))
        return;
    Context *cx = contest->cx;
    const PlanRequest *request = contest->outline->freedom->request;
    MeshAxis axes[3];
    for (uint32_t i = 0; i < sizes.count; i++)
        axes[i] = (MeshAxis){{&NAMES[i], 1}, sizes.items[i]};
    const Mesh *mesh = mesh_intern(cx, free_mesh_name(cx, request->graph), axes, sizes.count, (Ints){0}, NOWHERE);
    Explorer *explorer = explorer_new(cx, contest->outline, mesh, contest->clock);
    explore(explorer, contest->work_each);
    double score = best_score(explorer, request->memory_bytes);
    uint32_t place = contest->best.count;
    contest->best.count += contest->best.count < MOST_FINAL_SHAPES;
    for (; place > 0 && score < contest->scores[place - 1] - 1e-9; place--) {
        if (place < MOST_FINAL_SHAPES) {
            contest->best.items[place] = contest->best.items[place - 1];
            contest->scores[place] = contest->scores[place - 1];
        }
    }
    if (place < MOST_FINAL_SHAPES) {
        contest->best.items[place] = explorer;
        contest->scores[place] = score;
    }
}

static uint32_t count_splits(int64_t size) {
    uint32_t count = 0;
    for (int64_t part = 2; part * part <= size; part++)
        count += size % part ? 0 : 1 + (part * part < size);
    return count;
}

// Enters each shape that comes of splitting one axis of `mesh` in two.
static void enter_splits(Contest *contest, const Mesh *mesh, uint32_t axis) {
    int64_t size = mesh->axes[axis].size, sizes[3];
    for (uint32_t i = 0; i < mesh->axis_count; i++)
        sizes[i + (i > axis)] = mesh->axes[i].size;
    for (int64_t minor = 2; minor <= size / 2; minor++) {
        context_tick(contest->cx);
        sizes[axis] = size / minor;
        sizes[axis + 1] = minor;
        if (size % minor == 0)
            enter(contest, (Ints){sizes, mesh->axis_count + 1});
    }
}

// Every shape of one or two axes, and then those of three that refine the best of two.
Shapes shapes_shortlist(Context *cx, const Outline *outline, Clock *clock, uint64_t work) {
    int64_t devices = outline->freedom->request->device_count;
    Contest contest = {
        .cx = cx, .outline = outline, .clock = clock, .work_each = work / (2 * count_splits(devices) + 1)};
    enter(&contest, INTS(devices));
    enter_splits(&contest, contest.best.items[0]->estimator.mesh, 0);
    for (uint32_t i = 0; i < contest.best.count; i++) {
        const Mesh *mesh = contest.best.items[i]->estimator.mesh;
        if (mesh->axis_count == 2) {
            enter_splits(&contest, mesh, 0);
            enter_splits(&contest, mesh, 1);
            break;
        }
    }
    return contest.best;
}

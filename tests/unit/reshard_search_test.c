// Compares the planner with a search that prunes nothing: Dijkstra over every layout, trying every pair as a step.
#include <math.h>

#include "core/hardware/hardware.h"
#include "core/reshard/leg.h"
#include "tests/unit/harness.h"
#include "tests/unit/support/random_sharding.h"

enum { MOST_ATOMS = 5, MOST_DIMS = 3, FREE = -1, UNREDUCED = -2 };

typedef struct {
    int8_t dim[MOST_ATOMS], pre[MOST_ATOMS];
    int64_t tiles;
    uint64_t edges[MOST_DIMS]; // where its runs of digits start and end: equal for layouts with the same tiles
    double seconds;
    bool settled;
} Point;

typedef struct {
    CostModel *model;
    const Type *type;
    Atoms atoms;
    Point from, to;
    VEC(Point) points;
} Exhaustive;

static bool can_hold_both(const Exhaustive *all, const Point *a, uint32_t i, const Point *b, uint32_t j) {
    int64_t a_end = a->pre[i] * (int64_t)all->atoms.items[i].size,
            b_end = b->pre[j] * (int64_t)all->atoms.items[j].size;
    return a->dim[i] < 0 || a->dim[i] != b->dim[j] || b->pre[j] % a_end == 0 || a->pre[i] % b_end == 0;
}

static Point placed(const Exhaustive *all, Point point, uint32_t atom, int64_t dim, int64_t pre) {
    point.dim[atom] = (int8_t)dim;
    point.pre[atom] = (int8_t)pre;
    if (dim >= 0) {
        point.tiles *= all->atoms.items[atom].size;
        point.edges[dim] ^= (uint64_t)1 << pre ^ (uint64_t)1 << pre * all->atoms.items[atom].size;
    }
    return point;
}

static Point point_of(const Exhaustive *all, const Sharding *sharding) {
    AtomLayout layout;
    layout_of(&layout, &all->atoms, sharding);
    Point point = {.tiles = 1};
    for (uint32_t atom = 0; atom < all->atoms.count; atom++)
        point = placed(all, point, atom, layout.spots[atom].dim, layout.spots[atom].pre);
    return point;
}

static bool same_point(const Point *a, const Point *b) {
    return memcmp(a->dim, b->dim, sizeof a->dim) == 0 && memcmp(a->pre, b->pre, sizeof a->pre) == 0;
}

// As 2 x 3 and 3 x 2 do.
static bool ends_cut_differently(const Exhaustive *all, int64_t dim) {
    for (uint32_t i = 0; i < all->atoms.count; i++)
        for (uint32_t j = 0; all->to.dim[i] == dim && j < all->atoms.count; j++)
            if (all->from.dim[j] == dim && all->from.pre[j] == all->to.pre[i] &&
                all->atoms.items[i].size != all->atoms.items[j].size)
                return true;
    return false;
}

// Every layout whose tile is no larger than both ends'.
static void list_points(Exhaustive *all, Point point, uint32_t atom) {
    if (atom == all->atoms.count) {
        point.seconds = same_point(&point, &all->from) ? 0 : INFINITY;
        if (point.tiles >= int_min(all->from.tiles, all->to.tiles))
            VEC_PUSH(cx->arena, all->points, point);
        return;
    }
    list_points(all, placed(all, point, atom, FREE, 0), atom + 1);
    if (all->from.dim[atom] == UNREDUCED)
        list_points(all, placed(all, point, atom, UNREDUCED, 0), atom + 1);
    for (uint32_t dim = 0; dim < all->type->rank; dim++)
        for (int64_t pre = 1; pre < all->type->shape[dim]; pre++) {
            if (all->type->shape[dim] % (pre * all->atoms.items[atom].size))
                continue;
            Point next = placed(all, point, atom, dim, pre);
            bool fits = true;
            for (uint32_t other = 0; other < atom; other++)
                fits &= can_hold_both(all, &next, atom, &next, other);
            if (fits)
                list_points(all, next, atom + 1);
        }
}

// The collective that makes one atom change so; COLLECTIVE_COUNT for a slice, and -1 if none does.
static int kind_of_change(int8_t before, int8_t after) {
    if (after == UNREDUCED)
        return -1;
    if (before == UNREDUCED)
        return after == FREE ? COLLECTIVE_ALL_REDUCE : COLLECTIVE_REDUCE_SCATTER;
    return before == FREE ? COLLECTIVE_COUNT : after == FREE ? COLLECTIVE_ALL_GATHER : COLLECTIVE_ALL_TO_ALL;
}

static bool is_spare(const Exhaustive *all, const Point *point, uint32_t atom) {
    int8_t dim = point->dim[atom];
    if (dim >= 0 && ends_cut_differently(all, dim))
        return false;
    for (uint32_t i = 0; i < all->atoms.count; i++)
        if (!can_hold_both(all, point, atom, &all->to, i))
            return false;
    return dim >= 0;
}

// A permute between spare digits gets an atom nowhere. It is left out, since a torus prices a permute by its axes as if
// it were between neighbours, and such an atom would only make it look shorter.
static double step_seconds(const Exhaustive *all, const Point *a, const Point *b) {
    bool permutes = memcmp(a->edges, b->edges, sizeof a->edges) == 0;
    int kind = -1;
    AtomSet changed = 0;
    for (uint32_t atom = 0; atom < all->atoms.count; atom++) {
        if (a->dim[atom] == b->dim[atom] && a->pre[atom] == b->pre[atom])
            continue;
        bool keeps_sums = a->dim[atom] != UNREDUCED && b->dim[atom] != UNREDUCED;
        int own = permutes && keeps_sums ? COLLECTIVE_PERMUTE : kind_of_change(a->dim[atom], b->dim[atom]);
        if (own < 0 || (changed && own != kind) || (permutes && is_spare(all, a, atom) && is_spare(all, b, atom)))
            return INFINITY;
        for (uint32_t other = 0; own != COLLECTIVE_PERMUTE && other < all->atoms.count; other++)
            if (!can_hold_both(all, b, atom, a, other))
                return INFINITY;
        kind = own;
        changed |= 1U << atom;
    }
    AxisList axes;
    atoms_axes(&all->atoms, changed, &axes);
    return kind == COLLECTIVE_COUNT
               ? 0
               : cost_collective_seconds(all->model, (Collective)kind, all->atoms.mesh, axes_of(&axes),
                                         (double)type_bytes(all->type) / (double)a->tiles);
}

static double exhaustive_seconds(CostModel *model, const Type *type, const Sharding *from, const Sharding *to) {
    Exhaustive all = {.model = model, .type = type};
    ck_assert(atoms_cut(&all.atoms, from->mesh, from, to, false));
    all.from = point_of(&all, from);
    all.to = point_of(&all, to);
    list_points(&all, (Point){.tiles = 1}, 0);
    for (;;) {
        Point *nearest = NULL;
        FOR_EACH (point, all.points)
            if (!point->settled && (!nearest || point->seconds < nearest->seconds))
                nearest = point;
        if (!nearest)
            return INFINITY;
        if (same_point(nearest, &all.to))
            return nearest->seconds;
        nearest->settled = true;
        FOR_EACH (point, all.points)
            if (!point->settled)
                point->seconds = fmin(point->seconds, nearest->seconds + step_seconds(&all, nearest, point));
    }
}

// One switch; a torus with latency; and nodes of four devices with a slow network between them.
static CostModel *model_number(int number) {
    CostOptions options = {.hardware = {.flops_per_second = 1, .link = {.bytes_per_second = 1}}};
    if (number == 1) {
        options.hardware.torus = (Torus){.rank = 2, .wrap_multiple = 4};
        options.hardware.link.latency_seconds = 2;
    } else if (number == 2) {
        options.hardware.devices_per_node = 4;
        options.hardware.network = (Link){.bytes_per_second = 0.125, .latency_seconds = 1};
    }
    return cost_model_new(cx, &options, NULL);
}

static double planned_seconds(Resharder *resharder, const Type *type, const Sharding *from, const Sharding *to) {
    return leg_plan(resharder, type, from, to, EFFORT_FULL).seconds;
}

static const struct {
    Ints mesh, shape;
    int cases;
} SMALL[] = {
    {INTS(2, 2), INTS(4, 4, 2), 20},  {INTS(2, 3), INTS(6, 12), 20},    {INTS(2, 4), INTS(8, 4, 2), 30},
    {INTS(2, 2, 2), INTS(16), 20},    {INTS(4, 3), INTS(12, 6), 30},    {INTS(2, 3, 2), INTS(12, 4, 3), 20},
    {INTS(4, 4), INTS(8, 4), 12},     {INTS(3, 2, 3), INTS(18, 6), 20}, {INTS(2, 4, 3), INTS(12, 6, 2), 10},
    {INTS(2, 3, 5), INTS(30, 6), 10}, {INTS(2, 4, 4), INTS(8, 4), 4},   {INTS(2, 2, 8), INTS(4, 4, 4), 2},
};

START_TEST(equals_exhaustive_search) {
    uint64_t seed = (uint64_t)_i;
    const Mesh *mesh = mesh_of_sizes(SMALL[_i].mesh, (Ints){0});
    const Type *type = type_tensor(cx, element_named(cx, STR("f32")), SMALL[_i].shape);

    for (uint64_t i = 0; i < SMALL[_i].cases * hunting_rounds(); i++) {
        // With mixed primes, a torus can favour a cut of a dimension that neither end suggests.
        bool one_prime = (mesh->device_count & (mesh->device_count - 1)) == 0;
        int hardware = i % 3 == 1 && !one_prime ? 0 : (int)(i % 3);
        CostModel *model = model_number(hardware);
        const Sharding *from =
            random_sharding(&seed, mesh, type, MAY_SPLIT_AXES | (i % 2 * MAY_BE_UNREDUCED), (Axes){0});
        const Sharding *to = random_sharding(&seed, mesh, type, MAY_SPLIT_AXES, (Axes){0});
        double ours = planned_seconds(resharder_new(cx, model, 0), type, from, to);
        double best = exhaustive_seconds(model, type, from, to);
        ck_assert_msg(fabs(ours - best) <= 1e-6 * best, "%s to %s on hardware %d takes %g, not %g",
                      sharding_describe(cx->arena, from).data, sharding_describe(cx->arena, to).data, hardware, ours,
                      best);
    }
}
END_TEST

// No plan can send less than the part of its new shard that a device lacks.
static double bytes_lacking(const Type *type, const Sharding *from, const Sharding *to) {
    double most_common = (double)type_bytes(type);
    for (uint32_t d = 0; d < type->rank; d++)
        most_common /= (double)int_max(axes_size(sharding_axes(from, d)), axes_size(sharding_axes(to, d)));
    return (double)type_bytes(sharding_local_type(cx, to, type)) - most_common;
}

START_TEST(a_large_mesh_is_within_a_permute_of_the_best) {
    static const int64_t MESHES[][4] = {{8, 8, 8, 8}, {4, 16, 8, 8}, {2, 64, 4, 8}};
    const Type *type = type_tensor(cx, element_named(cx, STR("bf16")), INTS(4096, 512, 64, 8192));
    Resharder *resharder = resharder_new(cx, model_number(0), 0);
    uint64_t seed = 1;
    for (int i = 0; i < 150; i++) {
        const Mesh *mesh = mesh_of_sizes((Ints){MESHES[i % 3], 4}, (Ints){0});
        const Sharding *from = random_sharding(&seed, mesh, type, i % 2 * MAY_SPLIT_AXES, (Axes){0});
        const Sharding *to = random_sharding(&seed, mesh, type, i % 2 * MAY_SPLIT_AXES, (Axes){0});
        double permute = (double)type_bytes(type) / (double)int_max(sharding_tile_count(from), sharding_tile_count(to));
        double seconds = planned_seconds(resharder, type, from, to), least = bytes_lacking(type, from, to);
        ck_assert_double_ge(seconds, least);
        ck_assert_double_le(seconds, reshard_seconds(resharder, type, from, to));
        ck_assert_double_le(reshard_seconds(resharder, type, from, to), least + permute);
    }
}
END_TEST

static double guessed_seconds(Resharder *resharder, const Type *type, const Sharding *from, const Sharding *to) {
    return reshard_guess_seconds(resharder, reshard_sketch(resharder, from), reshard_sketch(resharder, to),
                                 (double)type_bytes(sharding_local_type(cx, from, type)));
}

START_TEST(a_guess_is_near_the_planned_time) {
    enum { CASES = 400 };
    const Type *type = type_tensor(cx, element_named(cx, STR("bf16")), INTS(512, 256, 1024));
    const Mesh *mesh = mesh_of_sizes(INTS(4, 2, 8), (Ints){0});
    Resharder *resharder = resharder_new(cx, model_number(_i), 0);
    uint64_t seed = 1;
    int near = 0;
    for (int i = 0; i < CASES; i++) {
        const Sharding *from = random_sharding(&seed, mesh, type, i % 2 * MAY_BE_UNREDUCED, (Axes){0});
        const Sharding *to = random_sharding(&seed, mesh, type, 0, (Axes){0});
        double guessed = guessed_seconds(resharder, type, from, to);
        double planned = reshard_seconds(resharder, type, from, to);
        ck_assert_msg((guessed == 0) == (planned == 0), "%s to %s takes %g, not %g",
                      sharding_describe(cx->arena, from).data, sharding_describe(cx->arena, to).data, planned, guessed);
        near += guessed <= 1.25 * planned && planned <= 1.25 * guessed;
    }
    ck_assert_int_ge(near, CASES * 3 / 4);
}
END_TEST

START_TEST(there_is_no_guess_between_two_orders_of_devices) {
    const Type *type = type_tensor(cx, element_named(cx, STR("f32")), INTS(8));
    Axes axes = {(AxisRef[]){{0, 1, 4}}, 1};
    const Sharding *from = sharding_replicated(cx, mesh_of_sizes(INTS(4), (Ints){0}), 1);
    const Sharding *to = sharding_replicated(cx, mesh_of_sizes(INTS(4), INTS(3, 2, 1, 0)), 1);
    ck_assert(isnan(guessed_seconds(resharder_new(cx, model_number(0), 0), type, sharding_with_dim(cx, from, 0, axes),
                                    sharding_with_dim(cx, to, 0, axes))));
}
END_TEST

SUITE(reshard_search) {
    tcase_add_loop_test(tests, a_guess_is_near_the_planned_time, 0, 3);
    tcase_add_test(tests, there_is_no_guess_between_two_orders_of_devices);
    tcase_add_loop_test(tests, equals_exhaustive_search, 0, COUNT_OF(SMALL));
    tcase_add_test(tests, a_large_mesh_is_within_a_permute_of_the_best);
}

#include "core/legacy/legacy.h"
#include "core/legacy/tiling.h"
#include "core/text/text.h"
#include "tests/unit/harness.h"

typedef struct {
    const char *text;
    const Mesh *mesh;
    Buffer written;
} Conversion;

static void convert(Context *context, void *state) {
    Conversion *conversion = state;
    Graph *module = text_read(context, str_from(conversion->text), conversion->mesh);
    legacy_convert(module, conversion->mesh);
    text_write(&conversion->written, module, NULL);
}

// The converted module or the error must hold `expected`.
static void assert_gives(const char *text, const Mesh *mesh, const char *expected) {
    Conversion conversion = {text, mesh, {.arena = cx->arena}};
    bool converted = context_run(cx, convert, &conversion);
    const char *outcome = converted ? buffer_str(&conversion.written).data : cx->fault.detail;
    ck_assert_msg(strstr(outcome, expected), "%s: %s", text, outcome);
    ck_assert(converted ? !strstr(outcome, "mhlo.sharding") : cx->fault.place.line > 0);
}

static const Mesh *mesh_xy(Ints device_ids) {
    return mesh_intern(cx, STR("mesh"), (MeshAxis[]){{STR("x"), 2}, {STR("y"), 4}}, 2, device_ids, NOWHERE);
}

static const char *with_argument(const char *sharding) {
    return arena_format(cx->arena, "func.func @main(%%a: tensor<8x8xf32> {mhlo.sharding = \"%s\"}) { return }",
                        sharding)
        .data;
}

static const char *const ARGUMENTS[][2] = {
    {"{devices=[2,4]<=[8]}", "[{\"x\"}, {\"y\"}]>"},
    {"{ devices = [2, 4] 0, 1, 2, 3, 4, 5, 6, 7 }", "[{\"x\"}, {\"y\"}]>"},
    {"{devices=[4,2]<=[2,4]T(1,0)}", "[{\"y\"}, {\"x\"}]>"},
    {"{devices=[8,1]0,4,1,5,2,6,3,7}", "[{\"y\", \"x\"}, {}]>"},
    {"{devices=[4,2]<=[8]}", "[{\"x\", \"y\":(1)2}, {\"y\":(2)2}]>"},
    {"{devices=[1,2,4]3,1,2,0,7,4,5,6 last_tile_dim_replicate}", "[{}, {\"x\"}]>"},
    {"{devices=[2,1,4]<=[8] last_tile_dims={unreduced}}", "[{\"x\"}, {}], unreduced={\"y\"}>"},
    {"{devices=[1,1,4,2]<=[2,4]T(1,0) last_tile_dims={replicated, unreduced}}", "[{}, {}], unreduced={\"x\"}>"},
    {"{unreduced}", "unreduced={\"x\", \"y\"}>"},
    {"{replicated metadata={op_name=\\22a}b\\22}}", "<@mesh, [{}, {}]>"},
    {"{maximal device=3}", "<mesh<[], device_ids=[3]>, []>"},
    {"{unknown}", "tensor<8x8xf32>)"},
    {"{maximal device=8}", "the mesh lacks"},
    {"{devices=[2,2]<=[4]}", "is for 4 devices, and the mesh has 8"},
    {"{devices=[8]<=[8]}", "tiles 1 dimensions"},
    {"{devices=[8,1]0,1,2,3,7,6,5,4}", "device_ids"},
    {"{devices=[2,4]0,1,2,3,4,5,6,6}", "each device"},
    {"{devices=[2,4]<=[4]}", "each device"},
    {"{devices=[2,4]<=[2,4]T(0,0)}", "each dimension"},
    {"{devices=[0,4]<=[0]}", "above 0"},
    {"{devices=[65536,65536]<=[65536,65536]}", "--max-devices"},
    {"{devices=[2,4]<=[8]", "expected \"}\""},
    {"{replicated metadata={", "expected \"}\""},
    {"{manual}", "lower the program with Shardy"},
    {"{devices=[2,1,4]<=[8] last_tile_dims={manual}}", "lower the program with Shardy"},
    {"{unknown shard_as 1}", "sharding_group"},
    {"\\08\\03", "serialized"},
};

START_TEST(maps_an_argument_onto_the_mesh) {
    assert_gives(with_argument(ARGUMENTS[_i][0]), mesh_xy((Ints){0}), ARGUMENTS[_i][1]);
}
END_TEST

START_TEST(follows_the_meshes_device_order) {
    const char *text = with_argument("{devices=[8,1]0,1,2,3,7,6,5,4}");
    assert_gives(text, mesh_xy(INTS(0, 1, 2, 3, 7, 6, 5, 4)), "[{\"x\", \"y\"}, {}]>");
    assert_gives(text, NULL, "<[\"axis_0\"=8], device_ids=[0, 1, 2, 3, 7, 6, 5, 4]>");
}
END_TEST

START_TEST(converts_ops_and_makes_a_mesh) {
    const char *text =
        "func.func @main(%a: tensor<8x8xf32>) -> (tensor<8x8xf32> {mhlo.sharding = \"{devices=[4,2]<=[8]}\"}) {\n"
        "  %0 = stablehlo.custom_call @Sharding(%a) {backend_config = \"unspecified_dims=[1]\", mhlo.sharding = "
        "\"{devices=[2,1,4]<=[8] last_tile_dim_replicate}\"} : (tensor<8x8xf32>) -> tensor<8x8xf32>\n"
        "  %1:2 = stablehlo.custom_call @two(%0) {mhlo.sharding = \"{{replicated}, {devices=[8]<=[8]}}\"} : "
        "(tensor<8x8xf32>) -> (tensor<f32>, tensor<8xf32>)\n"
        "  return %0 : tensor<8x8xf32>\n}";
    assert_gives(text, NULL, "<[\"axis_0\"=2, \"axis_1\"=2, \"axis_2\"=2]>");
    assert_gives(text, NULL, "sdy.sharding_constraint %arg0 <@mesh, [{\"axis_0\"}, {?}]> :");
    assert_gives(text, NULL, "[{\"axis_0\", \"axis_1\"}, {\"axis_2\"}]>})");
    assert_gives(text, mesh_xy((Ints){0}), "<[<@mesh, []>, <@mesh, [{\"x\", \"y\"}]>]>");
}
END_TEST

START_TEST(refuses_the_older_shard_map) {
    assert_gives("func.func @main(%a: tensor<8xf32>) { %0 = stablehlo.custom_call @SPMDFullToShardShape(%a) : "
                 "(tensor<8xf32>) -> tensor<1xf32> return }",
                 NULL, "sdy.manual_computation");
}
END_TEST

// Deals the parts of a mesh of 6 x 4 x 2 out to two dimensions, to the unreduced axes, or to nothing.
static const Sharding *random_sharding(uint64_t *seed, const Mesh *mesh) {
    uint32_t major = 2 + random_below(seed, 2);
    AxisRef parts[] = {{0, 1, major}, {0, major, 6 / major}, {1, 1, 2}, {1, 2, 2}, {2, 1, 2}};
    AxisList lists[4] = {0};
    for (uint32_t left = COUNT_OF(parts); left > 0; left--) {
        uint32_t chosen = random_below(seed, left);
        axes_append(&lists[random_below(seed, 4)], parts[chosen]);
        parts[chosen] = parts[left - 1];
    }
    axes_sort(&lists[2]);
    DimSharding dims[] = {{.axes = axes_of(&lists[0])}, {.axes = axes_of(&lists[1])}};
    return sharding_intern(cx, (Sharding){.mesh = mesh, .rank = 2, .dims = dims, .unreduced = axes_of(&lists[2])});
}

START_TEST(reads_back_what_it_prints) {
    int64_t ids[48];
    for (int64_t i = 0; i < 48; i++)
        ids[i] = i * 7 % 48;
    const MeshAxis axes[] = {{STR("a"), 6}, {STR("b"), 4}, {STR("c"), 2}};
    uint64_t seed = 1;
    for (uint32_t round = 0; round < 2000; round++) {
        const Mesh *mesh = mesh_intern(cx, STR("mesh"), axes, 3, (Ints){ids, round % 2 * 48}, NOWHERE);
        const Sharding *sharding = random_sharding(&seed, mesh);
        Buffer text = {.arena = cx->arena};
        hlo_sharding_print(&text, sharding, 2);
        const Tiling *tiling = tilings_parse(cx, buffer_str(&text), NOWHERE).items;
        if (tiling->kind == TILING_TILED)
            ck_assert_msg(tiling_on_mesh(cx, tiling, mesh) == sharding, "%s is not %s", text.data,
                          sharding_describe(cx->arena, sharding).data);
        else
            ck_assert_int_eq(sharding_tile_count(sharding), 1);
    }
}
END_TEST

SUITE(legacy) {
    tcase_add_loop_test(tests, maps_an_argument_onto_the_mesh, 0, COUNT_OF(ARGUMENTS));
    tcase_add_test(tests, follows_the_meshes_device_order);
    tcase_add_test(tests, converts_ops_and_makes_a_mesh);
    tcase_add_test(tests, refuses_the_older_shard_map);
    tcase_add_test(tests, reads_back_what_it_prints);
}

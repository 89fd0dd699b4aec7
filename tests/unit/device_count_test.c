// How many devices a program runs on, when its module declares meshes of several sizes.
#include "api/api.h"
#include "tests/unit/harness.h"

// Two inputs that never meet: the first as `on_small` says, and the second split over eight devices.
static const char *partitioned(const char *on_small) {
    Str body = arena_format(cx->arena,
                            "sdy.mesh @small = <[\"x\"=2]>\nsdy.mesh @large = <[\"y\"=8]>\n"
                            "func.func @main(%%a: tensor<8xf32> {sdy.sharding = #sdy.sharding<@small, [%s]>},\n"
                            "%%b: tensor<8xf32> {sdy.sharding = #sdy.sharding<@large, [{\"y\"}]>}) -> tensor<8xf32> {\n"
                            "return %%b : tensor<8xf32>\n}",
                            on_small);
    ApiRequest request = {.path = "/v1/partition",
                          .body = body.data,
                          .body_size = body.size,
                          .query = &(ApiParameter){"include", "program"},
                          .query_count = 1,
                          .limits = limits_default()};
    ApiReply reply;
    api_init();
    api_handle(&request, &reply);
    const char *text = arena_str(cx->arena, (Str){reply.body, reply.body_size}).data;
    api_reply_free(&reply);
    return text;
}

START_TEST(a_mesh_that_splits_nothing_does_not_count) {
    ck_assert_ptr_nonnull(strstr(partitioned("{}"), "mhlo.num_partitions = 8 "));
}
END_TEST

START_TEST(meshes_in_use_must_agree) {
    ck_assert_ptr_nonnull(strstr(partitioned("{\"x\"}"), "meshes of 2 and 8 devices"));
}
END_TEST

SUITE(device_count) {
    tcase_add_test(tests, a_mesh_that_splits_nothing_does_not_count);
    tcase_add_test(tests, meshes_in_use_must_agree);
}

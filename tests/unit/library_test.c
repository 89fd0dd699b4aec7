// The public header.
#include "tests/unit/harness.h"

#include "core/shardd.h"

static shardd_result *partition_mlp(const shardd_options *options) {
    Str module = read_file("tests/data/api/mlp.mlir");
    return shardd_partition(module.data, module.size, options);
}

START_TEST(propagates_on_the_callers_mesh) {
    Str module = read_file("tests/data/api/no_mesh.mlir");
    shardd_axis axes[] = {{"data", 4}};
    shardd_result *result =
        shardd_propagate(module.data, module.size, &(shardd_options){.axes = axes, .axis_count = 1});
    memset((char *)module.data, '?', module.size);
    ck_assert_ptr_null(shardd_result_error(result));
    ck_assert_str_eq(shardd_result_input(result, 0)->name, "%x");
    ck_assert_str_eq(shardd_result_output(result, 0)->type, "tensor<16x8xf32>");
    ck_assert_str_eq(shardd_result_output(result, 0)->local_type, "tensor<16x2xf32>");
    ck_assert_str_eq(shardd_result_output(result, 0)->sharding, "[{}, {\"data\"}]");
    ck_assert_ptr_null(shardd_result_output(result, 1));
    ck_assert_ptr_null(shardd_result_cost(result));
    ck_assert_ptr_nonnull(strstr(shardd_result_text(result), "sdy.mesh @mesh = <[\"data\"=4]>"));
    shardd_result_free(result);
}
END_TEST

START_TEST(partitions) {
    shardd_result *result = partition_mlp(NULL);
    ck_assert_ptr_null(shardd_result_error(result));
    // One all-reduce of an 8x32 shard of f32 among 4 devices.
    ck_assert_double_eq(shardd_result_cost(result)->bytes_sent, 2.0 * 8 * 32 * 4 * 3 / 4);
    ck_assert_ptr_nonnull(strstr(shardd_result_text(result), "stablehlo.all_reduce"));
    ck_assert_ptr_null(shardd_result_warning(result, 0));
    shardd_result_free(result);
}
END_TEST

START_TEST(passes_on_warnings) {
    Str module = read_file("tests/data/api/kernel.mlir");
    shardd_result *result = shardd_propagate(module.data, module.size, NULL);
    ck_assert_str_eq(shardd_result_warning(result, 0)->code, "no_sharding_rule");
    ck_assert_uint_eq(shardd_result_warning(result, 0)->line, 4);
    shardd_result_free(result);
}
END_TEST

static void assert_error(shardd_result *result, const char *code, uint32_t line) {
    ck_assert_str_eq(shardd_result_error(result)->code, code);
    ck_assert_uint_eq(shardd_result_error(result)->line, line);
    ck_assert(!shardd_result_text(result) && !shardd_result_input(result, 0) && !shardd_result_cost(result));
    shardd_result_free(result);
}

START_TEST(reports_errors) {
    assert_error(partition_mlp(&(shardd_options){.hardware = "h101"}), "unknown_hardware", 0);
    assert_error(partition_mlp(&(shardd_options){.memory_limit_bytes = 1000}), "memory_limit", 0);
    Str module = read_file("tests/data/api/no_mesh.mlir");
    assert_error(shardd_propagate(module.data, module.size, NULL), "unknown_mesh", 1);
}
END_TEST

SUITE(library) {
    tcase_add_test(tests, propagates_on_the_callers_mesh);
    tcase_add_test(tests, partitions);
    tcase_add_test(tests, passes_on_warnings);
    tcase_add_test(tests, reports_errors);
}

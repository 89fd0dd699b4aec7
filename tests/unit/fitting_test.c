// How the partitioner weighs memory and traffic against time, and what it gives up when the fastest does not fit.
#include "tests/unit/harness.h"

#include "core/import/import.h"
#include "core/partition/partition.h"
#include "core/text/text.h"

enum { WEIGHT_BYTES = 64 * 64 * 4 };

// A weight is asked for whole at each end of a long program, in the middle of which the most memory is in use.
static Str far_apart_uses(void) {
    enum { STEPS = 400 };
    const char *gather = "%%held%1$d = sdy.sharding_constraint %%w <@mesh, [{\"x\"}, {}]> : !w\n"
                         "%%whole%1$d = sdy.sharding_constraint %%held%1$d <@mesh, [{}, {}]> : !w\n";
    Buffer text = {.arena = cx->arena};
    buffer_format(&text, "!w = tensor<64x64xf32>\n!x = tensor<4x64xf32>\n!wide = tensor<4x64x512xf32>\n"
                         "sdy.mesh @mesh = <[\"x\"=4]>\n"
                         "func.func @main(%%w: !w {sdy.sharding = #sdy.sharding<@mesh, [{\"x\"}, {}]>},\n"
                         "  %%x: !x {sdy.sharding = #sdy.sharding<@mesh, [{\"x\"}, {}]>}) -> !x {\n");
    buffer_format(&text, gather, 0);
    buffer_format(&text, "%%y = stablehlo.dot %%x, %%whole0 : (!x, !w) -> !x\n"
                         "%%wide = stablehlo.broadcast_in_dim %%y, dims = [0, 1] : (!x) -> !wide\n"
                         "%%h0 = stablehlo.dot_general %%wide, %%wide, batching_dims = [0, 1] x [0, 1],\n"
                         "  contracting_dims = [2] x [2] : (!wide, !wide) -> !x\n");
    for (int i = 0; i < STEPS; i++)
        buffer_format(&text, "%%h%d = stablehlo.tanh %%h%d : !x\n", i + 1, i);
    buffer_format(&text, gather, 1);
    buffer_format(&text, "%%z = stablehlo.dot %%h%d, %%whole1 : (!x, !w) -> !x\nreturn %%z : !x\n}\n", STEPS);
    return buffer_str(&text);
}

static Partition partition_on(Str text, Hardware hardware) {
    Graph *graph = import_module(cx, text_read(cx, text, NULL));
    trip_counts_mark(graph, NULL, 0);
    CostOptions options = {.hardware = hardware};
    CostModel *model = cost_model_new(cx, &options, graph);
    Rules *rules = rules_new(cx);
    return partition(partitioner_new(cx, graph, rules, model, (PartitionerSetup){0}),
                     propagate(propagator_new(cx, graph, rules), (PropagateOptions){0}),
                     (PartitionOptions){.memory_bytes = hardware.memory_bytes});
}

static Totals totals_on(Str text, Hardware hardware) {
    return partition_on(text, hardware).schedule->totals;
}

static Totals totals_within(Str text, double memory_bytes) {
    return totals_on(
        text, (Hardware){.flops_per_second = 1e6, .memory_bytes = memory_bytes, .link = {.bytes_per_second = 1}});
}

static Totals totals_on_h100(const char *name) {
    size_t index = 0;
    while (strcmp(hardware_profile(index)->name, "h100") != 0)
        index++;
    return totals_on(read_file(arena_format(cx->arena, "tests/data/programs/%s.mlir", name).data),
                     *hardware_profile(index));
}

START_TEST(equal_constraints_share_a_gather_unless_memory_is_short) {
    Totals roomy = totals_within(far_apart_uses(), 1e9),
           tight = totals_within(far_apart_uses(), roomy.peak_memory_bytes - 1);
    ck_assert_double_eq(roomy.bytes_sent, 0.75 * WEIGHT_BYTES);
    ck_assert_double_eq(tight.bytes_sent, 2 * 0.75 * WEIGHT_BYTES);
    ck_assert(tight.fits);
}
END_TEST

START_TEST(as_many_gathers_stay_out_of_a_loop_as_fit) {
    enum { TRIPS = 10 };
    Str text = read_file("tests/data/programs/weights_in_loop.mlir");
    Totals roomy = totals_within(text, 1e9), tight = totals_within(text, roomy.peak_memory_bytes - 2 * WEIGHT_BYTES);
    ck_assert_double_eq(roomy.bytes_sent, 4 * 0.75 * WEIGHT_BYTES);
    ck_assert(tight.bytes_sent > roomy.bytes_sent && tight.bytes_sent < TRIPS * roomy.bytes_sent);
    ck_assert(tight.fits);
}
END_TEST

START_TEST(a_stack_is_gathered_layer_by_layer_if_it_must_be) {
    Str text = read_file("tests/data/programs/stacked_weights.mlir");
    Totals roomy = totals_within(text, 1e9), tight = totals_within(text, roomy.peak_memory_bytes - WEIGHT_BYTES);
    ck_assert(tight.fits);
    ck_assert_double_le(tight.bytes_sent, 1.25 * roomy.bytes_sent);
}
END_TEST

// Gathering on every trip adds 2% to the step on the fast links, and 20% on the slow.
START_TEST(more_memory_must_buy_time_in_proportion) {
    Str text = read_file("tests/data/programs/weights_in_loop.mlir");
    Hardware fast = {.flops_per_second = 1e6, .link = {.bytes_per_second = 1e6}, .overlaps = true, .interference = 1};
    Hardware slow = fast;
    slow.link.bytes_per_second = 1e5;
    ck_assert_double_eq(totals_on(text, fast).bytes_sent, 10 * 4 * 0.75 * WEIGHT_BYTES);
    ck_assert_double_eq(totals_on(text, slow).bytes_sent, 4 * 0.75 * WEIGHT_BYTES);
}
END_TEST

START_TEST(zeros_that_are_updated_are_made_in_shards) {
    ck_assert_double_lt(totals_on_h100("scatter_into_zeros").peak_memory_bytes, 1024 * 65536 * 4 / 2.0);
}
END_TEST

START_TEST(latency_does_not_make_a_top_k_gather_its_rows) {
    ck_assert_double_le(totals_on_h100("best_of_long_rows").bytes_sent, 7 * 16 * 5 * (4 + 4));
}
END_TEST

START_TEST(sums_are_finished_in_the_loop_before_they_are_widened) {
    ck_assert_double_eq(totals_on_h100("widened_sums_in_loop").bytes_sent, 16 * 1.75 * 1536 * 1536 * 2);
}
END_TEST

START_TEST(a_sum_is_scattered_as_soon_as_it_is_made) {
    ck_assert_double_lt(totals_within(read_file("tests/data/programs/late_updates.mlir"), 1e9).peak_memory_bytes,
                        3 * WEIGHT_BYTES);
}
END_TEST

START_TEST(one_latency_does_not_pay_for_holding_a_gather_across_a_barrier) {
    Str text = read_file("tests/data/programs/recomputed_layer.mlir");
    Hardware hardware = {.flops_per_second = 1e14, .link = {.bytes_per_second = 1e11, .latency_seconds = 1e-6}};
    const Graph *graph = partition_on(text, hardware).program->graph;
    int gathers = 0;
    FOR_EACH (op, graph->ops)
        if (op->opcode == OP_ALL_GATHER) {
            ck_assert_uint_eq(graph_type(graph, op->first_result)->element->bits, 16);
            gathers++;
        }
    ck_assert_int_ge(gathers, 2);
}
END_TEST

// Each layer gathers a large weight as propagated, but moving the small activations sends less.
static double bytes_sent_by_layers(int count) {
    Buffer text = {.arena = cx->arena};
    buffer_format(&text, "!w = tensor<256x256xf32>\n!x = tensor<8x256xf32>\nsdy.mesh @mesh = <[\"x\"=4, \"y\"=2]>\n"
                         "func.func @main(%%w: !w {sdy.sharding = #sdy.sharding<@mesh, [{\"x\"}, {\"y\"}]>},\n"
                         "  %%h0: !x {sdy.sharding = #sdy.sharding<@mesh, [{\"x\"}, {}]>}) -> !x {\n"
                         "%%w0 = stablehlo.tanh %%w : !w\n");
    for (int i = 0; i < count; i++)
        buffer_format(
            &text,
            "%%w%2$d = stablehlo.tanh %%w%1$d : !w\n%%y%1$d = stablehlo.dot %%h%1$d, %%w%2$d : (!x, !w) -> !x\n"
            "%%h%2$d = stablehlo.tanh %%y%1$d : !x\n",
            i, i + 1);
    buffer_format(&text, "return %%h%d : !x\n}\n", count);
    return totals_within(buffer_str(&text), 0).bytes_sent;
}

START_TEST(a_layer_sends_no_more_in_a_large_graph_than_in_a_small_one) {
    double few = bytes_sent_by_layers(10) / 10, gather = 3 * 64 * 128 * 4;
    ck_assert_double_lt(few, gather / 10);
    ck_assert_double_le(bytes_sent_by_layers(20000) / 20000, 1.02 * few); // the first layer is cheaper
}
END_TEST

SUITE(fitting) {
    tcase_add_test(tests, a_layer_sends_no_more_in_a_large_graph_than_in_a_small_one);
    tcase_add_test(tests, a_sum_is_scattered_as_soon_as_it_is_made);
    tcase_add_test(tests, one_latency_does_not_pay_for_holding_a_gather_across_a_barrier);
    tcase_add_test(tests, more_memory_must_buy_time_in_proportion);
    tcase_add_test(tests, zeros_that_are_updated_are_made_in_shards);
    tcase_add_test(tests, latency_does_not_make_a_top_k_gather_its_rows);
    tcase_add_test(tests, sums_are_finished_in_the_loop_before_they_are_widened);
    tcase_add_test(tests, a_stack_is_gathered_layer_by_layer_if_it_must_be);
    tcase_add_test(tests, as_many_gathers_stay_out_of_a_loop_as_fit);
    tcase_add_test(tests, equal_constraints_share_a_gather_unless_memory_is_short);
}

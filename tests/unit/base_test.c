#include "core/base/buffer.h"
#include "core/ir/sharding.h"
#include "tests/unit/harness.h"

START_TEST(vectors_keep_their_items_as_they_grow) {
    VEC(uint32_t) first = {0}, second = {0};
    for (uint32_t i = 0; i < 100000; i++) {
        VEC_PUSH(cx->arena, first, i);
        VEC_PUSH(cx->arena, second, 2 * i);
    }
    uint64_t sum = 0;
    for (uint32_t i = 0; i < first.count; i++)
        sum += second.items[i] - first.items[i];
    ck_assert_uint_eq(sum, 4999950000);
}
END_TEST

static void allocate_too_much(Context *context, void *count) {
    arena_alloc(arena_open(context), *(size_t *)count, 8);
}

START_TEST(memory_past_the_limit_fails_the_job) {
    size_t counts[] = {1 << 20, SIZE_MAX / 8, SIZE_MAX};
    cx->limits.memory_bytes = 1 << 20;
    ck_assert(!context_run(cx, allocate_too_much, &counts[_i]));
    ck_assert_str_eq(cx->fault.code, "memory_limit");
}
END_TEST

START_TEST(closing_an_arena_returns_its_memory) {
    Arena *scratch = arena_open(cx);
    arena_alloc(scratch, 1, 1 << 20);
    arena_alloc(scratch, 1, 10);
    arena_close(scratch);
    ck_assert_uint_eq(cx->bytes_held, 0);
    ck_assert_uint_gt(cx->most_bytes_held, 1 << 20);
}
END_TEST

START_TEST(a_cleared_arena_keeps_one_block_and_gives_zeros_again) {
    Arena *scratch = arena_open(cx);
    char *first = memset(arena_alloc(scratch, 1, 64), 1, 64);
    size_t one_block = cx->bytes_held;
    arena_alloc(scratch, 1, 1 << 20);
    arena_clear(scratch);
    ck_assert_uint_eq(cx->bytes_held, one_block);
    ck_assert_ptr_eq(arena_alloc(scratch, 1, 64), first);
    ck_assert_int_eq(first[63], 0);
    arena_free(scratch);
    ck_assert_uint_eq(cx->bytes_held, 0);
}
END_TEST

START_TEST(buffers_write_integers_and_escape_strings) {
    Buffer out = {.arena = cx->arena};
    buffer_add_int(&out, INT64_MIN);
    buffer_add_quoted(&out, STR("a\"\n"));
    assert_str(buffer_str(&out), "-9223372036854775808\"a\\22\\0A\"");
}
END_TEST

START_TEST(numbers_of_every_length_are_written_as_printf_does) {
    for (uint64_t number = 0; number <= UINT32_MAX; number += number < 11000 ? 1 : number / 997) {
        Buffer out = {.arena = cx->arena};
        buffer_add_u32(&out, (uint32_t)number);
        assert_str(buffer_str(&out), arena_format(cx->arena, "%llu", (unsigned long long)number).data);
    }
}
END_TEST

START_TEST(sub_axes_pick_the_right_shard) {
    const Mesh *mesh = mesh_intern(cx, STR("m"), (MeshAxis[]){{STR("x"), 4}, {STR("y"), 3}}, 2, (Ints){0}, NOWHERE);
    Axes axes = {(AxisRef[]){{1, 1, 3}, {0, 2, 2}}, 2};
    ck_assert_int_eq(axes_index_at(mesh, axes, 11), 5);
    ck_assert_int_eq(axes_index_at(mesh, axes, 7), 2);
    const Sharding *sharding = sharding_with_dim(cx, sharding_replicated(cx, mesh, 2), 1, axes);
    const Type *type = type_tensor(cx, element_named(cx, STR("f32")), INTS(5, 13));
    assert_str(sharding_local_type(cx, sharding, type)->text, "tensor<5x3xf32>");
    assert_str(sharding_describe(cx->arena, sharding), "[{}, {\"y\", \"x\":(2)2}]");
}
END_TEST

SUITE(base) {
    tcase_add_test(tests, vectors_keep_their_items_as_they_grow);
    tcase_add_loop_test(tests, memory_past_the_limit_fails_the_job, 0, 3);
    tcase_add_test(tests, closing_an_arena_returns_its_memory);
    tcase_add_test(tests, a_cleared_arena_keeps_one_block_and_gives_zeros_again);
    tcase_add_test(tests, buffers_write_integers_and_escape_strings);
    tcase_add_test(tests, numbers_of_every_length_are_written_as_printf_does);
    tcase_add_test(tests, sub_axes_pick_the_right_shard);
}

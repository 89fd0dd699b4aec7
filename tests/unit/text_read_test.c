// The module reader. Cases are in tests/data/text, several to a file with "// -----" between them.
#include "core/text/text.h"
#include "tests/unit/harness.h"

#define DATA "tests/data/text/"

static Str next_case(Str *rest) {
    return take_until(rest, STR("// -----\n"));
}

static const char *written(const Graph *graph) {
    Buffer out = {.arena = cx->arena};
    text_write(&out, graph, NULL);
    return buffer_str(&out).data;
}

static void assert_same_module(Str text, Str other) {
    const Graph *a = text_read(cx, text, NULL), *b = text_read(cx, other, NULL);
    ck_assert_uint_eq(a->ops.count, b->ops.count);
    for (OpId id = 0; id < a->ops.count; id++) {
        const Op *op = graph_op(a, id), *twin = graph_op(b, id);
        ck_assert_msg(op->opcode == twin->opcode &&
                          (op->attrs == twin->attrs || attrs_find(op->attrs, KEY_SHARDING_RULE)),
                      "%s on line %u differs", op_name(op).data, op->line);
    }
    ck_assert_msg(strcmp(written(a), written(b)) == 0, "%.1500s\nis not\n%.1500s", written(a), written(b));
}

static void read_module(Context *context, void *text) {
    text_read(context, *(const Str *)text, NULL);
}

static const Fault *refusal(Str text) {
    ck_assert_msg(!context_run(cx, read_module, &text), "accepted: %.*s", STR_ARG(text));
    return &cx->fault;
}

START_TEST(pretty_and_generic_forms_agree) {
    Str pretty = read_file(DATA "forms.mlir"), generic = read_file(DATA "forms.generic.mlir");
    while (pretty.size || generic.size)
        assert_same_module(next_case(&pretty), next_case(&generic));
}
END_TEST

START_TEST(what_is_written_reads_back) {
    for (Str rest = read_file(DATA "forms.mlir"); rest.size;) {
        Str text = next_case(&rest);
        assert_same_module(text, str_from(written(text_read(cx, text, NULL))));
    }
}
END_TEST

START_TEST(other_spellings_mean_the_same) {
    for (Str rest = read_file(DATA "spellings.mlir"); rest.size;) {
        Str pair = next_case(&rest), first = take_until(&pair, STR("// means\n"));
        assert_same_module(first, pair);
    }
}
END_TEST

START_TEST(a_byte_order_mark_crlf_and_comments_change_nothing) {
    for (Str rest = read_file(DATA "forms.mlir"); rest.size;) {
        Str text = next_case(&rest);
        Buffer saved = {.arena = cx->arena};
        buffer_add_text(&saved, "\xEF\xBB\xBF");
        for (Str lines = text; lines.size; buffer_add_text(&saved, " // \" } caf\xC3\xA9\r\n"))
            buffer_add(&saved, take_until(&lines, STR("\n")));
        assert_same_module(text, buffer_str(&saved));
    }
}
END_TEST

// Each case starts with "// line:column code: part of the message".
START_TEST(bad_modules_are_refused_at_their_place) {
    for (Str rest = read_file(DATA "refused.mlir"); rest.size;) {
        Str text = next_case(&rest), lines = text, head = take_until(&lines, STR("\n"));
        const Fault *fault = refusal(text);
        Str start = arena_format(cx->arena, "// %u:%u %s: ", fault->place.line, fault->place.column, fault->code);
        ck_assert_msg(str_starts_with(head, start) &&
                          memmem(fault->detail, strlen(fault->detail), head.data + start.size, head.size - start.size),
                      "wanted %.*s\ngot    %s%s", STR_ARG(head), start.data, fault->detail);
    }
}
END_TEST

START_TEST(text_cut_anywhere_is_refused_with_a_place) {
    Str rest = read_file(DATA "forms.generic.mlir");
    for (uint64_t seed = 1; rest.size;) {
        Str text = next_case(&rest);
        for (size_t size = 0; size < text.size - 1; size += 1 + random_below(&seed, 24))
            ck_assert_uint_gt(refusal((Str){arena_copy(cx->arena, text.data, size, 1), size})->place.line, 0);
    }
}
END_TEST

START_TEST(other_formats_are_named) {
    ck_assert_str_eq(refusal(STR("ML\xEFR\x0DStableHLO_v1"))->code, "mlir_bytecode");
    const Str CASES[][2] = {{STR("\xFF\xFEm\0o\0"), STR("UTF-16")},
                            {STR("m\0o\0d\0"), STR("UTF-16")},
                            {STR("\0m\0o\0d"), STR("UTF-16")},
                            {STR("\x08\x0A\x12\x07pytorch"), STR("ONNX")},
                            {STR("PK\x03\x04\0\0\x08\x08"), STR(".pt2")},
                            {STR("\n\x05jit_f\x12\x06main.4"), STR(".hlo.pb")},
                            {STR("\x1F\x8B\x08\0"), STR("gzip")},
                            {STR("0\0\0\0(\0ML\xEFR"), STR("jax.export.deserialize")}};
    for (size_t i = 0; i < COUNT_OF(CASES); i++)
        ck_assert_msg(strstr(refusal(CASES[i][0])->detail, CASES[i][1].data), "%s", cx->fault.detail);
    ck_assert_ptr_nonnull(strstr(refusal(STR(" // nothing\n"))->detail, "empty"));
}
END_TEST

static Str repeated(const char *before, const char *part, int count, const char *after) {
    Buffer text = {.arena = cx->arena};
    buffer_add_text(&text, before);
    for (int i = 0; i < count; i++)
        buffer_add_text(&text, part);
    buffer_add_text(&text, after);
    return buffer_str(&text);
}

START_TEST(deep_nesting_meets_the_limit) {
    static const char *const CASES[][2] = {{"#a = ", "["},
                                           {"#a = ", "{a = "},
                                           {"#a = #my.thing", "<"},
                                           {"#a = loc(", "\"a\"("},
                                           {"func.func @main(%a: ", "tuple<"},
                                           {"func.func @main(%a: tensor<", "complex<"},
                                           {"func.func @main() {", "\"my.op\"() ({"}};
    for (size_t i = 0; i < COUNT_OF(CASES); i++)
        ck_assert_str_eq(refusal(repeated(CASES[i][0], CASES[i][1], 100000, ""))->code, "nesting_limit");
}
END_TEST

START_TEST(aliases_cannot_multiply_without_bound) {
    Buffer text = {.arena = cx->arena};
    buffer_add_text(&text, "#a0 = \"some text\"\n");
    for (int i = 1; i < 60; i++)
        buffer_format(&text, "#a%d = [#a%d, #a%d]\n", i, i - 1, i - 1);
    ck_assert_str_eq(refusal(buffer_str(&text))->code, "alias_limit");
}
END_TEST

START_TEST(large_constants_and_resources_stay_in_the_request) {
    Str text = repeated("func.func @main() {\n%0 = stablehlo.constant dense<\"0x", "0000803F", 5000,
                        "\"> : tensor<5000xf32>\nreturn\n}\n{-# dialect_resources: {builtin: {w: \"0x04\"}} #-}\n");
    const Graph *graph = text_read(cx, text, NULL);
    Str value = attrs_text(graph_op(graph, 0)->attrs, KEY_VALUE);
    ck_assert_ptr_eq(value.data, strstr(text.data, "dense<"));
    ck_assert_uint_eq(value.size, 8 * 5000 + strlen("dense<\"0x\">"));
    ck_assert_uint_eq(graph_op(graph, 1)->line, 3);
    assert_str(graph->resources, "{-# dialect_resources: {builtin: {w: \"0x04\"}} #-}");
}
END_TEST

static void assert_source(const Source *source, const char *expected) {
    assert_str(arena_format(cx->arena, "%.*s|%.*s|%.*s:%u", STR_ARG(source->name), STR_ARG(source->scope),
                            STR_ARG(source->file), source->line),
               expected);
}

START_TEST(locations_give_names_scopes_and_the_users_line) {
    const Graph *graph = text_read(cx, read_file(DATA "locations.mlir"), NULL);
    const Function *entry = graph_entry(graph);
    assert_source(entry->arguments[0].source, "params['w']||:0");
    assert_source(entry->arguments[1].source, "x\"||:0");
    ck_assert_ptr_null(entry->arguments[2].source);
    assert_source(entry->results[0].source, "result['loss']||:0");
    assert_source(graph_op(graph, 0)->source, "|jit(step)/mlp/add|model.py:12");
    assert_source(graph_op(graph, 1)->source, "|jit(step)/head/add|train.py:90");
    assert_source(graph_op(graph, 2)->source, "||fused.py:3");
    ck_assert_ptr_null(graph_op(graph, 3)->source);
}
END_TEST

START_TEST(the_requests_mesh_defines_its_symbol) {
    const Mesh *mesh = mesh_intern(cx, STR("mesh"), &(MeshAxis){STR("x"), 8}, 1, (Ints){0}, NOWHERE);
    const char *function =
        "func.func @main(%a: tensor<8xf32> {sdy.sharding = #sdy.sharding<@mesh, [{\"x\"}]>}) {return}";
    for (int declared = 0; declared < 2; declared++) {
        const Graph *graph = text_read(cx, repeated("", "sdy.mesh @mesh = <[\"x\"=2]>\n", declared, function), mesh);
        ck_assert_uint_eq(graph->meshes.count, 1);
        ck_assert_ptr_eq(graph->meshes.items[0], mesh);
        ck_assert_ptr_eq(graph_value(graph, 0)->sharding->mesh, mesh);
    }
}
END_TEST

START_TEST(an_unknown_op_keeps_its_name_and_attributes) {
    const Graph *graph =
        text_read(cx, STR("func.func @main() {\n\"my.op\"() <{dimension = 2 : i8}> : () -> ()\nreturn}"), NULL);
    const Op *op = graph_op(graph, 0);
    assert_str(op_name(op), "my.op");
    assert_str(attrs_find_other(op->attrs, "dimension")->text, "2 : i8");
}
END_TEST

START_TEST(a_rule_reads_alone) {
    const Rule *rule = text_read_rule(cx, STR("([ij, k])->([k]) {i=2, j=4, k=8} reduction={i, j}"), NOWHERE);
    ck_assert_uint_eq(rule->factor_count, 3);
    ck_assert_uint_eq(rule->tensors[0].dims[0].count, 2);
    ck_assert_uint_eq(rule->tensors[1].dims[0].items[0], 2);
    ck_assert(rule->factors[1].size == 4 && rule->factors[1].kind == FACTOR_REDUCTION);
    rule = text_read_rule(cx, STR("#sdy.op_sharding_rule<([zz_2])->([]), custom>"), NOWHERE);
    ck_assert(rule->custom && rule->tensors[0].dims[0].items[1] == 19);
}
END_TEST

// By the third round, the reader expects what followed in the second, and the writer has a pattern for it.
static Str after_two_rounds(const char *last_op) {
    return arena_format(cx->arena,
                        "func.func @main(%%arg1: tensor<2xf32>, %%arg01: tensor<2xf32>, %%c_1: tensor<2xi32>) {\n"
                        "  %%1 = stablehlo.negate %%arg1 : tensor<2xf32>\n"
                        "  %%2 = stablehlo.log %%1 : tensor<2xf32>\n"
                        "  %%3 = stablehlo.negate %%2 : tensor<2xf32>\n"
                        "  %%4 = stablehlo.log %%3 : tensor<2xf32>\n"
                        "  %%5 = stablehlo.negate %%4 : tensor<2xf32>\n"
                        "  %s\n  return\n}\n",
                        last_op);
}

START_TEST(an_op_that_breaks_a_models_rhythm_is_read_for_itself) {
    const Graph *graph = text_read(cx, after_two_rounds("%6 = stablehlo.log_plus_one %arg01 : tensor<2xf32>"), NULL);
    ck_assert(strstr(written(graph), "%7 = stablehlo.negate %6 : tensor<2xf32>\n"
                                     "    %8 = stablehlo.log_plus_one %arg1 : tensor<2xf32>\n"));
    static const char *const WRONG[] = {
        "%6 = stablehlo.log %c_1 : tensor<2xf32>",   "%6 = stablehlo.log %c_1 : tensor<2xi32>",
        "%6 = stablehlo.log %5, %5 : tensor<2xf32>", "%5 = stablehlo.log %5 : tensor<2xf32>",
        "%6 = stablehlo.log %05 : tensor<2xf32>",    "%6 = stablehlo.log %cst_1 : tensor<2xf32>"};
    for (size_t i = 0; i < COUNT_OF(WRONG); i++)
        ck_assert_uint_eq(refusal(after_two_rounds(WRONG[i]))->place.line, 7);
}
END_TEST

// Long strings are searched in blocks of 4,096 bytes.
START_TEST(an_escape_may_lie_across_two_blocks_of_a_string) {
    for (int before = 4090; before < 4100; before++) {
        const char *form = "func.func @main() {\n\"a.b\"() {text = \"%0*d%s%05000d\"} : () -> ()\nreturn\n}\n";
        Str text = arena_format(cx->arena, form, before, 0, "\\\"\\\\", 0);
        ck_assert(strstr(written(text_read(cx, text, NULL)),
                         arena_format(cx->arena, "\"%0*d\\\"\\\\%05000d\"", before, 0, 0).data));
        ck_assert_uint_eq(refusal(arena_format(cx->arena, form, before, 0, "\n", 0))->place.line, 2);
        ck_assert_uint_eq(refusal(arena_format(cx->arena, form, before, 0, "\\q", 0))->place.line, 2);
    }
}
END_TEST

START_TEST(long_lists_of_devices_are_written_once) {
    Buffer text = {.arena = cx->arena};
    buffer_add_text(&text, "func.func @main(%x: tensor<f32>) {\n");
    for (int op = 0; op < 4; op++) {
        buffer_format(&text, "%%%d = \"stablehlo.collective_permute\"(%%x) {source_target_pairs = dense<[", op);
        for (int device = 0; device < 256; device++)
            buffer_format(&text, "%s[%d, %d]", device ? ", " : "", device, (device + 1 + op % 2) % 256);
        buffer_add_text(&text, "]> : tensor<256x2xi64>} : (tensor<f32>) -> tensor<f32>\n");
    }
    buffer_add_text(&text, "return\n}\n");
    const char *module = written(text_read(cx, buffer_str(&text), NULL));
    ck_assert(strstr(module, "\n#devices1 = ") && !strstr(module, "#devices2"));
    assert_same_module(buffer_str(&text), str_from(module));
}
END_TEST

SUITE(text_read) {
    tcase_add_test(tests, an_escape_may_lie_across_two_blocks_of_a_string);
    tcase_add_test(tests, long_lists_of_devices_are_written_once);
    tcase_add_test(tests, an_op_that_breaks_a_models_rhythm_is_read_for_itself);
    tcase_add_test(tests, pretty_and_generic_forms_agree);
    tcase_add_test(tests, what_is_written_reads_back);
    tcase_add_test(tests, other_spellings_mean_the_same);
    tcase_add_test(tests, a_byte_order_mark_crlf_and_comments_change_nothing);
    tcase_add_test(tests, bad_modules_are_refused_at_their_place);
    tcase_add_test(tests, text_cut_anywhere_is_refused_with_a_place);
    tcase_add_test(tests, other_formats_are_named);
    tcase_add_test(tests, deep_nesting_meets_the_limit);
    tcase_add_test(tests, aliases_cannot_multiply_without_bound);
    tcase_add_test(tests, large_constants_and_resources_stay_in_the_request);
    tcase_add_test(tests, locations_give_names_scopes_and_the_users_line);
    tcase_add_test(tests, the_requests_mesh_defines_its_symbol);
    tcase_add_test(tests, an_unknown_op_keeps_its_name_and_attributes);
    tcase_add_test(tests, a_rule_reads_alone);
}

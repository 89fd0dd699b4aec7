// Models repeat their layers, which the reader and the forms make use of. No result may depend on that.
#include "core/ir/forms.h"
#include "core/ir/signature.h"
#include "core/text/text.h"
#include "tests/unit/harness.h"
#include "tests/unit/support/random_sharding.h"

// In a layer's text, $ stands for its number and ~ for that of the layer before.
static const char LAYER[] =
    "  %cst_$ = stablehlo.constant dense<0.0> : tensor<f32>\n"
    "  %1$ = stablehlo.negate %8~ : tensor<2x2xf32>\n"
    "  %2$ = stablehlo.add %1$, %arg0 {sdy.sharding = #sdy.sharding_per_value<[<@m, [{\"x\"}, {}]>]>}"
    " : tensor<2x2xf32> loc(#loc1)\n"
    "  %3$:2 = stablehlo.optimization_barrier %2$, %arg1 : tensor<2x2xf32>, tensor<2x2xi32>\n"
    "  %4$ = stablehlo.convert %3$#1 : (tensor<2x2xi32>) -> tensor<2x2xf32> loc(#loc2)\n"
    "  %5$ = stablehlo.reduce(%4$ init: %cst_$) applies stablehlo.add across dimensions = [1]"
    " : (tensor<2x2xf32>, tensor<f32>) -> tensor<2xf32>\n"
    "  %6$ = stablehlo.reduce(%4$ init: %cst_$) applies stablehlo.maximum across dimensions = [1]"
    " : (tensor<2x2xf32>, tensor<f32>) -> tensor<2xf32>\n"
    "  %7$ = stablehlo.broadcast_in_dim %5$, dims = [1] : (tensor<2xf32>) -> tensor<2x2xf32>\n"
    "  %8$ = stablehlo.subtract %7$, %3$#0 : tensor<2x2xf32>\n";

static Str layers(void) {
    Buffer text = {.arena = cx->arena};
    buffer_add_text(&text, "#loc1 = loc(\"a.py\":1:2)\n#loc2 = loc(\"b.py\":3:4)\nsdy.mesh @m = <[\"x\"=2]>\n"
                           "func.func @main(%arg0: tensor<2x2xf32>, %arg1: tensor<2x2xi32>) {\n"
                           "  %80 = stablehlo.negate %arg0 : tensor<2x2xf32>\n");
    for (int layer = 1; layer <= 12; layer++)
        for (const char *c = LAYER; *c; c++)
            if (*c == '$' || *c == '~')
                buffer_add_int(&text, layer - (*c == '~'));
            else
                buffer_add(&text, (Str){c, 1});
    buffer_add_text(&text, "  return\n}\n");
    return buffer_str(&text);
}

// A slip of the hand, most often in a value's name.
static Str edited(uint64_t *seed, Str text) {
    static const char *const TYPED[] = {"", "0", "1", "7", "99999999", "#1", "_", "a", " ", "\n", "%", ", %80"};
    size_t at = text.size / 3 + random_below(seed, (uint32_t)text.size / 2);
    if (random_below(seed, 3))
        at = (size_t)(strchr(text.data + at, '%') - text.data) + random_below(seed, 5);
    return arena_format(cx->arena, "%.*s%s%s", (int)at, text.data, TYPED[random_below(seed, COUNT_OF(TYPED))],
                        text.data + at + random_below(seed, 2));
}

static Str with_line_ends(Str text, const char *line_end) {
    Buffer out = {.arena = cx->arena};
    for (Str rest = text; rest.size; buffer_add_text(&out, line_end))
        buffer_add(&out, take_until(&rest, STR("\n")));
    return buffer_str(&out);
}

// A tab before a location or at a line's end keeps the line from being taken for a repeat.
static Str without_repeats(Str text) {
    Str out = with_line_ends(text, "\t\n");
    for (char *at = (char *)out.data; (at = strstr(at, " loc(")) != NULL;)
        *at = '\t';
    return out;
}

static void describe_module(Context *context, void *state) {
    Str *text = state;
    const Graph *graph = text_read(context, *text, NULL);
    Buffer out = {.arena = context->arena};
    text_write(&out, graph, NULL);
    for (OpId id = 0; id < graph->ops.count; id++) {
        const Op *op = graph_op(graph, id);
        Str name = op->result_count ? graph_value(graph, op->first_result)->name : STR("");
        buffer_format(&out, "%u:%u %.*s %u\n", op->line, op->column, STR_ARG(name), op->source ? op->source->line : 0);
    }
    *text = buffer_str(&out);
}

// The module with its ops' places, or the fault with its place.
static const char *outcome(Str text) {
    if (context_run(cx, describe_module, &text))
        return text.data;
    return arena_format(cx->arena, "%s at %u:%u", cx->fault.code, cx->fault.place.line, cx->fault.place.column).data;
}

static void check_reading(uint64_t seed) {
    Str text = seed % 50 ? edited(&seed, layers()) : layers();
    const char *expected = outcome(without_repeats(text));
    ck_assert_msg(strcmp(outcome(text), expected) == 0, "%.900s\nis not\n%.900s", outcome(text), expected);
    ck_assert(strcmp(outcome(with_line_ends(text, "\r\n")), expected) == 0);
}

START_TEST(a_repeat_is_read_as_any_other_line) {
    ck_assert_ptr_nonnull(strstr(outcome(layers()), "\n113:10 %812 0\n"));
    for_seeds(600, check_reading);
}
END_TEST

START_TEST(a_repeat_past_the_limit_of_ops_has_its_place) {
    for (cx->limits.ops = 60; cx->limits.ops < 75; cx->limits.ops++) {
        const char *expected = outcome(without_repeats(layers()));
        ck_assert_ptr_nonnull(strstr(expected, " at "));
        ck_assert_str_eq(outcome(layers()), expected);
    }
}
END_TEST

static bool have_one_signature(const Graph *graph, OpId a, OpId b) {
    Signature first = {.arena = cx->arena}, second = {.arena = cx->arena};
    signature_start(&first, graph, graph_op(graph, a));
    signature_start(&second, graph, graph_op(graph, b));
    return first.words.count == second.words.count &&
           memcmp(first.words.items, second.words.items, first.words.count * sizeof *first.words.items) == 0;
}

// Most ops keep the rhythm of those before them, and some break it in just one respect.
static void check_forms(uint64_t seed) {
    static const char *const OPS[] = {
        "stablehlo.negate %a : tensor<2x2xf32>",
        "stablehlo.log %a : tensor<2x2xf32>",
        "stablehlo.convert %a : (tensor<2x2xf32>) -> tensor<2x2xf16>",
        "stablehlo.convert %b : (tensor<2x2xi32>) -> tensor<2x2xf16>",
        "stablehlo.convert %b : (tensor<2x2xi32>) -> tensor<2x2xf64>",
        "stablehlo.reverse %a, dims = [0] : tensor<2x2xf32>",
        "stablehlo.reverse %a, dims = [1] : tensor<2x2xf32>",
        "stablehlo.reduce(%a init: %c) applies stablehlo.add across dimensions = [0, 1] : !reduce",
        "stablehlo.reduce(%a init: %c) applies stablehlo.maximum across dimensions = [0, 1] : !reduce"};
    Buffer text = {.arena = cx->arena};
    buffer_add_text(&text, "!reduce = (tensor<2x2xf32>, tensor<f32>) -> tensor<f32>\n"
                           "func.func @main(%a: tensor<2x2xf32>, %b: tensor<2x2xi32>, %c: tensor<f32>) {\n");
    for (uint32_t i = 0; i < 60; i++)
        buffer_format(&text, "%%%u = %s\n", i, OPS[(i + (random_below(&seed, 4) == 0)) % COUNT_OF(OPS)]);
    buffer_add_text(&text, "return\n}\n");
    const Graph *graph = text_read(cx, buffer_str(&text), NULL);
    const Forms *forms = graph_forms(cx->arena, graph);
    bool agrees = true;
    for (OpId a = 0; a < graph->ops.count; a++) {
        agrees &= have_one_signature(graph, a, forms->examples[forms->of_op[a]]);
        for (OpId b = 0; b < a; b++)
            agrees &= (forms->of_op[a] == forms->of_op[b]) == have_one_signature(graph, a, b);
    }
    ck_assert(agrees);
    ck_assert(forms->has_opcode[OP_REVERSE] && !forms->has_opcode[OP_TANH] && !forms->has_effect);
}

START_TEST(ops_share_a_form_just_if_they_share_a_signature) {
    for_seeds(20, check_forms);
}
END_TEST

SUITE(repeats) {
    tcase_add_test(tests, a_repeat_is_read_as_any_other_line);
    tcase_add_test(tests, a_repeat_past_the_limit_of_ops_has_its_place);
    tcase_add_test(tests, ops_share_a_form_just_if_they_share_a_signature);
}

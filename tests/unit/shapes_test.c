// Runs the cases of tests/data/shapes.txt through the module reader, which verifies what it reads.
#include "core/text/text.h"
#include "tests/unit/harness.h"

static void append_expanded(Buffer *out, const char *text) {
    for (const char *at = text; *at; at++) {
        if (strncmp(at, "ADD", 3) == 0) {
            append_expanded(out, "({^bb0(%a: <f32>, %b: <f32>): %c = stablehlo.add %a, %b : <f32> "
                                 "stablehlo.return %c : <f32>})");
            at += 2;
            continue;
        }
        if (*at == '<' && at > text && strchr(" (<", at[-1]))
            buffer_add_text(out, "tensor");
        buffer_add_char(out, *at);
    }
}

static void read_op(Context *context, void *op) {
    Buffer module = {.arena = context->arena};
    append_expanded(&module, "func.func @main(%m: <4x8xf32>, %v: <8xf32>, %q: <4x4xf32>, %s: <f32>, %i: <i32>, "
                             "%p: <i1>, %g: <2xi32>, %e: <2x8x3xf32>, %t: !stablehlo.token) {\n");
    append_expanded(&module, op);
    buffer_add_text(&module, "\nreturn\n}");
    text_read(context, buffer_str(&module), NULL);
}

static void check_case(const char *expected, char *op) {
    bool accepted = context_run(cx, read_op, op);
    const char *outcome = accepted ? "ok" : cx->fault.detail;
    ck_assert_msg(accepted == (strcmp(expected, "ok") == 0) && strstr(outcome, expected), "%s: %s", op, outcome);
    if (!accepted)
        ck_assert_uint_eq(cx->fault.place.line, 2);
}

START_TEST(checks_each_ops_constraints) {
    char *rest = (char *)read_file("tests/data/shapes.txt").data;
    int cases = 0;
    for (char *line; (line = strsep(&rest, "\n"));) {
        char *bar = strstr(line, " | ");
        if (!bar || *line == '/')
            continue;
        *bar = '\0';
        check_case(line, bar + 3);
        cases++;
    }
    ck_assert_int_gt(cases, 0);
}
END_TEST

SUITE(shapes) {
    tcase_add_test(tests, checks_each_ops_constraints);
}

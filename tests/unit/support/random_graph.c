#include "tests/unit/support/random_graph.h"

#include "core/base/buffer.h"
#include "tests/unit/harness.h"

typedef struct {
    int rows, columns;
    bool used;
} Matrix;

typedef struct {
    uint64_t state;
    GraphRecipe recipe;
    VEC(Matrix) values;
    Buffer text, json; // of the ops
} Maker;

static uint32_t below(Maker *maker, uint32_t bound) {
    return random_below(&maker->state, bound);
}

static const char *type_of(Matrix matrix) {
    return arena_format(cx->arena, "tensor<%dx%dxf32>", matrix.rows, matrix.columns).data;
}

static const char *comma(const Buffer *list) {
    return list->size ? ", " : "";
}

static RandomGraph random_sharding(Maker *maker) {
    Buffer axes[3] = {{.arena = cx->arena}, {.arena = cx->arena}, {.arena = cx->arena}}; // the last are replicated
    uint32_t first = below(maker, 3);
    for (uint32_t i = 0; i < 3; i++) {
        uint32_t place = below(maker, 5);
        if (place < 2 || (place == 2 && !axes[2].size))
            buffer_format(&axes[place], "%s\"%c\"", comma(&axes[place]), "xyz"[(first + i) % 3]);
    }
    const char *dims[2], *priorities[2];
    Buffer json_dims = {.arena = cx->arena};
    for (int d = 0; d < 2; d++) {
        const char *separator = comma(&axes[d]), *listed = buffer_str(&axes[d]).data;
        bool open = below(maker, 2), waits = (open || axes[d].size) && !below(maker, 4);
        priorities[d] = waits ? "1" : "null";
        dims[d] =
            arena_format(cx->arena, "{%s%s%s}%s", listed, open ? separator : "", open ? "?" : "", waits ? "p1" : "")
                .data;
        buffer_format(&json_dims, "%s[%s%s%s]", comma(&json_dims), listed, open ? separator : "", open ? "\"?\"" : "");
    }
    const char *replicated = buffer_str(&axes[2]).data;
    return (RandomGraph){arena_format(cx->arena, "<@mesh, [%s, %s]%s%s%s>", dims[0], dims[1],
                                      *replicated ? ", replicated={" : "", replicated, *replicated ? "}" : ""),
                         arena_format(cx->arena, "{\"dims\": [%s], \"replicated\": [%s], \"priorities\": [%s, %s]}",
                                      buffer_str(&json_dims).data, replicated, priorities[0], priorities[1])};
}

// A value with `rows` rows and, unless that is 0, `columns` columns; or NO_ID.
static uint32_t find_partner(Maker *maker, int rows, int columns) {
    uint32_t count = maker->values.count, start = below(maker, count);
    for (uint32_t i = 0; i < count; i++) {
        const Matrix *value = &maker->values.items[(start + i) % count];
        if (value->rows == rows && (!columns || value->columns == columns))
            return (start + i) % count;
    }
    return NO_ID;
}

// `b` may be NO_ID. `syntax` follows the operands in the text, and `fields` in the JSON.
static void add_op(Maker *maker, const char *name, uint32_t a, uint32_t b, Matrix result, Str syntax, Str fields) {
    Matrix *values = maker->values.items;
    uint32_t id = maker->values.count;
    bool is_constraint = strcmp(name, "sharding_constraint") == 0;
    buffer_format(&maker->text, "  %%v%u = %s.%s %%v%u", id, is_constraint ? "sdy" : "stablehlo", name, a);
    buffer_format(&maker->json, "%s{\"name\": \"v%u\", \"op\": \"%s\", \"inputs\": [\"v%u\"", comma(&maker->json), id,
                  name, a);
    values[a].used = true;
    if (b != NO_ID) {
        values[b].used = true;
        buffer_format(&maker->text, ", %%v%u", b);
        buffer_format(&maker->json, ", \"v%u\"", b);
    }
    buffer_format(&maker->text, "%s : ", syntax.data);
    if (!is_constraint)
        buffer_format(&maker->text, "(%s%s%s) -> ", type_of(values[a]), b == NO_ID ? "" : ", ",
                      b == NO_ID ? "" : type_of(values[b]));
    buffer_format(&maker->text, "%s\n", type_of(result));
    buffer_format(&maker->json, "]%s}", fields.data);
    VEC_PUSH(cx->arena, maker->values, (Matrix){result.rows, result.columns, false});
}

static void add_random_op(Maker *maker) {
    uint32_t a = below(maker, maker->values.count), choice = below(maker, 10);
    Matrix m = maker->values.items[a], flipped = {m.columns, m.rows, false};
    uint32_t alike = find_partner(maker, m.rows, m.columns), factor = find_partner(maker, m.columns, 0);
    if (choice < 3 && factor != NO_ID) {
        add_op(maker, "dot_general", a, factor, (Matrix){m.rows, maker->values.items[factor].columns, false},
               STR(", contracting_dims = [1] x [0]"),
               STR(", \"lhs_contracting_dimensions\": [1], \"rhs_contracting_dimensions\": [0]"));
    } else if (choice < 4) {
        add_op(maker, "transpose", a, NO_ID, flipped, STR(", dims = [1, 0]"), STR(", \"permutation\": [1, 0]"));
    } else if (choice == 4) {
        Matrix to = m.rows % 2 ? flipped : (Matrix){m.rows / 2, m.columns * 2, false};
        add_op(maker, "reshape", a, NO_ID, to, STR(""),
               arena_format(cx->arena, ", \"shape\": [%d, %d]", to.rows, to.columns));
    } else if (choice == 5) {
        add_op(maker, "concatenate", a, alike, (Matrix){m.rows * 2, m.columns, false}, STR(", dim = 0"),
               STR(", \"dimension\": 0"));
    } else if (choice == 6 && maker->recipe.annotated) {
        RandomGraph sharding = random_sharding(maker);
        add_op(maker, "sharding_constraint", a, NO_ID, m, arena_format(cx->arena, " %s", sharding.text.data),
               arena_format(cx->arena, ", \"sharding\": %s", sharding.json.data));
    } else if (choice == 7) {
        add_op(maker, "tanh", a, NO_ID, m, STR(""), STR(""));
    } else {
        add_op(maker, "add", a, alike, m, STR(""), STR(""));
    }
}

static RandomGraph add_inputs(Maker *maker) {
    static const int SIZES[] = {12, 24, 24, 6};
    Buffer text = {.arena = cx->arena}, json = {.arena = cx->arena};
    for (uint32_t i = 0; i < maker->recipe.input_count; i++) {
        Matrix input = {.rows = SIZES[below(maker, COUNT_OF(SIZES))]};
        input.columns = SIZES[below(maker, COUNT_OF(SIZES))];
        VEC_PUSH(cx->arena, maker->values, input);
        buffer_format(&text, "%s%%v%u: %s", comma(&text), i, type_of(input));
        buffer_format(&json, "%s{\"name\": \"v%u\", \"shape\": [%d, %d], \"dtype\": \"f32\"", comma(&json), i,
                      input.rows, input.columns);
        if (maker->recipe.annotated && below(maker, 4)) {
            RandomGraph sharding = random_sharding(maker);
            buffer_format(&text, " {sdy.sharding = #sdy.sharding%s}", sharding.text.data);
            buffer_format(&json, ", \"sharding\": %s", sharding.json.data);
        }
        buffer_add_char(&json, '}');
    }
    return (RandomGraph){buffer_str(&text), buffer_str(&json)};
}

RandomGraph random_graph(uint64_t seed, GraphRecipe recipe) {
    Maker maker = {.state = seed, .recipe = recipe, .text = {.arena = cx->arena}, .json = {.arena = cx->arena}};
    RandomGraph inputs = add_inputs(&maker);
    for (uint32_t i = 0; i < recipe.op_count; i++)
        add_random_op(&maker);
    Buffer operands = {.arena = cx->arena}, types = {.arena = cx->arena}, names = {.arena = cx->arena};
    for (uint32_t v = 0; v < maker.values.count; v++) {
        if (maker.values.items[v].used)
            continue;
        buffer_format(&operands, "%s%%v%u", comma(&operands), v);
        buffer_format(&types, "%s%s", comma(&types), type_of(maker.values.items[v]));
        buffer_format(&names, "%s\"v%u\"", comma(&names), v);
    }
    const char *results = buffer_str(&types).data;
    return (RandomGraph){
        arena_format(cx->arena,
                     "sdy.mesh @mesh = <[\"x\"=2, %s]>\nfunc.func @main(%s) -> (%s) {\n%s  return %s : %s\n}\n",
                     recipe.annotated ? "\"y\"=4, \"z\"=3" : "\"y\"=2", inputs.text.data, results,
                     buffer_str(&maker.text).data, buffer_str(&operands).data, results),
        arena_format(cx->arena,
                     "{\"mesh\": {\"axes\": [{\"name\": \"x\", \"size\": 2}, {\"name\": \"y\", \"size\": %s}]},\n"
                     " \"graph\": {\"inputs\": [%s], \"ops\": [%s], \"outputs\": [%s]}}",
                     recipe.annotated ? "4}, {\"name\": \"z\", \"size\": 3" : "2", inputs.json.data,
                     buffer_str(&maker.json).data, buffer_str(&names).data)};
}

// Shardy's sharding rules: ([i, k], [k, j])->([i, j]) {i=8, j=4, k=16} reduction={k}, custom
#include "core/ir/verify_sharding.h"
#include "core/text/read/reader.h"
#include "core/text/text.h"

#define REJECT(s, place, ...) fail((s)->cx, FAULT_INVALID, "invalid_rule", place, __VA_ARGS__)

typedef VEC(TensorFactors) TensorList;
typedef VEC(Factor) FactorList;

// The factor whose name starts `*size` bytes into the word at the cursor. Moves `*size` past it.
static uint32_t next_factor(Scanner *s, size_t *size) {
    enum { MAX_DIGITS = 9 };
    char letter = scan_peek_at(s, (*size)++);
    if (letter < 'i' || letter > 'z')
        scan_expected(s, "factors named i to z, then z_1, z_2 and so on");
    uint32_t factor = (uint32_t)(letter - 'i'), number = 0;
    if (letter != 'z' || scan_peek_at(s, *size) != '_')
        return factor;
    size_t first = *size + 1;
    *size = scan_run(s, first, CHAR_DIGIT);
    if (*size == first || *size - first > MAX_DIGITS || s->cursor.at[first] == '0')
        scan_expected(s, "z_ and then a number from 1 to 999999999, with no leading zero");
    for (size_t i = first; i < *size; i++)
        number = 10 * number + (uint32_t)(s->cursor.at[i] - '0');
    return factor + number;
}

static uint32_t parse_factor(Scanner *s) {
    size_t size = 0;
    uint32_t factor = next_factor(s, &size);
    if (char_is(scan_peek_at(s, size), CHAR_WORD))
        scan_expected(s, "the name of one factor");
    scan_advance(s, size);
    return factor;
}

static DimFactors parse_dim(Scanner *s) {
    VEC(uint32_t) factors = {0};
    size_t size = 0;
    do
        VEC_PUSH(s->cx->lasting, factors, next_factor(s, &size));
    while (char_is(scan_peek_at(s, size), CHAR_WORD));
    scan_advance(s, size);
    return (DimFactors){factors.items, factors.count};
}

static uint32_t parse_tensors(Scanner *s, TensorList *tensors) {
    uint32_t first = tensors->count;
    Place place = scan_place(s);
    SCAN_LIST (s, '(', ')') {
        VEC(DimFactors) dims = {0};
        SCAN_LIST (s, '[', ']')
            VEC_PUSH(s->cx->lasting, dims, parse_dim(s));
        VEC_PUSH(s->cx->lasting, *tensors, (TensorFactors){dims.items, dims.count});
    }
    if (tensors->count == first)
        REJECT(s, place, "a sharding rule needs at least one operand and one result; write [] for a scalar");
    return tensors->count - first;
}

static void parse_sizes(Scanner *s, FactorList *factors) {
    SCAN_LIST (s, '{', '}') {
        Place place = scan_place(s);
        if (parse_factor(s) != factors->count) {
            Buffer name = {.arena = s->cx->arena};
            factor_name_print(&name, factors->count);
            REJECT(s, place, "list the factors' sizes in order, from i; the next is %s", buffer_str(&name).data);
        }
        scan_expect(s, '=');
        int64_t size = scan_integer(s);
        if (size < 0 || size > MAX_ELEMENT_COUNT)
            REJECT(s, place, "a factor's size must be from 0 to 2^56");
        VEC_PUSH(s->cx->lasting, *factors, (Factor){.size = size});
    }
}

// The factors of one kind; or, with FACTOR_PASS_THROUGH, those that are blocked.
static void parse_marked(Scanner *s, FactorList *factors, const char *field, FactorKind kind) {
    if (!scan_accept_field(s, field))
        return;
    uint32_t least = 0;
    SCAN_LIST (s, '{', '}') {
        Place place = scan_place(s);
        uint32_t index = parse_factor(s);
        if (index >= factors->count)
            REJECT(s, place, "%s names a factor that has no size; give it one, or remove it", field);
        if (index < least)
            REJECT(s, place, "list the factors of %s in order, each once", field);
        least = index + 1;
        Factor *factor = &factors->items[index];
        if (kind == FACTOR_PASS_THROUGH)
            factor->blocked = true;
        else if (factor->kind != FACTOR_PASS_THROUGH)
            REJECT(s, place, "a factor can be in only one of reduction, need_replication and permutation");
        else
            factor->kind = kind;
    }
}

const Rule *parse_rule(Scanner *s) {
    Rule *rule = NEW(s->cx->lasting, Rule);
    TensorList tensors = {0};
    FactorList factors = {0};
    rule->operand_count = parse_tensors(s, &tensors);
    scan_expect_text(s, "->");
    rule->result_count = parse_tensors(s, &tensors);
    if (scan_peek(s) == '{')
        parse_sizes(s, &factors);
    parse_marked(s, &factors, "reduction", FACTOR_REDUCTION);
    parse_marked(s, &factors, "need_replication", FACTOR_NEED_REPLICATION);
    parse_marked(s, &factors, "permutation", FACTOR_PERMUTATION);
    parse_marked(s, &factors, "blocked_propagation", FACTOR_PASS_THROUGH);
    if (char_is(scan_peek(s), CHAR_LETTER))
        scan_expected(s, "reduction, need_replication, permutation or blocked_propagation, in that order");
    rule->custom = scan_accept(s, ',');
    if (rule->custom)
        scan_expect_text(s, "custom");
    rule->tensors = tensors.items;
    rule->factors = factors.items;
    rule->factor_count = factors.count;
    return rule;
}

const Rule *text_read_rule(Context *cx, Str text, Place place) {
    Scanner s = scanner_new(cx, text);
    s.fixed_place = &place;
    scan_accept_text(&s, "#sdy.op_sharding_rule");
    bool bracketed = scan_accept(&s, '<');
    const Rule *rule = parse_rule(&s);
    if (bracketed)
        scan_expect(&s, '>');
    if (s.cursor.at != s.end)
        scan_expected(&s, "the end of the rule");
    return rule;
}

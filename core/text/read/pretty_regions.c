// The pretty forms of the ops that have regions.
#include "core/text/read/draft.h"

// (%name = %initial, ...) : types attributes {...} cond {...} do {...}
void parse_while(Reader *r, OpDraft *draft) {
    Scanner *s = r->s;
    OpFacts *facts = &draft->facts;
    ArgumentList arguments = {0};
    SCAN_LIST (s, '(', ')') {
        Place place = scan_place(s);
        VEC_PUSH(r->scratch, arguments, (Argument){.name = scan_name(s, '%', "a %name"), .place = place});
        scan_expect(s, '=');
        parse_operand(r, draft);
    }
    if (arguments.count) {
        scan_expect(s, ':');
        parse_types(r, &facts->operand_types);
    }
    if (facts->operand_types.count != arguments.count)
        REJECT_OP(r, draft, "it has %u operands but %u types", arguments.count, facts->operand_types.count);
    for (uint32_t i = 0; i < arguments.count; i++) {
        arguments.items[i].type = facts->operand_types.items[i];
        VEC_PUSH(r->scratch, facts->result_types, arguments.items[i].type);
    }
    if (scan_accept_text(s, "attributes"))
        parse_op_attributes(r, draft);
    scan_expect_text(s, "cond");
    parse_op_region(r, draft, &arguments);
    scan_expect_text(s, "do");
    parse_op_region(r, draft, &arguments);
}

// (%a init: %x), (%b init: %y) stands for the operands %a, %b, %x, %y.
void parse_reduce_operands(Reader *r, OpDraft *draft) {
    Scanner *s = r->s;
    r->ints.count = 0;
    do {
        scan_expect(s, '(');
        parse_operand(r, draft);
        scan_expect_text(s, "init");
        scan_expect(s, ':');
        VEC_PUSH(r->scratch, r->ints, parse_value(r));
        scan_expect(s, ')');
    } while (scan_accept(s, ',') || scan_peek(s) == '(');
    FOR_EACH (initial, r->ints)
        VEC_PUSH(r->scratch, draft->operands, (ValueId)*initial);
}

RegionId add_combiner(Reader *r, Opcode opcode, ValueId input, Place place) {
    Graph *graph = r->graph;
    const Type *scalar = type_scalar(r->cx, graph_type(graph, input)->element);
    RegionId region = graph_add_region(graph, (const Type *[]){scalar, scalar}, 2);
    ValueId first = graph_region(graph, region)->first_argument;
    Op op = {.opcode = opcode,
             .parent = region,
             .operands = (ValueId[]){first, first + 1},
             .operand_count = 2,
             .result_count = 1,
             .line = place.line,
             .column = place.column};
    OpId combine = graph_add_op(graph, op, &scalar);
    op.opcode = OP_RETURN;
    op.operands[0] = graph_op(graph, combine)->first_result;
    op.operand_count = 1;
    op.result_count = 0;
    graph_add_op(graph, op, NULL);
    return region;
}

// reducer(%a0, %a1) (%b0, %b1) stands for the arguments %a0, %b0, %a1, %b1.
static void parse_reducer(Reader *r, OpDraft *draft) {
    ArgumentList pairs = {0}, arguments = {0};
    scan_expect_text(r->s, "reducer");
    for (uint32_t count = 2; scan_peek(r->s) == '('; count += 2) {
        parse_arguments(r, &pairs);
        if (pairs.count != count)
            REJECT_OP(r, draft, "its reducer's arguments must be in pairs, one pair for each input");
    }
    for (uint32_t side = 0; side < 2; side++)
        for (uint32_t i = side; i < pairs.count; i += 2)
            VEC_PUSH(r->scratch, arguments, pairs.items[i]);
    parse_op_region(r, draft, &arguments);
}

void parse_reduce(Reader *r, OpDraft *draft) {
    Scanner *s = r->s;
    const OpSpelling *applied = scan_accept_text(s, "applies") ? parse_op_spelling(r) : NULL;
    scan_expect_text(s, "across");
    scan_expect_field(s, "dimensions");
    parse_bare_attribute(r, draft, KEY_DIMENSIONS);
    parse_op_attributes(r, draft);
    scan_expect(s, ':');
    parse_function_type(r, &draft->facts.operand_types, &draft->facts.result_types);
    if (applied)
        draft->facts.combiner = applied->opcode;
    else
        parse_reducer(r, draft);
}

void parse_sdy_computation(Reader *r, OpDraft *draft) {
    Scanner *s = r->s;
    if (scan_accept_field(s, "in_shardings"))
        parse_sharding_list(r, draft_shardings(r, draft, &draft->in_shardings));
    if (scan_accept_field(s, "out_shardings"))
        parse_sharding_list(r, draft_shardings(r, draft, &draft->facts.shardings));
    if (draft->opcode == OP_MANUAL_COMPUTATION) {
        scan_expect_field(s, "manual_axes");
        draft_add_attr(r, draft, parse_manual_axes(r));
    }
    ArgumentList arguments = {0};
    parse_arguments(r, &arguments);
    parse_op_region(r, draft, &arguments);
}

// After the inputs: inits (%a) dimension=1 attributes {...} {...}
void parse_scan(Reader *r, OpDraft *draft) {
    uint32_t inputs = draft->operands.count;
    scan_expect_text(r->s, "inits");
    parse_operand_list(r, draft);
    Str segments = arena_format(r->scratch, "array<i32: %u, %u>", inputs, draft->operands.count - inputs);
    draft_add_attr(r, draft, attr_other(r->cx, STR("operandSegmentSizes"), segments));
    scan_expect_field(r->s, "dimension");
    parse_bare_attribute(r, draft, KEY_DIMENSION);
    if (scan_accept_text(r->s, "attributes"))
        parse_op_attributes(r, draft);
    parse_op_region(r, draft, NULL);
}

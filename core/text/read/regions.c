#include "core/text/read/reader.h"

Argument parse_argument(Reader *r) {
    Argument argument = {.place = scan_place(r->s)};
    argument.name = scan_name(r->s, '%', "an argument, as in %name: type");
    scan_expect(r->s, ':');
    argument.type = parse_type(r);
    return argument;
}

void parse_arguments(Reader *r, ArgumentList *arguments) {
    SCAN_LIST (r->s, '(', ')') {
        Argument argument = parse_argument(r);
        argument.source = parse_trailing_location(r);
        VEC_PUSH(r->scratch, *arguments, argument);
    }
}

static void parse_label(Reader *r, ArgumentList *arguments) {
    if (scan_peek(r->s) != '^')
        return;
    scan_name(r->s, '^', "a block's label");
    if (scan_peek(r->s) == '(')
        parse_arguments(r, arguments);
    scan_expect(r->s, ':');
}

static void define_arguments(Reader *r, const ArgumentList *arguments) {
    ValueId id = graph_region(r->graph, r->region)->first_argument;
    FOR_EACH (argument, *arguments) {
        Value *value = &r->graph->values.items[id];
        value->type = argument->type;
        value->name = argument->name;
        names_define(&r->names, value_name_of(argument->name), (Binding){id++, 1, r->region}, argument->place);
    }
}

static bool is_sdy_computation(Opcode opcode) {
    return opcode == OP_MANUAL_COMPUTATION || opcode == OP_NAMED_COMPUTATION;
}

static bool is_isolated(Opcode owner) {
    return owner == OP_FUNC_RETURN || is_sdy_computation(owner) || owner == OP_ASYNC_START || owner == OP_CHLO_SCAN;
}

static Op *last_op(const Reader *r) {
    const Region *region = graph_region(r->graph, r->region);
    return region->ops.count ? &r->graph->ops.items[region->ops.items[region->ops.count - 1]] : NULL;
}

static void require_terminator(Reader *r, Opcode owner, Place end) {
    Opcode wanted = owner == OP_FUNC_RETURN ? OP_FUNC_RETURN : is_sdy_computation(owner) ? OP_SDY_RETURN : OP_RETURN;
    Op *last = last_op(r);
    bool terminated = last && op_family(last) == FAMILY_TERMINATOR;
    if (owner == OP_UNKNOWN && last && (terminated || last->opcode == OP_UNKNOWN))
        return;
    if (!terminated && wanted == OP_SDY_RETURN)
        graph_add_op(r->graph, (Op){.opcode = wanted, .parent = r->region, .line = end.line, .column = end.column},
                     NULL);
    else if (terminated && last->opcode == OP_RETURN && wanted == OP_FUNC_RETURN)
        last->opcode = OP_FUNC_RETURN;
    else if (!terminated || last->opcode != wanted)
        fail(r->cx, FAULT_INVALID, "invalid_region", terminated ? op_place(last) : end, "this region must end with %s",
             OP_INFO[wanted].name.data);
}

static void parse_ops(Reader *r) {
    Scanner *s = r->s;
    parse_repeats(r);
    for (bool has_returned = false; scan_peek(s) != '}';) {
        if (scan_peek(s) == '^')
            fail(r->cx, FAULT_UNSUPPORTED, "unsupported_region", scan_place(s),
                 "a region can have only one block; write branches and loops with stablehlo.case and stablehlo.while");
        if (has_returned)
            scan_expected(s, "'}' after the return");
        has_returned = OP_INFO[parse_op(r)].family == FAMILY_TERMINATOR;
        if (!has_returned)
            parse_repeats(r);
    }
}

RegionId parse_region(Reader *r, Opcode owner, const ArgumentList *arguments, ArgumentList *labelled) {
    ArgumentList unwanted = {0};
    reader_descend(r);
    scan_expect(r->s, '{');
    if (!arguments || !arguments->count) {
        labelled = labelled ? labelled : &unwanted;
        parse_label(r, labelled);
        arguments = labelled;
    }
    RegionId outer = r->region, region = graph_add_region(r->graph, NULL, arguments->count);
    r->region = region;
    NameScope scope = names_open(&r->names, region, is_isolated(owner));
    define_arguments(r, arguments);
    parse_ops(r);
    require_terminator(r, owner, scan_place(r->s));
    scan_expect(r->s, '}');
    names_close(&r->names, scope);
    r->region = outer;
    reader_ascend(r);
    return region;
}

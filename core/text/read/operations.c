// One op: its results' names, its generic form, and its way into the graph.
#include "core/base/nearest.h"
#include "core/ir/verify_sharding.h"
#include "core/text/read/repeats.h"

enum { LONGEST_TAIL = 1024 };

static bool is_sdy_collective(Str name) {
    static const char *const NAMES[] = {
        "sdy.all_gather",         "sdy.all_slice",      "sdy.all_to_all",           "sdy.all_reduce",
        "sdy.collective_permute", "sdy.reduce_scatter", "sdy.sharded_to_unreduced", "sdy.replicated_to_unreduced"};
    for (size_t i = 0; i < COUNT_OF(NAMES); i++)
        if (str_is(name, NAMES[i]))
            return true;
    return false;
}

// The mhlo ops are those that XLA leaves when it turns HLO back into StableHLO.
static Opcode opcode_spelt(Str name) {
    static const struct {
        const char *name;
        Opcode opcode;
    } SYNONYMS[] = {{"return", OP_FUNC_RETURN},
                    {"call", OP_CALL},
                    {"arith.constant", OP_CONSTANT},
                    {"chlo.constant", OP_CONSTANT},
                    {"mhlo.acos", OP_CHLO_ACOS},
                    {"mhlo.acosh", OP_CHLO_ACOSH},
                    {"mhlo.asin", OP_CHLO_ASIN},
                    {"mhlo.asinh", OP_CHLO_ASINH},
                    {"mhlo.atanh", OP_CHLO_ATANH},
                    {"mhlo.cosh", OP_CHLO_COSH},
                    {"mhlo.erf", OP_CHLO_ERF},
                    {"mhlo.mulhi", OP_CHLO_MULHI},
                    {"mhlo.ragged_dot", OP_CHLO_RAGGED_DOT},
                    {"mhlo.return", OP_RETURN},
                    {"mhlo.async_start", OP_CALL},
                    {"mhlo.async_update", OP_ASYNC_DONE},
                    {"mhlo.async_done", OP_ASYNC_DONE},
                    {"mhlo.scan", OP_CHLO_SCAN},
                    {"mhlo.sinh", OP_CHLO_SINH},
                    {"mhlo.topk", OP_CHLO_TOP_K}};
    for (size_t i = 0; i < COUNT_OF(SYNONYMS); i++)
        if (str_is(name, SYNONYMS[i].name))
            return SYNONYMS[i].opcode;
    return opcode_named(name);
}

static OpSpelling *spelling_of(Reader *r, Str name) {
    void **slot = table_slot(r->scratch, &r->op_spellings, name.data, name.size);
    if (*slot)
        return *slot;
    OpSpelling spelling = {.name = name, .is_sdy_collective = is_sdy_collective(name)};
    spelling.opcode = spelling.is_sdy_collective ? OP_RESHARD : opcode_spelt(name);
    r->graph->may_be_legacy |= spelling.opcode == OP_CUSTOM_CALL;
    spelling.is_mhlo = spelling.opcode != OP_UNKNOWN && str_starts_with(name, STR("mhlo."));
    return *slot = COPY_ARRAY(r->scratch, &spelling, 1);
}

OpSpelling *parse_op_spelling(Reader *r) {
    Place place = scan_place(r->s);
    Str word = scan_peek_through(r->s, ' ', LONGEST_CACHED_TEXT); // most names end at a space, which is quick to find
    OpSpelling *spelling = word.size ? table_get(&r->op_spellings, word.data, word.size - 1) : NULL;
    if (spelling && spelling->opcode != OP_UNKNOWN)
        scan_advance(r->s, spelling->name.size);
    else
        spelling = spelling_of(r, scan_word(r->s, "an op, or '}'"));
    if (spelling->opcode != OP_UNKNOWN)
        return spelling;
    Nearest nearest = {.wanted = spelling->name};
    for (int opcode = OP_UNKNOWN + 1; opcode < OPCODE_COUNT; opcode++)
        nearest_offer(&nearest, OP_INFO[opcode].name);
    fail(r->cx, FAULT_UNSUPPORTED, "unknown_op", place,
         "the op %.*s is unknown, so it can be read only in generic form, as from "
         "get_asm(print_generic_op_form=True)%s",
         STR_ARG(spelling->name), nearest_hint(r->scratch, &nearest));
}

ValueId parse_value(Reader *r) {
    Scanner *s = r->s;
    Place place = scan_place(s);
    Str name = scan_name(s, '%', "an operand, as in %name");
    int64_t index = 0;
    if (scan_peek(s) == '#' && char_is(scan_peek_at(s, 1), CHAR_DIGIT)) {
        s->cursor.at++;
        index = scan_integer(s);
    }
    OpDraft *draft = r->draft;
    if (draft->values_read < MOST_REPEATED_OPERANDS)
        draft->value_texts[draft->values_read] = scan_since(s, name.data);
    draft->values_read++;
    return names_resolve(&r->names, value_name_of(name), index, place);
}

void parse_operand(Reader *r, OpDraft *draft) {
    VEC_PUSH(r->scratch, draft->operands, parse_value(r));
}

void parse_operand_list(Reader *r, OpDraft *draft) {
    SCAN_LIST (r->s, '(', ')')
        parse_operand(r, draft);
}

void parse_op_region(Reader *r, OpDraft *draft, const ArgumentList *arguments) {
    if (!draft->inner)
        draft->inner = NEW(r->scratch, OpDraft);
    r->draft = draft->inner;
    VEC_PUSH(r->scratch, draft->regions, parse_region(r, draft->opcode, arguments, NULL));
    r->draft = draft;
}

static void parse_result_names(Reader *r, OpDraft *draft) {
    Scanner *s = r->s;
    if (scan_peek(s) != '%')
        return;
    do {
        ResultName result = {.place = scan_place(s)};
        result.name = value_name_of(scan_name(s, '%', "a result, as in %name"));
        int64_t count = scan_accept(s, ':') ? scan_integer(s) : 1;
        if (count < 1 || count > INT32_MAX)
            SYNTAX_ERROR(s, result.place, "%.*s must stand for 1 to %d results", STR_ARG(result.name.text), INT32_MAX);
        result.count = (uint32_t)count;
        VEC_PUSH(r->scratch, draft->result_names, result);
    } while (scan_accept(s, ','));
    scan_expect(s, '=');
}

static void parse_generic_tail(Reader *r, OpDraft *draft) {
    Scanner *s = r->s;
    if (scan_accept(s, '<')) {
        parse_op_attributes(r, draft);
        scan_expect(s, '>');
    }
    if (scan_peek(s) == '(')
        SCAN_LIST (s, '(', ')')
            parse_op_region(r, draft, NULL);
    parse_op_attributes(r, draft);
    scan_expect(s, ':');
    parse_function_type(r, &draft->facts.operand_types, &draft->facts.result_types);
}

static void require_count(Reader *r, const OpDraft *draft, const char *what, int wanted, uint32_t count) {
    if (wanted != ANY && (uint32_t)wanted != count)
        REJECT_OP(r, draft, "it must have %d %s%s, not %u", wanted, what, wanted == 1 ? "" : "s", count);
}

static void require_fit(Reader *r, const OpDraft *draft, const OptionalShardings *shardings, const TypeList *types,
                        const char *what) {
    if (shardings->written && shardings->list.count != types->count)
        fail(r->cx, FAULT_INVALID, "invalid_sharding", draft->place,
             "%.*s has %u %s but %u shardings; give one for each", STR_ARG(draft->spelling->name), types->count, what,
             shardings->list.count);
    for (uint32_t i = 0; i < shardings->list.count; i++)
        verify_sharding_fits(r->cx, shardings->list.items[i], types->items[i], draft->place);
}

static void add_shardings_attr(Reader *r, OpDraft *draft, AttrKey key, const ShardingList *list) {
    draft_add_attr(r, draft, attr_intern(r->cx, (Attr){.key = key, .items = list->items, .item_count = list->count}));
}

// An op with no results may have one sharding with no axes, which says where it runs.
static bool has_placement(const OpDraft *draft) {
    const ShardingList *list = &draft->facts.shardings.list;
    if (draft->facts.result_types.count || list->count != 1 || draft->regions.count)
        return false;
    return list->items[0]->rank == 0 && !list->items[0]->replicated.count && !list->items[0]->unreduced.count;
}

static void finish_shardings(Reader *r, OpDraft *draft) {
    OpFacts *facts = &draft->facts;
    bool is_manual = draft->opcode == OP_MANUAL_COMPUTATION;
    if (is_manual || draft->opcode == OP_RESHARD || draft->opcode == OP_SHARDING_CONSTRAINT)
        facts->shardings.written = true;
    draft->in_shardings.written |= is_manual;
    if (has_placement(draft)) {
        add_shardings_attr(r, draft, KEY_RESULTLESS_SHARDING, &facts->shardings.list);
        facts->shardings.written = false;
        facts->shardings.list.count = 0;
    }
    require_fit(r, draft, &facts->shardings, &facts->result_types, "results");
    require_fit(r, draft, &draft->in_shardings, &facts->operand_types, "operands");
    if (is_manual)
        add_shardings_attr(r, draft, KEY_IN_SHARDINGS, &draft->in_shardings.list);
}

static void parse_new_tail(Reader *r, OpDraft *draft, bool generic) {
    OpFacts *facts = &draft->facts;
    if (generic)
        parse_generic_tail(r, draft);
    else
        parse_pretty_tail(r, draft);
    const OpInfo *info = &OP_INFO[draft->opcode];
    require_count(r, draft, "operand", info->operands, draft->operands.count);
    require_count(r, draft, "result", info->results, facts->result_types.count);
    require_count(r, draft, "region", info->regions, draft->regions.count + (facts->combiner != OP_UNKNOWN));
    if (facts->operand_types.count != draft->operands.count)
        REJECT_OP(r, draft, "it has %u operands but %u types for them", draft->operands.count,
                  facts->operand_types.count);
    if (draft->value_type && draft->value_type != facts->result_types.items[0] &&
        !(facts->result_types.items[0]->element && facts->result_types.items[0]->element->kind == ELEMENT_QUANTIZED))
        REJECT_OP(r, draft, "its value is a %s, so its result must be too", draft->value_type->text.data);
    finish_shardings(r, draft);
    facts->attrs = finish_attributes(r, &draft->attrs, draft->place);
}

// The rest of the line without its location, or nothing if that is long.
static Str tail_text(const Scanner *s) {
    Str line = scan_peek_through(s, '\n', LONGEST_TAIL);
    if (!line.size)
        return line;
    const char *start = line.data, *end = start + line.size - 1;
    end -= end > start && end[-1] == '\r';
    const char *open = end > start && end[-1] == ')' ? memrchr(start, '(', (size_t)(end - start)) : NULL;
    if (open && open - start > 4 && memcmp(open - 4, " loc(#", 6) == 0)
        end = open - 4;
    return (Str){start, (size_t)(end - start)};
}

static Tail *keep_tail(Reader *r, Tail tail) {
    OpFacts *facts = &tail.facts;
    facts->operand_types.items = COPY_ARRAY(r->scratch, facts->operand_types.items, facts->operand_types.count);
    facts->result_types.items = COPY_ARRAY(r->scratch, facts->result_types.items, facts->result_types.count);
    facts->shardings.list.items = COPY_ARRAY(r->scratch, facts->shardings.list.items, facts->shardings.list.count);
    return COPY_ARRAY(r->scratch, &tail, 1);
}

// Returns NULL if the text is not kept. The facts are then the draft's.
static Tail *parse_tail(Reader *r, OpDraft *draft, bool generic, bool *is_new) {
    Scanner *s = r->s;
    Cursor start = s->cursor;
    int most_regions = draft->opcode == OP_REDUCE && !generic; // the short form only names its combiner
    bool may_keep =
        draft->attrs.count <= 1 && !draft->facts.shardings.written && OP_INFO[draft->opcode].regions <= most_regions;
    const Attr *head = draft->attrs.count ? draft->attrs.items[0] : NULL;
    Table *tails = &draft->spelling->tails[generic];
    Str text = may_keep ? tail_text(s) : (Str){0};
    Tail *known = text.size ? table_get(tails, text.data, text.size) : NULL;
    if (known && known->head == head && known->operand_count == draft->operands.count) {
        scan_advance(s, known->size);
        if (at_end_of_op(s))
            return known;
        s->cursor = start;
    }
    *is_new = true;
    parse_new_tail(r, draft, generic);
    size_t size = scan_since(s, start.at).size;
    if (!size || size > text.size || s->cursor.at < text.data + text.size || draft->regions.count)
        return NULL;
    return *table_slot(r->scratch, tails, text.data, text.size) =
               keep_tail(r, (Tail){.head = head,
                                   .operand_count = draft->operands.count,
                                   .size = size,
                                   .facts = draft->facts,
                                   .last_seen = r->history.count});
}

static void require_operand_types(Reader *r, const OpDraft *draft, const OpFacts *facts) {
    for (uint32_t i = 0; i < draft->operands.count; i++) {
        const Value *value = graph_value(r->graph, draft->operands.items[i]);
        if (value->type != facts->operand_types.items[i])
            REJECT_OP(r, draft, "operand %u, %.*s, is a %.*s but is written here as a %.*s", i, STR_ARG(value->name),
                      STR_ARG(value->type->text), STR_ARG(facts->operand_types.items[i]->text));
    }
}

static void define_results(Reader *r, const OpDraft *draft, const Op *op) {
    uint64_t named = 0;
    FOR_EACH (result, draft->result_names)
        named += result->count;
    if (named && named != op->result_count)
        REJECT_OP(r, draft, "it has %u results, but %llu are named", op->result_count, (unsigned long long)named);
    ValueId id = op->first_result;
    FOR_EACH (result, draft->result_names) {
        names_define(&r->names, result->name, (Binding){id, result->count, r->region}, result->place);
        for (uint32_t i = 0; i < result->count; i++)
            r->graph->values.items[id++].name = result->name.text;
    }
}

// A named computation's in_shardings belong to its arguments.
static void shard_arguments(Reader *r, const OpDraft *draft) {
    const Region *body = graph_region(r->graph, draft->regions.items[0]);
    for (uint32_t i = 0; i < draft->in_shardings.list.count && i < body->argument_count; i++)
        r->graph->values.items[body->first_argument + i].sharding = draft->in_shardings.list.items[i];
}

static void add_op(Reader *r, const OpDraft *draft, const OpFacts *facts, const Source *source) {
    require_operand_types(r, draft, facts);
    Op added = {.opcode = draft->opcode,
                .parent = r->region,
                .operands = draft->operands.items,
                .operand_count = draft->operands.count,
                .result_count = facts->result_types.count,
                .region_count = draft->regions.count,
                .regions = draft->regions.items,
                .attrs = facts->attrs,
                .source = source,
                .line = draft->place.line,
                .column = draft->place.column};
    const Op *op = graph_op(r->graph, graph_add_op(r->graph, added, facts->result_types.items));
    define_results(r, draft, op);
    for (uint32_t i = 0; i < facts->shardings.list.count; i++)
        r->graph->values.items[op->first_result + i].sharding = facts->shardings.list.items[i];
    if (draft->opcode == OP_NAMED_COMPUTATION)
        shard_arguments(r, draft);
}

static void clear(OpDraft *draft) {
    draft->result_names.count = draft->operands.count = draft->regions.count = draft->attrs.count = 0;
    draft->values_read = 0;
    draft->facts.operand_types.count = draft->facts.result_types.count = 0;
    draft->facts.shardings.list.count = draft->in_shardings.list.count = 0;
    draft->facts.shardings.written = draft->in_shardings.written = false;
    draft->value_type = NULL;
    draft->facts.combiner = OP_UNKNOWN;
}

static OpSpelling *parse_generic_spelling(Reader *r) {
    Place place = scan_place(r->s);
    Str name = scan_string(r->s);
    if (!memchr(name.data, '.', name.size) || memchr(name.data, '\0', name.size))
        SYNTAX_ERROR(r->s, place, "an op's name in quotes must be \"dialect.name\"");
    return spelling_of(r, name);
}

static void add_short_combiner(Reader *r, OpDraft *draft, Opcode opcode) {
    if (OP_INFO[opcode].family != FAMILY_ELEMENTWISE || OP_INFO[opcode].operands != 2 ||
        !graph_type(r->graph, draft->operands.items[0])->element)
        REJECT_OP(r, draft, "it must apply an elementwise op of two operands, such as stablehlo.add, to a tensor");
    VEC_PUSH(r->scratch, draft->regions, add_combiner(r, opcode, draft->operands.items[0], draft->place));
}

Opcode parse_op(Reader *r) {
    OpDraft *draft = r->draft;
    clear(draft);
    parse_result_names(r, draft);
    draft->place = scan_place(r->s);
    const char *name = r->s->cursor.at;
    bool generic = scan_peek(r->s) == '"', is_new = false;
    draft->spelling = generic ? parse_generic_spelling(r) : parse_op_spelling(r);
    draft->opcode = draft->spelling->opcode;
    if (draft->opcode == OP_UNKNOWN)
        draft_add_attr(r, draft, attr_text(r->cx, KEY_OP_NAME, draft->spelling->name));
    if (generic)
        parse_operand_list(r, draft);
    else
        parse_pretty_head(r, draft);
    Tail *tail = parse_tail(r, draft, generic, &is_new);
    if (tail)
        repeats_note(r, draft, tail, name);
    const OpFacts *facts = tail ? &tail->facts : &draft->facts;
    OpId first = r->graph->ops.count;
    if (facts->combiner != OP_UNKNOWN)
        add_short_combiner(r, draft, facts->combiner);
    add_op(r, draft, facts, parse_trailing_location(r));
    for (OpId id = first; is_new && id < r->graph->ops.count; id++)
        VEC_PUSH(r->scratch, r->first_ops, id);
    return draft->opcode;
}

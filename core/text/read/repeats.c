#include "core/text/read/repeats.h"

enum { LONGEST_NAME = 32 }; // with a result's index, and all that is read to find its end

static inline void follow_with(Reader *r, Tail *tail, uint32_t next) {
    r->replayed = next;
    tail->last_seen = r->history.count;
    VEC_PUSH(r->scratch, r->history, tail);
}

static void cut_pieces(Reader *r, const OpDraft *draft, Tail *tail, const char *name) {
    uint32_t count = draft->operands.count;
    Str result = draft->result_names.items->name.text, text = scan_since(r->s, result.data + result.size);
    // A reduce of several inputs has its operands out of order.
    if (count > MOST_REPEATED_OPERANDS || (draft->opcode == OP_REDUCE && count > 2) ||
        memchr(text.data, '\n', text.size))
        return;
    const char *copy = COPY_ARRAY(r->scratch, text.data, text.size); // near the rest, for the cache's sake
    Str *pieces = NEW_ARRAY(r->scratch, Str, count + 1);
    size_t start = 0;
    for (uint32_t i = 0; i < count; i++) {
        size_t end = (size_t)(draft->value_texts[i].data - text.data);
        pieces[i] = (Str){copy + start, end - start};
        start = end + draft->value_texts[i].size;
    }
    pieces[count] = (Str){copy + start, text.size - start};
    tail->model = (Op){.opcode = draft->opcode,
                       .operand_count = count,
                       .result_count = tail->facts.result_types.count,
                       .region_count = tail->facts.combiner != OP_UNKNOWN,
                       .regions = &tail->combiner,
                       .attrs = tail->facts.attrs};
    tail->pieces = pieces;
    tail->name_offset = (uint32_t)(name - text.data);
    tail->longest = (uint32_t)text.size + (count + 2) * LONGEST_NAME;
}

// After a surprise, the text goes on from where this tail last stood.
void repeats_note(Reader *r, const OpDraft *draft, Tail *tail, const char *name) {
    if (!tail->pieces && draft->result_names.count == 1)
        cut_pieces(r, draft, tail, name);
    bool was_foreseen = r->replayed < r->history.count && r->history.items[r->replayed] == tail;
    follow_with(r, tail, (was_foreseen ? r->replayed : tail->last_seen) + 1);
}

// Each of these returns the end of what stands at `at`, or NULL if that is something else.

static inline const char *skip_piece(const char *at, Str piece) {
    if (piece.size == 2) // as between operands
        return at[0] == piece.data[0] && at[1] == piece.data[1] ? at + 2 : NULL;
    return memcmp(at, piece.data, piece.size) == 0 ? at + piece.size : NULL;
}

// Reads all its digits at once, as one word.
static inline const char *skip_number(const char *at, unsigned most_digits, uint32_t *number) {
    uint64_t digits = le64toh(table_word_at(at)) ^ 0x3030303030303030;
    uint64_t others = ((digits + 0x7676767676767676) | digits) & 0x8080808080808080;
    unsigned count = (unsigned)__builtin_ctzll(others | (uint64_t)1 << 63) / 8;
    if (count - 1 >= most_digits || (at[0] == '0' && count > 1) || char_is(at[count], CHAR_NAME))
        return NULL;
    digits <<= 64 - 8 * count;
    digits = (digits * 10 + (digits >> 8)) & 0x00FF00FF00FF00FF;
    digits = (digits * 100 + (digits >> 16)) & 0x0000FFFF0000FFFF;
    *number = (uint32_t)(digits * 10000 + (digits >> 32));
    return at + count;
}

__attribute__((always_inline)) static inline const char *skip_name(const char *at, ValueName *name) {
    if (*at != '%')
        return NULL;
    NameStem stem = name->stem = name_stem((Str){at, LONGEST_NAME});
    const char *end = stem == STEM_NONE
                          ? skip_number(at + 1, MAX_NAME_DIGITS, &name->number)
                          : skip_number(at + NAME_STEMS[stem].size, NAME_STEMS[stem].most_digits, &name->number);
    name->text = (Str){at, end ? (size_t)(end - at) : 0};
    return end;
}

static inline const char *skip_operand(const Reader *r, const char *at, const Type *type, ValueId *value) {
    ValueName name;
    uint32_t index = 0;
    at = skip_name(at, &name);
    if (at && *at == '#')
        at = skip_number(at + 1, MAX_NAME_DIGITS, &index);
    *value = at ? names_find_numbered(&r->names, name, index) : NO_ID;
    return *value != NO_ID && graph_type(r->graph, *value) == type ? at : NULL;
}

// The text has been read up to the op's location.
static inline void add_repeat(Reader *r, Tail *tail, ValueName result, const ValueId *operands, Place place) {
    const OpFacts *facts = &tail->facts;
    uint32_t column = place.column + (uint32_t)result.text.size + tail->name_offset;
    if (facts->combiner != OP_UNKNOWN)
        tail->combiner = add_combiner(r, facts->combiner, operands[0], (Place){place.line, column, NULL});
    const Source *source = scan_peek(r->s) == 'l' ? parse_trailing_location(r) : NULL;
    if (r->graph->ops.count >= r->cx->limits.ops) // so that the failure has its place
        graph_make_room_for_op(r->graph, r->region, 0, (Place){place.line, column, NULL});
    Op *op = graph_add_like(r->graph, &tail->model, r->region, operands, facts->result_types.items);
    op->source = source;
    op->line = place.line;
    op->column = column;
    Value *results = &r->graph->values.items[op->first_result];
    for (uint32_t i = 0; i < tail->model.result_count; i++) {
        results[i].name = result.text;
        results[i].sharding = i < facts->shardings.list.count ? facts->shardings.list.items[i] : NULL;
    }
    names_define(&r->names, result, (Binding){op->first_result, tail->model.result_count, r->region}, place);
}

static inline bool parse_repeat(Reader *r) {
    Scanner *s = r->s;
    Tail *tail = r->replayed < r->history.count ? r->history.items[r->replayed] : NULL;
    if (!tail || !tail->pieces || s->end - s->cursor.at < tail->longest)
        return false;
    ValueName result;
    ValueId operands[MOST_REPEATED_OPERANDS] = {0};
    const char *at = skip_name(s->cursor.at, &result);
    at = at ? skip_piece(at, tail->pieces[0]) : NULL;
    for (uint32_t i = 0; at && i < tail->model.operand_count; i++) {
        at = skip_operand(r, at, tail->facts.operand_types.items[i], &operands[i]);
        at = at ? skip_piece(at, tail->pieces[i + 1]) : NULL;
    }
    if (!at || (*at != '\n' && *at != '\r' && memcmp(at, " loc(#", 6) != 0))
        return false;
    Place place = {s->cursor.line, (uint32_t)(s->cursor.at - s->cursor.line_start) + 1, NULL};
    Cursor start = s->cursor;
    s->cursor.token_end = s->cursor.at = at;
    scan_skip_blanks(s);
    if (!at_end_of_op(s)) {
        s->cursor = start;
        return false;
    }
    follow_with(r, tail, r->replayed + 1);
    add_repeat(r, tail, result, operands, place);
    return true;
}

void parse_repeats(Reader *r) {
    while (!r->s->fixed_place && parse_repeat(r))
        continue;
}

// Attributes that no stage reads: their grammar is checked, and their text kept.
#include <stdlib.h>

#include "core/text/read/reader.h"

static void skip_attribute(Reader *r);

static void skip_type_suffix(Reader *r) {
    if (scan_accept(r->s, ':'))
        skip_type(r);
}

// Builtin attributes that are a keyword and something in brackets.
static bool skip_bracketed(Reader *r) {
    static const char *const KEYWORDS[] = {"dense",      "array",      "dense_resource", "sparse",
                                           "affine_map", "affine_set", "strided",        "distinct"};
    Scanner *s = r->s;
    for (size_t i = 0; i < COUNT_OF(KEYWORDS); i++) {
        if (!scan_accept_text(s, KEYWORDS[i]))
            continue;
        if (scan_peek(s) == '[')
            scan_skip_brackets(s);
        if (scan_peek(s) != '<')
            scan_expected_char(s, '<');
        scan_skip_brackets(s);
        skip_type_suffix(r);
        return true;
    }
    return false;
}

static void skip_word_attribute(Reader *r) {
    Scanner *s = r->s;
    if (scan_accept_text(s, "true") || scan_accept_text(s, "false") || scan_accept_text(s, "unit") || skip_bracketed(r))
        return;
    if (str_is(scan_peek_word(s), "loc"))
        parse_location(r);
    else
        skip_type(r);
}

static void skip_dialect_attribute(Reader *r) {
    if (at_alias(r)) {
        parse_alias(r);
        return;
    }
    scan_name(r->s, '#', "an attribute");
    if (scan_peek(r->s) == '<')
        scan_skip_brackets(r->s);
    skip_type_suffix(r);
}

static void skip_dictionary(Reader *r) {
    SCAN_LIST (r->s, '{', '}') {
        parse_attribute_name(r);
        if (scan_accept(r->s, '='))
            skip_attribute(r);
    }
}

static void skip_attribute(Reader *r) {
    Scanner *s = r->s;
    char first = scan_peek(s);
    reader_descend(r);
    if (first == '[') {
        SCAN_LIST (s, '[', ']')
            skip_attribute(r);
    } else if (first == '{') {
        skip_dictionary(r);
    } else if (first == '"') {
        scan_raw_string(s);
        skip_type_suffix(r);
    } else if (first == '-' || char_is(first, CHAR_DIGIT)) {
        scan_number(s);
        skip_type_suffix(r);
    } else if (first == '@') {
        do
            scan_symbol(s);
        while (scan_accept_text(s, "::"));
    } else if (first == '#') {
        skip_dialect_attribute(r);
    } else if (first == '!' || first == '(' || char_is(first, CHAR_LETTER)) {
        skip_word_attribute(r);
    } else {
        scan_expected(s, "an attribute's value");
    }
    reader_ascend(r);
}

Str parse_attribute_text(Reader *r) {
    if (at_alias(r))
        return expand_alias(r);
    Cursor start = r->s->cursor;
    skip_attribute(r);
    return standalone_text(r, start);
}

Str parse_attribute_name(Reader *r) {
    Place place = scan_place(r->s);
    Str name = scan_peek(r->s) == '"' ? scan_string(r->s) : scan_word(r->s, "an attribute's name");
    if (!name.size)
        SYNTAX_ERROR(r->s, place, "an attribute's name cannot be empty");
    return name;
}

const Attr *parse_other_attribute(Reader *r, Str name) {
    Str text = scan_accept(r->s, '=') ? parse_attribute_text(r) : STR("");
    r->is_round_trip |= str_is(name, "mhlo.frontend_attributes") && memmem(text.data, text.size, "xla.sdy.", 8);
    r->graph->may_be_legacy |= str_is(name, "mhlo.sharding");
    return attr_other(r->cx, name, text);
}

Str dictionary_entry(Reader *r, const Attr *dictionary, const char *name, Place place) {
    if (!dictionary || !str_starts_with(dictionary->text, STR("{")))
        return (Str){0};
    Scanner *outer = reader_enter_text(r, dictionary->text, place);
    Str found = {0};
    SCAN_LIST (r->s, '{', '}') {
        bool is_wanted = str_is(parse_attribute_name(r), name);
        Str text = scan_accept(r->s, '=') ? parse_attribute_text(r) : STR("");
        found = is_wanted ? text : found;
    }
    reader_leave_text(r, outer);
    return found;
}

Str frontend_attribute(Reader *r, const Attrs *attrs, const char *name, Place place) {
    Str quoted = dictionary_entry(r, attrs_find_other(attrs, "mhlo.frontend_attributes"), name, place);
    if (!quoted.data)
        return quoted;
    Scanner *outer = reader_enter_text(r, quoted, place);
    Str text = scan_string(r->s);
    reader_leave_text(r, outer);
    return text;
}

Scanner *reader_enter_text(Reader *r, Str text, Place place) {
    Scanner *outer = r->s, inner = scanner_new(r->cx, text);
    inner.fixed_place = COPY_ARRAY(r->scratch, &place, 1);
    r->s = COPY_ARRAY(r->scratch, &inner, 1);
    return outer;
}

void reader_leave_text(Reader *r, Scanner *outer) {
    if (r->s->cursor.at != r->s->end)
        scan_expected(r->s, "the end of this attribute's text");
    r->s = outer;
}

Str parse_string_attribute(Reader *r) {
    Cursor after = alias_enter(r);
    Str text = scan_string(r->s);
    alias_leave(r, after);
    return text;
}

static int compare_attributes(const void *left, const void *right) {
    const Attr *a = *(const Attr *const *)left, *b = *(const Attr *const *)right;
    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    int order = memcmp(a->name.data, b->name.data, a->name.size < b->name.size ? a->name.size : b->name.size);
    return order ? order : (a->name.size > b->name.size) - (a->name.size < b->name.size);
}

const Attrs *finish_attributes(Reader *r, AttrList *list, Place place) {
    if (list->count > 1)
        qsort(list->items, list->count, sizeof *list->items, compare_attributes);
    for (uint32_t i = 1; i < list->count; i++)
        if (compare_attributes(&list->items[i - 1], &list->items[i]) == 0)
            SYNTAX_ERROR(r->s, place, "the attribute %.*s is given twice; remove one", STR_ARG(list->items[i]->name));
    return attrs_intern(r->cx, list->items, list->count);
}

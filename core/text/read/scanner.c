#include "core/text/read/scanner.h"

enum { LETTER = CHAR_LETTER | CHAR_WORD | CHAR_NAME };

const uint8_t CHAR_CLASSES[256] = {
    ['0' ... '9'] = CHAR_DIGIT | CHAR_WORD | CHAR_NAME | CHAR_HEX,
    ['a' ... 'f'] = LETTER | CHAR_HEX,
    ['A' ... 'F'] = LETTER | CHAR_HEX,
    ['g' ... 'z'] = LETTER,
    ['G' ... 'Z'] = LETTER,
    ['_'] = LETTER,
    ['$'] = CHAR_WORD | CHAR_NAME,
    ['.'] = CHAR_WORD | CHAR_NAME,
    ['-'] = CHAR_NAME,
};

Scanner scanner_new(Context *cx, Str text) {
    Str mark = STR("\xEF\xBB\xBF");
    const char *data = text.size ? text.data : "", *start = data + (str_starts_with(text, mark) ? mark.size : 0);
    Scanner s = {.cx = cx, .cursor = {start, start, start, 1}, .end = data + text.size};
    scan_skip_blanks(&s);
    return s;
}

void scan_skip_blanks(Scanner *s) {
    const char *at = s->cursor.at, *end = s->end;
    while (at < end) {
        if (*at == ' ' || *at == '\t' || *at == '\r') {
            at++;
        } else if (*at == '\n') {
            s->cursor.line_start = ++at;
            s->cursor.line++;
            while (end - at >= 4 && memcmp(at, "    ", 4) == 0)
                at += 4;
        } else if (*at == '/' && end - at > 1 && at[1] == '/') {
            while (at < end && *at != '\n' && *at != '\r')
                at++;
        } else {
            break;
        }
    }
    s->cursor.at = at;
}

void scan_expected(const Scanner *s, const char *what) {
    if (s->cursor.at == s->end)
        SYNTAX_ERROR(s, scan_place(s), "expected %s, but the text ends here; was it cut short?", what);
    unsigned char first = (unsigned char)scan_peek(s);
    if (first < ' ' || first > '~')
        SYNTAX_ERROR(s, scan_place(s), "expected %s, not the byte 0x%02X; outside strings and comments, MLIR is ASCII",
                     what, first);
    SYNTAX_ERROR(s, scan_place(s), "expected %s, not '%.*s'", what,
                 (int)int_min((int64_t)scan_run(s, 1, CHAR_WORD), 60), s->cursor.at);
}

void scan_expected_char(const Scanner *s, char c) {
    scan_expected(s, (char[]){'\'', c, '\'', '\0'});
}

bool scan_accept_text(Scanner *s, const char *text) {
    size_t size = 0;
    for (; text[size]; size++)
        if (scan_peek_at(s, size) != text[size])
            return false;
    if (char_is(text[size - 1], CHAR_WORD) && char_is(scan_peek_at(s, size), CHAR_WORD))
        return false;
    scan_advance(s, size);
    return true;
}

void scan_expect_text(Scanner *s, const char *text) {
    if (!scan_accept_text(s, text))
        scan_expected(s, arena_format(s->cx->arena, "'%s'", text).data);
}

bool scan_accept_field(Scanner *s, const char *word) {
    if (!scan_accept_text(s, word))
        return false;
    scan_expect(s, '=');
    return true;
}

void scan_expect_field(Scanner *s, const char *word) {
    scan_expect_text(s, word);
    scan_expect(s, '=');
}

bool scan_list_continues(Scanner *s, char close) {
    context_tick(s->cx);
    if (scan_accept(s, ','))
        return true;
    if (!scan_accept(s, close))
        scan_expected(s, arena_format(s->cx->arena, "',' or '%c'", close).data);
    return false;
}

Str scan_word(Scanner *s, const char *what) {
    Str word = scan_peek_word(s);
    if (!word.size)
        scan_expected(s, what);
    scan_advance(s, word.size);
    return word;
}

Str scan_name(Scanner *s, char sigil, const char *what) {
    Str name = scan_peek_name(s);
    if (scan_peek(s) != sigil || name.size == 1)
        scan_expected(s, what);
    scan_advance(s, name.size);
    return name;
}

static bool at_hex_number(const Scanner *s) {
    return scan_peek(s) == '0' && scan_peek_at(s, 1) == 'x' && char_is(scan_peek_at(s, 2), CHAR_HEX);
}

int64_t scan_integer(Scanner *s) {
    Place place = scan_place(s);
    int64_t sign = scan_accept(s, '-') ? -1 : 1, value = 0;
    if (!char_is(scan_peek(s), CHAR_DIGIT))
        scan_expected(s, "an integer");
    bool hex = at_hex_number(s);
    size_t size = hex ? 2 : 0;
    for (; char_is(scan_peek_at(s, size), hex ? CHAR_HEX : CHAR_DIGIT); size++)
        if (__builtin_mul_overflow(value, hex ? 16 : 10, &value) ||
            __builtin_add_overflow(value, sign * hex_value(s->cursor.at[size]), &value))
            SYNTAX_ERROR(s, place, "this integer does not fit in 64 bits");
    scan_advance(s, size);
    return value;
}

bool scan_bool(Scanner *s) {
    if (scan_accept_text(s, "true"))
        return true;
    if (!scan_accept_text(s, "false"))
        scan_expected(s, "true or false");
    return false;
}

Str scan_number(Scanner *s) {
    scan_accept(s, '-');
    bool hex = at_hex_number(s);
    Str number = {s->cursor.at, hex ? scan_run(s, 2, CHAR_HEX) : scan_run(s, 0, CHAR_DIGIT)};
    if (!number.size)
        scan_expected(s, "a number");
    if (!hex && scan_peek_at(s, number.size) == '.') {
        number.size = scan_run(s, number.size + 1, CHAR_DIGIT);
        char sign = scan_peek_at(s, number.size + 1);
        size_t exponent = number.size + 1 + (sign == '-' || sign == '+');
        if ((scan_peek_at(s, number.size) | ' ') == 'e' && char_is(scan_peek_at(s, exponent), CHAR_DIGIT))
            number.size = scan_run(s, exponent, CHAR_DIGIT);
    }
    scan_advance(s, number.size);
    return number;
}

// The size of the escape that starts at this backslash.
static size_t escape_size(const Scanner *s, size_t backslash) {
    char next = scan_peek_at(s, backslash + 1);
    if (next == '"' || next == '\\' || next == 'n' || next == 't')
        return 2;
    if (!char_is(next, CHAR_HEX) || !char_is(scan_peek_at(s, backslash + 2), CHAR_HEX))
        SYNTAX_ERROR(s, scan_place(s), "this string has an unknown escape; write a backslash as \\\\");
    return 3;
}

Str scan_raw_string(Scanner *s) {
    enum { BLOCK = 4096 }; // it stays in the cache for the three searches
    if (scan_peek(s) != '"')
        scan_expected(s, "a string in double quotes");
    const char *start = s->cursor.at;
    size_t size = 1, left = (size_t)(s->end - start);
    while (size < left && start[size] != '"' && start[size] != '\n') {
        const char *at = start + size, *quote = memchr(at, '"', (size_t)int_min((int64_t)(left - size), BLOCK));
        size_t limit = quote ? (size_t)(quote - start) : (size_t)int_min((int64_t)left, (int64_t)size + BLOCK);
        if (!memchr(at, '\\', limit - size) && !memchr(at, '\n', limit - size))
            size = limit;
        while (size < limit && start[size] != '\n')
            size += start[size] == '\\' ? escape_size(s, size) : 1;
    }
    if (scan_peek_at(s, size) != '"')
        SYNTAX_ERROR(s, scan_place(s), "this string has no closing quote on its line");
    scan_advance(s, size + 1);
    return (Str){start, size + 1};
}

Str scan_string(Scanner *s) {
    Str raw = scan_raw_string(s), inner = {raw.data + 1, raw.size - 2};
    if (!memchr(inner.data, '\\', inner.size))
        return inner;
    char *text = arena_alloc_raw(s->cx->arena, inner.size, 1);
    size_t size = 0;
    for (const char *at = inner.data; at < inner.data + inner.size; at++) {
        if (*at != '\\') {
            text[size++] = *at;
        } else if (char_is(*++at, CHAR_HEX)) {
            text[size++] = (char)(hex_value(at[0]) << 4 | hex_value(at[1]));
            at++;
        } else {
            text[size++] = (char)(*at == 'n' ? '\n' : *at == 't' ? '\t' : *at);
        }
    }
    return (Str){text, size};
}

Str scan_symbol(Scanner *s) {
    if (scan_peek(s) != '@')
        scan_expected(s, "a symbol, as in @name");
    s->cursor.at++;
    return scan_peek(s) == '"' ? scan_string(s) : scan_word(s, "a name after the @");
}

static char partner_of(char open) {
    return (char)(open == '(' ? ')' : open == '[' ? ']' : open == '{' ? '}' : open == '<' ? '>' : '\0');
}

static void skip_brackets(Scanner *s, uint32_t depth) {
    context_check_nesting(s->cx, depth, scan_place(s));
    char close = partner_of(scan_peek(s));
    scan_advance(s, 1);
    while (!scan_accept(s, close)) {
        context_tick(s->cx);
        char c = scan_peek(s);
        if (c == '"')
            scan_raw_string(s);
        else if (partner_of(c))
            skip_brackets(s, depth + 1);
        else if ((c == '-' && scan_peek_at(s, 1) == '>') || (c == '>' && scan_peek_at(s, 1) == '='))
            scan_advance(s, 2);
        else if (c < ' ' || c > '~' || c == ')' || c == ']' || c == '}' || c == '>')
            scan_expected_char(s, close);
        else
            scan_advance(s, scan_run(s, 1, CHAR_WORD));
    }
}

void scan_skip_brackets(Scanner *s) {
    if (!partner_of(scan_peek(s)))
        scan_expected(s, "an opening bracket");
    skip_brackets(s, 1);
}

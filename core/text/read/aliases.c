// `#name = attribute` and `!name = type`. The graph keeps no aliases: each use is replaced by what it stands for.
#include "core/text/read/reader.h"

Alias *alias_named(Reader *r, Str name) {
    void **slot = table_slot(r->scratch, &r->aliases, name.data, name.size);
    if (!*slot)
        *slot = COPY_ARRAY(r->scratch, &(Alias){.name = name}, 1);
    return *slot;
}

bool at_alias(const Reader *r) {
    if (scan_peek(r->s) != '#' && scan_peek(r->s) != '!')
        return false;
    Str name = scan_peek_name(r->s);
    return !memchr(name.data, '.', name.size) && scan_peek_at(r->s, name.size) != '<';
}

Alias *parse_alias(Reader *r) {
    Place place = scan_place(r->s);
    Alias *alias = alias_named(r, scan_name(r->s, scan_peek(r->s), "an alias"));
    if (!alias->text.data)
        fail(r->cx, FAULT_INVALID, "unknown_alias", place, "the alias %.*s is not defined; define it before the module",
             STR_ARG(alias->name));
    return alias;
}

// Aliases of aliases can stand for text that is exponentially longer than the module.
static void charge_expansion(Reader *r, size_t size) {
    if (size > r->expansion_left)
        fail(r->cx, FAULT_LIMIT, "alias_limit", scan_place(r->s),
             "the aliases stand for more than 16 MiB plus 16 times the module's size; nest or repeat them less");
    r->expansion_left -= size;
}

Str expand_alias(Reader *r) {
    Str text = parse_alias(r)->text;
    charge_expansion(r, text.size);
    return text;
}

Cursor alias_enter(Reader *r) {
    if (!at_alias(r))
        return (Cursor){0};
    const Alias *alias = parse_alias(r);
    charge_expansion(r, alias->text.size + (size_t)(alias->definition.token_end - alias->definition.at));
    Cursor after = r->s->cursor;
    r->s->cursor = alias->definition;
    return after;
}

void alias_leave(Reader *r, Cursor after) {
    if (after.at)
        r->s->cursor = after;
}

// The next piece of standalone text. A dialect may give # and ! its own meaning, so unknown names stay.
static Str next_piece(Reader *r, const char *end, bool *expanded) {
    Scanner *s = r->s;
    if (scan_peek(s) == '"')
        return scan_raw_string(s);
    Str piece = at_alias(r) ? scan_peek_name(s) : (Str){s->cursor.at, 1};
    const Alias *alias = piece.size > 1 ? table_get(&r->aliases, piece.data, piece.size) : NULL;
    piece.size = (size_t)int_min((int64_t)piece.size, end - piece.data);
    scan_advance(s, piece.size);
    if (!alias || !alias->text.data)
        return piece;
    charge_expansion(r, alias->text.size);
    *expanded = true;
    return alias->text;
}

Str standalone_text(Reader *r, Cursor start) {
    Scanner *s = r->s;
    Str written = scan_since(s, start.at);
    bool one_line = start.line == s->cursor.line || !memchr(written.data, '\n', written.size);
    if (one_line && !r->aliases.count)
        return written;
    if (one_line && !memchr(written.data, '#', written.size) && !memchr(written.data, '!', written.size))
        return written;
    Cursor after = s->cursor;
    const char *end = written.data + written.size;
    Buffer text = {.arena = r->cx->arena};
    bool expanded = false;
    for (s->cursor = start; s->cursor.at < end;) {
        context_tick(r->cx);
        if (text.size && s->cursor.token_end != s->cursor.at)
            buffer_add_char(&text, ' ');
        buffer_add(&text, next_piece(r, end, &expanded));
    }
    s->cursor = after;
    return one_line && !expanded ? written : buffer_str(&text);
}

static void define_location(Reader *r, Alias *alias) {
    Location location = parse_location(r);
    if (!alias->location)
        alias->location = NEW(r->cx->arena, Location);
    *alias->location = location;
    alias->text = STR("loc(unknown)"); // where an attribute refers to it; locations are not written back
}

void parse_alias_definition(Reader *r) {
    Scanner *s = r->s;
    Place place = scan_place(s);
    char sigil = scan_peek(s);
    if (!at_alias(r))
        SYNTAX_ERROR(s, place, "an alias's name cannot have a '.' in it; rename it");
    Alias *alias = alias_named(r, scan_name(s, sigil, "an alias's name"));
    if (alias->text.data)
        fail(r->cx, FAULT_INVALID, "duplicate_name", place, "the alias %.*s is already defined; rename one",
             STR_ARG(alias->name));
    scan_expect(s, '=');
    Cursor start = s->cursor;
    if (at_alias(r) && scan_peek(s) == sigil) {
        const Alias *other = parse_alias(r);
        alias->text = other->text;
        alias->definition = other->definition;
        if (other->location && alias->location)
            *alias->location = *other->location;
        else
            alias->location = other->location;
        return;
    }
    if (sigil == '!') {
        skip_type(r);
        alias->text = standalone_text(r, start);
    } else if (str_is(scan_peek_word(s), "loc")) {
        define_location(r, alias);
    } else {
        alias->text = parse_attribute_text(r);
        alias->location = NULL;
    }
    alias->definition = start;
    alias->definition.token_end = s->cursor.token_end;
}

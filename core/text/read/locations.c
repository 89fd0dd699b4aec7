// loc(...). JAX writes "scope"(callsite(frame at callers)), where a frame is "function"("file":line:column).
#include "core/text/read/reader.h"

static Location parse_inner(Reader *r);

static bool has_part(Str text, Str part) {
    return memmem(text.data, text.size, part.data, part.size);
}

static uint32_t parse_position(Scanner *s) {
    Place place = scan_place(s);
    int64_t position = scan_integer(s);
    if (position < 0 || position > UINT32_MAX)
        SYNTAX_ERROR(s, place, "a line or column must be from 0 to %u", UINT32_MAX);
    return (uint32_t)position;
}

// After "file": comes line, line:column, line:column to :column, or line:column to line:column.
static Location parse_file_position(Scanner *s, Str file) {
    Location location = {.source = {.file = file, .line = parse_position(s)},
                         .in_library = has_part(file, STR("site-packages")) || has_part(file, STR("dist-packages"))};
    if (scan_accept(s, ':'))
        location.source.column = parse_position(s);
    if (scan_accept_text(s, "to")) {
        if (scan_peek(s) != ':')
            parse_position(s);
        scan_expect(s, ':');
        parse_position(s);
    }
    return location;
}

static Location parse_named(Reader *r) {
    Str name = scan_string(r->s);
    if (scan_accept(r->s, ':'))
        return parse_file_position(r->s, name);
    Location location = {0};
    if (scan_accept(r->s, '(')) {
        location = parse_inner(r);
        scan_expect(r->s, ')');
    }
    // A name that ends in a colon is the primitive's, wrapped around the scope.
    if (!location.source.scope.size || (name.size && name.data[name.size - 1] != ':'))
        location.source.scope = name;
    return location;
}

// The first one's scope, and the first place that is in the user's own code.
static Location merge(Location first, Location second) {
    Str scope = first.source.scope.size ? first.source.scope : second.source.scope;
    bool second_is_better = second.source.file.size && first.in_library && !second.in_library;
    Location merged = !first.source.file.size || second_is_better ? second : first;
    merged.source.scope = scope;
    return merged;
}

static Location parse_callsite(Reader *r) {
    scan_expect(r->s, '(');
    Location callee = parse_inner(r);
    scan_expect_text(r->s, "at");
    Location caller = parse_inner(r);
    scan_expect(r->s, ')');
    return merge(callee, caller);
}

static Location parse_fused(Reader *r) {
    if (scan_peek(r->s) == '<')
        scan_skip_brackets(r->s);
    Location location = {0};
    SCAN_LIST (r->s, '[', ']')
        location = merge(location, parse_inner(r));
    return location;
}

static _Noreturn void fail_no_location(const Reader *r, const Alias *alias, Place place) {
    fail(r->cx, FAULT_INVALID, "unknown_alias", place,
         "%.*s is not defined as a location; send the whole text, with the #loc lines after the module",
         STR_ARG(alias->name));
}

static Location parse_inner(Reader *r) {
    Scanner *s = r->s;
    Place place = scan_place(s);
    Location location = {0};
    reader_descend(r);
    if (scan_peek(s) == '#') {
        const Alias *alias = parse_alias(r);
        if (!alias->location)
            fail_no_location(r, alias, place);
        location = *alias->location;
    } else if (scan_peek(s) == '"') {
        location = parse_named(r);
    } else if (scan_accept_text(s, "callsite")) {
        location = parse_callsite(r);
    } else if (scan_accept_text(s, "fused")) {
        location = parse_fused(r);
    } else if (!scan_accept_text(s, "unknown")) {
        scan_expected(s, "a location");
    }
    reader_ascend(r);
    return location;
}

Location parse_location(Reader *r) {
    scan_expect_text(r->s, "loc");
    scan_expect(r->s, '(');
    Location location = parse_inner(r);
    scan_expect(r->s, ')');
    return location;
}

// Only here may an alias be used before it is defined.
static const Location *parse_location_alias(Reader *r) {
    Place place = scan_place(r->s);
    Alias *alias = alias_named(r, scan_name(r->s, '#', "a location"));
    if (!alias->location && alias->text.data)
        fail_no_location(r, alias, place);
    if (!alias->location) {
        alias->location = NEW(r->cx->arena, Location);
        alias->first_use = place;
        VEC_PUSH(r->scratch, r->awaited_locations, alias);
    }
    return alias->location;
}

const Source *parse_trailing_location(Reader *r) {
    Scanner *s = r->s;
    if (scan_peek(s) != 'l' || !scan_accept_text(s, "loc"))
        return NULL;
    scan_expect(s, '(');
    const Source *source = NULL;
    if (scan_peek(s) == '#') {
        source = &parse_location_alias(r)->source;
    } else {
        Location location = parse_inner(r);
        if (location.source.scope.size || location.source.file.size)
            source = COPY_ARRAY(r->cx->arena, &location.source, 1);
    }
    scan_expect(s, ')');
    return source;
}

void require_locations_defined(const Reader *r) {
    FOR_EACH (alias, r->awaited_locations)
        if (!(*alias)->text.data || !(*alias)->location)
            fail_no_location(r, *alias, (*alias)->first_use);
}

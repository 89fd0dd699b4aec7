#include "core/text/read/names.h"

static inline Binding *binding_of(ValueNames *names, ValueName name) {
    if (name.stem != STEM_OTHER) {
        while (names->numbered[name.stem].count <= name.number)
            VEC_PUSH(names->arena, names->numbered[name.stem], (Binding){0});
        return &names->numbered[name.stem].items[name.number];
    }
    void **slot = table_slot(names->arena, &names->worded, name.text.data, name.text.size);
    if (!*slot)
        *slot = NEW(names->arena, Binding);
    return *slot;
}

NameScope names_open(ValueNames *names, RegionId region, bool isolated) {
    NameScope scope = {region, names->isolated, names->hidden.count};
    while (names->is_open.count <= region)
        VEC_PUSH(names->arena, names->is_open, false);
    names->is_open.items[region] = true;
    if (isolated)
        names->isolated = region;
    return scope;
}

void names_close(ValueNames *names, NameScope scope) {
    names->is_open.items[scope.region] = false;
    names->isolated = scope.outer_isolated;
    while (names->hidden.count > scope.hidden_count) {
        const HiddenName *hidden = &names->hidden.items[--names->hidden.count];
        *binding_of(names, hidden->name) = hidden->binding;
    }
}

void names_redefine(ValueNames *names, ValueName name, Binding binding, Place place) {
    Binding *old = binding_of(names, name);
    if (names_is_live(names, old)) {
        if (old->region >= names->isolated)
            fail(names->arena->cx, FAULT_INVALID, "duplicate_name", place, "%.*s is already defined; rename one",
                 STR_ARG(name.text));
        VEC_PUSH(names->arena, names->hidden, (HiddenName){name, *old});
    }
    *old = binding;
}

ValueId names_resolve(ValueNames *names, ValueName name, int64_t index, Place place) {
    Context *cx = names->arena->cx;
    const Binding *binding = binding_of(names, name);
    if (!names_is_live(names, binding))
        fail(cx, FAULT_INVALID, "unknown_value", place,
             "%.*s is not defined here; define it earlier, in this region or one around it", STR_ARG(name.text));
    if (binding->region < names->isolated)
        fail(cx, FAULT_INVALID, "unknown_value", place,
             "%.*s is defined outside this computation, which cannot see it; pass it in as an operand",
             STR_ARG(name.text));
    if (index < 0 || index >= binding->count)
        fail(cx, FAULT_INVALID, "unknown_value", place, "%.*s has no result #%lld; its last is #%u", STR_ARG(name.text),
             (long long)index, binding->count - 1);
    return binding->first + (uint32_t)index;
}

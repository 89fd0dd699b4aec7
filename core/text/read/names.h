// Which value each %name means at a point in the text.
#ifndef SHARDD_TEXT_READ_NAMES_H
#define SHARDD_TEXT_READ_NAMES_H

#include "core/ir/graph.h"
#include "core/ir/value_name.h"

// Results that share a name. With a count of 0, the name was never defined.
typedef struct {
    ValueId first;
    uint32_t count;
    RegionId region;
} Binding;

typedef struct {
    ValueName name;
    Binding binding;
} HiddenName;

typedef struct {
    Arena *arena;
    VEC(Binding) numbered[STEM_COUNT];
    Table worded;
    VEC(bool) is_open;      // by RegionId
    RegionId isolated;      // the innermost open region that cannot see out
    VEC(HiddenName) hidden; // outer names that an isolated region has taken over
} ValueNames;

typedef struct {
    RegionId region, outer_isolated;
    uint32_t hidden_count;
} NameScope;

NameScope names_open(ValueNames *names, RegionId region, bool isolated);
void names_close(ValueNames *names, NameScope scope);
// The part of names_define for a name that has no stem, is taken, or skips a number.
void names_redefine(ValueNames *names, ValueName name, Binding binding, Place place);
// Result `index` of those with this name.
ValueId names_resolve(ValueNames *names, ValueName name, int64_t index, Place place);

static inline bool names_is_live(const ValueNames *names, const Binding *binding) {
    return binding->count && names->is_open.items[binding->region];
}

static inline void names_define(ValueNames *names, ValueName name, Binding binding, Place place) {
    uint32_t count = name.stem == STEM_OTHER ? 0 : names->numbered[name.stem].count;
    if (name.number == count)
        VEC_PUSH(names->arena, names->numbered[name.stem], binding);
    else if (name.number < count && !names_is_live(names, &names->numbered[name.stem].items[name.number]))
        names->numbered[name.stem].items[name.number] = binding;
    else
        names_redefine(names, name, binding, place);
}

// As names_resolve, for a name with a stem; but NO_ID where that would fail.
static inline ValueId names_find_numbered(const ValueNames *names, ValueName name, uint32_t index) {
    if (name.number >= names->numbered[name.stem].count)
        return NO_ID;
    const Binding *binding = &names->numbered[name.stem].items[name.number];
    return index < binding->count && names_is_live(names, binding) && binding->region >= names->isolated
               ? binding->first + index
               : NO_ID;
}

#endif

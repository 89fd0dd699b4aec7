// MLIR prints most names as one of a few stems and a number, as in %12 and %cst_3. An array by that number is the
// quickest table of them.
#ifndef SHARDD_IR_VALUE_NAME_H
#define SHARDD_IR_VALUE_NAME_H

#include "core/base/context.h"

enum { MAX_NAME_DIGITS = 6 };

typedef enum { STEM_NONE, STEM_ARG, STEM_C, STEM_CST, STEM_COUNT, STEM_OTHER = STEM_COUNT } NameStem;

// Fewer digits after a word bound the arrays that a short text can ask for.
static const struct {
    uint8_t size, most_digits;
} NAME_STEMS[] = {[STEM_NONE] = {1, MAX_NAME_DIGITS}, [STEM_ARG] = {4, 5}, [STEM_C] = {3, 5}, [STEM_CST] = {5, 5}};

static inline NameStem name_stem(Str text) {
    if (text.size > 1 && text.data[1] <= '9') // as for most
        return STEM_NONE;
    return str_starts_with(text, STR("%cst_"))  ? STEM_CST
           : str_starts_with(text, STR("%c_"))  ? STEM_C
           : str_starts_with(text, STR("%arg")) ? STEM_ARG
                                                : STEM_NONE;
}

typedef struct {
    Str text;
    NameStem stem;
    uint32_t number;
} ValueName;

static inline ValueName value_name_of(Str text) {
    NameStem stem = name_stem(text);
    size_t first = NAME_STEMS[stem].size, digits = text.size - first;
    if (text.size <= first || text.data[0] != '%' || digits > NAME_STEMS[stem].most_digits ||
        (text.data[first] == '0' && digits > 1))
        return (ValueName){text, STEM_OTHER, NO_ID};
    uint32_t number = 0;
    for (size_t i = first; i < text.size; i++) {
        unsigned digit = (unsigned)(text.data[i] - '0');
        if (digit > 9)
            return (ValueName){text, STEM_OTHER, NO_ID};
        number = 10 * number + digit;
    }
    return (ValueName){text, stem, number};
}

#endif

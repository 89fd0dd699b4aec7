// Most values are called %0, %1, ... in order, so an array by that number is the quickest table of their names.
#ifndef SHARDD_IR_VALUE_NAME_H
#define SHARDD_IR_VALUE_NAME_H

#include "core/base/context.h"

enum { MAX_NAME_DIGITS = 6 };

// NO_ID unless the name is % and a short number with no leading zero.
static inline uint32_t value_name_number(Str name) {
    if (name.size < 2 || name.size > MAX_NAME_DIGITS + 1 || name.data[0] != '%' ||
        (name.data[1] == '0' && name.size > 2))
        return NO_ID;
    uint32_t number = 0;
    for (size_t i = 1; i < name.size; i++) {
        if (name.data[i] < '0' || name.data[i] > '9')
            return NO_ID;
        number = 10 * number + (uint32_t)(name.data[i] - '0');
    }
    return number;
}

#endif

// Finds the known name that a misspelt one was probably meant to be.
#ifndef SHARDD_BASE_NEAREST_H
#define SHARDD_BASE_NEAREST_H

#include "core/base/arena.h"

// Start one as (Nearest){.wanted = name}, and offer it each known name.
typedef struct {
    Str wanted;
    Str best; // NULL data until a name is near enough
    size_t distance;
} Nearest;

void nearest_offer(Nearest *nearest, Str known);
// For the end of a message: `; did you mean "x"?`, or nothing if no name was near.
const char *nearest_hint(Arena *arena, const Nearest *nearest);

#endif

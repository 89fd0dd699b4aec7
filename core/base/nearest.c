#include "core/base/nearest.h"

#include "core/base/ints.h"

enum { LONGEST_COMPARED = 96 }; // keeps each comparison's time constant

static int fold_case(char c) {
    return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

// Insertions, deletions, changes and swaps of neighbours, with letter case ignored.
static size_t edit_distance(Str a, Str b) {
    uint8_t rows[3][LONGEST_COMPARED + 1];
    for (size_t j = 0; j <= b.size; j++)
        rows[0][j] = (uint8_t)j;
    for (size_t i = 1; i <= a.size; i++) {
        uint8_t *row = rows[i % 3], *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        row[0] = (uint8_t)i;
        for (size_t j = 1; j <= b.size; j++) {
            int differs = fold_case(a.data[i - 1]) != fold_case(b.data[j - 1]);
            int64_t least = int_min(above[j - 1] + differs, int_min(above[j], row[j - 1]) + 1);
            if (i > 1 && j > 1 && a.data[i - 1] == b.data[j - 2] && a.data[i - 2] == b.data[j - 1])
                least = int_min(least, two_above[j - 2] + 1);
            row[j] = (uint8_t)least;
        }
    }
    return rows[a.size % 3][b.size];
}

void nearest_offer(Nearest *nearest, Str known) {
    Str wanted = nearest->wanted;
    if (wanted.size > LONGEST_COMPARED || known.size > LONGEST_COMPARED || known.size == 0)
        return;
    size_t distance = edit_distance(wanted, known);
    bool abbreviated = wanted.size >= 3 && memmem(known.data, known.size, wanted.data, wanted.size);
    if ((abbreviated || distance <= 1 + wanted.size / 3) && (!nearest->best.data || distance < nearest->distance)) {
        nearest->best = known;
        nearest->distance = distance;
    }
}

const char *nearest_hint(Arena *arena, const Nearest *nearest) {
    return nearest->best.data ? arena_format(arena, "; did you mean \"%.*s\"?", STR_ARG(nearest->best)).data : "";
}

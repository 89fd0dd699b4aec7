// A reshape's factors come from reading both shapes from the major end. While both sides have covered equally many
// elements, what their next dimensions have in common is one shared factor:
//
//   8x4 -> 2x16   ([ij, k]) -> ([i, jk])
//   6x4 -> 4x6    ([ij, kl]) -> ([im, nl])   the sides part after i, and meet again for l
#include "core/rules/families.h"

typedef struct {
    uint32_t tensor, dim;
    Ints shape;
    int64_t covered; // the product of its factors so far
    int64_t rest;    // of the current dimension, not yet in a factor; 1 at the end
} Side;

static Side side_of(const Draft *draft, uint32_t tensor) {
    Ints shape = type_shape(draft_type(draft, tensor));
    return (Side){.tensor = tensor, .shape = shape, .covered = 1, .rest = ints_at(shape, 0, 1)};
}

static bool has_more(const Side *side) {
    return side->dim < side->shape.count;
}

static void consume(Draft *draft, Side *side, int64_t size) {
    draft_hold(draft, side->tensor, side->dim);
    side->covered *= size;
    side->rest /= size;
    if (side->rest == 1)
        side->rest = ints_at(side->shape, ++side->dim, 1);
}

static void add_own_factor(Draft *draft, Side *side, int64_t size) {
    draft_factor(draft, size, FACTOR_PASS_THROUGH);
    consume(draft, side, size);
}

// The step that brings the sides level if there is one, or else one that keeps what they could still share.
static int64_t catch_up_size(const Side *behind, const Side *ahead) {
    int64_t gap = ahead->covered / behind->covered, common = int_gcd(behind->rest, ahead->rest);
    if (gap * behind->covered == ahead->covered && behind->rest % gap == 0)
        return gap;
    return behind->rest > common ? behind->rest / common : behind->rest;
}

static void add_next_factor(Draft *draft, Side *from, Side *to) {
    int64_t common = int_gcd(from->rest, to->rest);
    if (from->covered != to->covered) {
        Side *behind = from->covered < to->covered ? from : to;
        add_own_factor(draft, behind, catch_up_size(behind, behind == from ? to : from));
    } else if (common > 1) {
        add_own_factor(draft, from, common);
        consume(draft, to, common);
    } else {
        add_own_factor(draft, from, from->rest);
        add_own_factor(draft, to, to->rest);
    }
}

void draw_reshape(Draft *draft) {
    draft->declined = draft_type(draft, 0)->element_count == 0;
    Side from = side_of(draft, 0), to = side_of(draft, 1);
    while (!draft->declined && (has_more(&from) || has_more(&to))) {
        if (has_more(&from) && from.rest == 1)
            add_own_factor(draft, &from, 1);
        else if (has_more(&to) && to.rest == 1)
            add_own_factor(draft, &to, 1);
        else
            add_next_factor(draft, &from, &to);
    }
}

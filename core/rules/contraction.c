// Rules of matrix products and convolutions.
#include "core/rules/families.h"

enum { LHS, RHS, GROUP_SIZES };

// A dot, or a ragged dot: there, one dimension of the left side is cut into groups, whose sizes a third operand gives.
typedef struct {
    Draft *draft;
    Ints batch[2], contracted[2];
    int64_t ragged_dim, group_dim; // of the left and the right side, or -1
    uint32_t next_result_dim, next_sizes_dim;
} Product;

// The sizes may differ along the dimensions that come before the ragged one, which they then have in front.
static void hold_group_sizes(Product *product, bool precedes_ragged_dim) {
    if (precedes_ragged_dim && product->ragged_dim >= 0 &&
        product->next_sizes_dim + 1 < draft_rank(product->draft, GROUP_SIZES))
        draft_hold(product->draft, GROUP_SIZES, product->next_sizes_dim++);
}

static void add_free_factors(Product *product, uint32_t side, bool ragged_is_free) {
    Draft *draft = product->draft;
    for (uint32_t dim = 0; dim < draft_rank(draft, side); dim++) {
        if (ints_contain(product->batch[side], dim) || ints_contain(product->contracted[side], dim) ||
            (side == RHS && dim == product->group_dim))
            continue;
        bool ragged = side == LHS && dim == product->ragged_dim;
        draft_dim(draft, side, dim, ragged ? FACTOR_NEED_REPLICATION : FACTOR_PASS_THROUGH);
        draft_hold(draft, draft->result, product->next_result_dim++);
        hold_group_sizes(product, side == LHS && ragged_is_free && dim < product->ragged_dim);
    }
}

static void draw_product(Product *product) {
    Draft *draft = product->draft;
    int ragged_batch = ints_find(product->batch[LHS], product->ragged_dim);
    int ragged_contracted = ints_find(product->contracted[LHS], product->ragged_dim);
    product->next_result_dim = ragged_contracted >= 0; // then each group has its own result
    for (uint32_t i = 0; i < product->batch[LHS].count; i++) {
        draft_dim(draft, LHS, product->batch[LHS].items[i], FACTOR_PASS_THROUGH);
        draft_hold(draft, RHS, ints_at(product->batch[RHS], i, 0));
        draft_hold(draft, draft->result, product->next_result_dim++);
        hold_group_sizes(product, ragged_batch < 0);
    }
    add_free_factors(product, LHS, product->group_dim >= 0);
    add_free_factors(product, RHS, false);
    for (int i = 0; i < (int)product->contracted[LHS].count; i++) {
        draft_dim(draft, LHS, product->contracted[LHS].items[i],
                  i == ragged_contracted ? FACTOR_NEED_REPLICATION : FACTOR_REDUCTION);
        draft_hold(draft, RHS, ints_at(product->contracted[RHS], i, 0));
        hold_group_sizes(product, i < ragged_contracted);
    }
    if (product->group_dim >= 0 || ragged_contracted >= 0) {
        draft_dim(draft, GROUP_SIZES, draft_rank(draft, GROUP_SIZES) - 1, FACTOR_NEED_REPLICATION);
        draft_hold(draft, ragged_contracted >= 0 ? draft->result : RHS, int_max(product->group_dim, 0));
    }
}

void draw_dot(Draft *draft) {
    int64_t last = draft_rank(draft, LHS) - 1;
    draw_product(&(Product){.draft = draft, .contracted = {INTS(last), INTS(0)}, .ragged_dim = -1, .group_dim = -1});
}

static Product stated_product(Draft *draft) {
    return (Product){
        .draft = draft,
        .batch = {draft_ints(draft, KEY_LHS_BATCHING_DIMENSIONS), draft_ints(draft, KEY_RHS_BATCHING_DIMENSIONS)},
        .contracted = {draft_ints(draft, KEY_LHS_CONTRACTING_DIMENSIONS),
                       draft_ints(draft, KEY_RHS_CONTRACTING_DIMENSIONS)},
        .ragged_dim = -1,
        .group_dim = -1};
}

void draw_dot_general(Draft *draft) {
    Product product = stated_product(draft);
    draw_product(&product);
}

// Shardy itself has no rule for this op; XLA gives it one before JAX's programs reach Shardy.
void draw_ragged_dot(Draft *draft) {
    Product product = stated_product(draft);
    product.ragged_dim = draft_int(draft, KEY_LHS_RAGGED_DIMENSIONS);
    product.group_dim = attrs_int(draft->op->attrs, KEY_RHS_GROUP_DIMENSIONS, -1);
    draw_product(&product);
}

static void hold_output_features(Draft *draft) {
    draft_hold(draft, RHS, draft_int(draft, KEY_KERNEL_OUTPUT_FEATURE_DIMENSION));
    draft_hold(draft, draft->result, draft_int(draft, KEY_OUTPUT_FEATURE_DIMENSION));
}

// Groups are the major part of one dimension of the input, and of the output's features.
static int64_t add_group_factor(Draft *draft, AttrKey count_key, AttrKey input_dim_key) {
    int64_t groups = attrs_int(draft->op->attrs, count_key, 1);
    if (groups > 1) {
        draft_factor(draft, groups, FACTOR_PASS_THROUGH);
        draft_hold(draft, LHS, draft_int(draft, input_dim_key));
        hold_output_features(draft);
    }
    return groups;
}

// A spatial dimension of the input can be split by windows, like the output, or within a window, like the kernel.
// The larger of the two is its major factor, and the other gets what is left.
static void add_spatial_factors(Draft *draft, int64_t input_dim, int64_t kernel_dim, int64_t output_dim) {
    const struct {
        uint32_t tensor;
        int64_t dim;
        FactorKind kind;
    } ways[] = {{draft->result, output_dim, FACTOR_PERMUTATION}, {RHS, kernel_dim, FACTOR_REDUCTION}};
    unsigned major = draft_size(draft, draft->result, output_dim) < draft_size(draft, RHS, kernel_dim);
    int64_t rest = draft_size(draft, LHS, input_dim);
    for (unsigned turn = 0; turn < 2; turn++) {
        unsigned way = major ^ turn;
        int64_t size = int_min(rest, draft_size(draft, ways[way].tensor, ways[way].dim));
        if (size <= 1)
            continue;
        draft_factor(draft, size, ways[way].kind);
        draft_hold(draft, LHS, input_dim);
        draft_hold(draft, ways[way].tensor, ways[way].dim);
        rest /= size;
    }
}

void draw_convolution(Draft *draft) {
    int64_t groups = add_group_factor(draft, KEY_BATCH_GROUP_COUNT, KEY_INPUT_BATCH_DIMENSION);
    draft_dim(draft, draft->result, draft_int(draft, KEY_OUTPUT_BATCH_DIMENSION), FACTOR_PASS_THROUGH);
    draft_hold(draft, LHS, draft_int(draft, KEY_INPUT_BATCH_DIMENSION));

    Ints input = draft_ints(draft, KEY_INPUT_SPATIAL_DIMENSIONS);
    Ints kernel = draft_ints(draft, KEY_KERNEL_SPATIAL_DIMENSIONS);
    Ints output = draft_ints(draft, KEY_OUTPUT_SPATIAL_DIMENSIONS);
    for (uint32_t i = 0; i < input.count; i++)
        add_spatial_factors(draft, input.items[i], ints_at(kernel, i, 0), ints_at(output, i, 0));

    groups *= add_group_factor(draft, KEY_FEATURE_GROUP_COUNT, KEY_INPUT_FEATURE_DIMENSION);
    draft_dim(draft, RHS, draft_int(draft, KEY_KERNEL_INPUT_FEATURE_DIMENSION), FACTOR_REDUCTION);
    draft_hold(draft, LHS, draft_int(draft, KEY_INPUT_FEATURE_DIMENSION));

    int64_t group_features = draft_size(draft, draft->result, draft_int(draft, KEY_OUTPUT_FEATURE_DIMENSION)) / groups;
    if (group_features > 1) {
        draft_factor(draft, group_features, FACTOR_PASS_THROUGH);
        hold_output_features(draft);
    }
}

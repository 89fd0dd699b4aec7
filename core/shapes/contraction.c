// Matrix products and convolutions. Their operands may differ in element type, as they do in JAX's 8-bit products.
#include <inttypes.h>

#include "core/shapes/families.h"

enum { LHS, RHS, GROUP_SIZES };

static void add_product_result(Inference *in, const Shape *shape) {
    add_tensor_result(in, stated_element(in, operand_type(in, LHS)->element), shape_ints(shape));
}

static void append_listed_dims(Shape *shape, const Type *type, Ints dims) {
    FOR_EACH (dim, dims)
        shape->sizes[shape->rank++] = type->shape[*dim];
}

static void require_equal_sizes(const Inference *in, int64_t left_dim, int64_t right_dim) {
    const Type *lhs = operand_type(in, LHS), *rhs = operand_type(in, RHS);
    REQUIRE(in, lhs->shape[left_dim] == rhs->shape[right_dim],
            "dimension %" PRId64 " of %s is paired with dimension %" PRId64 " of %s, so their sizes must be equal",
            left_dim, lhs->text.data, right_dim, rhs->text.data);
}

// Returns the left side's dimensions.
static Ints claim_pairs(const Inference *in, AttrKey left_key, AttrKey right_key, DimSet taken[2]) {
    Ints left = claim_dims(in, left_key, operand_type(in, LHS)->rank, &taken[LHS]);
    Ints right = claim_dims(in, right_key, operand_type(in, RHS)->rank, &taken[RHS]);
    REQUIRE(in, left.count == right.count, "%s and %s must be equally long", key_name(left_key), key_name(right_key));
    for (uint32_t i = 0; i < left.count; i++)
        require_equal_sizes(in, left.items[i], right.items[i]);
    return left;
}

typedef struct {
    Ints batch, contracted; // of the left side
    DimSet taken[2];
} Product;

static Product read_product(const Inference *in) {
    Product product = {0};
    product.batch = claim_pairs(in, KEY_LHS_BATCHING_DIMENSIONS, KEY_RHS_BATCHING_DIMENSIONS, product.taken);
    product.contracted = claim_pairs(in, KEY_LHS_CONTRACTING_DIMENSIONS, KEY_RHS_CONTRACTING_DIMENSIONS, product.taken);
    return product;
}

static void finish_product(Inference *in, const Product *product, Shape *shape) {
    append_listed_dims(shape, operand_type(in, LHS), product->batch);
    shape_append_others(shape, operand_type(in, LHS), product->taken[LHS]);
    shape_append_others(shape, operand_type(in, RHS), product->taken[RHS]);
    add_product_result(in, shape);
}

void infer_dot(Inference *in) {
    uint32_t left = operand_type(in, LHS)->rank, right = operand_type(in, RHS)->rank;
    REQUIRE(in, left >= 1 && left <= 2 && right >= 1 && right <= 2,
            "its operands must be vectors or matrices; use dot_general for others");
    require_equal_sizes(in, left - 1, 0);
    finish_product(in, &(Product){.taken = {left == 1 ? 1 : 2, 1}}, &(Shape){0});
}

void infer_dot_general(Inference *in) {
    Product product = read_product(in);
    finish_product(in, &product, &(Shape){0});
}

// The group sizes are one list for all, or one for each index of the dimensions that come before the ragged one.
static void require_group_sizes(const Inference *in, const Product *product, int64_t ragged, int64_t groups) {
    const Type *lhs = operand_type(in, LHS), *sizes = operand_type(in, GROUP_SIZES);
    int in_batch = ints_find(product->batch, ragged), in_contracted = ints_find(product->contracted, ragged);
    Shape shape = {0};
    append_listed_dims(&shape, lhs,
                       (Ints){product->batch.items, in_batch < 0 ? product->batch.count : (uint32_t)in_batch});
    if (in_contracted >= 0)
        append_listed_dims(&shape, lhs, (Ints){product->contracted.items, (uint32_t)in_contracted});
    else if (in_batch < 0)
        shape_append_others(&shape, lhs, product->taken[LHS] | ~(DimSet)0 << ragged);
    shape.sizes[shape.rank++] = groups;
    REQUIRE(in, type_has_shape(sizes, INTS(groups)) || type_has_shape(sizes, shape_ints(&shape)),
            "the group sizes are %s, and must have the shape %s", sizes->text.data,
            describe_ints(in, shape_ints(&shape)));
}

void infer_ragged_dot(Inference *in) {
    const Type *rhs = operand_type(in, RHS), *sizes = operand_type(in, GROUP_SIZES);
    Product product = read_product(in);
    required_list(in, KEY_LHS_RAGGED_DIMENSIONS, 1, 0);
    uint32_t ragged = required_dim(in, KEY_LHS_RAGGED_DIMENSIONS, operand_type(in, LHS)->rank);
    Ints group = claim_dims(in, KEY_RHS_GROUP_DIMENSIONS, rhs->rank, &product.taken[RHS]);
    REQUIRE(in, group.count == !dims_contain(product.taken[LHS], ragged),
            "rhs_group_dimensions must be empty if the ragged dimension is batched or contracted, and else name one");
    int64_t groups = group.count ? rhs->shape[group.items[0]] : ints_at(type_shape(sizes), sizes->rank - 1, 0);
    require_group_sizes(in, &product, ragged, groups);
    finish_product(in, &product, &(Shape){.sizes = {groups}, .rank = ints_contain(product.contracted, ragged)});
}

// One tensor of a convolution: two special dimensions, and the spatial ones.
typedef struct {
    uint32_t first, second;
    Ints spatial;
} Layout;

static Layout read_layout(const Inference *in, AttrKey first, AttrKey second, AttrKey spatial) {
    uint32_t rank = operand_type(in, LHS)->rank;
    Layout layout = {.first = required_dim(in, first, rank)};
    layout.second = required_dim(in, second, rank);
    DimSet taken = (DimSet)1 << layout.first;
    claim_dims(in, second, rank, &taken);
    layout.spatial = claim_dims(in, spatial, rank, &taken);
    REQUIRE(in, layout.spatial.count == rank - 2, "%s must have %u entries, not %u", key_name(spatial), rank - 2,
            layout.spatial.count);
    return layout;
}

static int64_t read_group_count(const Inference *in, AttrKey key, int64_t input_size, int64_t output_features) {
    int64_t groups = required_int(in, key);
    REQUIRE(in, groups > 0 && input_size % groups == 0 && output_features % groups == 0,
            "%s must be positive, and divide both the input's %" PRId64 " and the kernel's %" PRId64 " output features",
            key_name(key), input_size, output_features);
    return groups;
}

void infer_convolution(Inference *in) {
    const Type *lhs = operand_type(in, LHS), *rhs = operand_type(in, RHS);
    REQUIRE(in, lhs->rank == rhs->rank && lhs->rank >= 2, "%s and %s must have one rank, of at least 2", lhs->text.data,
            rhs->text.data);
    Layout input =
        read_layout(in, KEY_INPUT_BATCH_DIMENSION, KEY_INPUT_FEATURE_DIMENSION, KEY_INPUT_SPATIAL_DIMENSIONS);
    Layout kernel = read_layout(in, KEY_KERNEL_INPUT_FEATURE_DIMENSION, KEY_KERNEL_OUTPUT_FEATURE_DIMENSION,
                                KEY_KERNEL_SPATIAL_DIMENSIONS);
    Layout output =
        read_layout(in, KEY_OUTPUT_BATCH_DIMENSION, KEY_OUTPUT_FEATURE_DIMENSION, KEY_OUTPUT_SPATIAL_DIMENSIONS);

    int64_t batch = lhs->shape[input.first], features = lhs->shape[input.second], outputs = rhs->shape[kernel.second];
    int64_t batch_groups = read_group_count(in, KEY_BATCH_GROUP_COUNT, batch, outputs);
    int64_t feature_groups = read_group_count(in, KEY_FEATURE_GROUP_COUNT, features, outputs);
    REQUIRE(in, batch_groups == 1 || feature_groups == 1, "batch_group_count or feature_group_count must be 1");
    REQUIRE(in, rhs->shape[kernel.first] == features / feature_groups,
            "the kernel takes %" PRId64 " input features, but the input has %" PRId64 " in each group",
            rhs->shape[kernel.first], features / feature_groups);

    Windows windows = read_windows(in, input.spatial.count, KEY_LHS_DILATION, KEY_RHS_DILATION);
    optional_list(in, KEY_WINDOW_REVERSAL, input.spatial.count, 0);
    Shape shape = {.rank = lhs->rank};
    shape.sizes[output.first] = batch / batch_groups;
    shape.sizes[output.second] = outputs;
    for (uint32_t i = 0; i < input.spatial.count; i++)
        shape.sizes[output.spatial.items[i]] =
            count_windows(in, &windows, i, lhs->shape[input.spatial.items[i]], rhs->shape[kernel.spatial.items[i]]);
    add_product_result(in, &shape);
}

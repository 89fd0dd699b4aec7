// Ops that read or write at places known only when the program runs.
#include <inttypes.h>

#include "core/shapes/families.h"

static void require_start_indices(const Inference *in, uint32_t first) {
    uint32_t rank = operand_type(in, 0)->rank;
    REQUIRE(in, in->op->operand_count == first + rank,
            "it needs %u operands, the last %u of them a start index for each dimension, and has %u", first + rank,
            rank, in->op->operand_count);
    for (uint32_t i = first; i < in->op->operand_count; i++) {
        require_scalar(in, i, "a start index");
        require_kinds(in, operand_type(in, i), KINDS_INTEGER, "a start index");
        require_same_element(in, first, i);
    }
}

static void require_within(const Inference *in, Ints window, const char *role) {
    const Type *operand = operand_type(in, 0);
    bool fits = window.count == operand->rank;
    for (uint32_t dim = 0; fits && dim < window.count; dim++)
        fits = window.items[dim] <= operand->shape[dim];
    REQUIRE(in, fits, "%s, %s, must fit within %s", role, describe_ints(in, window), operand->text.data);
}

static Ints required_slice_sizes(const Inference *in) {
    Ints sizes = required_list(in, KEY_SLICE_SIZES, operand_type(in, 0)->rank, 0);
    require_within(in, sizes, key_name(KEY_SLICE_SIZES));
    return sizes;
}

void infer_dynamic_slice(Inference *in) {
    require_start_indices(in, 1);
    add_tensor_result(in, operand_type(in, 0)->element, required_slice_sizes(in));
}

void infer_dynamic_update_slice(Inference *in) {
    require_start_indices(in, 2);
    require_same_element(in, 0, 1);
    require_within(in, type_shape(operand_type(in, 1)), "the update");
    add_result(in, operand_type(in, 0));
}

// Gather and scatter have the same dimension numbers under other names.
typedef struct {
    AttrKey window, dropped, table_batch, indices_batch, index_map;
} LookupKeys;

static const LookupKeys GATHER_KEYS = {KEY_OFFSET_DIMS, KEY_COLLAPSED_SLICE_DIMS, KEY_OPERAND_BATCHING_DIMS,
                                       KEY_START_INDICES_BATCHING_DIMS, KEY_START_INDEX_MAP};
static const LookupKeys SCATTER_KEYS = {KEY_UPDATE_WINDOW_DIMS, KEY_INSERTED_WINDOW_DIMS, KEY_INPUT_BATCHING_DIMS,
                                        KEY_SCATTER_INDICES_BATCHING_DIMS, KEY_SCATTER_DIMS_TO_OPERAND_DIMS};

typedef struct {
    const Type *indices;
    uint32_t vector_dim, slices_rank;
    DimSet window;     // of the slices
    DimSet windowless; // of the table
} Lookup;

static Ints claim_sorted_dims(const Inference *in, AttrKey key, uint32_t rank, DimSet *taken) {
    Ints dims = claim_dims(in, key, rank, taken);
    for (uint32_t i = 1; i < dims.count; i++)
        REQUIRE(in, dims.items[i - 1] < dims.items[i], "%s, %s, must be in ascending order", key_name(key),
                describe_ints(in, dims));
    return dims;
}

static void require_batches_match(const Inference *in, const LookupKeys *keys, const Lookup *lookup, Ints table_batch) {
    const Type *table = operand_type(in, 0), *indices = lookup->indices;
    DimSet taken = lookup->vector_dim < indices->rank ? (DimSet)1 << lookup->vector_dim : 0;
    Ints indices_batch = claim_dims(in, keys->indices_batch, indices->rank, &taken);
    bool match = indices_batch.count == table_batch.count;
    for (uint32_t i = 0; match && i < table_batch.count; i++)
        match = table->shape[table_batch.items[i]] == indices->shape[indices_batch.items[i]];
    REQUIRE(in, match, "%s of %s and %s of %s must pair dimensions of equal size", key_name(keys->table_batch),
            table->text.data, key_name(keys->indices_batch), indices->text.data);
}

static Lookup read_lookup(const Inference *in, const LookupKeys *keys, const Type *indices) {
    const Type *table = operand_type(in, 0);
    require_kinds(in, indices, KINDS_INTEGER, "the indices");
    int64_t vector_dim = attrs_int(in->op->attrs, KEY_INDEX_VECTOR_DIM, 0);
    REQUIRE(in, vector_dim >= 0 && vector_dim <= indices->rank,
            "index_vector_dim must be from 0 to %u, the rank of the indices", indices->rank);
    Lookup lookup = {.indices = indices, .vector_dim = (uint32_t)vector_dim};

    Ints table_batch = claim_sorted_dims(in, keys->table_batch, table->rank, &lookup.windowless);
    require_batches_match(in, keys, &lookup, table_batch);
    Ints index_map = claim_dims(in, keys->index_map, table->rank, &(DimSet){lookup.windowless});
    int64_t index_size = ints_at(type_shape(indices), lookup.vector_dim, 1);
    REQUIRE(in, index_map.count == index_size, "each index has %" PRId64 " components, so %s must have as many entries",
            index_size, key_name(keys->index_map));

    Ints dropped = claim_sorted_dims(in, keys->dropped, table->rank, &lookup.windowless);
    uint32_t window_rank = table->rank - dropped.count - table_batch.count;
    REQUIRE(in, attrs_ints(in->op->attrs, keys->window).count == window_rank,
            "%s must have %u entries: one for each dimension of %s that is in neither %s nor %s",
            key_name(keys->window), window_rank, table->text.data, key_name(keys->dropped),
            key_name(keys->table_batch));
    lookup.slices_rank = window_rank + indices->rank - (vector_dim < indices->rank);
    REQUIRE(in, lookup.slices_rank <= MAX_RANK, "its slices would have more than %d dimensions", MAX_RANK);
    claim_sorted_dims(in, keys->window, lookup.slices_rank, &lookup.window);
    return lookup;
}

// `window_sizes` has an entry for each dimension of the table.
static Shape shape_of_slices(const Lookup *lookup, Ints window_sizes) {
    Shape shape = {.rank = lookup->slices_rank};
    uint32_t table_dim = 0, indices_dim = 0;
    for (uint32_t dim = 0; dim < shape.rank; dim++) {
        if (dims_contain(lookup->window, dim)) {
            while (dims_contain(lookup->windowless, table_dim))
                table_dim++;
            shape.sizes[dim] = window_sizes.items[table_dim++];
        } else {
            indices_dim += indices_dim == lookup->vector_dim;
            shape.sizes[dim] = lookup->indices->shape[indices_dim++];
        }
    }
    return shape;
}

void infer_gather(Inference *in) {
    Lookup lookup = read_lookup(in, &GATHER_KEYS, operand_type(in, 1));
    Ints sizes = required_slice_sizes(in);
    for (uint32_t dim = 0; dim < sizes.count; dim++)
        REQUIRE(in, sizes.items[dim] <= 1 || !dims_contain(lookup.windowless, dim),
                "dimension %u is collapsed or batched, so its entry in slice_sizes must be 1", dim);
    Shape shape = shape_of_slices(&lookup, sizes);
    add_tensor_result(in, operand_type(in, 0)->element, shape_ints(&shape));
}

void infer_scatter(Inference *in) {
    uint32_t count = in->op->operand_count / 2;
    REQUIRE(in, count && in->op->operand_count % 2, "its operands must be inputs, then indices, then as many updates");
    const Type *table = operand_type(in, 0), *update = operand_type(in, count + 1);
    Lookup lookup = read_lookup(in, &SCATTER_KEYS, operand_type(in, count));
    Shape most = shape_of_slices(&lookup, type_shape(table));
    bool fits = update->rank == most.rank;
    for (uint32_t dim = 0; fits && dim < most.rank; dim++)
        fits = dims_contain(lookup.window, dim) ? update->shape[dim] <= most.sizes[dim]
                                                : update->shape[dim] == most.sizes[dim];
    REQUIRE(in, fits, "the update is %s; its shape must be %s, or smaller in update_window_dims", update->text.data,
            describe_ints(in, shape_ints(&most)));
    require_combiner(in, 0, count);
    for (uint32_t i = 0; i < count; i++) {
        require_same_shape(in, 0, i);
        require_same_shape(in, count + 1, count + 1 + i);
        require_accumulates(in, count + 1 + i, region_result(in, 0, i));
        add_tensor_result(in, region_result(in, 0, i)->element, type_shape(table));
    }
}

// Rules of ops that read or write at places known only when the program runs.
#include "core/rules/families.h"

void draw_dynamic_slice(Draft *draft) {
    for (uint32_t dim = 0; dim < draft_rank(draft, 0); dim++) {
        bool cut = draft_size(draft, 0, dim) != draft_size(draft, draft->result, dim);
        draft_shared_dim(draft, 0, dim, cut ? FACTOR_NEED_REPLICATION : FACTOR_PASS_THROUGH);
        draft_block(draft, cut);
    }
}

bool updates_at_constant_place(const Graph *graph, const Op *op) {
    for (uint32_t i = 2; i < op->operand_count; i++) {
        const Op *producer = graph_producer(graph, op->operands[i]);
        if (!producer || (producer->opcode != OP_CONSTANT && producer->opcode != OP_SDY_CONSTANT))
            return false;
    }
    return true;
}

void draw_dynamic_update_slice(Draft *draft) {
    FactorKind patch = draft->in_pattern ? draft_strictly(draft, FACTOR_NEED_REPLICATION) : FACTOR_NEED_REPLICATION;
    for (uint32_t dim = 0; dim < draft_rank(draft, 0); dim++) {
        draft_dim(draft, 0, dim, FACTOR_PASS_THROUGH);
        draft_hold(draft, draft->result, dim);
        if (draft_size(draft, 0, dim) == draft_size(draft, 1, dim))
            draft_hold(draft, 1, dim);
        else
            draft_dim(draft, 1, dim, patch);
    }
}

// Gather and scatter both relate a table, indices into it, and the slices that are read from it or written to it.
// A scatter has `count` tables and as many slices, and its results are the tables again.
typedef struct {
    Draft *draft;
    bool writes;
    uint32_t count, indices, slices; // the tables come first
    Ints window_dims;                // of the slices
    Ints dropped_dims;               // of the table: indexed, and absent from the slices
    Ints table_batch_dims, indices_batch_dims;
} Lookup;

static void hold_table(const Lookup *lookup, int64_t dim) {
    draft_hold_run(lookup->draft, 0, lookup->count, dim);
    if (lookup->writes)
        draft_hold_run(lookup->draft, lookup->draft->result, lookup->count, dim);
}

static void add_table_factor(const Lookup *lookup, int64_t dim, FactorKind kind) {
    draft_factor(lookup->draft, draft_size(lookup->draft, 0, dim), kind);
    hold_table(lookup, dim);
}

static void add_window_factors(const Lookup *lookup, uint32_t table_dim, uint32_t slice_dim) {
    Draft *draft = lookup->draft;
    int64_t window = draft_size(draft, lookup->slices, slice_dim);
    if (window == draft_size(draft, 0, table_dim)) {
        add_table_factor(lookup, table_dim, FACTOR_PASS_THROUGH);
    } else if (lookup->writes || window == 1) {
        add_table_factor(lookup, table_dim, lookup->writes ? FACTOR_NEED_REPLICATION : FACTOR_REDUCTION);
        draft_factor(draft, window, FACTOR_NEED_REPLICATION);
    } else {
        add_table_factor(lookup, table_dim, FACTOR_NEED_REPLICATION);
        draft_block(draft, true);
    }
    draft_hold_run(draft, lookup->slices, lookup->count, slice_dim);
}

static void add_index_factor(const Lookup *lookup, uint32_t indices_dim, uint32_t slice_dim) {
    Draft *draft = lookup->draft;
    int batch = ints_find(lookup->indices_batch_dims, indices_dim);
    FactorKind collides = draft->in_pattern ? FACTOR_REDUCTION : FACTOR_NEED_REPLICATION;
    draft_dim(draft, lookup->indices, indices_dim, lookup->writes && batch < 0 ? collides : FACTOR_PASS_THROUGH);
    draft_hold_run(draft, lookup->slices, lookup->count, slice_dim);
    if (batch >= 0)
        hold_table(lookup, ints_at(lookup->table_batch_dims, batch, 0));
}

static void draw_lookup(const Lookup *lookup) {
    Draft *draft = lookup->draft;
    uint32_t vector_dim = (uint32_t)draft_int(draft, KEY_INDEX_VECTOR_DIM), table_dim = 0, indices_dim = 0;
    for (uint32_t dim = 0; dim < draft_rank(draft, lookup->slices); dim++) {
        if (ints_contain(lookup->window_dims, dim)) {
            while (ints_contain(lookup->dropped_dims, table_dim) || ints_contain(lookup->table_batch_dims, table_dim))
                table_dim++;
            add_window_factors(lookup, table_dim++, dim);
        } else {
            indices_dim += indices_dim == vector_dim;
            add_index_factor(lookup, indices_dim++, dim);
        }
    }
    FOR_EACH (dim, lookup->dropped_dims) {
        FactorKind read = draft_size(draft, 0, *dim) == 1 ? FACTOR_NEED_REPLICATION : FACTOR_REDUCTION;
        add_table_factor(lookup, *dim, lookup->writes ? FACTOR_PASS_THROUGH : read);
    }
    if (vector_dim < draft_rank(draft, lookup->indices))
        draft_dim(draft, lookup->indices, vector_dim, FACTOR_NEED_REPLICATION);
}

void draw_gather(Draft *draft) {
    draw_lookup(&(Lookup){.draft = draft,
                          .count = 1,
                          .indices = 1,
                          .slices = draft->result,
                          .window_dims = draft_ints(draft, KEY_OFFSET_DIMS),
                          .dropped_dims = draft_ints(draft, KEY_COLLAPSED_SLICE_DIMS),
                          .table_batch_dims = draft_ints(draft, KEY_OPERAND_BATCHING_DIMS),
                          .indices_batch_dims = draft_ints(draft, KEY_START_INDICES_BATCHING_DIMS)});
}

void draw_scatter(Draft *draft) {
    uint32_t count = draft->op->result_count;
    draw_lookup(&(Lookup){.draft = draft,
                          .writes = true,
                          .count = count,
                          .indices = count,
                          .slices = count + 1,
                          .window_dims = draft_ints(draft, KEY_UPDATE_WINDOW_DIMS),
                          .dropped_dims = draft_ints(draft, KEY_INSERTED_WINDOW_DIMS),
                          .table_batch_dims = draft_ints(draft, KEY_INPUT_BATCHING_DIMS),
                          .indices_batch_dims = draft_ints(draft, KEY_SCATTER_INDICES_BATCHING_DIMS)});
}

static bool combines_in_any_order(const Graph *graph, const Op *op) {
    if (op->opcode == OP_AND || op->opcode == OP_OR)
        return graph_type(graph, op->first_result)->element->kind == ELEMENT_BOOL;
    return op->opcode == OP_ADD || op->opcode == OP_MULTIPLY || op->opcode == OP_MINIMUM || op->opcode == OP_MAXIMUM;
}

// Whether every result combines its old and its new value by one and the same op, which an all-reduce can finish.
bool scatters_commutatively(const Graph *graph, const Op *op) {
    const Op *end = graph_terminator(graph, op->regions[0]), *first = graph_producer(graph, end->operands[0]);
    for (uint32_t i = 0; i < op->result_count; i++) {
        const Op *step = graph_producer(graph, end->operands[i]);
        if (!step || step->opcode != first->opcode || !combines_in_any_order(graph, step))
            return false;
        ValueId old = graph_region(graph, op->regions[0])->first_argument + i, update = old + op->result_count;
        ValueId left = step->operands[0], right = step->operands[1];
        if (!(left == old && right == update) && !(left == update && right == old))
            return false;
    }
    return true;
}

#include "core/ir/signature.h"
#include "core/shapes/families.h"

typedef struct {
    Infer *infer;
    bool any_operands; // they need not be tensors
    bool any_results;  // `infer` only checks
} ShapeRow;

// An elementwise op needs no row. Any other without one has no constraints here.
static const ShapeRow ROWS[OPCODE_COUNT] = {
    [OP_CONSTANT] = {.infer = infer_constant},
    [OP_SDY_CONSTANT] = {.infer = infer_constant},
    [OP_IOTA] = {.infer = infer_iota},
    [OP_PARTITION_ID] = {.infer = infer_device_id},
    [OP_REPLICA_ID] = {.infer = infer_device_id},
    [OP_BITCAST_CONVERT] = {.infer = infer_bitcast_convert},
    [OP_BROADCAST] = {.infer = infer_broadcast},
    [OP_BROADCAST_IN_DIM] = {.infer = infer_broadcast_in_dim},
    [OP_CONCATENATE] = {.infer = infer_concatenate},
    [OP_PAD] = {.infer = infer_pad},
    [OP_RESHAPE] = {.infer = infer_reshape},
    [OP_REVERSE] = {.infer = infer_reverse},
    [OP_SLICE] = {.infer = infer_slice},
    [OP_TRANSPOSE] = {.infer = infer_transpose},
    [OP_DYNAMIC_SLICE] = {.infer = infer_dynamic_slice},
    [OP_DYNAMIC_UPDATE_SLICE] = {.infer = infer_dynamic_update_slice},
    [OP_GATHER] = {.infer = infer_gather},
    [OP_SCATTER] = {.infer = infer_scatter},
    [OP_CONVOLUTION] = {.infer = infer_convolution},
    [OP_DOT] = {.infer = infer_dot},
    [OP_DOT_GENERAL] = {.infer = infer_dot_general},
    [OP_CHLO_RAGGED_DOT] = {.infer = infer_ragged_dot},
    [OP_REDUCE] = {.infer = infer_reduce},
    [OP_REDUCE_WINDOW] = {.infer = infer_reduce_window},
    [OP_SELECT_AND_SCATTER] = {.infer = infer_select_and_scatter},
    [OP_BATCH_NORM_GRAD] = {.infer = infer_batch_norm},
    [OP_BATCH_NORM_INFERENCE] = {.infer = infer_batch_norm},
    [OP_BATCH_NORM_TRAINING] = {.infer = infer_batch_norm},
    [OP_CHOLESKY] = {.infer = infer_cholesky},
    [OP_FFT] = {.infer = infer_fft},
    [OP_MAP] = {.infer = infer_map},
    [OP_RNG] = {.infer = infer_rng},
    [OP_RNG_BIT_GENERATOR] = {.infer = infer_rng_bit_generator},
    [OP_SORT] = {.infer = infer_sort},
    [OP_TRIANGULAR_SOLVE] = {.infer = infer_triangular_solve},
    [OP_CHLO_TOP_K] = {.infer = infer_top_k},
    [OP_CASE] = {.infer = infer_case},
    [OP_IF] = {.infer = infer_if},
    [OP_WHILE] = {infer_while, .any_operands = true},
    [OP_OPTIMIZATION_BARRIER] = {infer_same_as_operands, .any_operands = true},
    [OP_PROPAGATION_BARRIER] = {.infer = infer_same_as_operands},
    [OP_RESHARD] = {infer_same_as_operands, .any_operands = true},
    [OP_SHARDING_CONSTRAINT] = {infer_same_as_operands, .any_operands = true},
    [OP_ALL_GATHER] = {.infer = infer_all_gather},
    [OP_ALL_REDUCE] = {.infer = infer_all_reduce},
    [OP_ALL_TO_ALL] = {.infer = infer_all_to_all},
    [OP_COLLECTIVE_BROADCAST] = {.infer = infer_collective_broadcast},
    [OP_COLLECTIVE_PERMUTE] = {.infer = infer_collective_permute},
    [OP_COLLECTIVE_REDUCE] = {.infer = infer_all_reduce},
    [OP_REDUCE_SCATTER] = {.infer = infer_reduce_scatter},
    [OP_AFTER_ALL] = {infer_after_all, .any_operands = true},
    [OP_CREATE_TOKEN] = {infer_after_all, .any_operands = true},
    [OP_CUSTOM_CALL] = {check_custom_call, .any_operands = true, .any_results = true},
    [OP_GET_DIMENSION_SIZE] = {.infer = infer_get_dimension_size},
    [OP_GET_TUPLE_ELEMENT] = {infer_get_tuple_element, .any_operands = true},
    [OP_INFEED] = {check_receive, .any_operands = true, .any_results = true},
    [OP_RECV] = {check_receive, .any_operands = true, .any_results = true},
    [OP_OUTFEED] = {infer_send, .any_operands = true},
    [OP_SEND] = {infer_send, .any_operands = true},
    [OP_TUPLE] = {infer_tuple, .any_operands = true},
};

static const ShapeRow ELEMENTWISE_ROW = {.infer = infer_elementwise};

static const ShapeRow *row_of(const Op *op) {
    return op_family(op) == FAMILY_ELEMENTWISE ? &ELEMENTWISE_ROW : &ROWS[op->opcode];
}

static void require_count(const Inference *in, const char *what, int expected, uint32_t count) {
    REQUIRE(in, expected == ANY || (uint32_t)expected == count, "it must have %d %s%s, not %u", expected, what,
            expected == 1 ? "" : "s", count);
}

static void infer(Inference *in, const ShapeRow *row) {
    const Op *op = in->op;
    require_count(in, "operand", OP_INFO[op->opcode].operands, op->operand_count);
    require_count(in, "region", OP_INFO[op->opcode].regions, op->region_count);
    for (uint32_t i = 0; i < op->operand_count && !row->any_operands; i++)
        REQUIRE(in, operand_type(in, i)->kind == TYPE_TENSOR, "operand %u must be a tensor, not %s", i,
                operand_type(in, i)->text.data);
    REQUIRE(in, op->operand_count || row->any_operands || OP_INFO[op->opcode].operands == 0, "it needs an operand");
    in->results.count = 0;
    row->infer(in);
}

TypeList shapes_infer(const Graph *graph, const Op *draft, StatedResult stated) {
    Inference in = {.cx = graph->cx, .graph = graph, .op = draft, .stated = stated};
    if (stated.shape) // so that it is within the limits
        type_tensor_at(in.cx, element_named(in.cx, STR("i1")), *stated.shape, op_place(draft));
    if (row_of(draft)->infer)
        infer(&in, row_of(draft));
    return in.results;
}

static void verify_op(Inference *in, const ShapeRow *row) {
    const Op *op = in->op;
    // Where a result is not implied by the operands, it is the last.
    const Type *last = op->result_count ? graph_type(in->graph, op->first_result + op->result_count - 1) : NULL;
    Ints shape = last ? type_shape(last) : (Ints){0};
    in->stated = last && last->element ? (StatedResult){last->element, &shape} : (StatedResult){0};
    infer(in, row);
    in->stated.shape = NULL;
    if (row->any_results)
        return;
    require_count(in, "result", (int)in->results.count, op->result_count);
    for (uint32_t i = 0; i < op->result_count; i++) {
        const Type *written = graph_type(in->graph, op->first_result + i), *inferred = in->results.items[i];
        REQUIRE(in, types_agree(written, inferred),
                "result %u is written as %s, but its operands and attributes make it %s", i, written->text.data,
                inferred->text.data);
    }
}

static void add_types(Signature *key, const Graph *graph, const ValueId *values, ValueId first, uint32_t count) {
    signature_add(key, count);
    for (uint32_t i = 0; i < count; i++)
        signature_add(key, (uintptr_t)graph_type(graph, values ? values[i] : first + i));
}

// Its key has everything that an op's validity depends on.
static void **verdict_slot(Table *verified, Signature *key, const Graph *graph, const Op *op) {
    signature_start_with_types(key, graph, op);
    signature_add(key, op->opcode);
    signature_add(key, (uintptr_t)op->attrs);
    for (uint32_t i = 0; i < op->region_count; i++) {
        const Region *region = graph_region(graph, op->regions[i]);
        const Op *end = graph_terminator(graph, op->regions[i]);
        add_types(key, graph, NULL, region->first_argument, region->argument_count);
        add_types(key, graph, end->operands, 0, end->operand_count);
    }
    return signature_slot(key, graph->cx->arena, verified);
}

void shapes_verify_ops(Context *cx, const Graph *graph, const OpId *ops, uint32_t count) {
    Inference in = {.cx = cx, .graph = graph};
    Table verified = {0};
    Signature key = {.arena = cx->arena};
    for (uint32_t i = 0; i < count; i++) {
        const Op *op = graph_op(graph, ops ? ops[i] : i);
        context_tick(cx);
        const ShapeRow *row = row_of(op);
        if (!row->infer)
            continue;
        void **seen = verdict_slot(&verified, &key, graph, op);
        if (*seen)
            continue;
        *seen = (void *)row;
        in.op = op;
        verify_op(&in, row);
    }
}

void shapes_verify(Context *cx, const Graph *graph) {
    shapes_verify_ops(cx, graph, NULL, graph->ops.count);
}

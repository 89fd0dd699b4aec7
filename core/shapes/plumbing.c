// Ops that hand values on, or deal in tokens and tuples.
#include <inttypes.h>

#include "core/shapes/families.h"

void infer_same_as_operands(Inference *in) {
    for (uint32_t i = 0; i < in->op->operand_count; i++)
        add_result(in, operand_type(in, i));
}

static void require_token(const Inference *in, uint32_t operand) {
    const Type *type = operand_type(in, operand);
    REQUIRE(in, type->kind == TYPE_TOKEN, "operand %u must be a token, not %s", operand, type->text.data);
}

void infer_after_all(Inference *in) {
    for (uint32_t i = 0; i < in->op->operand_count; i++)
        require_token(in, i);
    add_result(in, type_token(in->cx));
}

void infer_send(Inference *in) {
    REQUIRE(in, in->op->operand_count, "it needs a token as its last operand");
    require_token(in, in->op->operand_count - 1);
    add_result(in, type_token(in->cx));
}

void check_receive(Inference *in) {
    const Op *op = in->op;
    require_token(in, 0);
    REQUIRE(in, op->result_count && graph_type(in->graph, op->first_result + op->result_count - 1)->kind == TYPE_TOKEN,
            "its last result must be a token");
}

void check_custom_call(Inference *in) {
    required_attr(in, KEY_CALL_TARGET_NAME);
}

void infer_get_dimension_size(Inference *in) {
    required_dim(in, KEY_DIMENSION, operand_type(in, 0)->rank);
    add_result(in, scalar_named(in, "i32"));
}

void infer_get_tuple_element(Inference *in) {
    const Type *tuple = operand_type(in, 0);
    int64_t index = required_int(in, KEY_INDEX);
    REQUIRE(in, index >= 0 && index < tuple->member_count, "%s has no member %" PRId64, tuple->text.data, index);
    add_result(in, tuple->members[index]);
}

void infer_tuple(Inference *in) {
    infer_same_as_operands(in);
    const Type *tuple = type_tuple(in->cx, in->results.items, in->results.count);
    in->results.count = 0;
    add_result(in, tuple);
}

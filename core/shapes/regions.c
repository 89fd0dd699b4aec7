// What regions must take and return: those of loops and branches, and combiners and comparators.
#include "core/shapes/families.h"

static const Type *region_argument(const Inference *in, uint32_t region, uint32_t index) {
    return graph_type(in->graph, graph_region(in->graph, in->op->regions[region])->first_argument + index);
}

const Type *region_result(const Inference *in, uint32_t region, uint32_t index) {
    return graph_type(in->graph, graph_terminator(in->graph, in->op->regions[region])->operands[index]);
}

static void require_arity(const Inference *in, uint32_t region, uint32_t arguments, uint32_t results) {
    uint32_t takes = graph_region(in->graph, in->op->regions[region])->argument_count;
    uint32_t returns = graph_terminator(in->graph, in->op->regions[region])->operand_count;
    REQUIRE(in, takes == arguments && returns == results,
            "region %u takes %u values and returns %u, but must take %u and return %u", region, takes, returns,
            arguments, results);
}

static void require_argument(const Inference *in, uint32_t region, uint32_t index, const Type *expected) {
    const Type *type = region_argument(in, region, index);
    REQUIRE(in, types_agree(type, expected), "argument %u of region %u must be %s, not %s", index, region,
            expected->text.data, type->text.data);
}

static void require_result(const Inference *in, uint32_t region, uint32_t index, const Type *expected) {
    const Type *type = region_result(in, region, index);
    REQUIRE(in, types_agree(type, expected), "result %u of region %u must be %s, not %s", index, region,
            expected->text.data, type->text.data);
}

static void require_scalar_result(const Inference *in, uint32_t region, uint32_t index) {
    const Type *type = region_result(in, region, index);
    REQUIRE(in, type->kind == TYPE_TENSOR && type->rank == 0, "result %u of region %u must be a scalar tensor, not %s",
            index, region, type->text.data);
}

static ElementKind kind_ignoring_sign(const Element *element) {
    return element->kind == ELEMENT_BOOL || element->kind == ELEMENT_UNSIGNED ? ELEMENT_SIGNED : element->kind;
}

void require_accumulates(const Inference *in, uint32_t operand, const Type *accumulator) {
    const Element *from = operand_type(in, operand)->element, *to = accumulator->element;
    REQUIRE(
        in,
        kind_ignoring_sign(from) == kind_ignoring_sign(to) && (from->kind == ELEMENT_FLOAT || from->bits <= to->bits),
        "operand %u has %s elements, but is combined as %s; convert it first", operand, from->name.data, to->name.data);
}

void require_combiner(const Inference *in, uint32_t region, uint32_t count) {
    require_arity(in, region, 2 * count, count);
    for (uint32_t i = 0; i < count; i++) {
        require_scalar_result(in, region, i);
        const Type *accumulator = region_result(in, region, i);
        require_argument(in, region, i, accumulator);
        require_argument(in, region, count + i, accumulator);
        require_accumulates(in, i, accumulator);
    }
}

void require_scalar_function(const Inference *in, uint32_t region, uint32_t count, uint32_t copies) {
    require_arity(in, region, count * copies, 1);
    for (uint32_t i = 0; i < count * copies; i++)
        require_argument(in, region, i, type_scalar(in->cx, operand_type(in, i / copies)->element));
    require_scalar_result(in, region, 0);
}

void require_predicate(const Inference *in, uint32_t region) {
    require_result(in, region, 0, scalar_named(in, "i1"));
}

static void infer_branches(Inference *in, const char *selector_element) {
    const Type *selector = scalar_named(in, selector_element);
    REQUIRE(in, operand_type(in, 0) == selector, "its operand must be %s, not %s", selector->text.data,
            operand_type(in, 0)->text.data);
    REQUIRE(in, in->op->region_count, "it needs a branch");
    uint32_t count = graph_terminator(in->graph, in->op->regions[0])->operand_count;
    for (uint32_t region = 0; region < in->op->region_count; region++) {
        require_arity(in, region, 0, count);
        for (uint32_t i = 0; i < count; i++)
            require_result(in, region, i, region_result(in, 0, i));
    }
    for (uint32_t i = 0; i < count; i++)
        add_result(in, region_result(in, 0, i));
}

void infer_case(Inference *in) {
    infer_branches(in, "i32");
}

void infer_if(Inference *in) {
    infer_branches(in, "i1");
}

void infer_while(Inference *in) {
    enum { CONDITION, BODY };
    uint32_t count = in->op->operand_count;
    require_arity(in, CONDITION, count, 1);
    require_predicate(in, CONDITION);
    require_arity(in, BODY, count, count);
    for (uint32_t i = 0; i < count; i++) {
        require_argument(in, CONDITION, i, operand_type(in, i));
        require_argument(in, BODY, i, operand_type(in, i));
        require_result(in, BODY, i, operand_type(in, i));
    }
    infer_same_as_operands(in);
}

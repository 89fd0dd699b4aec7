#include "core/ir/signature.h"

static void add_op(Signature *key, const Graph *graph, const Op *op);

// A value from outside the region stands for itself, unless it is a constant: import copies those.
static void add_operand(Signature *key, const Graph *graph, RegionId region, ValueId operand) {
    const Op *producer = graph_producer(graph, operand);
    if (graph_value(graph, operand)->region == region)
        signature_add(key, operand - graph_region(graph, region)->first_argument);
    else if (producer && producer->opcode == OP_CONSTANT)
        signature_add(key, (uintptr_t)producer->attrs);
    else
        signature_add(key, ~(uint64_t)operand);
}

static void add_region(Signature *key, const Graph *graph, RegionId region) {
    signature_add(key, graph_region(graph, region)->ops.count);
    FOR_EACH (id, graph_region(graph, region)->ops) {
        const Op *op = graph_op(graph, *id);
        add_op(key, graph, op);
        for (uint32_t i = 0; i < op->operand_count; i++)
            add_operand(key, graph, region, op->operands[i]);
    }
}

static inline void add_types(Signature *key, const Graph *graph, const Op *op) {
    uint32_t operand_count = op->operand_count, result_count = op->result_count;
    size_t first = key->words.count;
    uint64_t *word = signature_of_size(key, first + 1 + operand_count + result_count) + first;
    *word++ = (uint64_t)operand_count << 32 | result_count;
    for (uint32_t i = 0; i < operand_count; i++)
        *word++ = (uintptr_t)graph_type(graph, op->operands[i]);
    for (uint32_t i = 0; i < result_count; i++)
        *word++ = (uintptr_t)graph_type(graph, op->first_result + i);
}

static void add_op(Signature *key, const Graph *graph, const Op *op) {
    add_types(key, graph, op);
    signature_add(key, (uint64_t)op->region_count << 32 | op->opcode);
    signature_add(key, (uintptr_t)op->attrs);
    for (uint32_t i = 0; i < op->region_count; i++)
        add_region(key, graph, op->regions[i]);
}

void signature_start_with_types(Signature *key, const Graph *graph, const Op *op) {
    key->words.count = 0;
    add_types(key, graph, op);
}

void signature_start(Signature *key, const Graph *graph, const Op *op) {
    key->words.count = 0;
    add_op(key, graph, op);
}

void signature_add_rule(Signature *key, const Rule *rule) {
    signature_add(key, rule ? rule->factor_count + 1 : 0);
    for (uint32_t f = 0; rule && f < rule->factor_count; f++)
        signature_add(key, (uint64_t)rule->factors[f].size << 2 | rule->factors[f].kind);
    for (uint32_t t = 0; rule && t < rule->operand_count + rule->result_count; t++)
        for (uint32_t d = 0; d < rule->tensors[t].rank; d++)
            FOR_EACH (factor, rule->tensors[t].dims[d])
                signature_add(key, (uint64_t)d << 32 | *factor);
}

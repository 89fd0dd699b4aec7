// Tells the user where shardings could not pass.
#include "core/propagate/run.h"

#include "core/import/annotations.h"

static const Mesh *manual_mesh(const Graph *graph, const Op *op) {
    const Sharding *first = op->operand_count  ? manual_in_shardings(op)[0]
                            : op->result_count ? graph_value(graph, op->first_result)->sharding
                                               : NULL;
    return first ? first->mesh : NULL;
}

// Where manual computations have taken every axis, there is nothing to propagate.
static bool has_free_axes(const Graph *graph, const Op *op) {
    const Mesh *mesh = NULL;
    uint64_t manual = 0;
    for (OpId owner; (owner = graph_region(graph, op->parent)->owner) != NO_ID;) {
        op = graph_op(graph, owner);
        if (op->opcode != OP_MANUAL_COMPUTATION)
            continue;
        mesh = mesh ? mesh : manual_mesh(graph, op);
        manual |= mesh ? manual_axis_set(op, mesh) : 0;
    }
    for (uint32_t axis = 0; mesh && axis < mesh->axis_count; axis++)
        if (!(manual >> axis & 1) && mesh->axes[axis].size > 1)
            return true;
    return !mesh;
}

static void add_factor_name(Buffer *out, uint32_t factor) {
    if (factor <= 'z' - 'i')
        buffer_add_char(out, (char)('i' + factor));
    else
        buffer_format(out, "z_%u", factor - ('z' - 'i'));
}

// A valid rule for the op to start from, in which tensors share a factor where one dimension has one size.
static Str example_rule(Arena *arena, const Graph *graph, const Op *op) {
    Buffer text = {.arena = arena}, sizes = {.arena = arena};
    Table names = {0};
    buffer_add_char(&text, '(');
    for (uint32_t t = 0; t < op->operand_count + op->result_count; t++) {
        buffer_add_text(&text, t == op->operand_count ? ")->([" : t ? ", [" : "[");
        const Type *type = graph_type(graph, op_tensor(op, t));
        for (uint32_t d = 0; d < type->rank; d++) {
            int64_t key[] = {d, type->shape[d]};
            void **slot = table_slot(arena, &names, key, sizeof key);
            if (!*slot) {
                Buffer name = {.arena = arena};
                add_factor_name(&name, names.count - 1);
                *slot = (void *)buffer_str(&name).data;
                buffer_format(&sizes, "%s%s=%lld", sizes.size ? ", " : "", (char *)*slot, (long long)type->shape[d]);
            }
            buffer_format(&text, "%s%s", d ? ", " : "", (char *)*slot);
        }
        buffer_add_char(&text, ']');
    }
    buffer_format(&text, "%s) {%s}", op->result_count ? "" : ")->(", buffer_str(&sizes).data);
    return buffer_str(&text);
}

void warn_of_missing_rules(const Network *network) {
    const Graph *graph = network->graph;
    Table warned = {0};
    FOR_EACH (id, network->without_rule) {
        const Op *op = graph_op(graph, *id);
        if ((op->opcode != OP_CUSTOM_CALL && op->opcode != OP_UNKNOWN) || !op->result_count ||
            !has_free_axes(graph, op))
            continue;
        Str name = op->opcode == OP_CUSTOM_CALL ? attrs_text(op->attrs, KEY_CALL_TARGET_NAME) : op_name(op);
        void **slot = table_slot(network->arena, &warned, name.data, name.size);
        if (*slot)
            continue;
        *slot = id;
        warn(network->cx, "no_sharding_rule", op->first_result,
             "%s%.*s has no sharding rule, so shardings do not pass through it. Give it one that uses one letter for "
             "dimensions that are split together, as in sdy.sharding_rule = #sdy.op_sharding_rule<%.*s, custom>; in "
             "JAX, use custom_partitioning with a sharding_rule, or call it inside shard_map",
             op->opcode == OP_CUSTOM_CALL ? "custom call @" : "", STR_ARG(name),
             STR_ARG(example_rule(network->arena, graph, op)));
    }
}

static const Mesh *other_sharded_mesh(const Sharding *const *shardings, uint32_t count, const Mesh *except) {
    for (uint32_t t = 0; t < count; t++)
        if (sharding_tile_count(shardings[t]) > 1 && shardings[t]->mesh != except)
            return shardings[t]->mesh;
    return NULL;
}

void warn_of_mesh_conflicts(Run *run) {
    const Network *network = run->network;
    if (run->cx->quiet || network->graph->meshes.count < 2)
        return;
    Table warned = {0};
    for (NodeId id = 0; id < network->nodes.count; id++) {
        const Node *node = &network->nodes.items[id];
        if (node->kind == NODE_INERT || !node->result_count || schedule_was_removed(run, id))
            continue;
        const Sharding **shardings = schedule_read(run, node);
        uint32_t count = node->operand_count + node->result_count;
        const Mesh *pair[2] = {other_sharded_mesh(shardings, count, NULL)};
        pair[1] = other_sharded_mesh(shardings, count, pair[0]);
        void **slot = pair[0] && pair[1] ? table_slot(run->scratch, &warned, pair, sizeof pair) : NULL;
        if (!slot || *slot)
            continue;
        *slot = run;
        warn(run->cx, "mesh_conflict", network_value(network, node->first_result),
             "%.*s joins tensors on the meshes @%.*s and @%.*s, so shardings do not pass through it; use one mesh, or "
             "annotate both sides",
             STR_ARG(op_name(graph_op(network->graph, node->op))), STR_ARG(pair[0]->name), STR_ARG(pair[1]->name));
    }
}

// The module that states a plan. XLA drops the shardings that are written on ops, and where the rest clash it makes
// choices of its own, so the module has constraints at every reshard. The plan's program is made from that module, and
// thus costs what /v1/partition says of it.
#include "core/plan/trials.h"

#include "core/report/fitting.h"

typedef struct {
    Trials *trials;
    bool spells_moves;
    Constraints constraints;
    Constrained module;
    const Propagation *shardings;
    const Program *program;
    Totals totals;
} Statement;

static void leave_manual_computations(const Freedom *freedom, Constraints *constraints) {
    const Graph *graph = freedom->network->graph;
    for (OpId id = 0; id < graph->ops.count; id++)
        if (freedom->is_manual[graph_op(graph, id)->parent])
            constraints->of_operand[id] = NULL;
    for (ValueId id = 0; id < graph->values.count; id++)
        if (freedom->is_manual[graph_value(graph, id)->region])
            constraints->of_value[id] = NULL;
}

// In module text, only a constraint binds as a sharding in the request does.
static void add_pinned(const Trials *trials, const Propagation *shardings, Constraints *constraints) {
    const bool *pinned = trials->freedom->request->setup.pinned;
    const Graph *graph = trials->best_venue->graph;
    for (ValueId id = 0; pinned && id < graph->values.count; id++) {
        const Op *op = pinned[id] ? graph_producer(graph, id) : NULL;
        if (op && op_family(op) != FAMILY_MARKER && op_family(op) != FAMILY_DATA_FLOW)
            constraints->of_value[id] = shardings->values[id];
    }
}

static PropagateOptions annotations_of(const Statement *statement) {
    const Trials *trials = statement->trials;
    const Freedom *freedom = trials->freedom;
    const Sharding *const *given = freedom->request->given.values;
    const Sharding **values = NEW_ARRAY(trials->cx->arena, const Sharding *, statement->module.graph->values.count);
    for (ValueId id = 0; id < freedom->first_output; id++)
        if (tensor_is_input(freedom, id) || !statement->spells_moves || (given && given[id]))
            values[statement->module.copies[id]] = trials->best_annotations[id];
    return (PropagateOptions){.values = values, .outputs = trials->best_annotations + freedom->first_output};
}

static void partition_statement(Context *cx, void *state) {
    Statement *statement = state;
    const PlanRequest *request = statement->trials->freedom->request;
    statement->module = graph_constrained(statement->trials->best_venue->graph, statement->constraints);
    Graph *graph = statement->module.graph;
    // JAX takes a function with no sharded argument to be for one device.
    Str partitions =
        arena_format(cx->arena, "%lld : i32", (long long)statement->trials->best_venue->mesh->device_count);
    graph->attrs = attrs_with(cx, graph->attrs, attr_other(cx, STR("mhlo.num_partitions"), partitions));
    statement->shardings = propagate(propagator_new(cx, graph, request->rules), annotations_of(statement));
    Partitioner *partitioner =
        partitioner_new(cx, graph, request->rules, request->model, (PartitionerSetup){request->setup.forbidden, NULL});
    statement->program =
        partition_to_fit(graph, partitioner, request->model, statement->shardings, &statement->totals, NULL);
}

// The partitioner is a heuristic, so now and then it does not find its way back to the program that was spelled out.
static bool keeps_the_plan(Statement *statement) {
    const Trials *trials = statement->trials;
    double limit = trials->freedom->request->memory_bytes;
    return trials_attempt(statement->trials, partition_statement, statement) &&
           !seconds_less(trials->best.seconds, statement->totals.step_seconds) &&
           (limit == 0 || statement->totals.peak_memory_bytes <= limit);
}

static uint32_t original_id(const uint32_t *originals, uint32_t id) {
    return id == NO_ID ? NO_ID : originals[id];
}

static void tell_in_original_ids(const Program *program, const Constrained *module) {
    FOR_EACH (note, program->notes) {
        note->op = original_id(module->original_ops.items, note->op);
        note->value = original_id(module->original_values.items, note->value);
    }
    FOR_EACH (transfer, program->transfers) {
        transfer->op = original_id(module->original_ops.items, transfer->op);
        transfer->value = original_id(module->original_values.items, transfer->value);
    }
}

static Statement make_statement(Trials *trials) {
    Venue *venue = trials->best_venue;
    Statement statement = {.trials = trials, .spells_moves = true};
    trials_recall_best(trials);
    const Propagation *shardings = trials_propagate(trials, venue);
    partition_to_fit(venue->graph, venue->partitioner, trials->freedom->request->model, shardings, NULL,
                     &statement.constraints);
    leave_manual_computations(trials->freedom, &statement.constraints);
    add_pinned(trials, shardings, &statement.constraints);
    if (keeps_the_plan(&statement))
        return statement;
    statement = (Statement){.trials = trials, .constraints = constraints_new(venue->graph)};
    add_pinned(trials, shardings, &statement.constraints);
    partition_statement(trials->cx, &statement);
    return statement;
}

PlanModule state_best(Trials *trials) {
    Statement statement = make_statement(trials);
    tell_in_original_ids(statement.program, &statement.module);
    trials->best = (Figures){statement.totals.step_seconds, statement.totals.peak_memory_bytes};
    return (PlanModule){statement.module.graph, statement.shardings, statement.module.copies, statement.program,
                        statement.spells_moves};
}

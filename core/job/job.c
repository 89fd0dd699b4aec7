#include "core/job/job.h"

#include "core/import/import.h"
#include "core/ir/constrain.h"
#include "core/ir/forms.h"
#include "core/legacy/legacy.h"
#include "core/text/text.h"

Graph *job_read(Job *job, Str text, const Mesh *mesh) {
    stages_enter(job->stages, "parse");
    Graph *module = text_read_with(job->cx, text, mesh, job->reading);
    legacy_convert(module, mesh);
    return module;
}

static const Mesh *main_mesh(Context *cx, const Graph *graph, const Mesh *requested) {
    const Mesh *found = NULL;
    FOR_EACH (mesh, graph->meshes) {
        if (requested && str_equal((*mesh)->name, requested->name))
            return *mesh;
        if (!found || (found->axis_count == 0 && ((*mesh)->axis_count || mesh_is_maximal(found))))
            found = *mesh;
    }
    if (found && !mesh_is_maximal(found))
        return found;
    return mesh_intern(cx, STR("no_mesh"), NULL, 0, (Ints){0}, NOWHERE);
}

void job_import(Job *job, Graph *module, const Mesh *mesh) {
    Context *cx = job->cx;
    stages_enter(job->stages, "import");
    Graph *graph = import_module(cx, module);
    kernels_state_rules(cx, job->costs.kernels, graph);
    trip_counts_mark(graph, job->costs.trip_counts.items, job->costs.trip_counts.count);
    cost_check_slice_axes(cx, &job->costs, graph->meshes.items, graph->meshes.count);
    graph->forms = graph_forms(graph->arena, graph);
    job->graph = graph;
    job->mesh = main_mesh(cx, job->graph, mesh);
    job->names = names_new(cx, job->graph);
    job->rules = rules_new(cx);
    rules_follow(job->rules, job->shardy);
    stages_enter(job->stages, "propagate");
    job->propagator = propagator_new(cx, job->graph, job->rules);
}

void job_propagate(Job *job, Overrides overrides, bool explain) {
    stages_enter(job->stages, "propagate");
    PropagateOptions options = overrides_resolve(job->cx, job->graph, job->names, overrides);
    options.explain = explain;
    job->given = options;
    job->shardings = propagate(job->propagator, options);
}

bool job_binds(const Job *job, ValueId id) {
    const Value *value = graph_value(job->graph, id);
    return value->op != NO_ID &&
           ((job->given.values && job->given.values[id]) || (value->sharding && job->graph->op_shardings_bind));
}

// A sharding on an op binds neither XLA nor whoever reads the module again, so each that binds gets a constraint.
static const Graph *with_binding_constraints(const Job *job, WrittenShardings *shardings) {
    const Graph *graph = job->graph;
    Constraints constraints = {0};
    for (ValueId id = 0; job_may_bind(job) && id < graph->values.count; id++) {
        if (!job_binds(job, id) || !shardings->values[id] || op_family(graph_producer(graph, id)) == FAMILY_MARKER)
            continue;
        constraints = constraints.of_value ? constraints : constraints_new(graph);
        constraints.of_value[id] = shardings->values[id];
    }
    if (!constraints.of_value)
        return graph;
    Constrained copy = graph_constrained(graph, constraints);
    const Sharding **values = NEW_ARRAY(job->cx->arena, const Sharding *, copy.original_values.count);
    const Sharding *const **manual_in = NEW_ARRAY(job->cx->arena, const Sharding *const *, copy.original_ops.count);
    for (ValueId id = 0; id < copy.original_values.count; id++)
        values[id] = shardings->values[copy.original_values.items[id]];
    for (OpId id = 0; id < copy.original_ops.count; id++)
        if (graph_op(copy.graph, id)->opcode == OP_MANUAL_COMPUTATION)
            manual_in[id] = shardings->manual_in[copy.original_ops.items[id]];
    shardings->values = values;
    shardings->manual_in = manual_in;
    return copy.graph;
}

void job_write_module(Job *job, Buffer *out, Escape escape) {
    const Propagation *found = job->module ? job->module_shardings : job->shardings;
    stages_enter(job->stages, "print");
    WrittenShardings shardings = {found->values, found->outputs, (const Sharding *const *const *)found->manual_in,
                                  job->module || job->given.values};
    const Graph *graph = job->module ? job->module->graph : with_binding_constraints(job, &shardings);
    text_write_escaped(out, graph, &shardings, escape);
}

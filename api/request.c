#include "api/request.h"

#include "api/graph_json.h"
#include "api/sharding_read.h"

Includes request_read_include(Field root, Includes offered, Includes otherwise) {
    const char *const *names =
        NAMES("values", "stablehlo", "program", "explain", "operands", "partition_spec", "hlo_sharding", "placements");
    Field listed = field_get(root, "include");
    if (!field_given(listed))
        return otherwise;
    Includes chosen = 0;
    for (uint32_t i = 0, count = field_count(listed); i < count; i++) {
        Field item = field_item(listed, i);
        uint32_t part = field_choice(item, names, "unknown_include", "part of a reply called");
        if (!(offered >> part & 1))
            FIELD_FAIL(item, "unknown_include",
                       "this route's reply has no \"%s\"; post a graph to /v1/partition for it", names[part]);
        chosen |= 1U << part;
    }
    return chosen & (INCLUDE_EXPLAIN | INCLUDE_OPERANDS) ? chosen | INCLUDE_VALUES : chosen;
}

unsigned request_read_forbidden(Field root) {
    Field listed = field_get(root, "collectives");
    if (!field_given(listed))
        return 0;
    unsigned forbidden = (1U << COLLECTIVE_COUNT) - 1;
    for (uint32_t i = 0, count = field_count(listed); i < count; i++)
        forbidden &= ~(1U << field_choice(field_item(listed, i), COLLECTIVE_NAMES, "unknown_collective", "collective"));
    return forbidden;
}

static Graph *read_module(Call *call, const Body *body, Job *job, const Mesh *mesh) {
    Field graph = field_get(body->root, "graph");
    if (body->bare_module.data && field_given(graph))
        FIELD_FAIL(graph, "invalid_field", "the body is the graph; leave \"graph\" out of the query string");
    if (body->bare_module.data)
        return job_read(job, body->bare_module, mesh);
    if (!json_is_object(graph.json))
        field_expected(graph, "{\"stablehlo\": \"<module text>\"} or {\"inputs\", \"ops\", \"outputs\"}");
    Field text = field_get(graph, "stablehlo");
    if (!field_given(text)) {
        stages_enter(job->stages, "parse");
        return graph_json_read(graph, mesh);
    }
    field_check_keys(graph, NAMES("stablehlo"));
    call->module_pointer = text.pointer;
    return job_read(job, field_string(text), mesh);
}

// The job's own mesh comes first, as the one that a sharding need not name.
static Meshes nameable_meshes(const Job *job) {
    const Graph *graph = job->graph;
    const Mesh **items = NEW_ARRAY(job->cx->arena, const Mesh *, graph->meshes.count + 1);
    Meshes meshes = {items, 0};
    if (graph->meshes.count)
        items[meshes.count++] = job->mesh;
    FOR_EACH (mesh, graph->meshes)
        items[meshes.count++] = *mesh;
    return meshes;
}

static Overrides read_overrides(Field shardings, const Job *job) {
    if (!field_given(shardings))
        return (Overrides){0};
    Context *cx = job->cx;
    Meshes meshes = nameable_meshes(job);
    VEC(Override) overrides = {0};
    FOR_EACH_KEY(pattern, shardings) {
        Field field = field_get(shardings, pattern);
        const Sharding *sharding = field_given(field) ? sharding_read(field, meshes, NULL)
                                                      : sharding_replicated(cx, mesh_read_choice(field, meshes), 0);
        VEC_PUSH(
            cx->arena, overrides,
            (Override){arena_str(cx->arena, str_from(pattern)), sharding, !field_given(field), field_place(field)});
    }
    return (Overrides){overrides.items, overrides.count};
}

GraphRequest request_read_graph(Call *call, const Body *body) {
    Field root = body->root, mesh_field = field_get(root, "mesh");
    GraphRequest request = {.job = {.cx = call->cx, .stages = &call->stages},
                            .include = request_read_include(root, INCLUDE_ALL, INCLUDE_VALUES)};
    Job *job = &request.job;
    job->costs = cost_options_read(root);
    job->forbidden = request_read_forbidden(root);
    const Mesh *mesh = field_given(mesh_field) ? mesh_read(mesh_field, STR("mesh")) : NULL;
    job_import(job, read_module(call, body, job, mesh), mesh);
    request.overrides = read_overrides(field_get(root, "shardings"), job);
    return request;
}

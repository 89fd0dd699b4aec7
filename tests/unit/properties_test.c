// What must hold of propagation on any graph, checked on seeded random ones.
#include "tests/unit/harness.h"

#include <jansson.h>

#include "api/api.h"
#include "core/import/import.h"
#include "core/propagate/propagate.h"
#include "core/text/text.h"
#include "tests/unit/support/random_graph.h"

enum { SEED_COUNT = 200 };

static RandomGraph graph_for(uint64_t seed) {
    return random_graph(seed, (GraphRecipe){.input_count = 4, .op_count = 24, .annotated = true});
}

typedef struct {
    const char *text;
    const Graph *graph;
    const Propagation *result;
} Case;

static Case propagated(uint64_t seed, bool explain) {
    Str text = graph_for(seed).text;
    const Graph *graph = import_module(cx, text_read(cx, text, NULL));
    return (Case){text.data, graph,
                  propagate(propagator_new(cx, graph, rules_new(cx)), (PropagateOptions){.explain = explain})};
}

static bool starts_with(Axes whole, Axes start) {
    return whole.count >= start.count && axes_equal((Axes){whole.items, start.count}, start);
}

START_TEST(annotations_are_kept) {
    uint32_t extended = 0;
    for (uint64_t seed = 0; seed < SEED_COUNT; seed++) {
        Case test = propagated(seed, false);
        for (ValueId v = 0; v < test.graph->values.count; v++) {
            const Value *value = graph_value(test.graph, v);
            for (uint32_t d = 0; value->sharding && d < value->type->rank; d++) {
                DimSharding stated = value->sharding->dims[d];
                Axes found = sharding_axes(test.result->values[v], d);
                bool is_cut = value->op == NO_ID && value->type->shape[d] % axes_size(stated.axes);
                bool kept = stated.open ? starts_with(found, stated.axes) : axes_equal(found, stated.axes);
                FOR_EACH (ref, found)
                    kept &= axes_can_coexist(value->sharding->replicated, *ref);
                ck_assert_msg(kept || is_cut, "%.*s[%u] changed in:\n%.3000s", STR_ARG(value->name), d, test.text);
                extended += found.count > stated.axes.count;
            }
        }
    }
    ck_assert_uint_gt(extended, SEED_COUNT / 4);
}
END_TEST

static bool uses_each_axis_once(const Sharding *sharding) {
    AxisList seen = {.count = 0};
    for (uint32_t d = 0; sharding && d < sharding->rank; d++) {
        FOR_EACH (ref, sharding->dims[d].axes) {
            if (!axes_can_coexist(axes_of(&seen), *ref))
                return false;
            seen.items[seen.count++] = *ref;
        }
    }
    return true;
}

START_TEST(no_axis_is_used_twice_and_ports_are_even) {
    for (uint64_t seed = 0; seed < SEED_COUNT; seed++) {
        Case test = propagated(seed, false);
        bool holds = true;
        for (ValueId v = 0; v < test.graph->values.count; v++)
            holds &=
                uses_each_axis_once(test.result->values[v]) &&
                (graph_producer(test.graph, v) || sharding_is_even(test.result->values[v], graph_type(test.graph, v)));
        const Function *entry = graph_entry(test.graph);
        for (uint32_t i = 0; i < entry->result_count; i++)
            holds &= uses_each_axis_once(test.result->outputs[i]) &&
                     sharding_is_even(test.result->outputs[i], entry->results[i].type);
        ck_assert_msg(holds, "in:\n%.3000s", test.text);
    }
}
END_TEST

static bool leads_to_an_annotation(const Case *test, ValueId value, uint32_t dim) {
    const Explanation *explanation = test->result->explanation;
    if (!explanation->of_value[value] || explanation->of_value[value][dim] == NO_ID)
        return false;
    const Reason *start = &explanation->reasons.items[explanation->of_value[value][dim]], *end = start;
    while (end->from != NO_ID)
        end = &explanation->reasons.items[end->from];
    return end == &explanation->reasons.items[start->origin] &&
           sharding_axes(graph_value(test->graph, end->value)->sharding, end->dim).count > 0;
}

START_TEST(every_sharded_dimension_has_a_reason_and_asking_changes_nothing) {
    for (uint64_t seed = 0; seed < SEED_COUNT; seed++) {
        Case plain = propagated(seed, false), test = propagated(seed, true);
        bool holds = true;
        for (ValueId v = 0; v < test.graph->values.count; v++) {
            holds &= plain.result->values[v] == test.result->values[v];
            for (uint32_t d = 0; d < 2; d++)
                holds &= !sharding_axes(test.result->values[v], d).count || leads_to_an_annotation(&test, v, d);
        }
        ck_assert_msg(holds, "in:\n%.3000s", test.text);
    }
}
END_TEST

static Str post(Str body, bool is_json) {
    ApiParameter include = {"include", "values,stablehlo,explain"};
    ApiRequest request = {"/v1/propagate", body.data, body.size, is_json, &include, 1, limits_default(), NULL, NULL};
    ApiReply reply;
    api_handle(&request, &reply);
    Str text = arena_str(cx->arena, (Str){reply.body, reply.body_size});
    ck_assert_msg(reply.status == 200, "%.500s for:\n%.3000s", text.data, body.data);
    api_reply_free(&reply);
    return text;
}

START_TEST(the_same_request_gives_the_same_bytes) {
    api_init();
    for (uint64_t seed = 0; seed < SEED_COUNT / 4; seed++) {
        RandomGraph graph = graph_for(seed);
        Str from_text = post(graph.text, false), from_json = post(graph.json, true);
        ck_assert(str_equal(from_text, post(graph.text, false)) && str_equal(from_json, post(graph.json, true)));
    }
}
END_TEST

static json_t *shardings_in(Str reply) {
    static const char *const LISTS[] = {"inputs", "values", "outputs"};
    json_t *document = json_loads(reply.data, 0, NULL), *shardings = json_array();
    for (size_t list = 0; list < COUNT_OF(LISTS); list++) {
        json_t *tensors = json_object_get(document, LISTS[list]);
        ck_assert_uint_gt(json_array_size(tensors), 0);
        for (size_t i = 0; i < json_array_size(tensors); i++)
            ck_assert_int_eq(json_array_append(shardings, json_object_get(json_array_get(tensors, i), "sharding")), 0);
    }
    json_decref(document);
    return shardings;
}

START_TEST(the_json_and_text_forms_agree) {
    api_init();
    for (uint64_t seed = 0; seed < SEED_COUNT; seed++) {
        RandomGraph graph = graph_for(seed);
        json_t *from_text = shardings_in(post(graph.text, false)), *from_json = shardings_in(post(graph.json, true));
        ck_assert_msg(json_equal(from_text, from_json), "they differ for:\n%.3000s", graph.text.data);
        json_decref(from_text);
        json_decref(from_json);
    }
}
END_TEST

SUITE(properties) {
    tcase_add_test(tests, annotations_are_kept);
    tcase_add_test(tests, no_axis_is_used_twice_and_ports_are_even);
    tcase_add_test(tests, every_sharded_dimension_has_a_reason_and_asking_changes_nothing);
    tcase_add_test(tests, the_same_request_gives_the_same_bytes);
    tcase_add_test(tests, the_json_and_text_forms_agree);
}

// A strategy shards all ops of a kind alike, and the partitioner cannot change an input or an output. Here the
// partitioner's own search starts from the best plan and chooses those too, op by op.
#include "core/plan/module.h"

#include <math.h>

// Such a plan may need a constraint in every layer, which a smaller gain is not worth.
static const double LEAST_GAIN = 0.0025;

typedef struct {
    Trials *trials;
    LoosePorts loose;
    Partitioner *partitioner;
    bool ports_may_grow;
    LooseResult result;
} Polisher;

static bool may_be_loose(const Freedom *freedom, TensorId port) {
    return freedom->is_free[port] && !freedom->stated[port] &&
           !(freedom->network->group_of && freedom->network->group_of[port]);
}

// A pair that is tied to a third port is left as it is.
static LoosePorts loose_ports(Arena *arena, const Freedom *freedom) {
    LoosePorts loose = {NEW_ARRAY(arena, bool, freedom->input_count), NEW_ARRAY(arena, bool, freedom->output_count),
                        NEW_ARRAY(arena, uint32_t, freedom->input_count)};
    uint32_t *input_ties = NEW_ARRAY(arena, uint32_t, freedom->input_count),
             *output_ties = NEW_ARRAY(arena, uint32_t, freedom->output_count);
    for (uint32_t i = 0; i < freedom->input_count; i++) {
        loose.inputs[i] = may_be_loose(freedom, freedom->first_input + i);
        loose.tied_outputs[i] = NO_ID;
    }
    FOR_EACH (tie, freedom->ties) {
        if (loose.tied_outputs[tie->input] == tie->output) // both donated and listed
            continue;
        loose.tied_outputs[tie->input] = tie->output;
        input_ties[tie->input]++;
        output_ties[tie->output]++;
    }
    FOR_EACH (tie, freedom->ties)
        loose.inputs[tie->input] &= input_ties[tie->input] == 1 && output_ties[tie->output] == 1 &&
                                    may_be_loose(freedom, freedom->first_output + tie->output);
    for (uint32_t i = 0; i < freedom->output_count; i++)
        loose.outputs[i] = !output_ties[i] && may_be_loose(freedom, freedom->first_output + i);
    return loose;
}

static void search_from_best(Context *cx, void *state) {
    (void)cx;
    Polisher *polisher = state;
    Trials *trials = polisher->trials;
    trials_recall_best(trials);
    polisher->result = partition_loosely(polisher->partitioner, trials_propagate(trials, trials->best_venue),
                                         polisher->ports_may_grow);
}

// The search may take a layout from a neighbour on another mesh.
static bool is_on_plan_mesh(const Polisher *polisher, const Sharding *found) {
    return found && found->mesh == polisher->trials->best_venue->mesh;
}

static const Sharding **annotations_found(const Polisher *polisher) {
    const Trials *trials = polisher->trials;
    const Sharding **annotations =
        COPY_ARRAY(trials->cx->arena, trials->best_annotations, trials_annotation_count(trials));
    const Sharding **inputs = annotations + trials->freedom->first_input,
                   **outputs = annotations + trials->freedom->first_output;
    for (uint32_t i = 0; i < trials->freedom->input_count; i++) {
        if (!is_on_plan_mesh(polisher, polisher->result.inputs[i]))
            continue;
        inputs[i] = polisher->result.inputs[i];
        if (polisher->loose.tied_outputs[i] != NO_ID)
            outputs[polisher->loose.tied_outputs[i]] = inputs[i];
    }
    for (uint32_t i = 0; i < trials->freedom->output_count; i++)
        if (is_on_plan_mesh(polisher, polisher->result.outputs[i]))
            outputs[i] = polisher->result.outputs[i];
    return annotations;
}

static bool has_time(Trials *trials) {
    return trials_have_time(trials, TIME_OF_POLISH + TIME_OF_MODULE);
}

// The search does not count memory. So if it finds a faster plan that does not fit, it is run again with no port
// allowed to grow. If the best plan does not fit either, only that second run is made, and any speed will do.
bool polish(Trials *trials, PlanModule *module) {
    const PlanRequest *request = trials->freedom->request;
    if (!has_time(trials))
        return false;
    bool best_fits = trials_fit(trials, trials->best);
    Polisher polisher = {trials, loose_ports(trials->cx->arena, trials->freedom), .ports_may_grow = best_fits};
    PartitionerSetup setup = request->setup;
    setup.loose = &polisher.loose;
    polisher.partitioner =
        partitioner_new(trials->cx, trials->best_venue->graph, request->rules, request->model, setup);
    double most_seconds = best_fits ? (1 - LEAST_GAIN) * trials->best.seconds : INFINITY;
    while (trials_attempt(trials, search_from_best, &polisher)) {
        Figures figures;
        if (module_if_within(trials, annotations_found(&polisher), polisher.result.moves, most_seconds, module,
                             &figures))
            return true;
        if (!best_fits) // for the refusal, which gives the least memory found
            trials->best.memory_bytes = fmin(trials->best.memory_bytes, figures.memory_bytes);
        if (!polisher.ports_may_grow || figures.seconds >= most_seconds || !has_time(trials))
            break;
        polisher.ports_may_grow = false;
    }
    return false;
}

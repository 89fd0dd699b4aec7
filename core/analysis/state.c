#include "core/analysis/state.h"

#include "core/analysis/donation.h"
#include "core/ir/same_shape.h"

// A step puts a few things, such as a batch or a loss, before or after its state.
enum { MOST_SHIFT = 8 };

typedef struct {
    Arena *scratch;
    const Function *entry;
    State *states;
    bool *is_taken; // by output
} Matcher;

// From JAX 0.12 on, an array that the function closes over is an input. No output can take its place.
static bool is_free(const Matcher *matcher, int64_t input) {
    return matcher->states[input].output == NO_ID &&
           !attrs_find_other(matcher->entry->arguments[input].attrs, "jax.const");
}

static bool may_pair(const Matcher *matcher, int64_t input, int64_t output) {
    const Function *entry = matcher->entry;
    return output >= 0 && output < entry->result_count && !matcher->is_taken[output] &&
           entry->arguments[input].type == entry->results[output].type && is_free(matcher, input);
}

static void pair(Matcher *matcher, uint32_t input, uint32_t output, StateEvidence evidence) {
    matcher->states[input] = (State){output, evidence};
    matcher->is_taken[output] = true;
}

static Str name_of(const Port *port) {
    return port->source ? port->source->name : STR("");
}

// What follows the first part of a path: ['w'].mu of params['w'].mu, and .mu of that.
static Str rest_of_path(Str path) {
    size_t at = 1;
    while (at < path.size && path.data[at] != '[' && path.data[at] != '.')
        at++;
    return at < path.size ? (Str){path.data + at, path.size - at} : STR("");
}

// An index alone, as in [0], says only where a thing stands.
static bool has_word(Str path) {
    for (size_t i = 0; i < path.size; i++)
        if (!strchr("[]0123456789", path.data[i]))
            return true;
    return false;
}

static uint32_t *first_called(Matcher *matcher, Table *lists, Str path, const Type *type) {
    Str key = arena_format(matcher->scratch, "%u %.*s", type->id, STR_ARG(path));
    void **slot = table_slot(matcher->scratch, lists, key.data, key.size);
    if (!*slot)
        *slot = COPY_ARRAY(matcher->scratch, (uint32_t[]){NO_ID}, 1);
    return *slot;
}

// params['w'] is paired with result[0]['w']: a path with an argument's name taken off ends the output's path.
static void pair_by_name(Matcher *matcher) {
    enum { MOST_PARTS_SKIPPED = 4 };
    const Function *entry = matcher->entry;
    uint32_t *next = NEW_ARRAY(matcher->scratch, uint32_t, entry->argument_count);
    Table lists = {0};
    for (uint32_t i = entry->argument_count; i-- > 0;) {
        Str name = name_of(&entry->arguments[i]), path = rest_of_path(name).size ? rest_of_path(name) : name;
        if (!is_free(matcher, i) || !has_word(path))
            continue;
        uint32_t *first = first_called(matcher, &lists, path, entry->arguments[i].type);
        next[i] = *first;
        *first = i;
    }
    for (uint32_t output = 0; lists.count && output < entry->result_count; output++) {
        Str path = name_of(&entry->results[output]);
        for (int skipped = 0; path.size && !matcher->is_taken[output] && skipped <= MOST_PARTS_SKIPPED; skipped++) {
            uint32_t *first = first_called(matcher, &lists, path, entry->results[output].type);
            if (*first != NO_ID) {
                pair(matcher, *first, output, STATE_BY_NAME);
                *first = next[*first];
            }
            path = rest_of_path(path);
        }
    }
}

static uint32_t pairs_at(const Matcher *matcher, int64_t shift) {
    uint32_t count = 0;
    for (int64_t input = 0; input < matcher->entry->argument_count; input++)
        count += may_pair(matcher, input, input + shift) && matcher->entry->arguments[input].type->rank;
    return count;
}

// Inputs and outputs are laid side by side so that the most types agree. One agreement after a shift may be chance.
static void pair_by_place(Matcher *matcher) {
    int64_t best = 0;
    uint32_t most = (uint32_t)int_max(pairs_at(matcher, 0), 1);
    for (int64_t i = 1; i <= 2 * (int64_t)MOST_SHIFT; i++) {
        int64_t shift = i % 2 ? (i + 1) / 2 : -i / 2;
        uint32_t count = pairs_at(matcher, shift);
        best = count > most ? shift : best;
        most = count > most ? count : most;
    }
    for (uint32_t input = 0; input < matcher->entry->argument_count; input++)
        if (may_pair(matcher, input, input + best))
            pair(matcher, input, (uint32_t)(input + best), STATE_BY_PLACE);
}

const State *state_find(const Graph *graph) {
    Context *cx = graph->cx;
    const Function *entry = graph_entry(graph);
    Matcher matcher = {arena_open(cx), entry, NEW_ARRAY(cx->arena, State, entry->argument_count), NULL};
    matcher.is_taken = NEW_ARRAY(matcher.scratch, bool, entry->result_count);
    const uint32_t *donated = donated_outputs(cx, graph);
    for (uint32_t i = 0; i < entry->argument_count; i++) {
        matcher.states[i].output = NO_ID;
        if (donated[i] != NO_ID && type_same_shape(entry->arguments[i].type, entry->results[donated[i]].type))
            pair(&matcher, i, donated[i], STATE_BY_DONATION);
    }
    pair_by_name(&matcher);
    pair_by_place(&matcher);
    arena_close(matcher.scratch);
    return matcher.states;
}

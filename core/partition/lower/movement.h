// The lowerings of ops that only move elements.
#ifndef SHARDD_PARTITION_LOWER_MOVEMENT_H
#define SHARDD_PARTITION_LOWER_MOVEMENT_H

#include "core/partition/lower/span.h"
#include "core/rules/draft.h"

#define CAUSE_SHIFT "a shift between shards"

// An empty rule for the op, in lasting memory.
static inline Draft draft_for(Context *cx, const Graph *graph, const Op *op) {
    Draft draft = {.arena = cx->lasting, .graph = graph, .op = op, .strict = true};
    draft_begin(&draft);
    return draft;
}

// If the first result has no elements, sets all results and returns true.
bool site_emit_if_empty(Site *site);
// The combiner of a lowering whose terms are always added.
Opcode terms_add_up(const Graph *graph, const Op *op);

const Rule *concatenate_rule(Context *cx, const Graph *graph, const Op *op, const Rule *built_in);
const Rule *concatenate_small_whole_rule(Context *cx, const Graph *graph, const Op *op, const Rule *built_in);
bool concatenate_emit(Site *site);

const Rule *regroup_rule(Context *cx, const Graph *graph, const Op *op, const Rule *built_in);
bool regroup_emit(Site *site);

#endif

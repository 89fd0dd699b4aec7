// The sharding rule of each op.
#ifndef SHARDD_RULES_RULES_H
#define SHARDD_RULES_RULES_H

#include "core/ir/graph.h"

// A memo in lasting memory: equal ops get the same pointer.
typedef struct Rules Rules;

Rules *rules_new(Context *cx);
// The op's stated sdy.sharding_rule, or else its built-in one. NULL if shardings do not pass through it by a rule.
const Rule *rules_for(Rules *rules, const Graph *graph, const Op *op);
// The rule that follows from what the op computes, whatever is stated on it; or NULL.
const Rule *rules_built_in(Rules *rules, const Graph *graph, const Op *op);

#endif

// The sharding rule of each op. The graph must have passed shapes_verify.
#ifndef SHARDD_RULES_RULES_H
#define SHARDD_RULES_RULES_H

#include "core/ir/graph.h"

// A memo in lasting memory: equal ops get the same pointer.
typedef struct Rules Rules;

// Shardy's releases, by a JAX that has each. They take the bodies of functions in different orders.
typedef enum { SHARDY_OF_JAX_0_10, SHARDY_OF_JAX_0_12 } ShardyRelease;

// They follow the first release, unless told another before their first use.
Rules *rules_new(Context *cx);
void rules_follow(Rules *rules, ShardyRelease release);
ShardyRelease rules_release(const Rules *rules);

// The rule to propagate by: the op's stated sdy.sharding_rule, or else Shardy's, factor for factor. For an op that
// Shardy has no rule for, such as map, every factor is blocked. NULL if shardings do not pass through it by a rule.
const Rule *rules_for(Rules *rules, const Graph *graph, const Op *op);

// The rule that follows from what the op computes, whatever is stated on it; or NULL. It has Shardy's factors, with
// a stricter kind wherever Shardy passes through a dimension whose shards are not independent: a pad that shifts
// without changing the size, a top-k of a whole row, the matrix dimensions of a decomposition.
//
// Kinds alone do not say how to split these: indices must be shifted (gather, scatter, dynamic_update_slice), sizes
// may not divide (reshape, convolution), and random bits depend on their position (rng_bit_generator).
const Rule *rules_built_in(Rules *rules, const Graph *graph, const Op *op);

// Whether all such ops of one form have one rule, whatever is around them.
bool rules_follow_form(Opcode opcode);
// Whether ops of this kind have a built-in rule. A custom call has one only if its target is listed below.
bool rules_cover(Opcode opcode);
// The targets of the custom calls that have a built-in rule; NULL past the last.
const char *rules_custom_call_target(size_t index);

#endif

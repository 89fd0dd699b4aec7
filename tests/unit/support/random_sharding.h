// Seeded meshes, shardings and tensors.
#ifndef SHARDD_TESTS_SUPPORT_RANDOM_SHARDING_H
#define SHARDD_TESTS_SUPPORT_RANDOM_SHARDING_H

#include "core/ir/sharding.h"

// Its axes are named a, b, c, ...
const Mesh *mesh_of_sizes(Ints sizes, Ints device_ids);
// With at most `most_axes` axes; in any order of devices if `shuffled`.
const Mesh *random_mesh(uint64_t *seed, int64_t device_count, uint32_t most_axes, bool shuffled);

enum { MAY_SPLIT_AXES = 1, MAY_BE_UNEVEN = 2, MAY_BE_UNREDUCED = 4 };
// It uses none of `replicated`, which are whole axes, and lists them as such.
const Sharding *random_sharding(uint64_t *seed, const Mesh *mesh, const Type *type, unsigned freedoms, Axes replicated);

// Small whole numbers, from -2 to 9 where the type allows.
double *random_elements(uint64_t *seed, const Type *type);

// CK_ROUNDS, or 1: it multiplies the number of random cases, for a longer hunt.
uint64_t hunting_rounds(void);
// Runs `check` that many times `count`, and frees cx->arena's memory after each.
void for_seeds(uint64_t count, void (*check)(uint64_t seed));

#endif

// Seeded random graphs of matrices, each spelled both as module text and as a request in the JSON form.
#ifndef SHARDD_TESTS_RANDOM_GRAPH_H
#define SHARDD_TESTS_RANDOM_GRAPH_H

#include "core/base/str.h"

#include <stdint.h>

typedef struct {
    uint32_t input_count, op_count;
    bool annotated; // then the mesh is x=2, y=4, z=3; else x=2, y=2
} GraphRecipe;

// Every value that no op uses is an output.
typedef struct {
    Str text, json;
} RandomGraph;

RandomGraph random_graph(uint64_t seed, GraphRecipe recipe);

#endif

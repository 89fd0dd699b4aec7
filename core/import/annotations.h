// Brings the shardings that a user wrote to one spelling, so that equal ones are one pointer.
#ifndef SHARDD_IMPORT_ANNOTATIONS_H
#define SHARDD_IMPORT_ANNOTATIONS_H

#include "core/ir/graph.h"

typedef struct {
    Context *cx;
    VEC(const Mesh *) meshes; // the declared ones, then those that were inline and now have a name
    Table first_equal, names, normal_forms;
    uint32_t name_suffix;
} Annotations;

// Its tables are in lasting memory.
Annotations annotations_new(const Graph *graph);
// On the first named mesh that equals its own, and without axes of size one. NULL stays NULL.
const Sharding *annotation_normalize(Annotations *annotations, const Sharding *sharding);
// Normalizes a manual computation's shardings, and marks each as replicated along the manual axes that it omits.
void annotations_complete_manual(Annotations *annotations, Graph *graph, OpId id);

// Open in every dimension, with no axes.
const Sharding *sharding_open(Context *cx, const Mesh *mesh, uint32_t rank);

#endif

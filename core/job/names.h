// The names by which replies and requests refer to the tensors of an imported graph.
//
//   params['w']   an input, by its name in debug info or in the JSON form; else as written, %arg0
//   %7, %7#1      an op's only result, and one of several
//   relu/%0       inside a called function
//   relu/%0~2     the second value that would have that name: a clone, or a name reused in another region
#ifndef SHARDD_JOB_NAMES_H
#define SHARDD_JOB_NAMES_H

#include "core/ir/graph.h"

typedef struct Names Names;

// Names are made when they are first asked for, in lasting memory.
Names *names_new(Context *cx, const Graph *graph);
// No two values have the same one.
Str names_of_value(Names *names, ValueId value);
// Without the "~2" that tells clones apart.
Str names_shared_by_clones(Names *names, ValueId value);
// No two outputs have the same one.
Str names_of_output(Names *names, uint32_t output);

typedef struct {
    const ValueId *items;
    uint32_t count;
} ValueIds;

// The arguments of regions and the results of ops, in the order of the text. The entry's arguments, and all that is
// inside combiners and comparators, are left out.
ValueIds names_inner_values(Names *names);

#endif

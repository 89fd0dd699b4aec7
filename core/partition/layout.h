// How a value lies on the devices while the program runs: a sharding, and what joins its terms if it is unreduced.
#ifndef SHARDD_PARTITION_LAYOUT_H
#define SHARDD_PARTITION_LAYOUT_H

#include "core/reshard/reshard.h"

// The devices that a part of the graph may spread over: a sharding of rank 0 whose `replicated` axes are those that
// enclosing manual computations have taken.
typedef Sharding Zone;

// The first layouts of each type keep the costs between them in rows, since the search reads little else.
enum { LAYOUT_ROW = 64 };

// A reshard's time is known from its planned route, or guessed for far less work.
typedef enum { PRICING_GUESSED, PRICING_PLANNED, PRICING_COUNT } Pricing;

// Interned, in lasting memory.
typedef struct Layout {
    const Type *type, *local;
    const Sharding *sharding; // closed, with no axes of size one; its `replicated` are its zone's
    Opcode combiner;
    bool uses_axes;             // for its shards or its terms
    uint32_t index;             // among the layouts of its type
    double bytes;               // of one shard
    uint32_t column;            // its index, or LAYOUT_ROW for any that is past the rows
    float *rows[PRICING_COUNT]; // by column: the seconds to get there, or a negative number if not known
    uint64_t order;             // breaks ties. Unlike `index`, it does not depend on which layouts were met before.
    const AtomSketch *sketch;
} Layout;

typedef struct {
    Context *cx;
    Resharder *resharder;
    double byte_seconds; // about what it takes to send a byte; the scale of the costs that only break ties
    Table interned, stated;
    float *blank_row;     // shared until something is known
    VEC(uint32_t) counts; // by type
} Layouts;

// What the search sees for a reshard that the back end cannot do. It is finite so that costs can be subtracted.
#define UNAVAILABLE_SECONDS 1e9

// For a sharding that is already as a Layout keeps it.
Layout *layout_intern(Layouts *layouts, const Type *type, const Sharding *sharding, Opcode combiner);
// For a sharding from propagation, or NULL. Axes that the zone has taken are left out.
Layout *layout_stated(Layouts *layouts, const Type *type, const Sharding *sharding, const Zone *zone);
Layout *layout_with_terms(Layouts *layouts, const Layout *layout, Axes unreduced, Opcode combiner);
// With its terms joined.
Layout *layout_finished(Layouts *layouts, const Layout *layout);

float layout_find_seconds(Layouts *layouts, Pricing pricing, Layout *from, const Layout *to);
ValueId layout_emit_move(Layouts *layouts, Spmd *spmd, ValueId value, const Layout *from, const Layout *to);

static inline float layout_seconds(Layouts *layouts, Pricing pricing, Layout *from, const Layout *to) {
    float seconds = from->rows[pricing][to->column];
    return seconds >= 0 ? seconds : layout_find_seconds(layouts, pricing, from, to);
}

static inline bool layout_is_pending(const Layout *layout) {
    return layout->sharding->unreduced.count > 0;
}

static inline bool layout_is_maximal(const Layout *layout) {
    return mesh_is_maximal(layout->sharding->mesh);
}

#endif

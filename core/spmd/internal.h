// What the files of the program builder share.
#ifndef SHARDD_SPMD_INTERNAL_H
#define SHARDD_SPMD_INTERNAL_H

#include "core/spmd/spmd.h"

struct SpmdMemo {
    const Attr *channel, *global_ids;
    const Element *i1, *i32, *i64, *ui32;
    Table numbers, tables; // the attributes of constants
    Table positions;       // a mesh's id to the table of its devices' positions
    Table groups;          // a mesh and axes to their DeviceGroup
    Table permutations;    // a DeviceGroup and its sources to their Permutation
    Table broadcasts;      // a DeviceGroup and its root to their attributes
};

// The devices that differ only along some axes. There is one for each mesh and list of axes, in lasting memory.
typedef struct {
    const Mesh *mesh;
    Axes axes;
    int64_t size;
    // Made when first needed:
    const Attr *replica_groups;
    const Attrs *all_reduce, *all_gather[MAX_RANK + 1], *reduce_scatter[MAX_RANK + 1]; // by dimension
} DeviceGroup;

struct Permutation {
    DeviceGroup *group;
    Ints sources;
    bool moves;         // whether any shard receives from another
    const Attrs *attrs; // made when first needed
};

DeviceGroup *group_of(Spmd *spmd, const Mesh *mesh, Axes axes);
// Device ids, group after group, each in the order of its shards.
const Attr *group_devices(Context *cx, DeviceGroup *group);

// Where the value that `key` describes is kept for the current region, or NULL if it is yet to be made. The key's
// first word is filled in here.
const ValueId *made_find(Spmd *spmd, int64_t *key, size_t words);
ValueId made_keep(Spmd *spmd, const int64_t *key, size_t words, ValueId value);

// The attributes of a constant that lists `numbers`.
const Attrs *table_attrs(Spmd *spmd, Ints numbers);
// The narrowest index type that holds numbers up to this far from zero.
const Element *index_element(const Spmd *spmd, int64_t magnitude);

// Gives zeros to the shards whose source is -1.
ValueId zero_without_source(Spmd *spmd, ValueId value, const Permutation *permutation);

// Moves one dimension to another place among the others.
ValueId move_dim(Spmd *spmd, ValueId value, uint32_t from, uint32_t to);

// Every shard receives the value of shard `root`. Few back ends have this collective, so it only stands in for others.
ValueId broadcast_from(Spmd *spmd, ValueId value, const Mesh *mesh, Axes axes, int64_t root);

// ---- Stand-ins for forbidden collectives. Each fails if the back end has nothing to build it from.

ValueId substitute_all_gather(Spmd *spmd, ValueId value, uint32_t dim, const DeviceGroup *group);
ValueId substitute_all_reduce(Spmd *spmd, ValueId value, Opcode combiner, const DeviceGroup *group);
ValueId substitute_reduce_scatter(Spmd *spmd, ValueId value, Opcode combiner, uint32_t dim, const DeviceGroup *group);
ValueId substitute_all_to_all(Spmd *spmd, ValueId value, uint32_t split, uint32_t concat, const DeviceGroup *group);
ValueId substitute_permute(Spmd *spmd, ValueId value, const Permutation *permutation);

static inline bool collective_allowed(unsigned forbidden, Collective kind) {
    return !(forbidden >> kind & 1);
}

#endif

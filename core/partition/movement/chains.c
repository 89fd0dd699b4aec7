// Composes each movement with those that feed it, and finds the movements that read one tensor in like ways.
#include <math.h>

#include "core/analysis/constants.h"
#include "core/partition/movement/movement.h"

enum {
    MOST_LINKS = 8,       // between two movements
    MOST_ABSORBED = 64,   // portions of one that becomes part of another
    MOST_STRETCHES = 256, // of each of those along a dimension. The two keep a long chain's work linear.
};

// A movement, or a "link": an op that only reorders dimensions, or adds or drops those of size 1.
typedef struct {
    OpId op;
    RegionId scope; // its region, calls aside
    Movement *movement;
    uint32_t readers;
    bool is_needed; // by something that will not absorb it
} Mover;

typedef struct {
    Arena *arena, *scratch;
    const Graph *graph;
    const bool *pinned;
    Liveness *live;
    ValueId *same;    // by ValueId: 1 + the value that calls hand on as this one, or 0
    Mover **mover_of; // by ValueId
    VEC(Mover *) movers;
    Table constraints; // the first of each distinct one
} Chainer;

static inline ValueId origin_of(const Chainer *chainer, ValueId value) {
    return chainer->same[value] ? chainer->same[value] - 1 : value;
}

static inline Mover *mover_of(const Chainer *chainer, ValueId value) {
    return value == NO_ID ? NULL : chainer->mover_of[origin_of(chainer, value)];
}

static inline void need(const Chainer *chainer, ValueId value) {
    Mover *mover = mover_of(chainer, value);
    if (mover)
        mover->is_needed = true;
}

// ---- Who reads what

static bool fills_alike(const Chainer *chainer, ValueId a, ValueId b) {
    double x, y;
    if (a == NO_ID || b == NO_ID)
        return a == b;
    return origin_of(chainer, a) == origin_of(chainer, b) ||
           (value_constant(chainer->graph, a, &x) && value_constant(chainer->graph, b, &y) && x == y &&
            !signbit(x) == !signbit(y));
}

// The operand's dimension that a link makes dimension `dim` of; -1 for one of size 1.
static int dim_before_link(const Graph *graph, const Op *link, int dim) {
    const Type *from = graph_type(graph, link->operands[0]), *to = graph_type(graph, link->first_result);
    if (dim < 0 || link->opcode == OP_TRANSPOSE)
        return (int)ints_at(attrs_ints(link->attrs, KEY_PERMUTATION), (uint32_t)dim, -1);
    if (to->shape[dim] == 1)
        return -1;
    if (link->opcode == OP_BROADCAST_IN_DIM)
        return ints_find(attrs_ints(link->attrs, KEY_BROADCAST_DIMENSIONS), dim);
    int before = 0;
    for (int d = 0; d < dim; d++)
        before += to->shape[d] > 1;
    for (uint32_t d = 0; d < from->rank; d++)
        if (from->shape[d] > 1 && before-- == 0)
            return (int)d;
    return -1;
}

static bool is_link(const Chainer *chainer, const Op *op) {
    if ((op->opcode != OP_RESHAPE && op->opcode != OP_BROADCAST_IN_DIM && op->opcode != OP_TRANSPOSE) ||
        !mover_of(chainer, op->operands[0]))
        return false;
    const Type *from = graph_type(chainer->graph, op->operands[0]), *to = graph_type(chainer->graph, op->first_result);
    for (uint32_t d = 0; d < to->rank; d++)
        if (to->shape[d] != ints_at(type_shape(from), (uint32_t)dim_before_link(chainer->graph, op, (int)d), 1))
            return false;
    return from->element == to->element && from->element_count == to->element_count;
}

static void survey_region(Chainer *chainer, RegionId region, RegionId scope);

static void survey_call(Chainer *chainer, const Op *call, RegionId scope) {
    const Graph *graph = chainer->graph;
    for (uint32_t i = 0; i < call->operand_count; i++)
        chainer->same[graph_region(graph, call->regions[0])->first_argument + i] =
            1 + origin_of(chainer, call->operands[i]);
    survey_region(chainer, call->regions[0], scope);
    for (uint32_t i = 0; i < call->result_count; i++)
        chainer->same[call->first_result + i] =
            1 + origin_of(chainer, graph_terminator(graph, call->regions[0])->operands[i]);
}

// Closed constraints that ask the same of one value are one, as they are in the flow.
static void survey_constraint(Chainer *chainer, const Op *op, RegionId scope) {
    const Sharding *sharding = graph_value(chainer->graph, op->first_result)->sharding;
    if (!sharding || !sharding_is_closed(sharding) || (chainer->pinned && chainer->pinned[op->first_result]))
        return;
    uint32_t key[] = {origin_of(chainer, op->operands[0]), sharding->id, scope};
    void **first = table_slot(chainer->scratch, &chainer->constraints, key, sizeof key);
    if (*first)
        chainer->same[op->first_result] = 1 + ((const Op *)*first)->first_result;
    else
        *first = (void *)op;
}

static void survey_op(Chainer *chainer, OpId id, const Op *op, RegionId scope) {
    Movement *movement = op_may_be_movement(op) ? movement_of_op(chainer->arena, chainer->graph, op) : NULL;
    const Mover *left = op->opcode == OP_ADD ? mover_of(chainer, op->operands[0]) : NULL;
    const Mover *right = left ? mover_of(chainer, op->operands[1]) : NULL;
    if (right && left->movement && right->movement)
        movement =
            movement_of_sum(chainer->arena, chainer->graph, op, (const Movement *[]){left->movement, right->movement});
    if (!movement && !is_link(chainer, op)) {
        for (uint32_t i = 0; i < op->operand_count; i++)
            need(chainer, op->operands[i]);
        for (uint32_t r = 0; op_family(op) == FAMILY_DATA_FLOW && r < op->region_count; r++)
            survey_region(chainer, op->regions[r], op->regions[r]);
        return;
    }
    bool is_pinned = chainer->pinned && chainer->pinned[op->first_result];
    Mover *mover = COPY_ARRAY(chainer->scratch, &((Mover){id, scope, movement, 0, is_pinned}), 1);
    VEC_PUSH(chainer->scratch, chainer->movers, chainer->mover_of[op->first_result] = mover);
    need(chainer, movement ? movement->base : NO_ID);
}

// Import has bounded the depth.
static void survey_region(Chainer *chainer, RegionId region, RegionId scope) {
    const Graph *graph = chainer->graph;
    FOR_EACH (id, graph_region(graph, region)->ops) {
        const Op *op = graph_op(graph, *id);
        context_tick(graph->cx);
        if (op_family(op) == FAMILY_TERMINATOR ? region != scope : !chainer->live->ops[*id])
            continue;
        if (op->opcode == OP_NAMED_COMPUTATION)
            survey_call(chainer, op, scope);
        else
            survey_op(chainer, *id, op, scope);
        if (op->opcode == OP_SHARDING_CONSTRAINT)
            survey_constraint(chainer, op, scope);
    }
}

static void count_readers(const Chainer *chainer) {
    for (uint32_t i = chainer->movers.count; i-- > 0;) {
        const Mover *mover = chainer->movers.items[i];
        const Op *op = graph_op(chainer->graph, mover->op);
        for (uint32_t operand = 0; operand < op->operand_count; operand++) {
            Mover *read = mover_of(chainer, op->operands[operand]);
            if (read) {
                read->readers += mover->movement ? 1 : mover->readers;
                read->is_needed |= !mover->movement && mover->is_needed;
            }
        }
    }
}

// ---- Composing

// The movement that makes a portion's source, if it may be absorbed. `dims` gets the portion's, as that one has them.
static const Movement *feeder_of(const Chainer *chainer, const Mover *reader, const Portion *portion, int *dims) {
    uint32_t rank = portion->type->rank;
    memcpy(dims, portion->dims, rank * sizeof *dims);
    const Mover *mover = mover_of(chainer, portion->source);
    for (int links = 0; mover && !mover->movement && !mover->is_needed && links < MOST_LINKS; links++) {
        const Op *link = graph_op(chainer->graph, mover->op);
        for (uint32_t d = 0; d < rank; d++)
            dims[d] = dim_before_link(chainer->graph, link, dims[d]);
        mover = mover_of(chainer, link->operands[0]);
    }
    const Movement *feeder = mover && !mover->is_needed && mover->scope == reader->scope ? mover->movement : NULL;
    if (!feeder || feeder->updates || feeder->portions.count > (mover->readers > 1 ? 1 : MOST_ABSORBED))
        return NULL;
    FOR_EACH (inner, feeder->portions)
        for (uint32_t d = 0; d < feeder->type->rank; d++)
            if (inner->stretches[d].count > MOST_STRETCHES)
                return NULL;
    // As in x.at[0].set(x[-2]), a dimension of size 1 that one op drops may be the one that the next adds.
    uint64_t met = 0;
    for (uint32_t d = 0; d < rank; d++)
        met |= dims[d] < 0 ? 0 : (uint64_t)1 << dims[d];
    for (uint32_t d = 0; d < rank && d < feeder->type->rank; d++)
        if (dims[d] < 0 && !(met >> d & 1))
            dims[d] = (int)d;
    return feeder;
}

// False if the source has a dimension that the result could not tell of.
static bool compose_portion(const Chainer *chainer, const Portion *outer, const int *dims, const Portion *inner,
                            Portion *composed) {
    const Type *type = outer->type, *source = graph_type(chainer->graph, inner->source);
    *composed = (Portion){inner->source, type, NEW_ARRAY(chainer->arena, int, type->rank),
                          COPY_ARRAY(chainer->arena, outer->stretches, type->rank)};
    int64_t told = 1;
    for (uint32_t d = 0; d < type->rank; d++) {
        composed->dims[d] = dims[d] < 0 ? -1 : inner->dims[dims[d]];
        told *= ints_at(type_shape(source), (uint32_t)composed->dims[d], 1);
        if (dims[d] >= 0 &&
            !stretches_compose(chainer->arena, outer->stretches[d], inner->stretches[dims[d]], &composed->stretches[d]))
            return false;
    }
    return told == source->element_count;
}

// What would stand for one portion of a movement, if its feeder were absorbed.
typedef struct {
    const Movement *feeder; // NULL if there is none
    Portion *portions;
    uint32_t joined;
    ValueId base;
} Absorption;

// Between ops along different dimensions the search may want to reshard, and nothing is gained by making them one.
static bool share_a_dim(const Chainer *chainer, const Portion *portion, const int *dims, const Movement *feeder) {
    const Portion *inner = feeder->portions.items;
    for (uint32_t d = 0; d < portion->type->rank && feeder->portions.count; d++)
        if (dims[d] >= 0 && !portion_keeps_dim(portion, d, feeder->type->shape[dims[d]]) &&
            !portion_keeps_dim(
                inner, (uint32_t)dims[d],
                ints_at(type_shape(graph_type(chainer->graph, inner->source)), (uint32_t)inner->dims[dims[d]], 1)))
            return true;
    return false;
}

static Absorption absorption_of(const Chainer *chainer, const Mover *reader, const Portion *portion) {
    const Movement *movement = reader->movement;
    int dims[MAX_RANK];
    const Movement *feeder = feeder_of(chainer, reader, portion, dims);
    if (!feeder || !share_a_dim(chainer, portion, dims, feeder))
        return (Absorption){0};
    Absorption found = {feeder, NEW_ARRAY(chainer->arena, Portion, feeder->portions.count), movement->joined,
                        movement->base};
    for (uint32_t d = 0; d < portion->type->rank && feeder->portions.count > 1; d++)
        found.joined = dims[d] == (int)feeder->joined ? d : found.joined;
    int64_t unwritten = portion_size(portion);
    for (uint32_t i = 0; i < feeder->portions.count; i++) {
        if (!compose_portion(chainer, portion, dims, &feeder->portions.items[i], &found.portions[i]))
            return (Absorption){0};
        unwritten -= portion_size(&found.portions[i]);
    }
    found.base = unwritten ? feeder->base : found.base;
    bool is_alone = movement->portions.count == 1;
    bool may_fill = is_alone && !movement->updates &&
                    (movement->base == NO_ID || fills_alike(chainer, movement->base, feeder->base));
    return (unwritten && !may_fill) || (!is_alone && found.joined != movement->joined) ? (Absorption){0} : found;
}

static double *written_from(const Chainer *chainer, Table *written, const Portion *portion) {
    ValueId source = origin_of(chainer, portion->source);
    void **slot = table_slot(chainer->scratch, written, &source, sizeof source);
    return *slot ? *slot : (*slot = NEW(chainer->scratch, double));
}

// The search may have to reshard the sources in place of the tensor between, so that must not be the only small one.
static bool is_worth_it(const Chainer *chainer, const Movement *movement, Absorption absorption, Table *written) {
    int64_t between = absorption.feeder->type->element_count;
    if (movement->portions.count == 1 && movement->type->element_count <= between)
        return true;
    for (const Portion *portion = absorption.portions;
         portion < absorption.portions + absorption.feeder->portions.count; portion++) {
        int64_t size = graph_type(chainer->graph, portion->source)->element_count;
        bool is_base = movement->updates && portion_keeps_order(portion) &&
                       origin_of(chainer, portion->source) == origin_of(chainer, movement->base);
        if (size > between && !is_base && (double)size > 2 * *written_from(chainer, written, portion))
            return false;
    }
    return true;
}

// Portions of one source become one, where the later only goes on along the joined dimension.
static void add_joining(const Chainer *chainer, Movement *movement, Table *latest, Portion portion) {
    ValueId source = origin_of(chainer, portion.source);
    uint32_t joined = movement->joined, differing = joined;
    void **slot = table_slot(chainer->scratch, latest, &source, sizeof source);
    Portion *earlier = *slot;
    if (portion_size(&portion) == 0)
        return;
    if (earlier && portions_differ(earlier, &portion, &differing) == 1 && differing == joined) {
        Stretches *list = &earlier->stretches[joined], more = portion.stretches[joined];
        if (stretch_end(list->items[list->count - 1]) <= more.items->position) {
            FOR_EACH (stretch, more)
                stretches_add(chainer->arena, list, *stretch);
            return;
        }
    }
    *slot = &movement->portions.items[movement->portions.count];
    movement->portions.items[movement->portions.count++] = portion;
}

static void compose(const Chainer *chainer, const Mover *mover) {
    Movement *movement = mover->movement;
    const Movement given = *movement;
    if (given.arrangement != PORTIONS_SIDE_BY_SIDE ||
        (given.portions.count == 1 && !mover_of(chainer, given.portions.items->source)))
        return;
    Absorption *absorptions = NEW_ARRAY(chainer->scratch, Absorption, given.portions.count);
    Table written = {0}, latest = {0};
    uint32_t most = given.portions.count;
    for (uint32_t i = 0; i < given.portions.count; i++) {
        Absorption found = absorptions[i] = absorption_of(chainer, mover, &given.portions.items[i]);
        for (uint32_t p = 0; p < (found.feeder ? found.feeder->portions.count : 1); p++, most++) {
            const Portion *portion = found.feeder ? &found.portions[p] : &given.portions.items[i];
            *written_from(chainer, &written, portion) += (double)portion_size(portion);
        }
    }
    movement->portions = (__typeof__(given.portions)){NEW_ARRAY(chainer->arena, Portion, most), 0, most};
    for (uint32_t i = 0; i < given.portions.count; i++) {
        Absorption found = absorptions[i];
        if (!found.feeder || !is_worth_it(chainer, &given, found, &written)) {
            add_joining(chainer, movement, &latest, given.portions.items[i]);
            continue;
        }
        movement->joined = found.joined;
        movement->base = found.base;
        for (uint32_t p = 0; p < found.feeder->portions.count; p++)
            add_joining(chainer, movement, &latest, found.portions[p]);
    }
    movement_tidy(chainer->arena, movement);
}

// Two that only reorder are one even along different dimensions, since their lowering can reshard between those.
static void compose_reorderings(const Chainer *chainer, const Mover *mover) {
    Movement *movement = mover->movement;
    int dims[MAX_RANK];
    if (!movement_only_reorders(chainer->graph, movement))
        return;
    const Movement *feeder = feeder_of(chainer, mover, movement->portions.items, dims);
    Portion composed;
    if (feeder && mover_of(chainer, movement->portions.items->source)->movement == feeder &&
        movement_only_reorders(chainer->graph, feeder) &&
        compose_portion(chainer, movement->portions.items, dims, feeder->portions.items, &composed))
        movement->portions.items[0] = composed;
}

static void drop_absorbed(const Chainer *chainer) {
    for (uint32_t i = chainer->movers.count; i-- > 0;) {
        const Mover *mover = chainer->movers.items[i];
        const Movement *movement = mover->movement;
        chainer->live->ops[mover->op] = mover->is_needed;
        for (uint32_t operand = 0; mover->is_needed && operand < (movement ? movement_operand_count(movement) : 1);
             operand++)
            need(chainer,
                 movement ? movement_operand(movement, operand) : graph_op(chainer->graph, mover->op)->operands[0]);
    }
}

static void find_siblings(const Chainer *chainer, OpId *next) {
    Table by_source = {0};
    FOR_EACH (each, chainer->movers) {
        const Mover *mover = *each;
        const Movement *movement = mover->movement;
        if (!mover->is_needed || !movement || movement->updates || movement->portions.count != 1 ||
            (chainer->pinned && chainer->pinned[graph_op(chainer->graph, mover->op)->first_result]))
            continue;
        struct {
            uint32_t source, scope;
            double fill;
        } key = {origin_of(chainer, movement->portions.items->source), mover->scope, 0};
        if (movement->base != NO_ID && !value_constant(chainer->graph, movement->base, &key.fill))
            continue;
        void **slot = table_slot(chainer->scratch, &by_source, &key, sizeof key);
        OpId last = siblings_join(chainer->scratch, chainer->graph, (Siblings **)slot, movement, mover->op);
        if (last != NO_ID)
            next[last] = mover->op + 1;
    }
}

Movements movements_find(Arena *arena, Arena *scratch, const Graph *graph, const bool *pinned, Liveness *live) {
    Chainer chainer = {arena,
                       scratch,
                       graph,
                       pinned,
                       live,
                       NEW_ARRAY(scratch, ValueId, graph->values.count),
                       NEW_ARRAY(scratch, Mover *, graph->values.count),
                       .movers = {0}};
    Movements found = {NEW_ARRAY(scratch, const Movement *, graph->ops.count),
                       NEW_ARRAY(scratch, OpId, graph->ops.count)};
    FOR_EACH (function, graph->functions)
        if (function->body != NO_ID)
            survey_region(&chainer, function->body, function->body);
    count_readers(&chainer);
    FOR_EACH (mover, chainer.movers) {
        context_tick(graph->cx);
        if (!(found.of_op[(*mover)->op] = (*mover)->movement))
            continue;
        compose(&chainer, *mover);
        compose_reorderings(&chainer, *mover);
    }
    drop_absorbed(&chainer);
    find_siblings(&chainer, found.next_sibling);
    return found;
}

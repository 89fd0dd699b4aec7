#include "core/xla/backend.h"

#include "core/ir/signature.h"

typedef struct Pass Pass;

// Returns the value that takes the place of the op's first result, or NO_ID to keep the op. It may append ops.
typedef ValueId Rewrite(Pass *pass, OpId id);

// One pass over the program, from its first op to its last.
struct Pass {
    const Team *team;
    Spmd *spmd;
    Arena *arena;
    Rewrite *const *rewrites; // the first that applies is taken; the last is NULL
    VEC(ValueId) replaced;    // by ValueId, or NO_ID
    VEC(uint32_t) uses;       // by ValueId
    Table earlier;
    Signature key;
};

static void cover_new_values(Pass *pass) {
    while (pass->uses.count < pass->spmd->graph->values.count) {
        VEC_PUSH(pass->arena, pass->replaced, NO_ID);
        VEC_PUSH(pass->arena, pass->uses, 1);
    }
}

static void count_uses(Pass *pass, RegionId region) {
    const Graph *graph = pass->spmd->graph;
    FOR_EACH (id, graph_region(graph, region)->ops) {
        const Op *op = graph_op(graph, *id);
        for (uint32_t i = 0; i < op->operand_count; i++)
            pass->uses.items[op->operands[i]]++;
        for (uint32_t r = 0; op_family(op) == FAMILY_DATA_FLOW && r < op->region_count; r++)
            count_uses(pass, op->regions[r]);
    }
}

static void keep_op(Pass *pass, OpId id) {
    Graph *graph = pass->spmd->graph;
    VEC_PUSH(graph->arena, graph->regions.items[pass->spmd->region].ops, id);
}

static void sweep(Pass *pass, RegionId region) {
    Spmd *spmd = pass->spmd;
    Graph *graph = spmd->graph;
    uint32_t count = graph_region(graph, region)->ops.count;
    OpId *ids = COPY_ARRAY(pass->arena, graph_region(graph, region)->ops.items, count);
    graph->regions.items[region].ops.count = 0;
    for (const OpId *id = ids; id < ids + count; id++) {
        Op op = *graph_op(graph, *id);
        context_tick(spmd->cx);
        for (uint32_t i = 0; i < op.operand_count; i++)
            if (pass->replaced.items[op.operands[i]] != NO_ID)
                op.operands[i] = pass->replaced.items[op.operands[i]];
        for (uint32_t r = 0; op_family(&op) == FAMILY_DATA_FLOW && r < op.region_count; r++)
            sweep(pass, op.regions[r]);
        spmd->region = region;
        spmd->source = program_note(spmd->program, *id).op;
        spmd->transfer = NO_ID;
        ValueId first_new = graph->values.count, made = NO_ID;
        for (Rewrite *const *rewrite = pass->rewrites; *rewrite && op.result_count && made == NO_ID; rewrite++)
            made = (*rewrite)(pass, *id);
        cover_new_values(pass);
        if (made == NO_ID)
            keep_op(pass, *id);
        if (made == NO_ID || made == op.first_result)
            continue;
        if (made >= first_new)
            spmd->program->notes.items[graph_value(graph, made)->op].value = program_note(spmd->program, *id).value;
        for (uint32_t i = 0; i < op.result_count; i++) {
            pass->replaced.items[op.first_result + i] = made + i;
            pass->uses.items[made + i] += pass->uses.items[op.first_result + i] - 1;
        }
    }
}

static void run_pass(const Team *team, Rewrite *const *rewrites) {
    Pass pass = {.team = team, .spmd = team->spmd, .arena = arena_open(team->spmd->cx), .rewrites = rewrites};
    pass.key.arena = pass.arena;
    RegionId body = graph_entry(pass.spmd->graph)->body;
    VEC_RESERVE(pass.arena, pass.replaced, (size_t)pass.spmd->graph->values.count + 64);
    VEC_RESERVE(pass.arena, pass.uses, (size_t)pass.spmd->graph->values.count + 64);
    cover_new_values(&pass);
    FOR_EACH (uses, pass.uses)
        *uses = 0;
    count_uses(&pass, body);
    sweep(&pass, body);
    arena_close(pass.arena);
    program_drop_unused(pass.spmd->program);
}

// ---- Equal ops are one

static ValueId find_earlier(Pass *pass, OpId id) {
    const Graph *graph = pass->spmd->graph;
    const Op *op = graph_op(graph, id);
    if (op_family(op) == FAMILY_DATA_FLOW || (op_has_effect(op) && !op_is_collective(op)))
        return NO_ID;
    // Each halo has a channel of its own.
    uint32_t transfer = program_note(pass->spmd->program, id).transfer;
    if (op->opcode == OP_COLLECTIVE_PERMUTE &&
        (transfer == NO_ID || pass->spmd->program->transfers.items[transfer].kind == TRANSFER_INSIDE))
        return NO_ID;
    signature_start(&pass->key, graph, op);
    const StepNote *note = op->opcode == OP_ALL_GATHER ? step_note(pass->team->splitter, op->first_result) : NULL;
    signature_add(&pass->key, (uint64_t)op->parent << 1 | (note && note->in_team));
    for (uint32_t i = 0; i < op->operand_count; i++)
        signature_add(&pass->key, op->operands[i]);
    void **slot = signature_slot(&pass->key, pass->arena, &pass->earlier);
    if (*slot)
        return *(ValueId *)*slot;
    *slot = COPY_ARRAY(pass->arena, &op->first_result, 1);
    return NO_ID;
}

// ---- Patterns

// The op that makes the value, if it is of this kind, is in the current region, and has no other use.
static const Op *sole(const Pass *pass, ValueId value, Opcode opcode) {
    const Op *op = graph_producer(pass->spmd->graph, value);
    bool fits = op && op->opcode == opcode && op->parent == pass->spmd->region && op->result_count == 1;
    return fits && pass->uses.items[value] == 1 ? op : NULL;
}

// The ops that follow are for what this one was.
static void continue_from(Pass *pass, ValueId value) {
    OpNote note = program_note(pass->spmd->program, graph_value(pass->spmd->graph, value)->op);
    pass->spmd->source = note.op;
    pass->spmd->transfer = note.transfer;
}

// The op that made `value` once more, on other operands.
static ValueId again(Pass *pass, ValueId value, const ValueId *operands, const Type *type) {
    Spmd *spmd = pass->spmd;
    Op draft = *graph_producer(spmd->graph, value);
    const StepNote *note = step_note(pass->team->splitter, value);
    RegionId body = draft.region_count ? spmd_copy_scalar_region(spmd, spmd->graph, draft.regions[0]) : NO_ID;
    draft.regions = &body;
    draft.operands = (ValueId *)operands;
    continue_from(pass, value);
    ValueId made = spmd_add(spmd, draft, &type);
    step_keep_note(pass->team->splitter, made, note);
    return made;
}

static const StepNote *note_of(const Pass *pass, ValueId value) {
    return step_note(pass->team->splitter, value);
}

static const Op *op_of(const Pass *pass, OpId id) {
    return graph_op(pass->spmd->graph, id);
}

static const Type *with_element_of(const Pass *pass, ValueId shaped, ValueId other) {
    return type_with_element(pass->spmd->cx, spmd_type(pass->spmd, shaped), spmd_type(pass->spmd, other)->element);
}

static bool only_moves(const Op *op) {
    return op->opcode == OP_ALL_GATHER || op->opcode == OP_ALL_TO_ALL || op->opcode == OP_COLLECTIVE_PERMUTE;
}

static bool only_lays_out(const Op *op) {
    return op->opcode == OP_RESHAPE || op->opcode == OP_SLICE;
}

static bool widens(const Pass *pass, const Op *convert) {
    return spmd_type(pass->spmd, convert->first_result)->element->bits >
           spmd_type(pass->spmd, convert->operands[0])->element->bits;
}

// ---- A collective that only moves elements moves the narrower ones

// `value` before it was widened, laid out alike; or NO_ID.
static ValueId before_widening(Pass *pass, ValueId value) {
    const Op *op = graph_producer(pass->spmd->graph, value);
    if (op && op->opcode == OP_CONVERT && op->parent == pass->spmd->region)
        return widens(pass, op) ? op->operands[0] : NO_ID;
    ValueId narrow = op && only_lays_out(op) ? before_widening(pass, op->operands[0]) : NO_ID;
    return narrow == NO_ID ? NO_ID : again(pass, value, &narrow, with_element_of(pass, value, narrow));
}

// `value` with the element of `like`, converted before the collectives that made it; or NO_ID if none did.
static ValueId narrowed_early(Pass *pass, ValueId value, ValueId like) {
    const Op *op = graph_producer(pass->spmd->graph, value);
    if (!op || !sole(pass, value, op->opcode) || !(only_moves(op) || only_lays_out(op)))
        return NO_ID;
    bool moves = only_moves(op);
    ValueId operand = op->operands[0], narrow = narrowed_early(pass, operand, like);
    if (narrow == NO_ID && moves)
        narrow = spmd_convert(pass->spmd, operand, spmd_type(pass->spmd, like)->element);
    return narrow == NO_ID ? NO_ID : again(pass, value, &narrow, with_element_of(pass, value, like));
}

static ValueId move_narrow_elements(Pass *pass, OpId id) {
    Op op = *op_of(pass, id);
    if (op.opcode == OP_CONVERT) {
        bool narrows = spmd_type(pass->spmd, op.first_result)->element->bits <
                       spmd_type(pass->spmd, op.operands[0])->element->bits;
        return narrows ? narrowed_early(pass, op.operands[0], op.first_result) : NO_ID;
    }
    ValueId narrow = only_moves(&op) && op.operand_count == 1 ? before_widening(pass, op.operands[0]) : NO_ID;
    if (narrow == NO_ID)
        return NO_ID;
    narrow = again(pass, op.first_result, &narrow, with_element_of(pass, op.first_result, narrow));
    return spmd_convert(pass->spmd, narrow, spmd_type(pass->spmd, op.first_result)->element);
}

// ---- Gathers

// A device that gathers and then keeps its own tile has what it began with.
static ValueId skip_gather(Pass *pass, OpId id) {
    const Op *op = op_of(pass, id),
             *gather = op->opcode == OP_DYNAMIC_SLICE ? graph_producer(pass->spmd->graph, op->operands[0]) : NULL;
    if (!gather || gather->opcode != OP_ALL_GATHER)
        return NO_ID;
    const StepNote *sliced = note_of(pass, op->first_result), *gathered = note_of(pass, gather->first_result);
    return sliced && gathered && tiles_equal(sliced->tiles, gathered->tiles) ? gather->operands[0] : NO_ID;
}

// Two tensors that are gathered only to be combined are combined first.
static ValueId combine_before_gathering(Pass *pass, OpId id) {
    Op op = *op_of(pass, id);
    bool commutes = op.opcode == OP_ADD || op.opcode == OP_MULTIPLY || op.opcode == OP_MAXIMUM ||
                    op.opcode == OP_MINIMUM || op.opcode == OP_AND || op.opcode == OP_OR || op.opcode == OP_XOR;
    const Op *a = commutes ? sole(pass, op.operands[0], OP_ALL_GATHER) : NULL,
             *b = a ? sole(pass, op.operands[1], OP_ALL_GATHER) : NULL;
    if (!b || a->attrs != b->attrs)
        return NO_ID;
    ValueId combined = spmd_binary(pass->spmd, op.opcode, a->operands[0], b->operands[0]);
    return again(pass, op.operands[0], &combined, spmd_type(pass->spmd, op.first_result));
}

// A broadcast that is gathered along a dimension of its operand is broadcast afterwards.
static ValueId gather_before_broadcasting(Pass *pass, OpId id) {
    Spmd *spmd = pass->spmd;
    Op op = *op_of(pass, id);
    const StepNote *note = op.opcode == OP_ALL_GATHER ? note_of(pass, op.first_result) : NULL;
    const Op *spread = note ? graph_producer(spmd->graph, op.operands[0]) : NULL;
    if (!spread || spread->opcode != OP_BROADCAST_IN_DIM)
        return NO_ID;
    Ints dims = attrs_ints(spread->attrs, KEY_BROADCAST_DIMENSIONS);
    int at = ints_find(dims, note->tiles.dims[0]);
    ValueId small = spread->operands[0];
    continue_from(pass, op.first_result);
    if (at >= 0)
        small = step_gather(pass->team, small, (uint32_t)at, note->among);
    return at < 0 ? NO_ID : spmd_broadcast(spmd, small, type_shape(spmd_type(spmd, op.first_result)), dims);
}

// ---- Sums

// The all-reduce that makes the value, if it has no other use.
static const StepNote *sole_sum(const Pass *pass, ValueId value) {
    const StepNote *note = sole(pass, value, OP_ALL_REDUCE) ? note_of(pass, value) : NULL;
    return note && note->combiner == OP_ADD ? note : NULL;
}

static ValueId terms_of(const Pass *pass, ValueId total) {
    return graph_producer(pass->spmd->graph, total)->operands[0];
}

// A total of totals is one all-reduce.
static ValueId fold_sums(Pass *pass, OpId id) {
    Op op = *op_of(pass, id);
    const StepNote *outer = op.opcode == OP_ALL_REDUCE ? note_of(pass, op.first_result) : NULL;
    const StepNote *inner = outer && outer->combiner == OP_ADD ? sole_sum(pass, op.operands[0]) : NULL;
    if (!inner || digits_set(inner->among) & digits_set(outer->among))
        return NO_ID;
    continue_from(pass, op.first_result);
    Digits among = digits_without(pass->team->digits, ~(digits_set(inner->among) | digits_set(outer->among)));
    return step_reduce(pass->team, terms_of(pass, op.operands[0]), OP_ADD, among);
}

// Two totals that are only added are one total, of terms that were added first.
static ValueId add_before_reducing(Pass *pass, OpId id) {
    Op op = *op_of(pass, id);
    if (op.opcode != OP_ADD)
        return NO_ID;
    const StepNote *a = sole_sum(pass, op.operands[0]), *b = sole_sum(pass, op.operands[1]);
    if (!a || !b || digits_set(a->among) != digits_set(b->among))
        return NO_ID;
    ValueId terms = spmd_binary(pass->spmd, OP_ADD, terms_of(pass, op.operands[0]), terms_of(pass, op.operands[1]));
    return again(pass, op.operands[0], &terms, spmd_type(pass->spmd, terms));
}

// An all-reduce of which each device keeps its own tile is a reduce-scatter.
static ValueId scatter_while_reducing(Pass *pass, OpId id) {
    Spmd *spmd = pass->spmd;
    const Op *op = op_of(pass, id);
    const StepNote *slice = op->opcode == OP_DYNAMIC_SLICE ? note_of(pass, op->first_result) : NULL;
    if (!slice || __builtin_popcountll(tiles_cut_dims(slice->tiles)) > 1)
        return NO_ID;
    const Op *reshape = sole(pass, op->operands[0], OP_RESHAPE);
    ValueId total = reshape ? reshape->operands[0] : op->operands[0];
    const StepNote *sum = sole(pass, total, OP_ALL_REDUCE) ? note_of(pass, total) : NULL;
    if (!sum || !digits_equal(sum->among, slice->tiles.digits))
        return NO_ID;
    const Type *whole = spmd_type(spmd, op->operands[0]);
    AxisList room;
    continue_from(pass, total);
    return spmd_reduce_scatter(spmd, spmd_reshape(spmd, terms_of(pass, total), type_shape(whole)), OP_ADD,
                               slice->tiles.dims[0], pass->team->grid->mesh,
                               digits_axes(pass->team->grid, sum->among, &room));
}

static ValueId add_before_scattering(Pass *pass, OpId id) {
    Op op = *op_of(pass, id);
    const Op *a = op.opcode == OP_ADD ? sole(pass, op.operands[0], OP_REDUCE_SCATTER) : NULL;
    const Op *b = a ? sole(pass, op.operands[1], OP_REDUCE_SCATTER) : NULL;
    if (!b || a->attrs != b->attrs)
        return NO_ID;
    ValueId terms = spmd_binary(pass->spmd, OP_ADD, a->operands[0], b->operands[0]);
    return again(pass, op.operands[0], &terms, spmd_type(pass->spmd, op.first_result));
}

// ---- A total that a loop only adds up is made once, after the loop

// The all-reduce that `value` is, but for its layout and its element; or NO_ID.
static ValueId total_behind(const Pass *pass, ValueId value) {
    for (const Op *op; (op = graph_producer(pass->spmd->graph, value)) && pass->uses.items[value] == 1;
         value = op->operands[0]) {
        if (op->opcode == OP_ALL_REDUCE)
            return sole_sum(pass, value) ? value : NO_ID;
        if (op->opcode != OP_CONVERT && op->opcode != OP_TRANSPOSE && op->opcode != OP_RESHAPE)
            break;
    }
    return NO_ID;
}

// The all-reduce that is added to the slot of the loop whose body is the current region, if nothing else reads either.
static ValueId total_added_to(const Pass *pass, uint32_t slot) {
    const Graph *graph = pass->spmd->graph;
    ValueId carried = graph_region(graph, pass->spmd->region)->first_argument + slot;
    const Op *add = sole(pass, graph_terminator(graph, pass->spmd->region)->operands[slot], OP_ADD);
    if (!add || pass->uses.items[carried] != 1 || (add->operands[0] != carried && add->operands[1] != carried))
        return NO_ID;
    return total_behind(pass, add->operands[add->operands[0] == carried]);
}

static ValueId reduce_after_loop(Pass *pass, OpId id) {
    Spmd *spmd = pass->spmd;
    Op op = *op_of(pass, id);
    if (op.opcode != OP_WHILE)
        return NO_ID;
    keep_op(pass, id);
    for (uint32_t slot = 0; slot < op.result_count; slot++) {
        spmd->region = op.regions[1];
        bool is_tested = pass->uses.items[graph_region(spmd->graph, op.regions[0])->first_argument + slot];
        ValueId total = is_tested ? NO_ID : total_added_to(pass, slot), result = op.first_result + slot;
        spmd->region = op.parent;
        if (total == NO_ID)
            continue;
        ValueId terms = spmd_convert(spmd, result, spmd_type(spmd, total)->element);
        ValueId made =
            spmd_convert(spmd, again(pass, total, &terms, spmd_type(spmd, terms)), spmd_type(spmd, result)->element);
        Op *inside = &spmd->graph->ops.items[graph_value(spmd->graph, total)->op];
        inside->opcode = OP_RESHAPE;
        inside->attrs = NULL;
        inside->region_count = 0;
        cover_new_values(pass);
        pass->replaced.items[result] = made;
        pass->uses.items[made] = pass->uses.items[result];
    }
    return op.first_result;
}

void backend_simplify(const Team *team) {
    program_drop_unused(team->spmd->program);
    run_pass(team, (Rewrite *[]){find_earlier, NULL});
    run_pass(team, (Rewrite *[]){fold_sums, add_before_reducing, combine_before_gathering, skip_gather,
                                 reduce_after_loop, gather_before_broadcasting, move_narrow_elements, NULL});
    run_pass(team, (Rewrite *[]){scatter_while_reducing, add_before_scattering, NULL});
}

// Random bits. Philox makes four words from a key and a counter, so a device can draw its own shard with the counters
// of its elements. XLA's CPU and GPU back ends also use Philox for the DEFAULT algorithm. Any other bits depend on
// their place in ways that are a back end's own, so every device draws all and keeps its part.
//
// The rounds are those of Philox4x32-10, from Salmon et al., "Parallel random numbers: as easy as 1, 2, 3".
#include "core/partition/lower/random.h"

#include "core/hardware/hardware.h"
#include "core/ir/forms.h"

enum { STATE, NEXT_STATE, BITS };
enum { ROUNDS = 10, WORDS = 4 };

static const int64_t MULTIPLIERS[] = {0xD2511F53, 0xCD9E8D57}, KEY_STEPS[] = {0x9E3779B9, 0xBB67AE85};

static bool is_philox(const Site *site) {
    Str algorithm = attrs_text(site->op->attrs, KEY_RNG_ALGORITHM);
    const Type *state = site_type(site, STATE);
    const Element *bits = site_type(site, BITS)->element;
    bool is_default = str_is(algorithm, "DEFAULT") && !cost_hardware(site->model)->torus.rank; // a TPU has its own
    return (is_default || str_is(algorithm, "PHILOX")) && str_is(state->element->name, "ui64") && state->rank == 1 &&
           (state->shape[0] == 2 || state->shape[0] == 3) && bits->kind == ELEMENT_UNSIGNED && bits->bits >= 8;
}

static const Element *unsigned_of(const Spmd *spmd, int bits) {
    return element_named(spmd->cx, bits == 64 ? STR("ui64") : STR("ui32"));
}

static ValueId with_number(Spmd *spmd, Opcode opcode, ValueId value, int64_t number) {
    return spmd_binary(spmd, opcode, value,
                       spmd_fill(spmd, type_scalar(spmd->cx, spmd_type(spmd, value)->element), number));
}

// The low word of 64 bits, and then the high one.
static void split_words(Spmd *spmd, ValueId wide, ValueId *words) {
    words[0] = spmd_convert(spmd, wide, unsigned_of(spmd, 32));
    words[1] = spmd_convert(spmd, with_number(spmd, OP_SHIFT_RIGHT_LOGICAL, wide, 32), unsigned_of(spmd, 32));
}

static ValueId state_item(Site *site, int64_t index) {
    index %= site_type(site, STATE)->shape[0]; // a state of two has its key for the counter's high half too
    return spmd_reshape(site->spmd, spmd_slice_dim(site->spmd, site->operands[STATE], 0, index, index + 1, 1),
                        (Ints){0});
}

// The state's counter of 128 bits plus `count`, in halves.
static void count_on(Site *site, ValueId count, ValueId halves[2]) {
    Spmd *spmd = site->spmd;
    halves[0] = spmd_binary(spmd, OP_ADD, count, state_item(site, 1));
    ValueId carry = spmd_convert(spmd, spmd_compare(spmd, "LT", halves[0], count), unsigned_of(spmd, 64));
    halves[1] = spmd_binary(spmd, OP_ADD, carry, state_item(site, 2));
}

static void draw_blocks(Site *site, ValueId blocks, ValueId words[WORDS]) {
    Spmd *spmd = site->spmd;
    ValueId counter[2], key[2];
    count_on(site, blocks, counter);
    split_words(spmd, counter[0], words);
    split_words(spmd, counter[1], words + 2);
    split_words(spmd, state_item(site, 0), key);
    for (int round = 0; round < ROUNDS; round++) {
        ValueId products[2][2];
        for (size_t i = 0; i < 2; i++) {
            ValueId wide = spmd_convert(spmd, words[2 * i], unsigned_of(spmd, 64));
            split_words(spmd, with_number(spmd, OP_MULTIPLY, wide, MULTIPLIERS[i]), products[i]);
        }
        for (size_t i = 0; i < 2; i++) {
            words[2 * i] =
                spmd_binary(spmd, OP_XOR, spmd_binary(spmd, OP_XOR, products[!i][1], words[2 * i + 1]), key[i]);
            words[2 * i + 1] = products[!i][0];
            key[i] = with_number(spmd, OP_ADD, key[i], KEY_STEPS[i]);
        }
    }
}

// For every `step`th element of a row of the shard, its place in the whole tensor, row after row.
static ValueId places_of(Site *site, int64_t step) {
    Spmd *spmd = site->spmd;
    const Type *whole = site_type(site, BITS), *local = site_local_type(site, BITS);
    const Type *type = type_with_element(spmd->cx, local, unsigned_of(spmd, 64));
    type = type_with_dim(spmd->cx, type, type->rank - 1, type->shape[type->rank - 1] / step);
    ValueId places = NO_ID;
    for (uint32_t d = 0; d < type->rank; d++) {
        ValueId origin = spmd_shard_offset(spmd, site->mesh, site_axes(site, BITS, d), local->shape[d], 0);
        ValueId index = spmd_iota(spmd, type, d);
        index = d + 1 < type->rank ? index : with_number(spmd, OP_MULTIPLY, index, step);
        index = spmd_binary(spmd, OP_ADD, index, spmd_convert(spmd, origin, type->element));
        places = d ? spmd_binary(spmd, OP_ADD, with_number(spmd, OP_MULTIPLY, places, whole->shape[d]), index) : index;
    }
    return places;
}

// A block gives four elements, or two of 64 bits. Where blocks do not line up with rows, each element draws its own.
static ValueId draw_shard(Site *site, int64_t per_block) {
    Spmd *spmd = site->spmd;
    const Type *whole = site_type(site, BITS), *local = site_local_type(site, BITS);
    uint32_t last = local->rank - 1;
    bool lines_up = local->shape[last] % per_block == 0 && whole->shape[last] % per_block == 0;
    ValueId places = places_of(site, lines_up ? per_block : 1), words[WORDS];
    draw_blocks(site, with_number(spmd, OP_SHIFT_RIGHT_LOGICAL, places, per_block / 2), words);
    for (int64_t i = 0; i < per_block; i++) {
        ValueId element = spmd_convert(spmd, words[i * WORDS / per_block], local->element);
        if (per_block < WORDS) {
            ValueId high = spmd_convert(spmd, words[2 * i + 1], local->element);
            element = spmd_binary(spmd, OP_OR, element, with_number(spmd, OP_SHIFT_LEFT, high, 32));
        }
        words[i] = lines_up ? spmd_split_dim(spmd, element, last, local->shape[last] / per_block) : element;
    }
    if (lines_up)
        return spmd_merge_dims(spmd, spmd_concatenate(spmd, words, (uint32_t)per_block, last + 1), last);
    ValueId within = with_number(spmd, OP_AND, places, per_block - 1), bits = words[0];
    for (int64_t i = 1; i < per_block; i++)
        bits = spmd_select(spmd, spmd_compare(spmd, "EQ", within, spmd_fill(spmd, spmd_type(spmd, within), i)),
                           words[i], bits);
    return bits;
}

static void draw_whole(Site *site) {
    const Type *types[] = {site_type(site, NEXT_STATE), site_type(site, BITS)};
    const Sharding *whole = site->shardings[BITS];
    for (uint32_t dim = 0; dim < types[1]->rank; dim++)
        whole = sharding_with_dim(site->spmd->cx, whole, dim, (Axes){0});
    site->results[0] = site_copy_op(site, site->operands, site->op->attrs, types);
    site->results[1] =
        reshard_emit(site->resharder, site->spmd, site->results[0] + 1, types[1], whole, site->shardings[BITS], OP_ADD);
}

bool random_bits_emit(Site *site) {
    Spmd *spmd = site->spmd;
    const Type *bits = site_type(site, BITS);
    if (!is_philox(site) || bits->rank == 0 || bits->rank == MAX_RANK || bits->element_count == 0) {
        draw_whole(site);
        return true;
    }
    int64_t per_block = bits->element->bits == 64 ? WORDS / 2 : WORDS;
    site->results[1] = draw_shard(site, per_block);
    ValueId state[3] = {state_item(site, 0)};
    count_on(site, spmd_fill(spmd, spmd_type(spmd, state[0]), ceil_div(bits->element_count, per_block)), state + 1);
    for (size_t i = 0; i < COUNT_OF(state); i++)
        state[i] = spmd_reshape(spmd, state[i], INTS(1));
    site->results[0] = spmd_concatenate(spmd, state, (uint32_t)site_type(site, STATE)->shape[0], 0);
    return true;
}

void warn_of_whole_draws(const Program *program, const Sharding *const *shardings) {
    enum { MOST_WARNINGS = 5 };
    if (!graph_may_have(program->source, OP_RNG_BIT_GENERATOR))
        return;
    int count = 0;
    for (OpId id = 0; id < program->graph->ops.count && count < MOST_WARNINGS; id++) {
        if (graph_op(program->graph, id)->opcode != OP_RNG_BIT_GENERATOR)
            continue;
        const Op *op = graph_op(program->source, program_note(program, id).op);
        ValueId bits = op->first_result + 1;
        if (sharding_tile_count(shardings[bits]) == 1)
            continue;
        Context *cx = program->graph->cx;
        warn(cx, "fallback_gather", bits,
             "rng_bit_generator%s cannot draw a shard of its %.*s, so every device draws all of it and keeps its part; "
             "use a generator that shards, such as JAX's threefry2x32 with jax_threefry_partitionable on",
             op->line ? arena_format(cx->arena, " at line %u", op->line).data : "",
             STR_ARG(graph_type(program->source, bits)->text));
        count++;
    }
}

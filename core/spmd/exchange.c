// Pieces are packed into layers, in each of which a device sends at most one and receives at most one. A layer is
// either local or one collective-permute, which costs as much as its longest piece.
#include "core/spmd/exchange.h"

#include <stdlib.h>

#include "core/spmd/internal.h"

enum {
    MAX_LAYERS = 64,         // a set of layers fits one word
    MAX_TABLE_ITEMS = 65536, // in all layers, once there are more than a few
    FEW_LAYERS = 8,
};

typedef struct {
    int64_t *starts;          // where in `value` each device's buffer begins
    int64_t *firsts, *limits; // the part of the buffer that it fills
    int64_t first, limit;     // the same, over all devices
    ValueId value;
    bool uniform; // all starts are equal
} Layer;

static int64_t most_layers(Line line) {
    return int_min(MAX_LAYERS, int_max(FEW_LAYERS, MAX_TABLE_ITEMS / line.shards));
}

static bool continues(const Piece *last, Piece piece) {
    return last->from == piece.from && last->to == piece.to && last->offset + last->length == piece.offset &&
           last->position + last->length == piece.position;
}

static void add_piece(Exchange *exchange, Piece piece) {
    uint32_t count = exchange->pieces.count;
    if (count && continues(&exchange->pieces.items[count - 1], piece))
        exchange->pieces.items[count - 1].length += piece.length;
    else
        VEC_PUSH(exchange->line.spmd->cx->arena, exchange->pieces, piece);
}

void exchange_want(Exchange *exchange, Holding holding, int64_t to, int64_t first, int64_t limit, int64_t position) {
    Context *cx = exchange->line.spmd->cx;
    // More pieces than the layers can hold are refused anyway. Listing them all could take shards squared.
    while (first < limit && exchange->pieces.count <= most_layers(exchange->line) * exchange->line.shards) {
        context_tick(cx);
        int64_t index = holding.start + first * holding.stride;
        int64_t shard = index / holding.shard_size, within = index % holding.shard_size;
        int64_t from = holding.mirrored ? exchange->line.shards - 1 - shard : shard;
        Piece piece = {.from = holding.everywhere ? to : from,
                       .to = to,
                       .offset = holding.offset + within / holding.stride,
                       .position = position,
                       .length = int_min(limit - first, ceil_div(holding.shard_size - within, holding.stride))};
        add_piece(exchange, piece);
        first += piece.length;
        position += piece.length;
    }
}

void exchange_spread(Exchange *exchange, Holding holding, int64_t count, int64_t begin, int64_t step) {
    for (int64_t shard = begin / step; shard * step < begin + count; shard++) {
        int64_t first = int_max(begin, shard * step), limit = int_min(begin + count, (shard + 1) * step);
        exchange_want(exchange, holding, shard, first - begin, limit - begin, first - shard * step);
    }
}

static int compare_ints(int64_t a, int64_t b) {
    return (a > b) - (a < b);
}

static int64_t distance_of(const Piece *piece) {
    return piece->to - piece->from;
}

static int by_length(const void *left, const void *right) {
    const Piece *a = left, *b = right;
    int order = compare_ints(b->length, a->length);
    order = order ? order : compare_ints(distance_of(a), distance_of(b));
    order = order ? order : compare_ints(a->to, b->to);
    return order ? order : compare_ints(a->position, b->position);
}

static int by_distance(const void *left, const void *right) {
    int order = compare_ints(distance_of(left), distance_of(right));
    return order ? order : by_length(left, right);
}

// First fit. Unless `mixed`, all pieces of a layer go equally far, which keeps a halo's offsets static.
static Packing pack(Exchange *exchange, bool mixed) {
    Arena *arena = exchange->line.spmd->cx->arena;
    qsort(exchange->pieces.items, exchange->pieces.count, sizeof(Piece), mixed ? by_length : by_distance);
    uint64_t *sending = NEW_ARRAY(arena, uint64_t, (size_t)exchange->line.shards);
    uint64_t *receiving = NEW_ARRAY(arena, uint64_t, (size_t)exchange->line.shards);
    int64_t most = most_layers(exchange->line);
    int64_t kinds[MAX_LAYERS];
    Packing packing = {0};
    FOR_EACH (piece, exchange->pieces) {
        int64_t kind = mixed ? distance_of(piece) != 0 : distance_of(piece);
        uint64_t busy = sending[piece->from] | receiving[piece->to];
        uint32_t layer = 0;
        while (layer < packing.count && (kinds[layer] != kind || busy >> layer & 1))
            layer++;
        if (layer == most)
            return (Packing){.sent = INT64_MAX};
        if (layer == packing.count) {
            kinds[packing.count++] = kind;
            packing.permutes += kind != 0;
            packing.sent += kind ? piece->length : 0;
        }
        piece->layer = layer;
        sending[piece->from] |= (uint64_t)1 << layer;
        receiving[piece->to] |= (uint64_t)1 << layer;
    }
    return packing;
}

Packing exchange_pack(Exchange *exchange) {
    int64_t sent_if_mixed = pack(exchange, true).sent;
    Packing packing = pack(exchange, false);
    return sent_if_mixed < packing.sent ? pack(exchange, true) : packing;
}

static int64_t *table_of(Line line, int64_t item) {
    int64_t *table = line_table(line);
    for (int64_t shard = 0; shard < line.shards; shard++)
        table[shard] = item;
    return table;
}

// A gradient needs the halos of its forward op again. They are small enough to keep; most of a shard is not.
static ValueId send_once(Line line, ValueId pool, const int64_t *offsets, const int64_t *sources, int64_t length) {
    const int64_t head[] = {0, pool, line.dim, length, (intptr_t)group_of(line.spmd, line.mesh, line.axes)};
    size_t shards = (size_t)line.shards, words = COUNT_OF(head) + 2 * shards;
    int64_t *key = NEW_ARRAY(line.spmd->cx->arena, int64_t, words);
    memcpy(key, head, sizeof head);
    memcpy(key + COUNT_OF(head), offsets, shards * sizeof *key);
    memcpy(key + COUNT_OF(head) + shards, sources, shards * sizeof *key);
    const ValueId *made = made_find(line.spmd, key, words);
    if (made)
        return *made;
    ValueId sent = line_window(line, pool, offsets, length, NO_ID);
    ValueId received = spmd_permute(line.spmd, sent, line.mesh, line.axes, (Ints){sources, (uint32_t)shards});
    return 2 * length <= line_extent(line, pool) ? made_keep(line.spmd, key, words, received) : received;
}

// `longest` is one of the layer's pieces. Devices that take no part act as its do.
static ValueId send_layer(const Exchange *exchange, ValueId pool, const Piece *longest) {
    Line line = exchange->line;
    int64_t *offsets = table_of(line, longest->offset), *sources = table_of(line, -1);
    FOR_EACH (piece, exchange->pieces)
        if (piece->layer == longest->layer) {
            offsets[piece->from] = piece->offset;
            sources[piece->to] = piece->from;
        }
    return send_once(line, pool, offsets, sources, longest->length);
}

static Layer make_layer(const Exchange *exchange, ValueId pool, uint32_t number) {
    Line line = exchange->line;
    const Piece *longest = exchange->pieces.items;
    while (longest->layer != number)
        longest++;
    bool local = distance_of(longest) == 0;
    int64_t usual_start = (local ? longest->offset : 0) - longest->position;
    Layer layer = {.value = local ? pool : send_layer(exchange, pool, longest),
                   .starts = table_of(line, usual_start),
                   .firsts = line_table(line),
                   .limits = line_table(line),
                   .first = INT64_MAX,
                   .uniform = true};
    FOR_EACH (piece, exchange->pieces) {
        if (piece->layer != number)
            continue;
        layer.starts[piece->to] = (local ? piece->offset : 0) - piece->position;
        layer.firsts[piece->to] = piece->position;
        layer.limits[piece->to] = piece->position + piece->length;
        layer.first = int_min(layer.first, piece->position);
        layer.limit = int_max(layer.limit, piece->position + piece->length);
        layer.uniform &= layer.starts[piece->to] == usual_start;
    }
    return layer;
}

static int by_first(const void *left, const void *right) {
    return compare_ints(((const Layer *)left)->first, ((const Layer *)right)->first);
}

static bool lie_side_by_side(const Layer *layers, uint32_t count) {
    for (uint32_t i = 0; i < count; i++)
        if (!layers[i].uniform || (i && layers[i].first < layers[i - 1].limit))
            return false;
    return true;
}

static ValueId join_layers(Line line, const Layer *layers, uint32_t count, int64_t width) {
    ValueId parts[MAX_LAYERS];
    for (uint32_t i = 0; i < count; i++) {
        int64_t first = i ? layers[i].first : 0, limit = i + 1 < count ? layers[i + 1].first : width;
        parts[i] =
            line_window(line, layers[i].value, table_of(line, layers[i].starts[0] + first), limit - first, NO_ID);
    }
    return spmd_concatenate(line.spmd, parts, count, line.dim);
}

static ValueId overlay_layers(Line line, const Layer *layers, uint32_t count, int64_t width) {
    ValueId buffer = NO_ID;
    for (uint32_t i = 0; i < count; i++) {
        ValueId placed = line_window(line, layers[i].value, layers[i].starts, width, NO_ID);
        buffer = i ? line_keep(line, placed, layers[i].firsts, layers[i].limits, buffer) : placed;
    }
    return buffer;
}

ValueId exchange_run(Exchange *exchange, ValueId pool, int64_t width) {
    Line line = exchange->line;
    Spmd *spmd = line.spmd;
    const Type *type = type_with_dim(spmd->cx, spmd_type(spmd, pool), line.dim, width);
    if (exchange->pieces.count == 0 || type->element_count == 0)
        return spmd_fill(spmd, type, 0);
    Packing packing = exchange_pack(exchange);
    if (packing.sent == INT64_MAX)
        return NO_ID;
    Layer layers[MAX_LAYERS];
    for (uint32_t i = 0; i < packing.count; i++)
        layers[i] = make_layer(exchange, pool, i);
    qsort(layers, packing.count, sizeof *layers, by_first);
    return (lie_side_by_side(layers, packing.count) ? join_layers : overlay_layers)(line, layers, packing.count, width);
}

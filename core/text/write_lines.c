// A region's lines. Most ops differ from an earlier one only in the names of their values, and are copied from its
// pattern. A value is named by its id, so no table of names is needed.
#include "core/text/write.h"

enum {
    DEEPEST_INDENT = 32, // so that the text stays linear in the graph
    LONGEST_NAME = 16,
    LONGEST_PATTERN = 1024,
    STRIDE = 32, // pieces are copied by whole strides, so they have room for one after them
};

// The text before, between and after an op's operands, in its final form.
typedef struct {
    size_t size;
    Str pieces[];
} Pattern;

struct LatestPattern {
    const Sharding *sharding;
    const Pattern *pattern; // or NULL
};

static inline char *put_value(char *at, const Writer *writer, ValueId value) {
    bool is_argument = value - writer->first_argument < writer->argument_count;
    memcpy(at, (char[]){'%', 'a', 'r', 'g'}, 4);
    return is_argument ? digits_put(at + 4, value - writer->first_argument) : digits_put(at + 1, value);
}

static inline char *put_piece(char *at, Str piece) {
    for (size_t i = 0; i < piece.size; i += STRIDE)
        memcpy(at + i, piece.data + i, STRIDE);
    return at + piece.size;
}

static Str new_piece(Writer *writer, Str text) {
    Buffer piece = {.arena = writer->scratch};
    buffer_add(&piece, text);
    if (writer->escape)
        writer->escape(&piece, 0);
    buffer_reserve(&piece, STRIDE);
    return (Str){piece.data, piece.size};
}

static Str line_start(Writer *writer) {
    if (!writer->line_start.size)
        writer->line_start = new_piece(writer, arena_format(writer->scratch, "\n%*s", DEEPEST_INDENT, ""));
    size_t unused = DEEPEST_INDENT - (size_t)int_min(2 * (int64_t)writer->depth, DEEPEST_INDENT);
    return (Str){writer->line_start.data, writer->line_start.size - unused};
}

void start_line(Writer *writer) {
    writer_settle(writer);
    buffer_add(writer->out, line_start(writer));
    writer->escaped = writer->out->size;
}

void write_value(Writer *writer, ValueId value) {
    writer->out->size =
        (size_t)(put_value(buffer_reserve(writer->out, LONGEST_NAME), writer, value) - writer->out->data);
}

// NULL if the op's text depends on more than a key can say.
static void **pattern_slot(Writer *writer, const Op *op, FormId form, const Sharding *sharding) {
    bool has_short_form = op->opcode == OP_REDUCE && simple_combiner(writer->graph, op);
    if (op->result_count != 1 || op->operand_count > MOST_PATTERN_OPERANDS || (op->region_count && !has_short_form) ||
        (!sharding && op_family(op) == FAMILY_MARKER))
        return NULL;
    uint64_t key[] = {form, (uintptr_t)sharding};
    return table_slot_of_words(writer->scratch, &writer->patterns, key, COUNT_OF(key));
}

// From the op that has just been written, from `start` on.
static Pattern *cut_pattern(Writer *writer, const Op *op, size_t start) {
    Pattern *pattern = arena_alloc(writer->scratch, 1, sizeof *pattern + (op->operand_count + 1) * sizeof(Str));
    for (uint32_t i = 0; i <= op->operand_count; i++) {
        size_t from = i ? writer->operand_ends[i - 1] : start;
        size_t to = i < op->operand_count ? writer->operand_starts[i] : writer->out->size;
        pattern->pieces[i] = new_piece(writer, (Str){writer->out->data + from, to - from});
        pattern->size += pattern->pieces[i].size + LONGEST_NAME;
    }
    return pattern;
}

static void copy_line(Writer *writer, const Op *op, const Pattern *pattern, Str start) {
    writer_settle(writer);
    char *at = put_piece(buffer_reserve(writer->out, start.size + pattern->size + STRIDE), start);
    at = put_piece(put_value(at, writer, op->first_result), pattern->pieces[0]);
    for (uint32_t i = 0; i < op->operand_count; i++)
        at = put_piece(put_value(at, writer, op->operands[i]), pattern->pieces[i + 1]);
    writer->escaped = writer->out->size = (size_t)(at - writer->out->data);
}

static void write_line(Writer *writer, const Op *op, void **pattern) {
    start_line(writer);
    for (uint32_t i = 0; i < op->result_count; i++) {
        buffer_add_text(writer->out, i ? ", " : "");
        write_value(writer, op->first_result + i);
    }
    size_t start = writer->out->size;
    buffer_add_text(writer->out, op->result_count ? " = " : "");
    write_op(writer, op);
    if (pattern && writer->out->size - start <= LONGEST_PATTERN)
        *pattern = cut_pattern(writer, op, start);
}

static void write_op_line(Writer *writer, const Op *op, FormId form, Str start) {
    const Sharding *sharding = op->result_count ? written_sharding(writer, op->first_result) : NULL;
    struct LatestPattern *latest = &writer->latest[form];
    if (!latest->pattern || latest->sharding != sharding) {
        void **slot = pattern_slot(writer, op, form, sharding);
        if (!slot || !*slot) {
            write_line(writer, op, slot);
            return;
        }
        *latest = (struct LatestPattern){sharding, *slot};
    }
    copy_line(writer, op, latest->pattern, start);
}

void write_region_body(Writer *writer, RegionId region) {
    if (!writer->latest)
        writer->latest = NEW_ARRAY(writer->scratch, struct LatestPattern, writer->forms->count);
    writer->depth++;
    Str start = line_start(writer);
    FOR_EACH (id, graph_region(writer->graph, region)->ops) {
        context_tick(writer->cx);
        const Op *op = graph_op(writer->graph, *id);
        write_op_line(writer, op, writer->forms->of_op[*id], start);
        if (op->source)
            write_name(writer->out, op->source);
    }
    writer->depth--;
    start_line(writer);
    PUT(writer->out, "}");
}

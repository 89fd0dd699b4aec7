#include "api/reply/reply.h"

Reply reply_new(Call *call, Job *job, Includes include) {
    return (Reply){.cx = call->cx, .out = &call->out, .job = job, .include = include};
}

// Empty until the caller fills it.
static Str *fragment(Reply *reply, Fragments *fragments, uint32_t id) {
    while (fragments->count <= id)
        VEC_PUSH(reply->cx->arena, *fragments, (Str){0});
    return &fragments->items[id];
}

// The items written since `start`, without the comma before them.
static Str written_since(Reply *reply, size_t start) {
    start += reply->out->data[start] == ',';
    return arena_str(reply->cx->arena, (Str){reply->out->data + start, reply->out->size - start});
}

void put_dtype(Buffer *out, const char *key, const Type *type) {
    put_string(out, key, type->element ? type->element->name : type->kind == TYPE_TOKEN ? STR("token") : type->text);
}

void reply_put_type(Reply *reply, const Type *type) {
    Buffer *out = reply->out;
    Str *known = fragment(reply, &reply->types, type->id);
    if (known->size) {
        put_raw(out, NULL, *known);
        return;
    }
    size_t start = out->size;
    put_ints(out, "shape", type_shape(type));
    put_dtype(out, "dtype", type);
    *known = written_since(reply, start);
}

void reply_put_sharding(Reply *reply, const char *key, const Sharding *sharding, uint32_t rank) {
    Buffer *out = reply->out;
    if (!sharding && !reply->unsharded[rank])
        reply->unsharded[rank] = sharding_replicated(reply->cx, reply->job->mesh, rank);
    sharding = sharding ? sharding : reply->unsharded[rank];
    if (sharding->rank != rank) { // one on a maximal mesh serves every rank
        put_sharding(out, key, sharding, rank, reply->include);
        return;
    }
    Str *known = fragment(reply, &reply->shardings, sharding->id);
    if (known->size) {
        put_raw(out, key, *known);
        return;
    }
    put_start(out, key);
    size_t start = out->size;
    put_sharding(out, NULL, sharding, rank, reply->include);
    *known = written_since(reply, start);
}

void reply_put_number(Reply *reply, const char *key, double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    __typeof__(*reply->numbers) *known = &reply->numbers[(bits * 0x9E3779B97F4A7C15U >> 32) % COUNT_OF(reply->numbers)];
    if (known->text.size && known->value == value) {
        put_raw(reply->out, key, known->text);
        return;
    }
    put_start(reply->out, key);
    size_t start = reply->out->size;
    put_number(reply->out, NULL, value);
    known->value = value;
    known->text = written_since(reply, start);
}

void reply_put_name(Reply *reply, const char *key, ValueId value) {
    if (value != NO_ID)
        put_string(reply->out, key, names_of_value(reply->job->names, value));
}

void reply_put_source(Reply *reply, const Source *source) {
    Buffer *out = reply->out;
    if (!source || (source->file.size == 0 && source->scope.size == 0))
        return;
    put_object(out, "source");
    if (source->file.size) {
        put_string(out, "file", source->file);
        put_int(out, "line", source->line);
        put_int(out, "column", source->column);
    }
    if (source->scope.size)
        put_string(out, "scope", source->scope);
    put_object_end(out);
}

static void put_op_name(Reply *reply, const Op *op) {
    Str *known = fragment(reply, &reply->ops, op->opcode);
    if (known->size) {
        put_raw(reply->out, NULL, *known);
        return;
    }
    size_t start = reply->out->size;
    put_string(reply->out, "op", op_name(op));
    if (op->opcode != OP_UNKNOWN)
        *known = written_since(reply, start);
}

void reply_put_op(Reply *reply, OpId id) {
    if (id == NO_ID)
        return;
    const Op *op = graph_op(reply->job->graph, id);
    put_op_name(reply, op);
    if (op->line)
        put_int(reply->out, "line", op->line);
    reply_put_source(reply, op->source);
}

void reply_put_warning_list(Reply *reply, Warnings warnings) {
    Buffer *out = reply->out;
    put_list(out, "warnings");
    FOR_EACH (warning, warnings) {
        context_tick(reply->cx);
        put_object(out, NULL);
        put_text(out, "code", warning->code);
        put_string(out, "message", warning->message);
        reply_put_name(reply, "value", warning->value);
        if (warning->value != NO_ID)
            reply_put_op(reply, graph_value(reply->job->graph, warning->value)->op);
        put_object_end(out);
    }
    put_list_end(out);
}

void reply_put_warnings(Reply *reply) {
    reply_put_warning_list(reply, reply->cx->warnings);
}

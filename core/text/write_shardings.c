// Shardy's attributes: meshes, shardings and sharding rules.
#include "core/ir/verify_sharding.h"
#include "core/text/write.h"

void declare_mesh(Writer *writer, const Mesh *mesh) {
    if (!mesh->name.size || table_get(&writer->known_meshes, mesh->name.data, mesh->name.size))
        return;
    *table_slot(writer->scratch, &writer->known_meshes, mesh->name.data, mesh->name.size) = (void *)mesh;
    VEC_PUSH(writer->scratch, writer->meshes, mesh);
}

void write_mesh(Buffer *out, const Mesh *mesh) {
    PUT(out, "<[");
    for (uint32_t i = 0; i < mesh->axis_count; i++) {
        buffer_add_text(out, i ? ", " : "");
        buffer_add_quoted(out, mesh->axes[i].name);
        PUT(out, "=");
        buffer_add_int(out, mesh->axes[i].size);
    }
    PUT(out, "]");
    if (mesh->device_ids.count) {
        PUT(out, ", device_ids=");
        write_int_list(out, mesh->device_ids);
    }
    PUT(out, ">");
}

static void write_dim(Buffer *out, const Mesh *mesh, const DimSharding *dim) {
    axes_print(out, mesh, dim->axes);
    if (dim->open) {
        out->size--; // the mark goes inside the closing brace
        buffer_add_text(out, dim->axes.count ? ", ?}" : "?}");
    }
    if (dim->has_priority) {
        PUT(out, "p");
        buffer_add_int(out, dim->priority);
    }
}

static Str sharding_text(Writer *writer, const Sharding *sharding) {
    const Mesh *mesh = sharding->mesh;
    Buffer out = {.arena = writer->scratch};
    declare_mesh(writer, mesh);
    PUT(&out, "<");
    // A symbol stands for one mesh, so a second mesh of that name is spelled out.
    if (mesh->name.size && table_get(&writer->known_meshes, mesh->name.data, mesh->name.size) == mesh) {
        write_symbol(&out, mesh->name);
    } else {
        PUT(&out, "mesh");
        write_mesh(&out, mesh);
    }
    PUT(&out, ", [");
    for (uint32_t i = 0; i < sharding->rank; i++) {
        buffer_add_text(&out, i ? ", " : "");
        write_dim(&out, mesh, &sharding->dims[i]);
    }
    PUT(&out, "]");
    if (sharding->replicated.count) {
        PUT(&out, ", replicated=");
        axes_print(&out, mesh, sharding->replicated);
    }
    if (sharding->unreduced.count) {
        PUT(&out, ", ");
        sharding_print_unreduced(&out, sharding);
    }
    PUT(&out, ">");
    return buffer_str(&out);
}

void write_sharding(Writer *writer, const Sharding *sharding) {
    while (writer->sharding_texts.count <= sharding->id)
        VEC_PUSH(writer->scratch, writer->sharding_texts, (Str){0});
    Str *text = &writer->sharding_texts.items[sharding->id];
    if (!text->data)
        *text = sharding_text(writer, sharding);
    buffer_add(writer->out, *text);
}

// A sharding on an op with an effect says where it runs, and XLA cannot always keep one on a loop.
static bool may_be_closed_off(const Writer *writer, const Value *value) {
    OpId holder = value->op != NO_ID ? value->op : graph_region(writer->graph, value->region)->owner;
    const Op *op = holder == NO_ID ? NULL : graph_op(writer->graph, holder);
    return op && op->opcode != OP_WHILE && op->opcode != OP_MANUAL_COMPUTATION && !op_has_effect(op);
}

// A tensor with no sharding would be open to whoever reads the module next, so it is written as replicated.
const Sharding *sharding_for_none(Writer *writer, const Value *value) {
    if (!may_be_closed_off(writer, value))
        return NULL;
    const Sharding **replicated = &writer->replicated[value->type->rank];
    if (!*replicated)
        *replicated = sharding_replicated(writer->cx, writer->default_mesh, value->type->rank);
    return *replicated;
}

const Sharding *first_written_sharding(Writer *writer, ValueId first, uint32_t count) {
    const Sharding *found = NULL;
    for (ValueId value = first; value < first + count && !found; value++)
        found = written_sharding(writer, value);
    for (ValueId value = first; value < first + count && found && !mesh_is_maximal(found->mesh); value++) {
        const Type *type = graph_type(writer->graph, value);
        if (type->kind == TYPE_TUPLE && type->member_count != 1)
            return NULL;
    }
    return found;
}

static const Sharding *empty_sharding(const Writer *writer, const Mesh *mesh, const Type *type) {
    if (type->kind == TYPE_TUPLE && type->member_count == 1)
        type = type->members[0];
    DimSharding dims[MAX_RANK];
    uint32_t rank = mesh_is_maximal(mesh) ? 0 : type->rank;
    for (uint32_t i = 0; i < rank; i++)
        dims[i] = (DimSharding){.open = !writer->shardings};
    return sharding_intern(writer->cx, (Sharding){.mesh = mesh, .rank = rank, .dims = dims});
}

void write_value_shardings(Writer *writer, ValueId first, uint32_t count) {
    const Sharding *known = first_written_sharding(writer, first, count);
    PUT(writer->out, "[");
    for (ValueId value = first; value < first + count; value++) {
        const Sharding *sharding = written_sharding(writer, value);
        if (!sharding) // with none known, these are a manual computation's results, which always have their own
            sharding = known ? empty_sharding(writer, known->mesh, graph_type(writer->graph, value))
                             : graph_value(writer->graph, value)->sharding;
        if (value > first)
            PUT(writer->out, ", ");
        write_sharding(writer, sharding);
    }
    PUT(writer->out, "]");
}

static void write_tensor_factors(Buffer *out, const TensorFactors *tensors, uint32_t count) {
    PUT(out, "(");
    for (uint32_t t = 0; t < count; t++) {
        buffer_add_text(out, t ? ", [" : "[");
        for (uint32_t dim = 0; dim < tensors[t].rank; dim++) {
            buffer_add_text(out, dim ? ", " : "");
            FOR_EACH (factor, tensors[t].dims[dim])
                factor_name_print(out, *factor);
        }
        PUT(out, "]");
    }
    PUT(out, ")");
}

// Lists the factors of one kind or, for FACTOR_PASS_THROUGH, the blocked ones.
static void write_factor_set(Buffer *out, const Rule *rule, const char *opening, FactorKind kind) {
    size_t start = out->size;
    for (uint32_t i = 0; i < rule->factor_count; i++) {
        if (kind == FACTOR_PASS_THROUGH ? !rule->factors[i].blocked : rule->factors[i].kind != kind)
            continue;
        buffer_add_text(out, out->size == start ? opening : ", ");
        factor_name_print(out, i);
    }
    if (out->size > start)
        PUT(out, "}");
}

void write_rule(Buffer *out, const Rule *rule) {
    PUT(out, "#sdy.op_sharding_rule<");
    write_tensor_factors(out, rule->tensors, rule->operand_count);
    PUT(out, "->");
    write_tensor_factors(out, rule->tensors + rule->operand_count, rule->result_count);
    for (uint32_t i = 0; i < rule->factor_count; i++) {
        buffer_add_text(out, i ? ", " : " {");
        factor_name_print(out, i);
        PUT(out, "=");
        buffer_add_int(out, rule->factors[i].size);
    }
    buffer_add_text(out, rule->factor_count ? "}" : "");
    write_factor_set(out, rule, " reduction={", FACTOR_REDUCTION);
    write_factor_set(out, rule, " need_replication={", FACTOR_NEED_REPLICATION);
    write_factor_set(out, rule, " permutation={", FACTOR_PERMUTATION);
    write_factor_set(out, rule, " blocked_propagation={", FACTOR_PASS_THROUGH);
    buffer_add_text(out, rule->custom ? ", custom>" : ">");
}

// Replaces a module's older annotations by shardings.
#include "core/legacy/legacy.h"
#include "core/legacy/tiling.h"

// One distinct mhlo.sharding attribute.
typedef struct {
    Tilings tilings;
    const Sharding **shardings; // of the tiled ones, once they are on the mesh
} Parsed;

// Where one stands: on an op's results, or on a function's argument or result.
typedef struct {
    Parsed *parsed;
    Place place;
    Op *op;
    const Type *type;
    const Sharding **sharding;
} Site;

typedef struct {
    Context *cx;
    Graph *module;
    const Mesh *mesh;
    Table parsed;
    Tilings tiled;
    VEC(Site) sites;
} Converter;

static Parsed *parse_once(Converter *converter, const Attr *attr, Place place) {
    Context *cx = converter->cx;
    void **slot = table_slot(cx->arena, &converter->parsed, (const void *)&attr, sizeof(Attr *));
    if (*slot)
        return *slot;
    if (attr->text.size < 2 || attr->text.data[0] != '"')
        fail(cx, FAULT_INVALID, "invalid_sharding", place, "mhlo.sharding must be a string");
    Parsed *parsed = *slot = NEW(cx->arena, Parsed);
    parsed->tilings = tilings_parse(cx, (Str){attr->text.data + 1, attr->text.size - 2}, place);
    parsed->shardings = NEW_ARRAY(cx->arena, const Sharding *, parsed->tilings.count);
    FOR_EACH (tiling, parsed->tilings)
        if (tiling->kind == TILING_TILED && tiling->devices.count > 1)
            VEC_PUSH(cx->arena, converter->tiled, *tiling);
    return parsed;
}

// Takes the attribute out of `attrs`, if it is there.
static void collect(Converter *converter, const Attrs **attrs, Site site) {
    const Attr *attr = attrs_find_other(*attrs, "mhlo.sharding");
    context_tick(converter->cx);
    if (!attr)
        return;
    site.parsed = parse_once(converter, attr, site.place);
    *attrs = attrs_without(converter->cx, *attrs, attr);
    VEC_PUSH(converter->cx->arena, converter->sites, site);
}

static void collect_ports(Converter *converter, Function *function) {
    Graph *module = converter->module;
    Place place = {function->line, function->column, NULL};
    if (function->body == NO_ID)
        return;
    Value *arguments = module->values.items + graph_region(module, function->body)->first_argument;
    for (uint32_t i = 0; i < function->argument_count; i++)
        collect(converter, &function->arguments[i].attrs,
                (Site){.place = place, .type = arguments[i].type, .sharding = &arguments[i].sharding});
    for (Port *port = function->results; port < function->results + function->result_count; port++)
        collect(converter, &port->attrs, (Site){.place = place, .type = port->type, .sharding = &port->sharding});
}

static void declare(Graph *module, const Mesh *mesh) {
    FOR_EACH (known, module->meshes)
        if (*known == mesh)
            return;
    VEC_PUSH(module->arena, module->meshes, mesh);
}

static const Mesh *choose_mesh(Converter *converter, const Mesh *requested) {
    if (requested)
        return requested;
    FOR_EACH (mesh, converter->module->meshes)
        if ((*mesh)->axis_count)
            return *mesh;
    if (converter->tiled.count)
        return mesh_for_tilings(converter->cx, converter->tiled.items, converter->tiled.count);
    int64_t devices = 0;
    const Attr *partitions = attrs_find_other(converter->module->attrs, "mhlo.num_partitions");
    for (const char *c = partitions ? partitions->text.data : ""; *c >= '0' && *c <= '9' && devices < INT32_MAX; c++)
        devices = 10 * devices + (*c - '0');
    return mesh_intern(converter->cx, STR("mesh"), &(MeshAxis){STR("axis_0"), int_max(devices, 1)}, 1, (Ints){0},
                       NOWHERE);
}

static const Sharding *tiled_sharding(const Converter *converter, const Tiling *tiling, Place place) {
    const Mesh *mesh = converter->mesh;
    if (tiling->devices.count != mesh->device_count)
        fail(converter->cx, FAULT_INVALID, "invalid_sharding", place,
             "mhlo.sharding \"%.*s\" is for %u devices, and the mesh has %lld; give a mesh of that size",
             STR_ARG(tiling->text), tiling->devices.count, (long long)mesh->device_count);
    const Sharding *sharding = tiling_on_mesh(converter->cx, tiling, mesh);
    if (!sharding)
        fail(converter->cx, FAULT_INVALID, "invalid_sharding", place,
             "the mesh's axes cannot put the tiles of mhlo.sharding \"%.*s\" on those devices; give the mesh, with "
             "its device_ids, that the program was lowered for",
             STR_ARG(tiling->text));
    return sharding;
}

static const Sharding *maximal_sharding(const Converter *converter, const Tiling *tiling, Place place) {
    Context *cx = converter->cx;
    if (tiling->devices.items[0] >= converter->mesh->device_count)
        fail(cx, FAULT_INVALID, "invalid_sharding", place, "mhlo.sharding \"%.*s\" names a device that the mesh lacks",
             STR_ARG(tiling->text));
    // Left without a name, it gets one on import that no other mesh has.
    return sharding_replicated(cx, mesh_intern(cx, STR(""), NULL, 0, tiling->devices, place), 0);
}

static const Sharding *member_sharding(const Converter *converter, const Site *site, uint32_t index, const Type *type) {
    Context *cx = converter->cx;
    const Tiling *tiling = &site->parsed->tilings.items[index];
    const Mesh *mesh = converter->mesh;
    if (tiling->kind == TILING_MAXIMAL)
        return maximal_sharding(converter, tiling, site->place);
    if (tiling->kind == TILING_UNKNOWN || (tiling->kind != TILING_TILED && type->kind != TYPE_TENSOR))
        return NULL;
    if (tiling->kind != TILING_TILED || tiling->devices.count == 1) {
        AxisList unreduced = {.count = 0};
        for (uint32_t axis = 0; axis < mesh->axis_count && tiling->kind == TILING_UNREDUCED; axis++)
            axes_append(&unreduced, axis_whole(mesh, axis));
        Sharding draft = *sharding_replicated(cx, mesh, type->rank);
        draft.unreduced = axes_of(&unreduced);
        draft.reduction = tiling->reduction;
        return sharding_intern(cx, draft);
    }
    if (type->kind != TYPE_TENSOR || tiling->rank != type->rank)
        fail(cx, FAULT_INVALID, "invalid_sharding", site->place,
             "mhlo.sharding \"%.*s\" tiles %u dimensions, but its value is %s", STR_ARG(tiling->text), tiling->rank,
             type->text.data);
    const Sharding **known = &site->parsed->shardings[index];
    return *known ? *known : (*known = tiled_sharding(converter, tiling, site->place));
}

// One tiling serves all of a site's values, and a tuple has one for each. An sdy sharding that is there stays.
static void apply(const Converter *converter, const Site *site, uint32_t index, uint32_t count, const Type *type,
                  const Sharding **sharding) {
    uint32_t given = site->parsed->tilings.count;
    if (given != 1 && given != count)
        fail(converter->cx, type->kind == TYPE_TUPLE ? FAULT_UNSUPPORTED : FAULT_INVALID, "invalid_sharding",
             site->place, "mhlo.sharding has %u shardings; give one, or one for each of %u values, and no tuple types",
             given, count);
    if (!*sharding)
        *sharding = member_sharding(converter, site, given == 1 ? 0 : index, type);
}

// backend_config = "unspecified_dims=[0,2]" leaves those dimensions open.
static uint64_t unspecified_dims(const Op *op) {
    const Attr *config = attrs_find_other(op->attrs, "backend_config");
    Str text = config && str_starts_with(config->text, STR("\"unspecified_dims=")) ? config->text : STR("");
    uint64_t dims = 0;
    int64_t dim = -1;
    for (size_t i = 0; i < text.size; i++) {
        bool is_digit = text.data[i] >= '0' && text.data[i] <= '9';
        if (!is_digit && dim >= 0 && dim < MAX_RANK)
            dims |= (uint64_t)1 << dim;
        dim = is_digit ? int_min(10 * int_max(dim, 0) + (text.data[i] - '0'), MAX_RANK) : -1;
    }
    return dims;
}

static void make_constraint(const Converter *converter, Op *op) {
    Context *cx = converter->cx;
    Value *result = &converter->module->values.items[op->first_result];
    if (op->operand_count != 1 || op->result_count != 1 ||
        graph_type(converter->module, op->operands[0]) != result->type)
        fail(cx, FAULT_INVALID, "invalid_op", op_place(op), "@Sharding must have one operand and a result of its type");
    uint64_t open = result->sharding ? unspecified_dims(op) : UINT64_MAX;
    Sharding draft =
        *(result->sharding ? result->sharding : sharding_replicated(cx, converter->mesh, result->type->rank));
    DimSharding dims[MAX_RANK];
    for (uint32_t dim = 0; dim < draft.rank; dim++)
        dims[dim] = (DimSharding){draft.dims[dim].axes, .open = open >> dim & 1};
    draft.dims = dims;
    result->sharding = sharding_intern(cx, draft);
    op->opcode = OP_SHARDING_CONSTRAINT;
    op->attrs = NULL;
}

static void convert_site(const Converter *converter, const Site *site) {
    Op *op = site->op;
    context_tick(converter->cx);
    if (!op) {
        apply(converter, site, 0, 1, site->type, site->sharding);
        return;
    }
    for (uint32_t i = 0; i < op->result_count; i++) {
        Value *result = &converter->module->values.items[op->first_result + i];
        apply(converter, site, i, op->result_count, result->type, &result->sharding);
    }
    if (op_calls(op, "Sharding"))
        make_constraint(converter, op);
}

void legacy_convert(Graph *module, const Mesh *mesh) {
    if (!module->may_be_legacy)
        return;
    Converter converter = {.cx = module->cx, .module = module};
    FOR_EACH (function, module->functions)
        collect_ports(&converter, function);
    FOR_EACH (op, module->ops) {
        if (op_calls(op, "SPMDFullToShardShape") || op_calls(op, "SPMDShardToFullShape"))
            fail_manual_tiling(converter.cx, op_place(op));
        if (op->attrs && op->attrs->items[0]->key == KEY_OTHER)
            collect(&converter, &op->attrs, (Site){.place = op_place(op), .op = op});
    }
    if (!converter.sites.count)
        return;
    converter.mesh = choose_mesh(&converter, mesh);
    declare(module, converter.mesh);
    FOR_EACH (site, converter.sites)
        convert_site(&converter, site);
}

#include "core/ir/verify_sharding.h"

#define REJECT_SHARDING(...) fail(cx, FAULT_INVALID, "invalid_sharding", place, __VA_ARGS__)
#define REJECT_RULE(...) fail(cx, FAULT_INVALID, "invalid_rule", place, __VA_ARGS__)

static const char *spell_axes(Context *cx, const Mesh *mesh, Axes axes) {
    Buffer text = {.arena = cx->arena};
    axes_print(&text, mesh, axes);
    return buffer_str(&text).data;
}

AxisRef verify_axis(Context *cx, const Mesh *mesh, Str name, Place place) {
    int axis = mesh_find_axis(mesh, name);
    if (axis >= 0)
        return axis_whole(mesh, (uint32_t)axis);
    AxisList all = {.count = mesh->axis_count};
    for (uint32_t i = 0; i < mesh->axis_count; i++)
        all.items[i] = axis_whole(mesh, i);
    fail(cx, FAULT_INVALID, "unknown_axis", place, "the mesh has no axis \"%.*s\"; its axes are %s", STR_ARG(name),
         spell_axes(cx, mesh, axes_of(&all)));
}

AxisRef verify_sub_axis(Context *cx, const Mesh *mesh, AxisRef whole, int64_t pre_size, int64_t size, Place place) {
    Str name = mesh->axes[whole.axis].name;
    if (pre_size < 1 || size < 2)
        REJECT_SHARDING("the sub-axis \"%.*s\":(%lld)%lld needs a pre-size of at least 1 and a size of at least 2",
                        STR_ARG(name), (long long)pre_size, (long long)size);
    if (whole.size % pre_size || whole.size / pre_size % size)
        REJECT_SHARDING("in the sub-axis \"%.*s\":(%lld)%lld, pre-size times size must divide the axis's size, %u",
                        STR_ARG(name), (long long)pre_size, (long long)size, whole.size);
    if (size == whole.size)
        REJECT_SHARDING("the sub-axis \"%.*s\":(1)%u is the whole axis; write its name alone", STR_ARG(name),
                        whole.size);
    return (AxisRef){whole.axis, (uint32_t)pre_size, (uint32_t)size};
}

void verify_append_axis(Context *cx, const Mesh *mesh, AxisList *used, AxisRef ref, Place place) {
    FOR_EACH (other, *used) {
        if (axis_equal(*other, ref))
            REJECT_SHARDING("the axis %s is used twice; a tensor can use each axis once",
                            spell_axes(cx, mesh, (Axes){&ref, 1}));
        if (!axis_can_coexist(*other, ref))
            REJECT_SHARDING("the axes %s overlap, or are not parts of one split of their axis; drop one",
                            spell_axes(cx, mesh, (Axes){(AxisRef[]){*other, ref}, 2}));
    }
    used->items[used->count++] = ref;
}

void verify_axis_order(Context *cx, Axes axes, const char *what, Place place) {
    for (uint32_t i = 1; i < axes.count; i++) {
        AxisRef before = axes.items[i - 1], ref = axes.items[i];
        if (ref.axis < before.axis || (ref.axis == before.axis && ref.pre_size < before.pre_size))
            REJECT_SHARDING("list the %s axes in the order that the mesh has them", what);
    }
}

void verify_axes_merged(Context *cx, const Mesh *mesh, Axes axes, Place place) {
    for (uint32_t i = 1; i < axes.count; i++) {
        AxisRef before = axes.items[i - 1], ref = axes.items[i];
        if (ref.axis == before.axis && before.pre_size * before.size == ref.pre_size)
            REJECT_SHARDING("the sub-axes %s are neighbours; write them as one",
                            spell_axes(cx, mesh, (Axes){&axes.items[i - 1], 2}));
    }
}

static void verify_list(Context *cx, const Mesh *mesh, AxisList *used, Axes axes, Place place) {
    FOR_EACH (ref, axes)
        verify_append_axis(cx, mesh, used, *ref, place);
    verify_axes_merged(cx, mesh, axes, place);
}

const Sharding *verify_sharding(Context *cx, Sharding draft, Place place) {
    if (mesh_is_maximal(draft.mesh) && draft.rank)
        REJECT_SHARDING("a sharding on a mesh of one device id has no dimensions; write []");
    AxisList used;
    used.count = 0;
    for (uint32_t d = 0; d < draft.rank; d++) {
        const DimSharding *dim = &draft.dims[d];
        if (dim->has_priority && !dim->open && dim->axes.count == 0)
            REJECT_SHARDING("dimension %u is closed and has no axes, so it cannot have a priority", d);
        verify_list(cx, draft.mesh, &used, dim->axes, place);
    }
    verify_list(cx, draft.mesh, &used, draft.replicated, place);
    verify_list(cx, draft.mesh, &used, draft.unreduced, place);
    verify_axis_order(cx, draft.replicated, "replicated", place);
    verify_axis_order(cx, draft.unreduced, "unreduced", place);
    return sharding_intern(cx, draft);
}

void verify_sharding_fits(Context *cx, const Sharding *sharding, const Type *type, Place place) {
    if (!sharding || mesh_is_maximal(sharding->mesh))
        return;
    if (type->kind == TYPE_TUPLE && type->member_count != 1)
        REJECT_SHARDING("a tuple can have a sharding only if it has one member, and %.*s has %u", STR_ARG(type->text),
                        type->member_count);
    if (type->kind == TYPE_TUPLE)
        type = type->members[0];
    if (type->kind != TYPE_TENSOR && (sharding->rank || sharding->replicated.count || sharding->unreduced.count))
        REJECT_SHARDING("%.*s is not a tensor, so its sharding can have no dimensions and no axes",
                        STR_ARG(type->text));
    if (sharding->rank != type->rank)
        REJECT_SHARDING("the sharding has %u dimensions, but %.*s has %u; give it one for each", sharding->rank,
                        STR_ARG(type->text), type->rank);
}

void factor_name_print(Buffer *out, uint32_t factor) {
    const uint32_t last_letter = 'z' - 'i';
    if (factor <= last_letter) {
        buffer_add_char(out, (char)('i' + factor));
    } else {
        buffer_add_text(out, "z_");
        buffer_add_int(out, factor - last_letter);
    }
}

static const char *spell_factor(Context *cx, uint32_t factor) {
    Buffer text = {.arena = cx->arena};
    factor_name_print(&text, factor);
    return buffer_str(&text).data;
}

// `last_user` has, for each factor, one more than the number of the last tensor that used it.
static void verify_dim_factors(Context *cx, const Rule *rule, uint32_t tensor, DimFactors dim, uint32_t *last_user,
                               Place place) {
    if (dim.count == 0)
        REJECT_RULE("a dimension in the sharding rule has no factor; give each at least one");
    FOR_EACH (factor, dim) {
        if (*factor >= rule->factor_count)
            REJECT_RULE("the sharding rule uses the factor %s but gives it no size", spell_factor(cx, *factor));
        if (last_user[*factor] == tensor + 1)
            REJECT_RULE("the sharding rule uses the factor %s twice in one tensor", spell_factor(cx, *factor));
        if (dim.count > 1 && rule->factors[*factor].size == 1)
            REJECT_RULE("the factor %s has size 1 and shares a dimension with others; leave it out",
                        spell_factor(cx, *factor));
        if (tensor >= rule->operand_count && rule->factors[*factor].kind == FACTOR_REDUCTION)
            REJECT_RULE("the factor %s is a reduction, so no result can have it", spell_factor(cx, *factor));
        last_user[*factor] = tensor + 1;
    }
}

void verify_rule(const Graph *graph, const Op *op, const Rule *rule, Place place) {
    Context *cx = graph->cx;
    if (rule->operand_count != op->operand_count || rule->result_count != op->result_count)
        REJECT_RULE("the sharding rule maps %u operands and %u results, but the op has %u and %u", rule->operand_count,
                    rule->result_count, op->operand_count, op->result_count);
    uint32_t *last_user = NEW_ARRAY(cx->arena, uint32_t, rule->factor_count);
    for (uint32_t t = 0; t < op->operand_count + op->result_count; t++) {
        const Type *type = graph_type(graph, op_tensor(op, t));
        if (type->kind != TYPE_TENSOR)
            REJECT_RULE("a sharding rule maps only tensors, and the op has a %.*s", STR_ARG(type->text));
        if (rule->tensors[t].rank != type->rank)
            REJECT_RULE("the sharding rule gives %u dimensions to %.*s, which has %u", rule->tensors[t].rank,
                        STR_ARG(type->text), type->rank);
        for (uint32_t d = 0; d < type->rank; d++)
            verify_dim_factors(cx, rule, t, rule->tensors[t].dims[d], last_user, place);
    }
    for (uint32_t f = 0; f < rule->factor_count; f++)
        if (!last_user[f])
            REJECT_RULE("no dimension has the factor %s; remove it from the sharding rule", spell_factor(cx, f));
}

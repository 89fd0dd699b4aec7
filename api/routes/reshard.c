#include "api/json/sharding_read.h"
#include "api/reply/reply.h"
#include "api/request.h"
#include "api/routes/routes.h"
#include "core/job/lone_reshard.h"
#include "core/text/text.h"

static const Sharding *read_end(Field field, const Mesh *own, const Mesh *other, const Type *type) {
    if (!field_given(field))
        field_expected(field, "a sharding, such as [\"data\", null], or [] for a replicated tensor");
    const Sharding *sharding = sharding_read(field, (Meshes){(const Mesh *[]){own, other}, 2}, type);
    if (sharding != sharding_closed(field.cx, sharding))
        warn(field.cx, "unused_field", NO_ID,
             "the \"?\", \"replicated\" and \"priorities\" of %s have no effect, since a reshard propagates nothing",
             field.pointer);
    return sharding;
}

static ReshardQuestion read_question(Field root) {
    Field to_mesh_field = field_get(root, "to_mesh"), to = field_get(root, "to");
    const Mesh *mesh = mesh_read(field_get(root, "mesh"), STR("mesh"));
    const Mesh *to_mesh = field_given(to_mesh_field) ? mesh_read(to_mesh_field, STR("to_mesh")) : mesh;
    if (to_mesh != mesh && str_equal(to_mesh->name, mesh->name))
        FIELD_FAIL(to_mesh_field, "invalid_mesh", "two different meshes are named \"%.*s\"; rename one",
                   STR_ARG(mesh->name));
    ReshardQuestion question = {.type = field_tensor_type(root), .place = field_place(to_mesh_field)};
    question.from = read_end(field_get(root, "from"), mesh, to_mesh, question.type);
    question.to = read_end(to, to_mesh, mesh, question.type);
    if (question.from->mesh != to_mesh && question.to->mesh != to_mesh)
        request_warn_unused(to_mesh_field, "\"to\" names the other mesh");
    question.costs = cost_options_read(root);
    question.forbidden = request_read_forbidden(root);
    return question;
}

static void put_answer(Reply *reply, const ReshardAnswer *answer, uint32_t rank) {
    Buffer *out = reply->out;
    Includes include = reply->include;
    put_object(out, "meshes");
    put_named_mesh(out, answer->from->mesh);
    if (answer->to->mesh != answer->from->mesh)
        put_named_mesh(out, answer->to->mesh);
    put_object_end(out);
    put_sharding(out, "from", answer->from, rank, include);
    put_sharding(out, "to", answer->to, rank, include);
    put_list(out, "steps");
    FOR_EACH (step, answer->steps.steps)
        reply_put_step(reply, step);
    put_list_end(out);
    put_number(out, "bytes_sent", answer->steps.bytes_sent);
    put_number(out, "seconds", answer->steps.seconds);
    put_int(out, "peak_memory_bytes", answer->peak_memory_bytes);
    if (include & INCLUDE_PROGRAM) {
        size_t text = put_string_start(out, "program");
        text_write(out, answer->program->graph, NULL);
        put_string_end(out, text);
    }
}

void route_reshard(Call *call) {
    Body body = body_read(call, false);
    field_check_keys(
        body.root, NAMES("mesh", "shape", "dtype", "from", "to", "to_mesh", "include", "collectives", HARDWARE_FIELDS));
    Includes include = request_read_include(body.root, INCLUDE_PROGRAM | INCLUDE_PROGRAM_JSON | INCLUDE_NOTATIONS, 0);
    ReshardQuestion question = read_question(body.root);
    body_close(&body);

    stages_enter(&call->stages, "reshard");
    ReshardAnswer answer = lone_reshard(call->cx, &question);

    stages_enter(&call->stages, "encode");
    put_object(&call->out, NULL);
    Reply reply = reply_new(call, NULL, include);
    put_answer(&reply, &answer, question.type->rank);
    if (include & INCLUDE_PROGRAM_JSON)
        reply_put_program_json(&reply, answer.program);
    if (call->cx->warnings.count)
        reply_put_warnings(&reply);
    put_object_end(&call->out);
}

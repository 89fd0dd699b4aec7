// What a route's handler works with. A handler appends its reply to `out`, or fails the context.
#ifndef SHARDD_API_CALL_H
#define SHARDD_API_CALL_H

#include "api/api.h"
#include "core/base/buffer.h"
#include "core/base/context.h"
#include "core/job/stages.h"

typedef struct {
    Context *cx;
    const ApiRequest *request;
    Stages stages;
    Buffer out;
    const char *module_pointer; // where the module text is, if it is inside JSON
} Call;

// Runs `handler` in a context of its own, and makes its text or its fault the reply. `request` gives the limits.
void call_run(const ApiRequest *request, void (*handler)(Call *call), ApiReply *reply);

#endif

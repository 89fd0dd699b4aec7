#include "core/job/stages.h"

#include "core/base/context.h"

static Stage *find_or_add(Stages *stages, const char *name) {
    for (uint32_t i = 0; i < stages->count; i++)
        if (strcmp(stages->items[i].name, name) == 0)
            return &stages->items[i];
    if (stages->count == MAX_STAGES)
        return NULL;
    stages->items[stages->count] = (Stage){name, 0};
    return &stages->items[stages->count++];
}

void stages_enter(Stages *stages, const char *name) {
    double now = clock_seconds();
    if (stages->running)
        stages->running->seconds += now - stages->started;
    stages->running = name ? find_or_add(stages, name) : NULL;
    stages->started = now;
}

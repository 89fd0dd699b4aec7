// Where a job's time went.
#ifndef SHARDD_JOB_STAGES_H
#define SHARDD_JOB_STAGES_H

#include <stdint.h>

enum { MAX_STAGES = 12 };

typedef struct {
    const char *name;
    double seconds;
} Stage;

// Zeroed, it is empty.
typedef struct {
    Stage items[MAX_STAGES];
    uint32_t count;
    Stage *running;
    double started;
} Stages;

// Ends the running stage, and starts or resumes the one with this static name. NULL starts none.
void stages_enter(Stages *stages, const char *name);

#endif

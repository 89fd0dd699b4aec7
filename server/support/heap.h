// What the daemon asks of malloc. Faulting in fresh pages would take a third of a job's time, so freed ones are kept
// for the next job, except after one that was unusually large.
#ifndef SHARDD_SERVER_HEAP_H
#define SHARDD_SERVER_HEAP_H

#include <stddef.h>

// Call it before any thread starts.
void heap_keep_freed_pages(void);
void heap_settle_after_job(size_t job_bytes);

#endif

#include "server/support/heap.h"

#include "core/base/huge_pages.h"

// The size of one of a thread's heaps. With less padding than this, glibc unmaps each heap as soon as it is empty.
enum { THREAD_HEAP_BYTES = 64 << 20 };
enum { LARGE_JOB_BYTES = 256 << 20 };

void heap_keep_freed_pages(void) {
    mallopt(M_MMAP_THRESHOLD, REMAPPED_BYTES);
    mallopt(M_TRIM_THRESHOLD, 2 * THREAD_HEAP_BYTES);
    mallopt(M_TOP_PAD, THREAD_HEAP_BYTES);
}

void heap_settle_after_job(size_t job_bytes) {
    if (job_bytes > LARGE_JOB_BYTES)
        malloc_trim(0);
}

// Faulting in small pages costs more than filling them, so very large blocks ask for huge ones.
#ifndef SHARDD_BASE_HUGE_PAGES_H
#define SHARDD_BASE_HUGE_PAGES_H

#include <malloc.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

// From this size on, glibc maps a block by itself and grows it by remapping, with no copy.
enum { REMAPPED_BYTES = 32 << 20 };

// For such a block from malloc. The advice covers its whole mapping, since one that was split could not be remapped.
static inline void advise_huge_pages(void *block) {
    size_t offset = (uintptr_t)block % (size_t)sysconf(_SC_PAGESIZE);
    madvise((char *)block - offset, offset + malloc_usable_size(block), MADV_HUGEPAGE);
}

#endif

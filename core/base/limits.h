// What one job may use. Each default sits well above what real models bring.
#ifndef SHARDD_BASE_LIMITS_H
#define SHARDD_BASE_LIMITS_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
    size_t memory_bytes; // --max-job-memory: all of a job's arenas, its reply included
    double seconds;      // --job-timeout
    size_t json_bytes;   // --max-json: a JSON tree takes many times the size of its text
    uint32_t nesting;    // --max-nesting: regions, calls, types and attributes; this bounds the stack
    uint32_t rank;       // --max-rank: at most MAX_RANK
    uint32_t devices;    // --max-devices
    uint32_t ops;        // --max-ops: counted after calls are inlined
} Limits;

enum {
    MAX_RANK = 64,      // a set of dimensions fits one word, and a shape fits the stack
    MAX_MESH_AXES = 64, // likewise for a set of axes
};

static inline Limits limits_default(void) {
    return (Limits){.memory_bytes = (size_t)4 << 30,
                    .seconds = 120,
                    .json_bytes = (size_t)128 << 20,
                    .nesting = 128,
                    .rank = 32,
                    .devices = 1 << 20,
                    .ops = 5000000};
}

#endif

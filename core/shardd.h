// shardd's core as a library: StableHLO text in; shardings, costs and a per-device program out.
// It has no global state and does no I/O, so any number of threads may run jobs at once.
//
//   shardd_result *result = shardd_partition(text, size, &(shardd_options){.hardware = "h100"});
//   if (shardd_result_error(result))
//       puts(shardd_result_error(result)->detail);
//   else
//       printf("%g bytes\n", shardd_result_cost(result)->bytes_sent);
//   shardd_result_free(result);
#ifndef SHARDD_H
#define SHARDD_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    const char *name;
    int64_t size;
} shardd_axis;

// A member left at zero has its default.
typedef struct {
    const shardd_axis *axes; // the mesh called @mesh, major axis first; by default the module declares its own
    size_t axis_count;
    const char *hardware; // a profile's name, such as "tpu-v5e"
    size_t memory_limit_bytes;
    double time_limit_seconds;
} shardd_options;

typedef struct shardd_result shardd_result;

// Neither returns NULL, or keeps a pointer to its arguments. `options` may be NULL.
shardd_result *shardd_propagate(const char *module, size_t size, const shardd_options *options);
shardd_result *shardd_partition(const char *module, size_t size, const shardd_options *options);
// Ends the life of all that the functions below returned.
void shardd_result_free(shardd_result *result);

typedef struct {
    const char *code; // as in the HTTP API
    const char *detail;
    uint32_t line, column; // in the module, from 1; or 0
} shardd_message;

typedef struct {
    const char *name;
    const char *type, *local_type; // as in tensor<8x16xf32>: the whole, and one device's shard
    const char *sharding;          // as in [{"data"}, {}]
} shardd_tensor;

// For one device.
typedef struct {
    double bytes_sent, flops, peak_memory_bytes;
    double comm_seconds, compute_seconds, step_seconds;
} shardd_cost;

// NULL if the job succeeded. If it did not, every other function returns NULL.
const shardd_message *shardd_result_error(const shardd_result *result);
// Each returns NULL past the last.
const shardd_message *shardd_result_warning(const shardd_result *result, size_t index);
const shardd_tensor *shardd_result_input(const shardd_result *result, size_t index);
const shardd_tensor *shardd_result_output(const shardd_result *result, size_t index);
// From shardd_propagate, the module with every sharding written on it. From shardd_partition, the per-device program.
const char *shardd_result_text(const shardd_result *result);
// NULL unless it is from shardd_partition.
const shardd_cost *shardd_result_cost(const shardd_result *result);

const char *shardd_version(void);

#ifdef __cplusplus
}
#endif

#endif

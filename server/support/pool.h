// Worker threads behind a bounded first-in, first-out queue.
#ifndef SHARDD_SERVER_SUPPORT_POOL_H
#define SHARDD_SERVER_SUPPORT_POOL_H

#include <stdbool.h>
#include <stddef.h>

typedef struct PoolTask {
    void (*run)(void *state);
    // Called after the task's place is free again, so whoever it wakes finds room for another.
    // The pool does not touch the task afterwards.
    void (*finish)(void *state);
    void *state;
    struct PoolTask *next;
} PoolTask;

typedef struct Pool Pool;

typedef struct {
    size_t running;
    size_t waiting;
} PoolLoad;

// NULL if the threads cannot be started.
Pool *pool_create(size_t workers, size_t max_waiting);
// Takes a place for one pool_submit, which must follow. False if the pool is full or stopped.
bool pool_reserve(Pool *pool);
void pool_submit(Pool *pool, PoolTask *task);
bool pool_is_full(Pool *pool);
PoolLoad pool_load(Pool *pool);
// Refuses further tasks, and returns when every reserved one has finished.
void pool_stop(Pool *pool);
// Stops the pool first, if need be. Accepts NULL.
void pool_destroy(Pool *pool);

#endif

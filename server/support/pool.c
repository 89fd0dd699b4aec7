#include "server/support/pool.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

// Stated, because the default follows `ulimit -s`, and parsers recurse up to the nesting limit.
enum { WORKER_STACK_BYTES = 8 << 20 };

struct Pool {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    PoolTask *first, *last;
    PoolLoad load; // Reserved places count as waiting.
    size_t capacity;
    bool is_stopping;
    size_t thread_count;
    pthread_t threads[];
};

// Blocks for the next task. NULL tells the worker to end.
static PoolTask *take_task(Pool *pool) {
    pthread_mutex_lock(&pool->lock);
    while (!pool->first && !(pool->is_stopping && pool->load.waiting == 0))
        pthread_cond_wait(&pool->changed, &pool->lock);
    PoolTask *task = pool->first;
    if (task) {
        pool->first = task->next;
        pool->load.waiting--;
        pool->load.running++;
    }
    if (pool->is_stopping)
        pthread_cond_broadcast(&pool->changed);
    pthread_mutex_unlock(&pool->lock);
    return task;
}

static void *work(void *argument) {
    Pool *pool = argument;
    // A batch thread does not preempt the one that wakes it, which can then queue a whole round of tasks.
    pthread_setschedparam(pthread_self(), SCHED_BATCH, &(struct sched_param){0});
    for (PoolTask *task = take_task(pool); task; task = take_task(pool)) {
        task->run(task->state);
        pthread_mutex_lock(&pool->lock);
        pool->load.running--;
        pthread_mutex_unlock(&pool->lock);
        task->finish(task->state);
    }
    return NULL;
}

Pool *pool_create(size_t workers, size_t max_waiting) {
    Pool *pool = calloc(1, sizeof *pool + workers * sizeof(pthread_t));
    if (!pool)
        return NULL;
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->changed, NULL);
    pool->capacity = workers + max_waiting;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, WORKER_STACK_BYTES);
    while (pool->thread_count < workers &&
           pthread_create(&pool->threads[pool->thread_count], &attributes, work, pool) == 0)
        pool->thread_count++;
    pthread_attr_destroy(&attributes);
    if (pool->thread_count == workers)
        return pool;
    pool_destroy(pool);
    return NULL;
}

bool pool_reserve(Pool *pool) {
    pthread_mutex_lock(&pool->lock);
    bool has_room = !pool->is_stopping && pool->load.running + pool->load.waiting < pool->capacity;
    pool->load.waiting += has_room;
    pthread_mutex_unlock(&pool->lock);
    return has_room;
}

void pool_submit(Pool *pool, PoolTask *task) {
    task->next = NULL;
    pthread_mutex_lock(&pool->lock);
    if (pool->first)
        pool->last->next = task;
    else
        pool->first = task;
    pool->last = task;
    pthread_mutex_unlock(&pool->lock);
    pthread_cond_signal(&pool->changed);
}

PoolLoad pool_load(Pool *pool) {
    pthread_mutex_lock(&pool->lock);
    PoolLoad load = pool->load;
    pthread_mutex_unlock(&pool->lock);
    return load;
}

bool pool_is_full(Pool *pool) {
    PoolLoad load = pool_load(pool);
    return load.running + load.waiting >= pool->capacity;
}

void pool_stop(Pool *pool) {
    pthread_mutex_lock(&pool->lock);
    pool->is_stopping = true;
    pthread_cond_broadcast(&pool->changed);
    pthread_mutex_unlock(&pool->lock);
    while (pool->thread_count > 0)
        pthread_join(pool->threads[--pool->thread_count], NULL);
}

void pool_destroy(Pool *pool) {
    if (!pool)
        return;
    pool_stop(pool);
    pthread_cond_destroy(&pool->changed);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}

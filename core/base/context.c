#include "core/base/context.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

void context_init(Context *cx, Limits limits) {
    *cx = (Context){.limits = limits, .deadline = clock_seconds() + limits.seconds};
    if (cx->limits.rank > MAX_RANK)
        cx->limits.rank = MAX_RANK;
    cx->first_arena.cx = cx;
    cx->arena = cx->lasting = &cx->first_arena;
}

void context_free(Context *cx) {
    while (cx->open_arenas)
        arena_close(cx->open_arenas);
    arena_free(&cx->first_arena);
}

bool context_run(Context *cx, void (*work)(Context *cx, void *state), void *state) {
    jmp_buf here, *outer = cx->on_failure;
    Arena *arena = cx->arena;
    cx->on_failure = &here;
    if (setjmp(here)) {
        cx->on_failure = outer;
        cx->arena = arena;
        return false;
    }
    work(cx, state);
    cx->on_failure = outer;
    return true;
}

void fail(Context *cx, FaultKind kind, const char *code, Place place, const char *format, ...) {
    Fault fault = {.kind = kind, .code = code, .place = place}; // the arguments may quote the previous fault
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fault.detail, sizeof fault.detail, format, arguments);
    va_end(arguments);
    cx->fault = fault;
    fail_again(cx);
}

void fail_again(Context *cx) {
    if (cx->on_failure)
        longjmp(*cx->on_failure, 1);
    cx->on_uncaught(&cx->fault);
    abort();
}

void warn(Context *cx, const char *code, uint32_t value, const char *format, ...) {
    if (cx->quiet)
        return;
    char message[sizeof cx->fault.detail];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    VEC_PUSH(cx->lasting, cx->warnings, (Warning){code, arena_str(cx->lasting, str_from(message)), value});
}

double clock_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

void context_poll(Context *cx) {
    if (cx->cancelled && cx->cancelled(cx->cancel_state))
        fail(cx, FAULT_UNAVAILABLE, "cancelled", NOWHERE, "the job was cancelled");
    if (clock_seconds() > cx->deadline)
        fail(cx, FAULT_LIMIT, "time_limit", NOWHERE,
             "the job took more than %g seconds; raise --job-timeout or send a smaller graph", cx->limits.seconds);
}

void context_check_nesting(Context *cx, uint32_t depth, Place place) {
    if (depth > cx->limits.nesting)
        fail(cx, FAULT_LIMIT, "nesting_limit", place, "nesting is deeper than %u levels; raise --max-nesting",
             cx->limits.nesting);
}

Str str_intern(Context *cx, Str text) {
    void **slot = table_slot(cx->lasting, &cx->strings, text.data, text.size);
    if (!*slot)
        *slot = (void *)arena_str(cx->lasting, text).data;
    return (Str){*slot, text.size};
}

// JSON lines on standard error. A thread of its own writes them, so a reader that stalls costs
// log lines, which are counted, and never delays a reply.
#ifndef SHARDD_SERVER_SUPPORT_LOG_H
#define SHARDD_SERVER_SUPPORT_LOG_H

#include <stdbool.h>
#include <stddef.h>

typedef enum { LOG_LEVEL_ERROR, LOG_LEVEL_INFO, LOG_LEVEL_DEBUG } LogLevel;

// Indexed by LogLevel, and ended by NULL.
extern const char *const log_level_names[];

typedef struct Log Log;

// NULL on lack of memory or threads.
Log *log_create(LogLevel level);
// Writes what is pending, waiting a bounded time for the reader. Accepts NULL.
void log_destroy(Log *log);

// `format` gives the members that follow time, level and event, each led by a comma. Nothing is
// escaped: pass only the daemon's own words, numbers, and text checked to need no escaping.
__attribute__((format(printf, 4, 5))) void log_event(Log *log, LogLevel level, const char *event, const char *format,
                                                     ...);
size_t log_dropped_lines(Log *log);

#endif

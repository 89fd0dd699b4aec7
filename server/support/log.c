#include "server/support/log.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    PAGE_BYTES = 1 << 20,
    LINE_BYTES = 1024,
    BATCH_NANOSECONDS = 10 * 1000 * 1000,
    CLOSE_SECONDS = 2,
};

const char *const log_level_names[] = {"error", "info", "debug", NULL};

struct Log {
    LogLevel level;
    pthread_t writer;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool is_closing;
    size_t dropped_lines;
    int open_page; // Lines go to this page while the other is being written.
    size_t open_size;
    char pages[2][PAGE_BYTES];
};

static void *write_pages(void *argument) {
    Log *log = argument;
    for (bool is_last = false; !is_last;) {
        pthread_mutex_lock(&log->lock);
        while (log->open_size == 0 && !log->is_closing)
            pthread_cond_wait(&log->changed, &log->lock);
        const char *page = log->pages[log->open_page];
        size_t size = log->open_size;
        log->open_page = !log->open_page;
        log->open_size = 0;
        is_last = log->is_closing;
        pthread_mutex_unlock(&log->lock);
        // Not stdio: exit would wait for its lock while this thread is blocked on the reader.
        ssize_t count = 0;
        while (size > 0 && (count = write(STDERR_FILENO, page, size)) > 0) {
            page += count;
            size -= (size_t)count;
        }
        if (!is_last)
            nanosleep(&(struct timespec){.tv_nsec = BATCH_NANOSECONDS}, NULL);
    }
    return NULL;
}

Log *log_create(LogLevel level) {
    Log *log = calloc(1, sizeof *log);
    if (!log)
        return NULL;
    log->level = level;
    pthread_mutex_init(&log->lock, NULL);
    pthread_cond_init(&log->changed, NULL);
    if (pthread_create(&log->writer, NULL, write_pages, log) == 0)
        return log;
    free(log);
    return NULL;
}

void log_destroy(Log *log) {
    if (!log)
        return;
    pthread_mutex_lock(&log->lock);
    log->is_closing = true;
    pthread_cond_signal(&log->changed);
    pthread_mutex_unlock(&log->lock);
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += CLOSE_SECONDS;
    // A writer that is stuck still uses the log; both end with the process.
    if (pthread_timedjoin_np(log->writer, NULL, &deadline) == 0)
        free(log);
}

static void add_line(Log *log, const char *line, size_t length) {
    pthread_mutex_lock(&log->lock);
    if (length >= LINE_BYTES || length > PAGE_BYTES - log->open_size) {
        log->dropped_lines++;
    } else {
        memcpy(log->pages[log->open_page] + log->open_size, line, length);
        log->open_size += length;
        pthread_cond_signal(&log->changed);
    }
    pthread_mutex_unlock(&log->lock);
}

void log_event(Log *log, LogLevel level, const char *event, const char *format, ...) {
    if (level > log->level)
        return;
    char members[LINE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(members, sizeof members, format, arguments);
    va_end(arguments);

    struct timespec now;
    struct tm calendar;
    char date[32];
    clock_gettime(CLOCK_REALTIME, &now);
    strftime(date, sizeof date, "%Y-%m-%dT%H:%M:%S", gmtime_r(&now.tv_sec, &calendar));
    char line[LINE_BYTES];
    int length = snprintf(line, sizeof line, "{\"time\":\"%s.%03ldZ\",\"level\":\"%s\",\"event\":\"%s\"%s}\n", date,
                          now.tv_nsec / 1000000, log_level_names[level], event, members);
    add_line(log, line, (size_t)length);
}

size_t log_dropped_lines(Log *log) {
    pthread_mutex_lock(&log->lock);
    size_t count = log->dropped_lines;
    pthread_mutex_unlock(&log->lock);
    return count;
}

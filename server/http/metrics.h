// Prometheus series. Only the HTTP thread records and prints them, so there is no lock.
// Labels are static strings of the daemon's own, which bounds the number of series.
#ifndef SHARDD_SERVER_HTTP_METRICS_H
#define SHARDD_SERVER_HTTP_METRICS_H

#include "api/api.h"

#include <stdint.h>
#include <stdio.h>

enum { METRIC_BUCKETS = 12, MAX_ROUTE_SERIES = 32, MAX_STATUS_SERIES = 24, MAX_STAGE_SERIES = 24 };

typedef struct {
    const char *name;
    uint64_t buckets[METRIC_BUCKETS + 1]; // Not cumulative; the last has no upper bound.
    double seconds;
} Histogram;

typedef struct {
    int status;
    uint64_t count;
} StatusCount;

typedef struct {
    Histogram duration; // Named after the route.
    uint64_t bytes_in, bytes_out;
    StatusCount statuses[MAX_STATUS_SERIES];
    Histogram stages[MAX_STAGE_SERIES];
} RouteMetrics;

typedef struct {
    RouteMetrics routes[MAX_ROUTE_SERIES];
} Metrics;

typedef struct {
    const char *route;
    int status;
    double seconds;
    size_t bytes_in, bytes_out;
    const ApiStage *stages;
    size_t stage_count;
} Observation;

void metrics_record(Metrics *metrics, const Observation *observation);
void metrics_print(const Metrics *metrics, FILE *stream);
// A series with no labels: a counter if its name ends in _total, else a gauge.
void metrics_print_single(FILE *stream, const char *name, const char *help, size_t value);

#endif

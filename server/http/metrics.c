#include "server/http/metrics.h"

#include <inttypes.h>
#include <string.h>

static const double bucket_bounds[METRIC_BUCKETS] = {0.0001, 0.0005, 0.001, 0.005, 0.01, 0.05, 0.1, 0.5, 1, 5, 10, 60};

// Whether this is the histogram of that name. An unused one becomes it.
static bool claim(Histogram *histogram, const char *name) {
    if (!histogram->name)
        histogram->name = name;
    return histogram->name == name || strcmp(histogram->name, name) == 0;
}

static void observe(Histogram *histogram, double seconds) {
    size_t bucket = 0;
    while (bucket < METRIC_BUCKETS && seconds > bucket_bounds[bucket])
        bucket++;
    histogram->buckets[bucket]++;
    histogram->seconds += seconds;
}

static void record_status(RouteMetrics *route, int status) {
    for (StatusCount *entry = route->statuses; entry < route->statuses + MAX_STATUS_SERIES; entry++) {
        if (entry->count == 0 || entry->status == status) {
            *entry = (StatusCount){status, entry->count + 1};
            return;
        }
    }
}

static void record_stage(RouteMetrics *route, const ApiStage *stage) {
    for (size_t index = 0; index < MAX_STAGE_SERIES; index++) {
        if (claim(&route->stages[index], stage->name)) {
            observe(&route->stages[index], stage->seconds);
            return;
        }
    }
}

void metrics_record(Metrics *metrics, const Observation *observation) {
    for (size_t index = 0; index < MAX_ROUTE_SERIES; index++) {
        RouteMetrics *route = &metrics->routes[index];
        if (!claim(&route->duration, observation->route))
            continue;
        observe(&route->duration, observation->seconds);
        route->bytes_in += observation->bytes_in;
        route->bytes_out += observation->bytes_out;
        record_status(route, observation->status);
        for (size_t stage = 0; stage < observation->stage_count; stage++)
            record_stage(route, &observation->stages[stage]);
        return;
    }
}

// Prints one route's series of a family. `series` is the family's name, and `label` the route's.
typedef void PrintSeries(FILE *stream, const char *series, const char *label, const RouteMetrics *route);

static void print_histogram(FILE *stream, const char *series, const char *labels, const Histogram *histogram) {
    uint64_t count = 0;
    for (size_t bucket = 0; bucket < METRIC_BUCKETS; bucket++) {
        count += histogram->buckets[bucket];
        fprintf(stream, "%s_bucket{%s,le=\"%g\"} %" PRIu64 "\n", series, labels, bucket_bounds[bucket], count);
    }
    count += histogram->buckets[METRIC_BUCKETS];
    fprintf(stream, "%s_bucket{%s,le=\"+Inf\"} %" PRIu64 "\n", series, labels, count);
    fprintf(stream, "%s_sum{%s} %.9f\n", series, labels, histogram->seconds);
    fprintf(stream, "%s_count{%s} %" PRIu64 "\n", series, labels, count);
}

static void print_statuses(FILE *stream, const char *series, const char *label, const RouteMetrics *route) {
    for (size_t index = 0; index < MAX_STATUS_SERIES && route->statuses[index].count; index++)
        fprintf(stream, "%s{%s,status=\"%d\"} %" PRIu64 "\n", series, label, route->statuses[index].status,
                route->statuses[index].count);
}

static void print_bytes(FILE *stream, const char *series, const char *label, const RouteMetrics *route) {
    fprintf(stream, "%s{%s,direction=\"in\"} %" PRIu64 "\n", series, label, route->bytes_in);
    fprintf(stream, "%s{%s,direction=\"out\"} %" PRIu64 "\n", series, label, route->bytes_out);
}

static void print_duration(FILE *stream, const char *series, const char *label, const RouteMetrics *route) {
    print_histogram(stream, series, label, &route->duration);
}

static void print_stages(FILE *stream, const char *series, const char *label, const RouteMetrics *route) {
    for (size_t index = 0; index < MAX_STAGE_SERIES && route->stages[index].name; index++) {
        char labels[256];
        snprintf(labels, sizeof labels, "%s,stage=\"%s\"", label, route->stages[index].name);
        print_histogram(stream, series, labels, &route->stages[index]);
    }
}

static const struct {
    const char *name, *type, *help;
    PrintSeries *print;
} families[] = {
    {"shardd_requests_total", "counter", "Requests that have ended.", print_statuses},
    {"shardd_body_bytes_total", "counter", "Bytes of bodies, as transferred.", print_bytes},
    {"shardd_request_seconds", "histogram", "From the headers to the reply's end.", print_duration},
    {"shardd_stage_seconds", "histogram", "Time in each stage of a job.", print_stages},
};

static void print_heading(FILE *stream, const char *name, const char *type, const char *help) {
    fprintf(stream, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

void metrics_print(const Metrics *metrics, FILE *stream) {
    for (size_t family = 0; family < sizeof families / sizeof *families; family++) {
        print_heading(stream, families[family].name, families[family].type, families[family].help);
        for (size_t index = 0; index < MAX_ROUTE_SERIES; index++) {
            const RouteMetrics *route = &metrics->routes[index];
            if (!route->duration.name)
                break;
            char label[128];
            snprintf(label, sizeof label, "route=\"%s\"", route->duration.name);
            families[family].print(stream, families[family].name, label, route);
        }
    }
    print_heading(stream, "shardd_build_info", "gauge", "The version, as a label.");
    fputs("shardd_build_info{version=\"" SHARDD_VERSION "\"} 1\n", stream);
}

void metrics_print_single(FILE *stream, const char *name, const char *help, size_t value) {
    print_heading(stream, name, strstr(name, "_total") ? "counter" : "gauge", help);
    fprintf(stream, "%s %zu\n", name, value);
}

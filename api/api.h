// The boundary between transports (HTTP, the command line) and the work: bytes in, bytes out.
// Nothing here knows a socket. After api_init, any number of threads may call at once.
#ifndef SHARDD_API_API_H
#define SHARDD_API_API_H

#include "core/base/limits.h"

#include <stdbool.h>
#include <stddef.h>

// Installs jansson's allocation hooks. Call once, before any thread starts. Outside api_handle,
// jansson keeps using malloc and free, so callers may use it too.
void api_init(void);

typedef struct {
    const char *method; // "GET" or "POST". A GET is cheap and takes no body; a POST is a job.
    const char *path;
} ApiRoute;

size_t api_route_count(void);
const ApiRoute *api_route(size_t index);

// One pair of the query string, already percent-decoded. Neither string is NULL, and neither has
// been checked for valid UTF-8.
typedef struct {
    const char *key;
    const char *value;
} ApiParameter;

typedef struct {
    const char *path; // The path of one of the routes.
    // Never NULL, and body[body_size] is 0. Borrowed until api_handle returns.
    const char *body;
    size_t body_size;
    bool is_json; // Otherwise the body is bare module text.
    // Top-level request fields given beside the body, which they override: include=a,b and
    // mesh=data:2,model:4 and hardware=h100 in their short forms, any field as JSON text.
    const ApiParameter *query;
    size_t query_count;
    Limits limits;
    // Polled during the job, on its thread; true abandons it. Cheap to call, and may be NULL.
    bool (*is_cancelled)(void *state);
    void *cancel_state;
} ApiRequest;

enum { API_MAX_STAGES = 12 };

typedef struct {
    const char *name; // A static lower-case word, such as "parse": it labels headers and metrics.
    double seconds;
} ApiStage;

typedef struct {
    int status;               // An HTTP status.
    const char *content_type; // Static.
    const char *code;         // The problem's static `code`; NULL on success. Safe to log.
    const char *body;         // Valid until api_reply_free; never points into the request.
    size_t body_size;
    ApiStage stages[API_MAX_STAGES]; // The stages that ran, in order, each name once.
    size_t stage_count;
    size_t job_bytes; // The most memory that the job held.
    void *storage;    // Private: whatever holds the body.
} ApiReply;

// Always fills the reply: every failure, lack of memory included, is a problem document.
void api_handle(const ApiRequest *request, ApiReply *reply);

// Fills the reply with an RFC 9457 problem document for a failure of the caller's own. `code` is
// static. `detail` is copied, and may hold any bytes. Cannot fail.
void api_problem(int status, const char *code, const char *detail, ApiReply *reply);

// Frees the body, from any thread, and zeroes the reply. A zeroed reply may be freed. A reply may
// be moved by assignment.
void api_reply_free(ApiReply *reply);

#endif

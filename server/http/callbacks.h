#ifndef SHARDD_SERVER_HTTP_CALLBACKS_H
#define SHARDD_SERVER_HTTP_CALLBACKS_H

#include "server/http/server.h"

#include <microhttpd.h>

// Connections beyond --max-connections that libmicrohttpd must still accept: a newcomer has to get
// in before it can push a stalled client out.
enum { SPARE_CONNECTIONS = 16 };

// Starts the HTTP thread on a listening socket; with HTTPS unless `certificate` is NULL.
// NULL on failure.
struct MHD_Daemon *http_start(Server *server, int listener, const char *certificate, const char *key);

#endif

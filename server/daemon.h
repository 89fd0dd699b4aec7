#ifndef SHARDD_SERVER_DAEMON_H
#define SHARDD_SERVER_DAEMON_H

#include "server/options.h"

// Serves until SIGTERM or SIGINT, then shuts down in order. Complains and returns false if it
// cannot start.
bool daemon_run(const Options *options);

#endif

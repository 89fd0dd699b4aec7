#ifndef SHARDD_SERVER_HEALTH_H
#define SHARDD_SERVER_HEALTH_H

#include "server/options.h"

// Asks the daemon that these options would start for /healthz, so that an image needs no curl.
// Complains unless it answers 200.
bool health_check(const ServeOptions *options);

#endif

#ifndef SHARDD_SERVER_CLI_JOB_COMMAND_H
#define SHARDD_SERVER_CLI_JOB_COMMAND_H

#include "server/options.h"

// Runs propagate, partition, plan, reshard or report in this process. Returns the exit status.
int job_command_run(const Options *options);

#endif

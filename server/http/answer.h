// Produces the reply to a request that has arrived in full.
#ifndef SHARDD_SERVER_HTTP_ANSWER_H
#define SHARDD_SERVER_HTTP_ANSWER_H

#include "server/http/exchange.h"

// Answers any route but a job's, on the calling thread.
void answer_now(Exchange *exchange);

// Suspends the connection and hands the exchange to a worker, which sets the reply and resumes it.
// If there is no room, sets a refusal as the reply instead, and returns false.
bool answer_on_worker(Exchange *exchange);

#endif

#ifndef SHARDD_SERVER_SUPPORT_COMPLAIN_H
#define SHARDD_SERVER_SUPPORT_COMPLAIN_H

#include <stdbool.h>

// Exit statuses besides EXIT_SUCCESS.
enum { EXIT_CHECK_FAILED = 1, EXIT_ERROR = 2 };

// Prints one line for the person at the terminal on standard error. Returns false, so that a
// failing function can end with `return complain(...)`.
__attribute__((format(printf, 1, 2))) bool complain(const char *format, ...);

#endif

#include "server/support/complain.h"

#include <stdarg.h>
#include <stdio.h>

bool complain(const char *format, ...) {
    fputs("shardd: ", stderr);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    return false;
}

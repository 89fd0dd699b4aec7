// The files of server/web, which server/embed.sh turns into this table at build time.
#ifndef SHARDD_SERVER_HTTP_ASSETS_H
#define SHARDD_SERVER_HTTP_ASSETS_H

#include <stddef.h>

typedef struct {
    const char *path; // From server/web, with a leading slash.
    const char *data;
    size_t size;
} Asset;

// Ends with a zeroed entry.
extern const Asset web_assets[];

#endif

// Bearer tokens. Only their SHA-256 digests are kept, so comparing takes the same time whatever
// the tokens' lengths and contents.
#ifndef SHARDD_SERVER_HTTP_TOKENS_H
#define SHARDD_SERVER_HTTP_TOKENS_H

#include "server/support/bytes.h"

typedef struct {
    ByteBuffer digests;
} Tokens;

// One token a line; blank lines and lines that start with # are skipped. Complains on failure.
bool tokens_load(Tokens *tokens, const char *path);
// `authorization` is the header's value, or NULL. With no tokens loaded, everyone is accepted.
bool tokens_accept(const Tokens *tokens, const char *authorization);
void tokens_free(Tokens *tokens);

#endif

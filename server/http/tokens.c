#include "server/http/tokens.h"

#include "server/support/complain.h"

#include <ctype.h>
#include <errno.h>
#include <gnutls/crypto.h>
#include <gnutls/gnutls.h>
#include <string.h>
#include <strings.h>

enum { DIGEST_BYTES = 32, MAX_FILE_BYTES = 1 << 20 };

static size_t trim(const char **text, size_t length) {
    for (; length > 0 && isspace((unsigned char)**text); length--)
        ++*text;
    while (length > 0 && isspace((unsigned char)(*text)[length - 1]))
        length--;
    return length;
}

static bool add_token(Tokens *tokens, const char *token, size_t length) {
    for (size_t index = 0; index < length; index++)
        if (!isgraph((unsigned char)token[index]))
            return false;
    unsigned char digest[DIGEST_BYTES];
    return gnutls_hash_fast(GNUTLS_DIG_SHA256, token, length, digest) == 0 &&
           bytes_append(&tokens->digests, digest, sizeof digest) == BYTES_OK;
}

static bool add_lines(Tokens *tokens, const ByteBuffer *file, const char *path) {
    const char *end = file->data + file->size;
    const char *line = file->data + byte_order_mark_length(file->data);
    for (size_t number = 1; line < end; number++) {
        const char *newline = memchr(line, '\n', (size_t)(end - line));
        const char *next = newline ? newline + 1 : end;
        size_t length = trim(&line, (size_t)(next - line));
        if (length > 0 && *line != '#' && !add_token(tokens, line, length))
            return complain("--token-file %s, line %zu: a token is printable ASCII with no spaces", path, number);
        line = next;
    }
    return tokens->digests.size > 0 || complain("--token-file %s holds no token", path);
}

bool tokens_load(Tokens *tokens, const char *path) {
    ByteBuffer file = {0};
    bool is_loaded = bytes_read_file(&file, path, MAX_FILE_BYTES)
                         ? add_lines(tokens, &file, path)
                         : complain("cannot read --token-file %s: %s", path, strerror(errno));
    if (file.data)
        explicit_bzero(file.data, file.size);
    bytes_free(&file);
    return is_loaded;
}

bool tokens_accept(const Tokens *tokens, const char *authorization) {
    static const char scheme[] = "Bearer ";
    if (tokens->digests.size == 0)
        return true;
    if (!authorization || strncasecmp(authorization, scheme, sizeof scheme - 1) != 0)
        return false;
    const char *token = authorization + sizeof scheme - 1;
    size_t length = trim(&token, strlen(token));
    unsigned char digest[DIGEST_BYTES];
    if (gnutls_hash_fast(GNUTLS_DIG_SHA256, token, length, digest) != 0)
        return false;
    unsigned matches = 0;
    for (size_t offset = 0; offset < tokens->digests.size; offset += DIGEST_BYTES)
        matches += gnutls_memcmp(tokens->digests.data + offset, digest, DIGEST_BYTES) == 0;
    return matches > 0;
}

void tokens_free(Tokens *tokens) {
    bytes_free(&tokens->digests);
}

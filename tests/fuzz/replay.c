// Runs files through the fuzz targets without libFuzzer: replay [--fail-allocations] FILE...
// A name that ends in .json is a JSON request, and any other is module text.
#include <stdio.h>
#include <stdlib.h>

#include "tests/fuzz/targets.h"

// The linker's --wrap sends shardd's calls of malloc and realloc here, and a call has no room for more arguments.
// NOLINTBEGIN(bugprone-reserved-identifier)
static size_t allocations_until_failure, failures; // the first is 0 while none is to fail

void *__real_malloc(size_t size);
void *__real_realloc(void *old, size_t size);

static bool must_fail(void) {
    return allocations_until_failure && --allocations_until_failure == 0;
}

void *__wrap_malloc(size_t size) {
    return must_fail() ? NULL : __real_malloc(size);
}

void *__wrap_realloc(void *old, size_t size) {
    return must_fail() ? NULL : __real_realloc(old, size);
}
// NOLINTEND(bugprone-reserved-identifier)

// Repeats the request, with its first allocation failing, then its second, and so on until it needs no more.
static void handle_with_failures(const ApiRequest *request, ApiReply *reply) {
    for (size_t turn = 1;; turn++) {
        allocations_until_failure = turn;
        api_handle(request, reply);
        bool failed = allocations_until_failure == 0;
        allocations_until_failure = 0;
        if (!failed)
            return;
        if (reply->status != 503 || strcmp(reply->code, "out_of_memory") != 0)
            fuzz_report(request, "hid a failed allocation", reply->body);
        api_reply_free(reply);
        failures++;
    }
}

static void replay(const char *path, Handler *handle) {
    static char input[1 << 20];
    FILE *file = fopen(path, "rb");
    size_t size = file ? fread(input, 1, sizeof input, file) : 0;
    if (!file || !feof(file)) {
        fprintf(stderr, "%s cannot be read, or is over 1 MiB\n", path);
        exit(2);
    }
    fclose(file);
    const char *extension = strrchr(path, '.');
    fuzz_one((Str){input, size}, extension && strcmp(extension, ".json") == 0, handle);
}

int main(int count, char **arguments) {
    bool sweeping = count > 1 && strcmp(arguments[1], "--fail-allocations") == 0;
    api_init();
    for (int i = 1 + sweeping; i < count; i++)
        replay(arguments[i], sweeping ? handle_with_failures : api_handle);
    printf("%d inputs passed, with %zu allocations failed in turn\n", count - 1 - sweeping, failures);
    return count == 1 + sweeping || (sweeping && !failures);
}

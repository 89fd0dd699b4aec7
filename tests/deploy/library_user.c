// Built against the installed header and library alone.
#include <shardd.h>
#include <stdio.h>

static const char module[] = "func.func @main(%x: tensor<8xf32> {sdy.sharding = #sdy.sharding<@mesh, [{\"data\"}]>})\n"
                             "    -> (tensor<8xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}]>}) {\n"
                             "  return %x : tensor<8xf32>\n"
                             "}";

// The library has a function of this name too, and must keep it to itself.
const char *propagate(void) {
    return "bytes";
}

int main(void) {
    shardd_options options = {.axes = &(shardd_axis){"data", 4}, .axis_count = 1};
    shardd_result *result = shardd_partition(module, sizeof module - 1, &options);
    if (shardd_result_error(result))
        puts(shardd_result_error(result)->detail);
    else
        printf("%g %s\n", shardd_result_cost(result)->bytes_sent, propagate());
    shardd_result_free(result);
    return 0;
}

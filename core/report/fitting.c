#include "core/report/fitting.h"

const Program *partition_to_fit(const Graph *graph, Partitioner *partitioner, CostModel *model,
                                const Propagation *shardings, Totals *totals, Constraints *moves) {
    const Program *program = partition(partitioner, shardings, (PartitionOptions){.frugal = false, .moves = moves});
    if (!totals && cost_memory_bytes(model) == 0)
        return program;
    Totals found = report_totals(graph->cx, model, graph, program);
    if (!found.fits) {
        Constraints frugal_moves = {0};
        const Program *frugal =
            partition(partitioner, shardings, (PartitionOptions){true, moves ? &frugal_moves : NULL});
        Totals lean = report_totals(graph->cx, model, graph, frugal);
        if (lean.peak_memory_bytes < found.peak_memory_bytes) {
            program = frugal;
            found = lean;
            if (moves)
                *moves = frugal_moves;
        }
    }
    if (totals)
        *totals = found;
    return program;
}

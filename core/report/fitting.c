#include "core/report/fitting.h"

const Program *partition_to_fit(const Graph *graph, Partitioner *partitioner, CostModel *model,
                                const Propagation *shardings, Totals *totals) {
    const Program *program = partition(partitioner, shardings, (PartitionOptions){.frugal = false});
    if (!totals && cost_memory_bytes(model) == 0)
        return program;
    Totals found = report_totals(graph->cx, model, graph, program);
    if (!found.fits) {
        const Program *frugal = partition(partitioner, shardings, (PartitionOptions){.frugal = true});
        Totals lean = report_totals(graph->cx, model, graph, frugal);
        if (lean.peak_memory_bytes < found.peak_memory_bytes) {
            program = frugal;
            found = lean;
        }
    }
    if (totals)
        *totals = found;
    return program;
}

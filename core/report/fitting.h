// Chooses between the partitioner's ways by the memory that they need.
#ifndef SHARDD_REPORT_FITTING_H
#define SHARDD_REPORT_FITTING_H

#include "core/partition/partition.h"
#include "core/report/report.h"

// The fastest program or, if that does not fit the hardware's memory, one that trades traffic for it.
// `totals` and `moves`, unless NULL, receive the program's; for the latter, see PartitionOptions.
const Program *partition_to_fit(const Graph *graph, Partitioner *partitioner, CostModel *model,
                                const Propagation *shardings, Totals *totals, Constraints *moves);

#endif

// One walk over a program that adds up its costs, and can keep the entries behind the sums.
#ifndef SHARDD_REPORT_TALLY_H
#define SHARDD_REPORT_TALLY_H

#include "core/report/lifetimes.h"
#include "core/report/report.h"

typedef enum { ENTRY_COLLECTIVE, ENTRY_UNCOSTED, ENTRY_UNKNOWN_LOOP } EntryKind;

typedef struct {
    EntryKind kind;
    OpId op;      // of the program
    double count; // how often it runs
    bool in_loop;
    ReportStep step; // of a collective, for one run
} Entry;

typedef struct {
    Context *cx;
    CostModel *model;
    const Graph *imported; // or NULL
    const Program *program;
    bool keeps_entries; // in cx->arena, in the program's order
    // The rest is filled in.
    VEC(Entry) entries;
    Lifetimes lifetimes;
    Moment peak_moment;
    Totals totals;
    Table groups; // of the user's own collectives, by their attributes
} Tally;

// The lifetimes are in `scratch`.
void tally_fill(Tally *tally, Arena *scratch);
// What one run of a collective op sends and takes.
ReportStep tally_price_collective(Tally *tally, OpId id);

static inline OpNote tally_note(const Tally *tally, OpId op) {
    return op < tally->program->notes.count ? tally->program->notes.items[op] : (OpNote){NO_ID, NO_ID, NULL};
}

#endif

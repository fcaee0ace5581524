#pragma once

#include <string>
#include <vector>

#include "analysis/rows/query.h"
#include "report/output.h"
#include "report/recording.h"

// What `report` prints other than rows and totals. Each reads its files, and throws Error.
namespace perfslice {

// Prints the notes, and then throws Error if output was lost or the file is damaged.
void finish_report(GridPrinter& printer, const RowPipeline& pipeline, const Recording& recording);

// What was recorded, where and how.
Facts facts_of(const Recording& recording);
void report_header(const Recording& recording, const Output& output);

void report_statistics(Recording& recording, const Query& query, const Output& output);

void report_phases(Recording& recording, const Query& query, const Output& output);

void report_regions(Recording& recording, Query query, const Output& output);

// The query's `top` and `by` rank the functions.
void report_functions(Recording& recording, Query query, const Output& output);

// A line of totals for each file, and their imbalance.
void report_ranks(const std::vector<std::string>& paths, const Output& output);

}  // namespace perfslice

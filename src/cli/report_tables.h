#pragma once

#include <string>
#include <vector>

#include "analysis/query.h"
#include "cli/output_options.h"
#include "cli/reading.h"

// What `report` prints other than rows and totals. Each reads its files, and throws Error.
namespace perfslice {

// What was recorded, where and how.
Facts facts_of(const Reading& reading);
void report_header(const Reading& reading, const OutputOptions& output);

void report_statistics(Reading& reading, const Query& query, const OutputOptions& output);

void report_phases(Reading& reading, const Query& query, const OutputOptions& output);

void report_regions(Reading& reading, Query query, const OutputOptions& output);

// The query's `top` and `by` rank the functions.
void report_functions(Reading& reading, Query query, const OutputOptions& output);

// A line of totals for each file, and their imbalance.
void report_ranks(const std::vector<std::string>& paths, const std::vector<std::string>& metrics,
                  const OutputOptions& output);

}  // namespace perfslice

#pragma once

#include <cstdint>

#include "analysis/rows/query.h"
#include "report/output.h"
#include "report/recording.h"

namespace perfslice {

// Bencher's Metric Format, or github-action-benchmark's customSmallerIsBetter.
enum class BenchmarkFormat : uint8_t { kNone, kBencher, kGithubAction };

// Prints the totals of the run and of its regions, and with a profile those of the query's `top`
// functions. Throws Error if the totals are not those of a whole run.
void report_benchmark(Recording& recording, Query query, BenchmarkFormat format,
                      const Output& output);

}  // namespace perfslice

#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "analysis/phases/row_log.h"
#include "core/layout.h"

namespace perfslice {

// A stretch of steady behaviour.
struct Phase {
  uint64_t begin = 0;  // Clock counts.
  uint64_t end = 0;
  uint64_t wall_ns = 0;  // 0 unless the clock is wall time.
  uint64_t rows = 0;
  size_t kind = 0;  // From 0; phases that behave alike share it.
  std::vector<uint64_t> counts;
  Notes notes = 0;
  const Function* function = nullptr;  // Where most of its rows ended; null if unknown.
  double function_share = 0;           // From 0 to 1.

  Row row() const { return {.wall_ns = wall_ns, .notes = notes, .counts = counts}; }
  std::string kind_name() const;  // "A" to "Z", then "AA".
};

// Returns phases that cover the log, which must not be empty. docs/views.md describes the method.
std::vector<Phase> find_phases(const RowLog& log, const Layout& layout);

}  // namespace perfslice

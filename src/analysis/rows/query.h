#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "analysis/metrics/metric.h"
#include "core/layout.h"

namespace perfslice {

// A count of a recorded column or, without a column, nanoseconds of wall time.
struct Amount {
  std::optional<size_t> column;
  uint64_t value = 0;
};

// Which part of a run to report, and in what rows. The default is the whole run, in its own rows.
struct Query {
  std::vector<int32_t> pids;  // A thread must match both lists; an empty list matches all.
  std::vector<int32_t> tids;
  std::optional<Amount> from;  // Compared with each thread's own count.
  std::optional<Amount> to;
  std::optional<Amount> every;  // A new interval to re-bin the rows to.
  bool totals = false;          // No rows.
  bool per_thread = false;
  bool profiles = false;     // Rows with a call chain are to get a profile.
  bool sums_rows = false;    // The rows are not printed, but feed a computed figure.
  size_t top = 0;            // If not 0, keep only this many rows: those with the highest `by`.
  bool lowest = false;       // Or with the lowest.
  std::optional<Metric> by;  // Over the columns of result_layout().

  bool selects_threads() const { return !pids.empty() || !tids.empty(); }
  bool keeps(int32_t pid, int32_t tid) const;
  bool has_range() const { return from || to; }
  // --interval-count shortens only the listing of the recorded rows.
  bool lists_recorded_rows() const { return !has_range() && !every && top == 0 && !sums_rows; }
  // If false, each thread's last snapshot is enough to answer the query.
  bool needs_rows() const { return !totals || has_range(); }
};

// The recorded column behind each column of the result. A new clock moves to the front.
std::vector<size_t> column_order(const Layout& recorded, const Query& query);

Layout result_layout(const Layout& recorded, const Query& query);

// Whether every boundary of `every` is also a boundary of the recording.
bool is_multiple(const Layout& recorded, const Amount& every);

}  // namespace perfslice

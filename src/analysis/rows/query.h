#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "analysis/metrics/metric.h"
#include "core/layout.h"

namespace perfslice {

// So many events of a recorded column, or nanoseconds of wall time.
struct Amount {
  std::optional<size_t> column;
  uint64_t value = 0;
};

// Which part of a run is wanted, and in what rows. The default is all of it, as it was cut.
struct Query {
  std::vector<int32_t> pids;  // A thread is kept if it is in both lists; an empty one holds all.
  std::vector<int32_t> tids;
  std::optional<Amount> from;  // On each thread's own count.
  std::optional<Amount> to;
  std::optional<Amount> every;  // Another interval.
  bool totals = false;          // No rows.
  bool per_thread = false;
  bool sums_rows = false;    // They are not printed, but go into some figure.
  size_t top = 0;            // If not 0, only so many rows: those with the highest `by`.
  std::optional<Metric> by;  // Over the columns of result_layout().

  bool selects_threads() const { return !pids.empty() || !tids.empty(); }
  bool keeps(int32_t pid, int32_t tid) const;
  bool has_range() const { return from || to; }
  // --interval-count shortens only the listing of the recorded rows.
  bool lists_recorded_rows() const { return !has_range() && !every && top == 0 && !sums_rows; }
  // If not, each thread's last snapshot is enough to answer it.
  bool needs_rows() const { return !totals || has_range(); }
};

// The recorded column behind each column of the result. A new clock moves to the front.
std::vector<size_t> column_order(const Layout& recorded, const Query& query);

Layout result_layout(const Layout& recorded, const Query& query);

// Whether every boundary of `every` is one of the recording.
bool is_multiple(const Layout& recorded, const Amount& every);

}  // namespace perfslice

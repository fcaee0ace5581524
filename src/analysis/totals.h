#pragma once

#include <cstdint>
#include <vector>

#include <string>
#include "analysis/table.h"
#include "core/snapshot.h"

namespace perfslice {

// A row's `partial` and `late` say where a boundary fell, which does not touch a sum.
inline constexpr Notes kNotesOfTotals = ~(kNotePartial | kNoteLate);

// The counts of a thread, a process or a whole run.
struct Total {
  Thread thread;
  std::vector<uint64_t> counts;
  Notes notes = 0;
  CounterTime time;
  bool reported = false;                  // Whether any source ever counted for it.
  std::vector<CounterTime> column_times;  // As in Outcome; only a whole run has them.

  void add(const Total& other);
  void add(const Row& row) {
    for (size_t column = 0; column < counts.size(); ++column) counts[column] += row.counts[column];
    notes |= row.notes & kNotesOfTotals;
    time.enabled_ns += row.time.enabled_ns;
    time.running_ns += row.time.running_ns;
    reported |= row.counted;
  }
  void clear();
  Row row(uint64_t wall_ns) const;
};

// All the regions, or all the marks, of one name.
struct RegionTotal {
  std::string name;
  bool is_point = false;
  uint64_t times = 0;
  bool counted = true;           // If not, the counts mean nothing.
  std::vector<uint64_t> counts;  // Those of inner regions included.
};

struct Totals {
  Total overall;
  std::vector<Total> threads;  // Only if asked for; by process, then by tid.
  uint64_t wall_ns = 0;        // For how long counting went on.
  std::vector<RegionTotal> regions;
  // Those of `overall` that come from how the run ended. No one thread has them.
  Notes ending_notes = 0;

  void mark_ending(Notes notes) { overall.notes |= ending_notes = notes; }
  // For a line that stands in for the run's, or that may be what lacks something.
  Total with_ending(Total part) const {
    part.notes |= ending_notes;
    return part;
  }
};

// A process's first thread comes first even where tids have wrapped around.
void sort_by_process(std::vector<Total>& threads);

// Sums `threads`, which are ordered by process. Each sum has its first thread's name.
std::vector<Total> sum_by_process(const std::vector<Total>& threads);

}  // namespace perfslice

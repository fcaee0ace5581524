#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "analysis/rows/row.h"
#include "core/snapshot.h"
#include "core/source.h"

namespace perfslice {

// The notes that a sum keeps. `partial` and `late` only say where a boundary fell.
inline constexpr Notes kNotesOfTotals = ~(kNotePartial | kNoteLate);

// The counts of a thread, a process or a whole run.
struct Total {
  Thread thread;
  std::vector<uint64_t> counts;
  Notes notes = 0;
  CounterTime time;
  bool reported = false;                  // Whether the source ever sent counts for it.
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
  std::vector<uint64_t> counts;  // Including nested regions.

  // One time that a thread was in the region, by the clock.
  struct Instance {
    int32_t pid = 0;
    int32_t tid = 0;
    uint64_t from = 0;
    uint64_t to = 0;
  };
  // Of each time's own count of Totals::region_key, without its workers'.
  uint64_t median = 0;
  uint64_t p99 = 0;
  uint64_t maximum = 0;
  bool percentiles_are_exact = true;
  Instance slowest;
};

struct Totals {
  Total overall;
  std::vector<Total> threads;  // Only if asked for; by process, then by tid.
  uint64_t wall_ns = 0;        // How long counting lasted.
  std::vector<RegionTotal> regions;
  size_t region_key = 0;  // A column.
  // The notes of `overall` that come from how the run ended, and belong to no single thread.
  Notes ending_notes = 0;

  void mark_ending(Notes notes) { overall.notes |= ending_notes = notes; }
  // Adds ending_notes to a total that is printed in place of the run's, or that they may apply to.
  Total with_ending(Total part) const {
    part.notes |= ending_notes;
    return part;
  }
};

// A process's first thread comes first even where tids have wrapped around.
void sort_by_process(std::vector<Total>& threads);

// Sums `threads`, which are ordered by process. Each sum has its first thread's name.
std::vector<Total> sum_by_process(const std::vector<Total>& threads);

// The data of the closing summary. After several runs, every figure is a mean.
struct Summary {
  std::string command;
  uint64_t runs = 0;
  Totals totals;
  Exit exit;
  bool timed = true;  // Whether the times of `exit` are known.
  std::string flaw;   // These two are as in RowPipeline.
  std::vector<std::string> omissions;
  // The standard error of each mean, as a percentage of it, which is what perf prints.
  std::vector<double> spreads;
  double elapsed_spread = 0;
  std::vector<std::string> notices;
};

// Accumulates runs, in constant memory.
class Repeats {
 public:
  void add(Totals totals, const Exit& exit);
  uint64_t runs() const { return runs_; }
  // Needs at least one run. The command and the notices are left empty.
  Summary summary() const;

 private:
  // Welford's method, in a type that holds any count exactly.
  class Mean {
   public:
    void add(uint64_t value);
    uint64_t rounded() const;
    double spread_percent() const;

   private:
    long double size_ = 0;
    long double mean_ = 0;
    long double squares_ = 0;
  };

  uint64_t runs_ = 0;
  Totals last_;
  Notes notes_ = 0;
  Notes ending_notes_ = 0;
  bool always_counted_ = true;
  std::vector<Mean> counts_;
  Mean enabled_, running_, wall_, elapsed_, user_, system_;
};

}  // namespace perfslice

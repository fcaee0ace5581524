#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "compare/change.h"
#include "compare/compared_run.h"
#include "compare/places.h"

namespace perfslice {

struct IntervalChange {
  size_t thread = 0;  // Numbered from 1, in order of pid and tid.
  uint64_t from = 0;
  uint64_t to = 0;
  Change change;
  uint64_t from_in_b = 0;
};

// What differs between two runs. A is the baseline.
class Comparison {
 public:
  // Pairs the two runs' columns; read() does the rest.
  Comparison(ComparedRun& a, ComparedRun& b);

  void read();

  const ComparedRun& a() const { return a_; }
  const ComparedRun& b() const { return b_; }

  // Instructions, or else the first event that both have. There must be one.
  ColumnPair default_event() const;
  std::optional<ColumnPair> pair_of(size_t column_of_a) const;

  // A's columns in their order, then those that only B has, then the elapsed time.
  std::vector<Change> totals() const;

  bool same_clock() const;
  bool has_intervals() const { return bin_width_ != 0; }
  // The first interval with any difference in an exact count, if the clock is exact too.
  std::optional<IntervalChange> first_interval() const;
  // Among those that line up, once the runs are aligned.
  std::vector<IntervalChange> largest_intervals(ColumnPair by, size_t count) const;
  // Makes places() look at this event alone. Call it before read().
  void look_only_at(ColumnPair pair) { only_ = pair; }
  const std::vector<Place>& places() const { return places_.differing; }

  // The event that changed most, beyond its noise.
  std::optional<ColumnPair> most_changed() const;
  bool is_beyond_noise(ColumnPair pair) const;
  bool is_clock(ColumnPair pair) const;

  bool has_functions() const;
  bool has_profiles() const { return a_.recording().job().profile && b_.recording().job().profile; }

  const std::vector<ColumnPair>& pairs() const { return pairs_; }

 private:
  bool is_exact(ColumnPair pair) const;
  JudgedEvent judged(ColumnPair pair) const;

  ComparedRun& a_;
  ComparedRun& b_;
  std::vector<ColumnPair> pairs_;
  uint64_t bin_width_ = 0;
  std::optional<ColumnPair> only_;
  std::vector<JudgedEvent> events_;
  Places places_;
};

}  // namespace perfslice

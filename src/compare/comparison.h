#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "compare/compared_run.h"
#include "output/grid.h"

namespace perfslice {

// One figure in two runs. A cell is empty where its run lacks the figure.
struct Change {
  std::string name;
  Cell a, b;
  std::string detail;              // A function's file; or a total's name in B, if it differs.
  Notes notes_a = 0, notes_b = 0;  // For a total.

  Cell difference() const;
  std::optional<long double> percent() const;  // nullopt if the baseline is 0.
  std::string note() const;                    // "lost in B", or empty.
};

struct IntervalChange {
  size_t thread = 0;  // Numbered from 1, in order of pid and tid.
  uint64_t from = 0;
  uint64_t to = 0;
  Change change;
};

// What differs between two runs. A is the baseline.
class Comparison {
 public:
  // Pairs the two runs' columns; read() does the rest.
  Comparison(ComparedRun& a, ComparedRun& b);

  void read();

  std::optional<ColumnPair> pair_of(size_t column_of_a) const;

  // A's columns in their order, then those that only B has, then the elapsed time.
  std::vector<Change> totals() const;

  bool same_clock() const;
  bool has_intervals() const { return bin_width_ != 0; }
  // The first interval with any difference in an exact count or, if exact counts cannot be
  // compared, with a large difference in another.
  std::optional<IntervalChange> first_interval() const;
  std::vector<IntervalChange> largest_intervals(std::optional<ColumnPair> by, size_t count) const;

  bool has_functions() const;
  ColumnPair function_key(std::optional<ColumnPair> by) const { return by.value_or(pairs_[0]); }
  std::vector<Change> largest_functions(ColumnPair by, size_t count) const;

  const std::vector<ColumnPair>& pairs() const { return pairs_; }

 private:
  bool is_exact(ColumnPair pair) const;
  bool is_clock(ColumnPair pair) const;
  IntervalChange describe(const Parting& parting) const;

  ComparedRun& a_;
  ComparedRun& b_;
  std::vector<ColumnPair> pairs_;
  uint64_t bin_width_ = 0;
};

}  // namespace perfslice

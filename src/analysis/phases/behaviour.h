#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "analysis/phases/row_log.h"
#include "core/layout.h"

namespace perfslice {

// How the rows of a stretch are spread over functions, or over addresses.
class CodeShares {
 public:
  static constexpr size_t kBuckets = 128;

  // A bucket for each of the `keys`. Rare ones share theirs with commoner ones.
  static std::vector<uint8_t> buckets_for(std::span<const uint64_t> keys);

  CodeShares() = default;
  // Rows in step with one another tell little more than one does, so these count as one sample.
  explicit CodeShares(std::span<const uint8_t> buckets);

  void add(const CodeShares& other);

  // The share of the rows that would have to move to make the two alike.
  double moved(const CodeShares& other) const;
  double squared_distance(const CodeShares& other) const;
  // The statistic of a G-test, less an allowance for its degrees of freedom.
  double evidence_of_change(const CodeShares& other) const;

 private:
  double change_in(size_t bucket, const CodeShares& other) const {
    return sums_[bucket] / samples_ - other.sums_[bucket] / other.samples_;
  }

  std::array<double, kBuckets> sums_{};
  double samples_ = 0;
};

// One count over another, on a scale on which a step of 1 is just enough to make another phase.
class Rate {
 public:
  // Each event per instruction, or else per unit of the clock.
  static std::vector<Rate> all_of(const Layout& layout);

  // Of the entries from `first` up to `end`.
  double level(const RowLog& log, size_t first, size_t end) const;
  bool is_timing() const { return is_timing_; }  // Whatever else the machine does changes it.

 private:
  using Part = std::optional<size_t>;  // A column, or else wall time.

  Rate(const Layout& layout, Part numerator, Part denominator);
  double level_of_sum(const RowLog& log, size_t first, size_t end) const;

  Part numerator_;
  Part denominator_;
  bool is_timing_ = false;
  double negligible_ = 0;
  double log_step_ = 0;
};

// A thread's log in at most kMostBlocks equal blocks, each with the level of every rate and the
// share of every function; and the measures by which two stretches of blocks are compared.
class Behaviour {
 public:
  static constexpr size_t kMostBlocks = 1024;

  struct Stretch {
    size_t first = 0;  // Blocks.
    size_t end = 0;
    std::vector<double> sums;  // Of each rate's levels.
    CodeShares functions;
    CodeShares sites;

    double size() const { return static_cast<double>(end - first); }
    void add(const Stretch& later);
  };

  // It borrows the log, which is not empty.
  Behaviour(const RowLog& log, const Layout& layout);

  const std::vector<Stretch>& blocks() const { return blocks_; }
  size_t first_entry(size_t block) const { return block * log_.size() / blocks_.size(); }

  // How much detail is lost by taking the two for one: Ward's measure.
  static double merging_cost(const Stretch& left, const Stretch& right);
  // The largest difference in a rate, and the difference in functions. From 1 on, each matters.
  double rate_gap(const Stretch& left, const Stretch& right) const;
  static double function_gap(const Stretch& left, const Stretch& right);
  // Whether there are rates, and they are all but equal.
  bool has_same_rates(const Stretch& left, const Stretch& right) const;
  // Whether a difference matters, and is more than chance would give.
  bool differ(const Stretch& left, const Stretch& right) const;

  // The entry at which the second of two stretches most likely begins. All three are entries.
  size_t best_boundary(size_t first, size_t boundary, size_t end) const;

 private:
  double median(size_t rate, const Stretch& stretch) const;
  double gap_in(size_t rate, const Stretch& left, const Stretch& right) const;
  double telling_gap(size_t rate, const Stretch& left, const Stretch& right) const;
  // A boundary is put where the gap is largest, so more places to put it call for more evidence.
  double log_places() const {
    return std::log(std::max(static_cast<double>(blocks_.size()), 16.0));
  }
  bool beyond_chance(size_t rate, const Stretch& left, const Stretch& right) const;
  bool beyond_chance(const CodeShares& left, const CodeShares& right) const;

  const RowLog& log_;
  const std::vector<Rate> rates_;
  // The buckets of each entry.
  std::vector<uint8_t> functions_;
  std::vector<uint8_t> sites_;
  std::vector<Stretch> blocks_;
};

}  // namespace perfslice

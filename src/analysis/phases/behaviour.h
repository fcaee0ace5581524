// The statistics by which phase detection compares two stretches of rows.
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

// A histogram of a stretch's rows over functions, or over addresses.
class CodeShares {
 public:
  static constexpr size_t kBuckets = 128;

  // Assigns each of the `keys` a bucket. Rare keys share buckets with commoner ones.
  static std::vector<uint8_t> buckets_for(std::span<const uint64_t> keys);

  CodeShares() = default;
  // The rows of one block. They are correlated, so they count as one sample, or as a few if blocks
  // prove to be alike.
  explicit CodeShares(std::span<const uint8_t> buckets);

  void add(const CodeShares& other);

  // Total variation distance: the share of the rows that would have to move to make the two equal.
  double moved(const CodeShares& other) const;
  // About how much of that the luck of where rows end would give.
  double moved_by_chance(const CodeShares& other) const;
  double squared_distance(const CodeShares& other) const;
  // The statistic of a G-test, less an allowance for its degrees of freedom.
  double evidence_of_change(const CodeShares& other) const;

 private:
  double change_in(size_t bucket, const CodeShares& other) const {
    return sums_[bucket] / samples_ - other.sums_[bucket] / other.samples_;
  }

  double worth_of_a_block() const;

  std::array<double, kBuckets> sums_{};
  double samples_ = 0;
  double rows_ = 0;
  double squares_ = 0;  // Of all the shares of all the blocks.
};

// The ratio of two counts, as a *level* on a log scale where a change of 1 makes a new phase.
class Rate {
 public:
  // Each event per instruction, or else per unit of the clock.
  static std::vector<Rate> all_of(const Layout& layout);

  // The level over the log's entries [first, end).
  double level(const RowLog& log, size_t first, size_t end) const;
  bool is_timing() const { return is_timing_; }  // Other load on the machine changes it.

 private:
  using Part = std::optional<size_t>;  // A column; nullopt means wall time.

  Rate(const Layout& layout, Part numerator, Part denominator);
  double level_of_sum(const RowLog& log, size_t first, size_t end) const;

  Part numerator_;
  Part denominator_;
  bool is_timing_ = false;
  double negligible_ = 0;
  double log_step_ = 0;
};

// Divides a thread's log into at most kMostBlocks equal blocks, each with the level of every rate
// and the share of every function, and compares stretches of those blocks.
class Behaviour {
 public:
  static constexpr size_t kMostBlocks = 1024;

  struct Stretch {
    size_t first = 0;  // Block indices.
    size_t end = 0;
    std::vector<double> sums;  // For each rate, the sum of the blocks' levels.
    CodeShares functions;
    CodeShares sites;

    double size() const { return static_cast<double>(end - first); }
    void add(const Stretch& later);
  };

  // Borrows the log, which must not be empty.
  Behaviour(const RowLog& log, const Layout& layout);

  const std::vector<Stretch>& blocks() const { return blocks_; }
  size_t first_entry(size_t block) const { return block * log_.size() / blocks_.size(); }

  // Ward's criterion: how much detail is lost by merging the two stretches.
  static double merging_cost(const Stretch& left, const Stretch& right);
  // The largest difference in any rate, and the difference in functions. 1 or more matters.
  double rate_gap(const Stretch& left, const Stretch& right) const;
  static double function_gap(const Stretch& left, const Stretch& right);
  // Whether there are rates, and all are nearly equal.
  bool has_same_rates(const Stretch& left, const Stretch& right) const;
  // Whether some difference is large enough to matter, and statistically significant.
  bool differ(const Stretch& left, const Stretch& right) const;

  // Refines `boundary`: returns the entry at which the second stretch most likely begins. All the
  // arguments are indices of log entries.
  size_t best_boundary(size_t first, size_t boundary, size_t end) const;

 private:
  double median(size_t rate, const Stretch& stretch) const;
  double gap_in(size_t rate, const Stretch& left, const Stretch& right) const;
  double telling_gap(size_t rate, const Stretch& left, const Stretch& right) const;
  // A multiple-comparison correction: a boundary goes where the gap is largest, so more candidate
  // places need more evidence.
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

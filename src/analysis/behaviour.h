#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include <algorithm>
#include <cmath>
#include "analysis/code_shares.h"
#include "analysis/rates.h"

namespace perfslice {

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

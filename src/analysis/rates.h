#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "analysis/row_log.h"
#include "core/layout.h"

namespace perfslice {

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

}  // namespace perfslice

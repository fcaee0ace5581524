#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "analysis/metrics/metric.h"
#include "analysis/metrics/ratio.h"
#include "core/layout.h"

namespace perfslice {

// The columns native/cycles/, native/cycles-min/ and native/cycles-max/.
struct Spread {
  static std::optional<Spread> find(const std::vector<Column>& columns);

  size_t median = 0;
  size_t least = 0;
  size_t most = 0;
};

// A value of each row that can be charted: a column's count, a ratio or a metric.
struct Curve {
  std::string name;  // With its origin: "tsc/cycles/".
  std::string unit;  // Empty if the name says it.
  std::variant<size_t, Ratio, Metric> source;
  bool shown = true;             // Whether it is charted by default.
  std::optional<Spread> spread;  // Set if it is those cycles, or is divided by them.

  std::optional<double> of(const Row& row) const {
    if (const auto* ratio = std::get_if<Ratio>(&source)) return ratio->value(row);
    if (const auto* metric = std::get_if<Metric>(&source)) return metric->of(row);
    const size_t column = *std::get_if<size_t>(&source);
    return row.has_count(column) ? std::optional<double>(row.counts[column]) : std::nullopt;
  }

  // The lowest and the highest that the row's `value` was in any native pass.
  std::pair<double, double> range_of(const Row& row, double value) const;

  std::vector<size_t> parts() const;  // The columns that it reads.

  // A row's weight in a mean. A quotient is weighted by its divisor, to give the quotient of sums.
  struct Weight {
    std::optional<size_t> column;
    bool is_wall_time = false;

    double of(const Row& row) const {
      return static_cast<double>(column ? row.counts[*column] : is_wall_time ? row.wall_ns : 1);
    }
  };
  Weight weight() const;
};

// IPC, the metrics, each event, and then the other ratios.
std::vector<Curve> curves_of(const Layout& layout, const std::vector<Metric>& metrics);

// The columns that --cpi-stack adds.
struct CpiStack {
  static constexpr std::array kParts = {"base", "branch", "frontend", "memory"};

  static std::optional<CpiStack> find(const std::vector<Column>& columns);

  size_t instructions = 0;
  std::array<size_t, kParts.size()> parts{};
};

}  // namespace perfslice

#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/rows/row.h"
#include "core/column.h"

namespace perfslice {

struct RatioValue {
  double value = 0;  // Finite and not negative.
  int decimals = 2;
  bool percent = false;
  std::string_view unit;  // With the inputs' weakest origin: "insn per cycle (tsc)".
};

// What is printed after `#` on one event's line.
class Ratio {
 public:
  // The most useful ratio for column `index`, if any. `shown` lists the columns that are printed.
  static std::optional<Ratio> choose(const std::vector<Column>& columns, size_t index,
                                     const std::vector<size_t>& shown);

  // The same, when every column is printed.
  static std::optional<Ratio> choose(const std::vector<Column>& columns, size_t index);
  // Returns nullopt unless both events are among the columns.
  static std::optional<Ratio> instructions_per_cycle(const std::vector<Column>& columns);

  // Returns nullopt if the row was not counted or the divisor is 0.
  std::optional<RatioValue> of(const Row& row) const;

  // As of(), but a rate stays per second, not K/sec or M/sec, so that rows can be compared.
  std::optional<double> value(const Row& row) const {
    if (divisor(row) == 0 || !row.has_count(numerator_) ||
        !row.has_count(denominator_.value_or(numerator_))) {
      return std::nullopt;
    }
    return scale_ * static_cast<double>(row.counts[numerator_]) / static_cast<double>(divisor(row));
  }

  size_t numerator() const { return numerator_; }
  std::optional<size_t> denominator() const { return denominator_; }
  uint64_t divisor(const Row& row) const {
    return denominator_ ? row.counts[*denominator_] : row.wall_ns;
  }
  std::string name(const std::vector<Column>& columns) const;
  std::string short_name(const std::vector<Column>& columns) const;  // "IPC (tsc)".

 private:
  enum class Notation : uint8_t { kPlain, kPercent, kPerSecond };

  size_t numerator_ = 0;
  std::optional<size_t> denominator_;  // nullopt means wall time.
  double scale_ = 1;
  int decimals_ = 2;
  Notation notation_ = Notation::kPlain;
  std::string unit_;
  std::vector<std::string> rates_;  // For kPerSecond: the unit for each power of 1000.
};

}  // namespace perfslice

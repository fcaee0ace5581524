#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/rows/row.h"
#include "core/column.h"

namespace perfslice {

// A formula over the counts of a row: numbers, events, time-ns, + - * / and brackets.
class Metric {
 public:
  static constexpr size_t kLongest = 1000;
  static constexpr size_t kDeepest = 32;

  // Resolves the names in a formula. Event names can contain `-` and `/`, so `find` is called with
  // each possible extent of a name, longest first. Either function may throw Error.
  struct Names {
    std::function<std::optional<size_t>(std::string_view)> find;  // Gives a column.
    std::function<std::string(std::string_view)> remedy;          // For a name that is not found.
  };

  // Both throw an Error that starts with `option`.
  static Metric parse_formula(std::string_view text, const Names& names, std::string_view option);
  static Metric parse_definition(std::string_view text, const Names& names);  // NAME=FORMULA

  static Metric of_column(size_t column);

  // Returns nullopt if the row was not counted, or a divisor is 0.
  std::optional<double> of(const Row& row) const;

  const std::string& name() const { return name_; }
  // The name, prefixed like a column's with the weakest origin of its inputs: "model/mpki/".
  std::string label(const std::vector<Column>& columns) const;
  void keep_plain_name() { is_plain_ = true; }  // Makes label() the name alone.
  std::optional<size_t> single_column() const;  // Set if the formula is only a column.
  bool uses_wall_time() const;
  // The column that the formula divides by, if that is its only divisor apart from constants.
  std::optional<size_t> denominator() const;
  bool is_per_wall_time() const;      // The same for time-ns.
  std::vector<size_t> parts() const;  // The columns that it reads.

 private:
  class Parser;

  enum class Operation : uint8_t {
    kNumber,
    kColumn,
    kWallTime,
    kNegate,
    kAdd,
    kSubtract,
    kMultiply,
    kDivide
  };
  struct Term {
    Operation operation;
    double number = 0;
    size_t column = 0;
  };

  const Term* divisor() const;

  std::string name_;
  bool is_plain_ = false;
  std::vector<Term> terms_;  // In postfix order.
};

}  // namespace perfslice

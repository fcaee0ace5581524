#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "output/formats.h"
#include "output/text_buffer.h"

namespace perfslice {

// A number that people see with its sign or unit, as in "+1.50%", and programs see bare.
struct Percent {
  double value = 0;
  bool is_change = false;
};

// An empty cell, text, a count, a change in one, or a finite number.
using Cell = std::variant<std::monostate, std::string, uint64_t, int64_t, double, Percent>;

inline Cell cell_of(std::optional<double> value) { return value ? Cell(*value) : Cell(); }

// In a type that holds any count exactly.
inline std::optional<long double> number_in(const Cell& cell) {
  if (const auto* count = std::get_if<uint64_t>(&cell)) return *count;
  if (const auto* change = std::get_if<int64_t>(&cell)) return *change;
  if (const auto* real = std::get_if<double>(&cell)) return *real;
  return std::nullopt;
}

// A small table with a header: anything that is printed other than intervals.
struct Grid {
  std::vector<std::string> header;
  std::vector<std::vector<Cell>> rows;  // A short one ends in empty cells.
};

// As people see it.
std::string cell_text(const Cell& cell, const Style& style);

// kTable and kWide align it; kJson and kJsonLines give an object for each row.
void put_grid(const Grid& grid, const Style& style, TextBuffer& out);

// `text` on one line, with nothing that Markdown or HTML would act on.
std::string markdown_text(std::string_view text);

}  // namespace perfslice

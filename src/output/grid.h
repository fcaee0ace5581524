#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "output/formats.h"
#include "output/text_buffer.h"

namespace perfslice {

// A percentage. Formats for people print "+1.50%"; formats for programs print the bare number.
struct Percent {
  double value = 0;
  bool is_change = false;
};

// An empty cell, text, a count, a change in one, or a finite number.
using Cell = std::variant<std::monostate, std::string, uint64_t, int64_t, double, Percent>;

inline Cell cell_of(std::optional<double> value) { return value ? Cell(*value) : Cell(); }

// The cell's number, in a type that holds any count exactly.
inline std::optional<long double> number_in(const Cell& cell) {
  if (const auto* count = std::get_if<uint64_t>(&cell)) return *count;
  if (const auto* change = std::get_if<int64_t>(&cell)) return *change;
  if (const auto* real = std::get_if<double>(&cell)) return *real;
  return std::nullopt;
}

// A small table with a header, used for all output other than intervals.
struct Grid {
  std::vector<std::string> header;
  std::vector<std::vector<Cell>> rows;  // A short row ends in empty cells.
};

// The cell's text in the formats for people.
std::string cell_text(const Cell& cell, const Style& style);

// kTable and kWide align the columns; kJson and kJsonLines give an object for each row.
void put_grid(const Grid& grid, const Style& style, TextBuffer& out);

// `text` on one line, with nothing that Markdown or HTML would act on.
std::string markdown_text(std::string_view text);

}  // namespace perfslice

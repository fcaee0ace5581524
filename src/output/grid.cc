#include "output/grid.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/text.h"
#include "output/fields.h"

namespace perfslice {
namespace {

using Texts = std::vector<std::string>;

const Cell& cell_at(const std::vector<Cell>& row, size_t column) {
  static const Cell kEmpty;
  return column < row.size() ? row[column] : kEmpty;
}

// Returns false, and writes nothing, if the cell holds no number.
bool put_number(const Cell& cell, TextBuffer& out) {
  const size_t start = out.mark();
  if (const auto* count = std::get_if<uint64_t>(&cell)) out.put_integer(*count);
  if (const auto* change = std::get_if<int64_t>(&cell)) out.put_signed(*change);
  if (const auto* real = std::get_if<double>(&cell)) out.put_real(*real);
  if (const auto* percent = std::get_if<Percent>(&cell)) out.put_real(percent->value);
  return out.mark() != start;
}

void put_separated(const Grid& grid, const std::string& separator, TextBuffer& out) {
  const auto put_row = [&](const std::vector<Cell>& row) {
    for (size_t column = 0; column < grid.header.size(); ++column) {
      if (column != 0) out.put(separator);
      const Cell& cell = cell_at(row, column);
      if (const auto* text = std::get_if<std::string>(&cell)) {
        out.put(separated_field(*text, separator));
      }
      put_number(cell, out);
    }
    out.put('\n');
    out.end_row();
  };
  put_row({grid.header.begin(), grid.header.end()});
  for (const auto& row : grid.rows) put_row(row);
}

void put_json(const Grid& grid, TextBuffer& out) {
  for (const auto& row : grid.rows) {
    for (size_t column = 0; column < grid.header.size(); ++column) {
      out.put((column == 0 ? "{" : ",") + json_string(grid.header[column]) + ":");
      const Cell& cell = cell_at(row, column);
      if (const auto* text = std::get_if<std::string>(&cell)) {
        out.put(json_string(*text));
      } else if (!put_number(cell, out)) {
        out.put("null");
      }
    }
    out.put("}\n");
    out.end_row();
  }
}

std::string localised(std::string number, const Style& style) {
  const size_t first = number.find_first_of("0123456789");
  const size_t end = std::min(number.find_first_not_of("0123456789", first), number.size());
  if (number[end] == '.') number.replace(end, 1, style.decimal_mark);
  for (size_t at = end; at > first + 3;) number.insert(at -= 3, style.thousands_mark);
  return number;
}

std::string percent_text(const Percent& percent) {
  // A tiny change must not be printed as 0.00%.
  const bool is_tiny = percent.value != 0 && std::abs(percent.value) < 0.005;
  const char* sign = percent.is_change && percent.value > 0 ? "+" : "";
  if (is_tiny && percent.is_change) return fmt::format("{}{:.1g}%", sign, percent.value);
  return fmt::format("{}{:.2f}%", sign, percent.value);
}

// A column for people.
struct Aligned {
  Texts texts;  // The header first.
  size_t width = 3;
  bool is_numeric = false;

  std::string padded(size_t row) const {
    const std::string padding(width - std::min(width, display_width(texts[row])), ' ');
    return is_numeric ? padding + texts[row] : texts[row] + padding;
  }
};

// The columns that are not entirely empty.
std::vector<Aligned> aligned_columns(const Grid& grid, const Style& style) {
  // One long name should not push the rest of every line off the screen.
  constexpr size_t kWidest = 48;
  std::vector<Aligned> columns;
  for (size_t index = 0; index < grid.header.size(); ++index) {
    Aligned column{{cell_text(grid.header[index], style)}};
    bool is_empty = !grid.rows.empty();
    for (const auto& row : grid.rows) {
      const Cell& cell = cell_at(row, index);
      column.texts.push_back(cell_text(cell, style));
      if (column.texts.back().empty()) continue;
      is_empty = false;
      column.is_numeric |= !std::holds_alternative<std::string>(cell);
    }
    for (const std::string& text : column.texts) {
      column.width = std::max(column.width, std::min(display_width(text), kWidest));
    }
    if (!is_empty) columns.push_back(std::move(column));
  }
  return columns;
}

// Shortens the names of functions to the room that the other columns leave.
void fit_names(std::vector<Aligned>& columns, size_t line_width) {
  constexpr size_t kNarrowest = 32;
  constexpr size_t kGap = 2;
  constexpr std::array kHeaders = {"function", "caller", "callee", "most in"};
  std::vector<Aligned*> names;
  size_t taken = 0;
  for (Aligned& column : columns) {
    const bool is_names = std::ranges::count(kHeaders, column.texts[0]) != 0;
    if (is_names) names.push_back(&column);
    taken += kGap + (is_names ? 0 : column.width);
  }
  for (Aligned* column : names) {
    const size_t room =
        std::max((line_width - std::min(line_width, taken)) / names.size(), kNarrowest);
    column->width = 0;
    for (std::string& text : column->texts) {
      text = shortened_name(text, room);
      column->width = std::max(column->width, display_width(text));
    }
  }
}

void put_aligned(const Grid& grid, const Style& style, TextBuffer& out) {
  const bool markdown = style.format == Format::kMarkdown;
  std::vector<Aligned> columns = aligned_columns(grid, style);
  if (style.width != 0 && !markdown) fit_names(columns, style.width);
  for (size_t row = 0; row <= grid.rows.size(); ++row) {
    std::string line;
    for (const Aligned& column : columns) {
      line += markdown ? "| " + column.padded(row) + " " : " " + column.padded(row) + " ";
    }
    out.put(markdown ? line + "|\n" : line.substr(0, line.find_last_not_of(' ') + 1) + "\n");
    if (markdown && row == 0) {
      for (const Aligned& column : columns) {
        out.put("|" + std::string(column.width + 1, '-') + (column.is_numeric ? ":" : "-"));
      }
      out.put("|\n");
    }
    out.end_row();
  }
}

}  // namespace

std::string cell_text(const Cell& cell, const Style& style) {
  if (const auto* text = std::get_if<std::string>(&cell)) {
    return style.format == Format::kMarkdown ? markdown_text(*text) : printable(*text);
  }
  std::string number;
  if (const auto* count = std::get_if<uint64_t>(&cell)) number = std::to_string(*count);
  if (const auto* change = std::get_if<int64_t>(&cell)) {
    number = (*change > 0 ? "+" : "") + std::to_string(*change);
  }
  if (const auto* real = std::get_if<double>(&cell)) number = rounded(*real);
  if (const auto* percent = std::get_if<Percent>(&cell)) number = percent_text(*percent);
  return number.empty() ? number : localised(number, style);
}

void put_grid(const Grid& grid, const Style& style, TextBuffer& out) {
  if (is_for_people(style.format)) return put_aligned(grid, style, out);
  if (style.format == Format::kJson || style.format == Format::kJsonLines) {
    return put_json(grid, out);
  }
  put_separated(grid, style.format == Format::kCsv ? "," : style.separator, out);
}

std::string markdown_text(std::string_view text) {
  std::string result;
  for (const char letter : printable(text)) {
    if (letter == '<') {
      result += "&lt;";
    } else if (letter == '@') {
      result += "@&#8203;";  // Or GitHub would notify a user of that name.
    } else {
      if (std::string_view("\\`*_[]|>&~#$").find(letter) != std::string_view::npos) result += '\\';
      result += letter;
    }
  }
  return result;
}

}  // namespace perfslice

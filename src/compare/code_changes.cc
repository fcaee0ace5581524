#include "compare/code_changes.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <tuple>
#include <utility>

#include "core/text.h"
#include "symbols/function_names.h"

namespace perfslice {
namespace {

constexpr const char* kUnnamed = "[unnamed functions]";

uint64_t& count_of(Change& change, bool is_b) {
  Cell& cell = is_b ? change.b : change.a;
  if (!std::holds_alternative<uint64_t>(cell)) cell = uint64_t{0};
  return std::get<uint64_t>(cell);
}

std::vector<Change> largest(std::vector<Change> changes, size_t most) {
  const auto size = [](const Change& change) {
    return std::abs(number_in(change.difference()).value_or(0));
  };
  std::erase_if(changes, [&](const Change& change) { return size(change) == 0; });
  std::ranges::stable_sort(changes, std::greater(), size);
  changes.resize(std::min(changes.size(), most));
  return changes;
}

// The place of a column among a profile's counts.
std::optional<size_t> place_in(const ComparedRun& run, size_t column) {
  if (run.profile() == nullptr) return std::nullopt;
  const std::vector<size_t>& columns = run.profile()->code().columns;
  const auto found = std::ranges::find(columns, column);
  return found != columns.end() ? std::optional<size_t>(found - columns.begin()) : std::nullopt;
}

std::vector<std::pair<Function, uint64_t>> own_counts(const ComparedRun& run, size_t column) {
  std::vector<std::pair<Function, uint64_t>> counts;
  if (const std::optional<size_t> place = place_in(run, column)) {
    const ProfiledCode& code = run.profile()->code();
    for (const FunctionCounts& each : by_function(*run.profile())) {
      counts.push_back({{code.name_of(each.function), code.binary_of(each.function),
                         code.functions[each.function].named},
                        each.own[*place]});
    }
  }
  for (const FunctionTotal& each : run.functions()) {
    if (each.function != &kPartialRows)
      counts.emplace_back(*each.function, each.total.counts[column]);
  }
  return counts;
}

// The lines of one function in one source file, as numbers and counts.
using Lines = std::vector<std::pair<uint32_t, uint64_t>>;

// Pairs the indices of lines that have equal counts, keeping their order. An edit moves lines, and
// nothing else tells which are the same.
std::vector<std::pair<size_t, size_t>> equal_lines(const Lines& a, const Lines& b) {
  constexpr size_t kMostCells = 1 << 22;
  std::vector<std::pair<size_t, size_t>> pairs;
  if (a.size() * b.size() > kMostCells) return pairs;
  const size_t width = b.size() + 1;
  std::vector<uint32_t> common((a.size() + 1) * width);
  for (size_t row = a.size(); row-- != 0;) {
    for (size_t column = b.size(); column-- != 0;) {
      const size_t at = row * width + column;
      common[at] = a[row].second == b[column].second ? 1 + common[at + width + 1]
                                                     : std::max(common[at + 1], common[at + width]);
    }
  }
  for (size_t row = 0, column = 0; row < a.size() && column < b.size();) {
    if (a[row].second == b[column].second) {
      pairs.emplace_back(row++, column++);
    } else {
      ++(common[(row + 1) * width + column] >= common[row * width + column + 1] ? row : column);
    }
  }
  return pairs;
}

// Between equal lines, the others pair in order if there are as many, and else by their distance
// from the last equal one.
void add_line_changes(const std::string& function, const std::string& source, const Lines& a,
                      const Lines& b, std::vector<Change>& changes) {
  std::vector<std::pair<size_t, size_t>> anchors = equal_lines(a, b);
  anchors.emplace_back(a.size(), b.size());
  size_t in_a = 0;
  size_t in_b = 0;
  int64_t shift = a.empty() || b.empty() ? 0 : int64_t{b[0].first} - a[0].first;
  for (const auto& [end_a, end_b] : anchors) {
    const bool in_order = end_a - in_a == end_b - in_b;
    while (in_a < end_a || in_b < end_b) {
      const int64_t ahead = in_a == end_a   ? 1
                            : in_b == end_b ? -1
                            : in_order      ? 0
                                            : a[in_a].first + shift - b[in_b].first;
      changes.push_back({fmt::format("{}:{}{}", source, ahead < 0 ? a[in_a].first : b[in_b].first,
                                     ahead < 0 ? " in A" : ""),
                         ahead <= 0 ? a[in_a].second : 0, ahead >= 0 ? b[in_b].second : 0,
                         function});
      in_a += ahead <= 0 ? 1 : 0;
      in_b += ahead >= 0 ? 1 : 0;
    }
    if (in_a < a.size()) shift = int64_t{b[in_b++].first} - a[in_a++].first;
  }
}

}  // namespace

std::vector<Change> function_changes(const ComparedRun& a, const ComparedRun& b, ColumnPair columns,
                                     size_t most) {
  const std::array counts = {own_counts(a, columns.a), own_counts(b, columns.b)};
  // Offsets pair only within one build of a file. There, most of them are in both runs.
  std::map<std::string, std::map<std::string, int>> unnamed;
  for (const auto& run : counts) {
    for (const auto& [function, count] : run) {
      if (!function.named) ++unnamed[base_name(function.file)][function.name];
    }
  }
  std::map<std::string, bool> is_rebuilt;
  for (const auto& [file, names] : unnamed) {
    is_rebuilt[file] =
        2 * std::ranges::count_if(names, [](const auto& each) { return each.second > 1; }) <
        std::ssize(names);
  }

  FunctionKeys keys;
  std::vector<Change> changes;
  for (const bool is_b : {false, true}) {
    for (const auto& [function, count] : counts[is_b ? 1 : 0]) {
      const std::string file = base_name(function.file);
      const uint32_t number =
          keys.of(!function.named && is_rebuilt[file] ? Function{kUnnamed + (" of " + file), file}
                                                      : function);
      if (number == changes.size())
        changes.push_back({keys[number].name, uint64_t{0}, uint64_t{0}, keys[number].file});
      count_of(changes[number], is_b) += count;
    }
  }
  return largest(std::move(changes), most);
}

std::vector<Change> line_changes(const ComparedRun& a, const ComparedRun& b, ColumnPair columns,
                                 size_t most) {
  const std::array places = {place_in(a, columns.a), place_in(b, columns.b)};
  if (!places[0] || !places[1]) return {};
  std::map<std::pair<std::string, std::string>, std::array<std::map<uint32_t, uint64_t>, 2>>
      functions;
  for (const size_t side : {0, 1}) {
    const ProfileSum& sum = *(side == 0 ? a : b).profile();
    for (const LineCounts& each : by_line(sum)) {
      const uint64_t count = each.counts[places[side].value_or(0)];
      if (each.source == 0 || count == 0) continue;
      functions[{without_clone_marks(sum.code().name_of(each.function)),
                 base_name(sum.code().texts[each.source])}][side][each.line] += count;
    }
  }
  std::vector<Change> changes;
  for (const auto& [place, lines] : functions) {
    if (lines[0] != lines[1])
      add_line_changes(place.first, place.second, {lines[0].begin(), lines[0].end()},
                       {lines[1].begin(), lines[1].end()}, changes);
  }
  return largest(std::move(changes), most);
}

std::optional<Change> named_function(const ComparedRun& a, const ComparedRun& b, ColumnPair columns,
                                     const std::string& typed, bool with_callees) {
  Change change;
  for (const bool is_b : {false, true}) {
    const ComparedRun& run = is_b ? b : a;
    const std::optional<size_t> place = place_in(run, is_b ? columns.b : columns.a);
    if (!place) return std::nullopt;
    for (const FunctionCounts& each : by_function(*run.profile())) {
      const std::string& name = run.profile()->code().name_of(each.function);
      // A cold part is among the callees.
      const bool is_counted_twice = with_callees && name.find(".cold") != std::string::npos;
      if (names_function(typed, name) && !is_counted_twice)
        count_of(change, is_b) += (with_callees ? each.inclusive : each.own)[*place];
    }
  }
  return number_in(change.a) || number_in(change.b) ? std::optional(change) : std::nullopt;
}

std::vector<Change> region_changes(const ComparedRun& a, const ComparedRun& b, ColumnPair columns) {
  std::map<std::string, Change> by_name;
  for (const bool is_b : {false, true}) {
    for (const RegionTotal& region : (is_b ? b : a).summary().totals.regions) {
      if (region.is_point || !region.counted) continue;
      count_of(by_name.try_emplace(region.name, Change{region.name}).first->second, is_b) =
          region.counts[is_b ? columns.b : columns.a];
    }
  }
  std::vector<Change> changes;
  changes.reserve(by_name.size());
  for (const auto& [name, change] : by_name) changes.push_back(change);
  std::ranges::stable_sort(changes, std::greater(), [](const Change& change) {
    return std::abs(number_in(change.b).value_or(0) - number_in(change.a).value_or(0));
  });
  return changes;
}

}  // namespace perfslice

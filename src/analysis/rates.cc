#include "analysis/rates.h"

#include <algorithm>
#include <cmath>

#include "core/column_names.h"

namespace perfslice {
namespace {

bool counts_time(const Column& column) {
  return column.unit == Unit::kNanoseconds || column.event.find("cycles") != std::string::npos;
}

// By what factor a column's rate has to change.
double telling_factor(const Column& column) {
  if (column.origin == Origin::kCounted) return 1.15;
  if (column.origin == Origin::kModelled) return column.event == "cycles" ? 1.15 : 1.4;
  // A busy sibling of the core nearly halves the speed of a steady program.
  return counts_time(column) ? 2.2 : 1.5;
}

// Per instruction, cycle or nanosecond: a rate at which the event costs next to nothing.
double negligible_rate(const Column& column) {
  if (counts_time(column)) return 0.05;
  const std::string& event = column.event;
  const bool is_costly = event.ends_with("-faults") || event == "context-switches" ||
                         event == "cpu-migrations" || event == "syscalls" ||
                         column.name.starts_with("call:");
  return is_costly ? 1e-5 : 1e-3;
}

}  // namespace

Rate::Rate(const Layout& layout, Part numerator, Part denominator)
    : numerator_(numerator), denominator_(denominator) {
  const Column wall_time{.unit = Unit::kNanoseconds};
  const Column& above = layout.columns[*numerator];
  const Column& below = denominator ? layout.columns[*denominator] : wall_time;
  const auto is_real_time = [](const Column& column) {
    return counts_time(column) && column.origin != Origin::kModelled;
  };
  is_timing_ = is_real_time(above) || is_real_time(below);
  negligible_ = above.event == "instructions" ? 0.05 : negligible_rate(above);
  log_step_ = std::log(std::max(telling_factor(above), telling_factor(below)));
}

std::vector<Rate> Rate::all_of(const Layout& layout) {
  const std::vector<Column>& columns = layout.columns;
  const bool by_event = layout.clock.kind == Clock::Kind::kEvent;
  Part base = by_event ? Part(0) : std::nullopt;
  const auto instructions = std::ranges::find(columns, "instructions", &Column::event);
  if (instructions != columns.end()) base = static_cast<size_t>(instructions - columns.begin());

  std::vector<Rate> rates;
  if (base && !by_event) rates.push_back({layout, base, std::nullopt});
  for (size_t column = 0; column < columns.size(); ++column) {
    if (column != base && !counts_samples(columns[column])) rates.push_back({layout, column, base});
  }
  return rates;
}

double Rate::level_of_sum(const RowLog& log, size_t first, size_t end) const {
  double above = 0;
  double below = 0;
  for (size_t entry = first; entry < end; ++entry) {
    above += static_cast<double>(log.count(entry, *numerator_));
    below += static_cast<double>(denominator_ ? log.count(entry, *denominator_)
                                              : log.end(entry) - log.begin(entry));
  }
  return std::log(negligible_ + (below > 0 ? above / below : 0)) / log_step_;
}

double Rate::level(const RowLog& log, size_t first, size_t end) const {
  if (!is_timing_ || end - first == 1) return level_of_sum(log, first, end);
  // One row that was interrupted would outweigh all the others in a sum.
  double sum = 0;
  for (size_t entry = first; entry < end; ++entry) sum += level_of_sum(log, entry, entry + 1);
  return sum / static_cast<double>(end - first);
}

}  // namespace perfslice

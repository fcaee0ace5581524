#include "compare/comparison.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "analysis/rows/column_notes.h"
#include "core/column.h"
#include "core/text.h"
#include "output/fields.h"

namespace perfslice {
namespace {

Cell count_in(const Row& total, size_t column) {
  return total.has_count(column) ? Cell(total.counts[column]) : Cell();
}

Cell elapsed_of(const Summary& summary) {
  return summary.timed ? Cell(summary.exit.elapsed_ns) : Cell();
}

// The column of `other` with the same name, or else its only column of the same event whose name is
// not in `own`. Ticks never go with cycles.
std::optional<size_t> counterpart(const Column& column, const Layout& own, const Layout& other) {
  std::vector<size_t> alike;
  for (size_t index = 0; index < other.columns.size(); ++index) {
    const Column& candidate = other.columns[index];
    if (candidate.counts_ticks() != column.counts_ticks()) continue;
    if (candidate.name == column.name) return index;
    if (!column.event.empty() && candidate.event == column.event &&
        std::ranges::count(own.columns, candidate.name, &Column::name) == 0) {
      alike.push_back(index);
    }
  }
  return alike.size() == 1 ? std::optional(alike[0]) : std::nullopt;
}

}  // namespace

Cell Change::difference() const {
  const std::optional<long double> before = number_in(a);
  const std::optional<long double> after = number_in(b);
  if (!before || !after) return {};
  const long double change = *after - *before;
  if (std::holds_alternative<uint64_t>(a) && std::abs(change) < 0x1p63L) {
    return static_cast<int64_t>(change);
  }
  return static_cast<double>(change);
}

std::optional<long double> Change::percent() const {
  const std::optional<long double> before = number_in(a);
  const std::optional<long double> after = number_in(b);
  if (!before || !after || *before == 0) return std::nullopt;
  return 100 * (*after - *before) / std::abs(*before);
}

std::string Change::note() const {
  if (notes_a == notes_b) return notes_a == 0 ? "" : note_text(notes_a) + " in A and B";
  if (notes_b == 0) return note_text(notes_a) + " in A";
  return (notes_a == 0 ? "" : note_text(notes_a) + " in A, ") + note_text(notes_b) + " in B";
}

Comparison::Comparison(ComparedRun& a, ComparedRun& b) : a_(a), b_(b) {
  for (size_t column = 0; column < a.layout().columns.size(); ++column) {
    if (a.layout().columns[column].counts_samples) continue;
    if (const auto other = counterpart(a.layout().columns[column], a.layout(), b.layout())) {
      pairs_.push_back({column, *other});
    }
  }
  const auto [finer, coarser] = std::minmax(a.layout().clock.period, b.layout().clock.period);
  if (same_clock() && finer != 0 && coarser % finer == 0 && !pairs_.empty()) bin_width_ = coarser;
}

bool Comparison::same_clock() const {
  const Clock::Kind kind = a_.layout().clock.kind;
  if (kind != b_.layout().clock.kind) return false;
  const Column& a = a_.layout().columns[0];
  const Column& b = b_.layout().columns[0];
  return kind != Clock::Kind::kEvent || (a.name == b.name && a.counts_ticks() == b.counts_ticks());
}

bool Comparison::has_functions() const {
  return !pairs_.empty() && a_.layout().clock.kind == Clock::Kind::kEvent &&
         b_.layout().clock.kind == Clock::Kind::kEvent;
}

void Comparison::read() {
  a_.read(bin_width_, has_functions());
  b_.read(has_intervals() ? a_.timeline()->bin_width() : 0, has_functions());
  while (has_intervals() && a_.timeline()->bin_width() < b_.timeline()->bin_width()) {
    a_.timeline()->widen();
  }
}

std::optional<ColumnPair> Comparison::pair_of(size_t column_of_a) const {
  const auto found = std::ranges::find(pairs_, column_of_a, &ColumnPair::a);
  return found == pairs_.end() ? std::nullopt : std::optional(*found);
}

std::vector<Change> Comparison::totals() const {
  std::vector<Change> changes;
  const std::vector<Column>& of_a = a_.layout().columns;
  const std::vector<Column>& of_b = b_.layout().columns;
  for (size_t column = 0; column < of_a.size() && !of_a[column].counts_samples; ++column) {
    Change& change = changes.emplace_back();
    change.name = of_a[column].name;
    change.a = count_in(a_.total(), column);
    change.notes_a = notes_on(a_.total(), of_a, column);
    if (const std::optional<ColumnPair> pair = pair_of(column)) {
      change.b = count_in(b_.total(), pair->b);
      change.notes_b = notes_on(b_.total(), of_b, pair->b);
      if (of_b[pair->b].name != change.name) change.detail = of_b[pair->b].name;
    }
  }
  for (size_t column = 0; column < of_b.size() && !of_b[column].counts_samples; ++column) {
    if (std::ranges::count(pairs_, column, &ColumnPair::b) != 0) continue;
    changes.push_back({of_b[column].name, Cell(), count_in(b_.total(), column), "", 0,
                       notes_on(b_.total(), of_b, column)});
  }
  if (a_.summary().timed || b_.summary().timed) {
    // Elapsed time needs no counter, so only `partial` applies to it.
    changes.push_back({"elapsed-ns", elapsed_of(a_.summary()), elapsed_of(b_.summary()), "",
                       a_.total().notes & kNotePartial, b_.total().notes & kNotePartial});
  }
  return changes;
}

bool Comparison::is_exact(ColumnPair pair) const {
  const auto repeats = [](const Column& column) {
    return column.origin == Origin::kCounted || column.origin == Origin::kModelled;
  };
  return repeats(a_.layout().columns[pair.a]) && repeats(b_.layout().columns[pair.b]);
}

bool Comparison::is_clock(ColumnPair pair) const {
  return a_.layout().clock.kind == Clock::Kind::kEvent && pair.a == 0;
}

IntervalChange Comparison::describe(const Parting& parting) const {
  const uint64_t width = a_.timeline()->bin_width();
  return {parting.thread + 1,
          parting.bin * width,
          (parting.bin + 1) * width,
          {a_.layout().columns[parting.columns.a].name, parting.a, parting.b}};
}

std::optional<IntervalChange> Comparison::first_interval() const {
  constexpr double kBeyondNoise = 0.25;
  std::vector<ColumnPair> exact;
  if (is_clock(pairs_[0]) && is_exact(pairs_[0])) {
    std::ranges::copy_if(pairs_, std::back_inserter(exact),
                         [this](ColumnPair pair) { return is_exact(pair); });
  }
  const std::optional<Parting> first =
      exact.empty() ? first_parting(*a_.timeline(), *b_.timeline(), pairs_, kBeyondNoise)
                    : first_parting(*a_.timeline(), *b_.timeline(), exact, 0);
  return first ? std::optional(describe(*first)) : std::nullopt;
}

std::vector<IntervalChange> Comparison::largest_intervals(std::optional<ColumnPair> by,
                                                          size_t count) const {
  // The clock is the same in every interval, and an exact count says more than a noisy one.
  if (!by || is_clock(*by)) {
    by = *std::ranges::min_element(
        pairs_, {}, [this](ColumnPair pair) { return std::pair(is_clock(pair), !is_exact(pair)); });
  }
  std::vector<IntervalChange> changes;
  for (const Parting& parting : largest_partings(*a_.timeline(), *b_.timeline(), *by, count)) {
    changes.push_back(describe(parting));
  }
  return changes;
}

std::vector<Change> Comparison::largest_functions(ColumnPair by, size_t count) const {
  // Match functions by name alone, since two builds may be in different files.
  std::map<std::string, Change> by_name;
  const auto add = [&](const ComparedRun& run, size_t column, Cell Change::*side) {
    for (const FunctionTotal& each : run.functions()) {
      const Function* function = each.function;
      const std::string file = base_name(function->file);
      const std::string key = function->name + (function->name == kUnknownCode ? file : "");
      const Change none = {function->name, uint64_t{0}, uint64_t{0}, file};
      std::get<uint64_t>(by_name.try_emplace(key, none).first->second.*side) +=
          each.total.counts[column];
    }
  };
  add(a_, by.a, &Change::a);
  add(b_, by.b, &Change::b);

  const auto size = [](const Change& change) { return std::abs(*number_in(change.difference())); };
  std::vector<Change> changes;
  for (const auto& [key, change] : by_name) {
    if (size(change) != 0) changes.push_back(change);
  }
  std::ranges::stable_sort(changes, std::greater(), size);
  changes.resize(std::min(changes.size(), count));
  return changes;
}

}  // namespace perfslice

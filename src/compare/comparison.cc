#include "compare/comparison.h"

#include <algorithm>
#include <cmath>

#include "analysis/rows/column_notes.h"
#include "core/column.h"
#include "core/text.h"
#include "output/fields.h"
#include "report/formulas.h"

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
  return !pairs_.empty() && (has_profiles() || (a_.layout().clock.kind == Clock::Kind::kEvent &&
                                                b_.layout().clock.kind == Clock::Kind::kEvent));
}

void Comparison::read() {
  a_.read(bin_width_, has_functions(), has_profiles());
  b_.read(has_intervals() ? a_.timeline()->bin_width() : 0, has_functions(), has_profiles());
  while (has_intervals() && a_.timeline()->bin_width() < b_.timeline()->bin_width()) {
    a_.timeline()->widen();
  }
  for (const ColumnPair pair : pairs_) {
    if (pair.a == only_.value_or(pair).a && a_.total().has_count(pair.a) &&
        b_.total().has_count(pair.b))
      events_.push_back(judged(pair));
  }
  if (has_intervals() && !events_.empty())
    places_ = find_places(a_.itineraries(), b_.itineraries(), events_);
}

JudgedEvent Comparison::judged(ColumnPair pair) const {
  // One run says nothing of how another would differ, and on a shared machine that is about this
  // much.
  constexpr double kNoiseOfOneRun = 0.2;
  constexpr double kLeastNoise = 0.02;
  JudgedEvent event = {pair, is_exact(pair), is_clock(pair)};
  if (!event.is_exact) {
    const bool has_repeats = a_.summary().runs > 2 && b_.summary().runs > 2;
    event.noise =
        has_repeats
            ? std::max(
                  3 * std::hypot(a_.summary().spreads[pair.a], b_.summary().spreads[pair.b]) / 100,
                  kLeastNoise)
            : kNoiseOfOneRun;
  }
  constexpr uint64_t kRare = 1000;
  const Row total = a_.total();
  const uint64_t busiest = std::ranges::max(total.counts);
  event.scale = static_cast<double>(
      std::max({total.counts[pair.a], b_.total().counts[pair.b], busiest / kRare, uint64_t{1}}));
  return event;
}

bool Comparison::is_beyond_noise(ColumnPair pair) const {
  const auto [low, high] = std::minmax({a_.total().counts[pair.a], b_.total().counts[pair.b]});
  return static_cast<double>(high - low) > judged(pair).noise * static_cast<double>(high);
}

std::optional<ColumnPair> Comparison::most_changed() const {
  std::optional<ColumnPair> most;
  double heaviest = 0;
  const auto consider = [&](const JudgedEvent& event, double weight) {
    // More instructions explain more of everything else, unless that has grown by much more.
    weight *= a_.layout().columns[event.columns.a].event == "instructions" ? 1.5 : 1;
    if (weight > heaviest) most = event.columns;
    heaviest = std::max(heaviest, weight);
  };
  for (const JudgedEvent& event : events_) {
    const Place whole = {.event = &event,
                         .a = a_.total().counts[event.columns.a],
                         .b = b_.total().counts[event.columns.b]};
    if (is_beyond_noise(event.columns)) consider(event, whole.weight());
  }
  for (const Place& place : places()) consider(*place.event, place.weight());
  return most;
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
    return column.origin == Origin::kCounted ||
           (column.origin == Origin::kModelled && column.estimation != Estimation::kScaled);
  };
  return repeats(a_.layout().columns[pair.a]) && repeats(b_.layout().columns[pair.b]);
}

bool Comparison::is_clock(ColumnPair pair) const {
  return a_.layout().clock.kind == Clock::Kind::kEvent && pair.a == 0;
}

std::optional<IntervalChange> Comparison::first_interval() const {
  if (!is_clock(pairs_[0]) || !is_exact(pairs_[0])) return std::nullopt;
  std::vector<ColumnPair> exact;
  std::ranges::copy_if(pairs_, std::back_inserter(exact),
                       [this](ColumnPair pair) { return is_exact(pair) && !is_clock(pair); });
  const std::optional<Parting> first = first_parting(*a_.timeline(), *b_.timeline(), exact);
  if (!first) return std::nullopt;
  const uint64_t width = a_.timeline()->bin_width();
  return IntervalChange{first->thread + 1,
                        first->bin * width,
                        (first->bin + 1) * width,
                        {a_.layout().columns[first->columns.a].name, first->a, first->b},
                        first->bin * width};
}

std::vector<IntervalChange> Comparison::largest_intervals(ColumnPair by, size_t count) const {
  // The clock is the same in every interval, and an exact count says more than a noisy one.
  if (is_clock(by))
    by = *std::ranges::min_element(
        pairs_, {}, [this](ColumnPair pair) { return std::pair(is_clock(pair), !is_exact(pair)); });
  if (is_clock(by)) return {};
  const Timeline& a = *a_.timeline();
  const Timeline& b = *b_.timeline();
  const uint64_t width = a.bin_width();
  const auto size = [](const IntervalChange& each) {
    return std::abs(number_in(each.change.difference()).value_or(0));
  };
  std::vector<IntervalChange> largest;
  for (const auto& [thread, from, to, from_in_b] : places_.parallel) {
    const uint64_t shift = (from_in_b + width / 2) / width - (from + width / 2) / width;
    for (uint64_t bin = (from + width / 2) / width;
         bin * width + width / 2 < to && bin + shift < b.bins(thread); ++bin) {
      const bool ends_one_run = (bin + 1 == a.bins(thread)) != (bin + shift + 1 == b.bins(thread));
      const uint64_t in_a = a.count(thread, bin, by.a);
      const uint64_t in_b = b.count(thread, bin + shift, by.b);
      if (in_a == in_b || ends_one_run || count == 0) continue;
      IntervalChange here = {
          thread + 1, bin * width, (bin + 1) * width, {"", in_a, in_b}, (bin + shift) * width};
      if (largest.size() == count && size(here) <= size(largest.back())) continue;
      here.change.name = a_.layout().columns[by.a].name;
      largest.insert(std::ranges::upper_bound(largest, size(here), std::greater(), size), here);
      largest.resize(std::min(largest.size(), count));
    }
  }
  return largest;
}

ColumnPair Comparison::default_event() const {
  const std::optional<size_t> instructions = find_column(a_.layout(), "instructions:u", "diff");
  return pair_of(instructions.value_or(0)).value_or(pairs_[0]);
}

}  // namespace perfslice

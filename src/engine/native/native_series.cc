#include "engine/native/native_series.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <utility>

namespace perfslice {
namespace {

using wire::kCyclesReading;
using wire::Moment;

// A signal takes some thousands of cycles, and its cost is known only to a few hundred.
constexpr uint64_t kShortForTrap = 8000;
// The kernel's figure for a thread's CPU time is about this far off.
constexpr uint64_t kPreemptionError = 50'000;
// A row is an estimate if more than one part in so many of its cycles is in doubt.
constexpr uint64_t kTolerableDoubt = 8;
// The same if one of its ends is further than so many times its length from a landmark.
constexpr uint64_t kFarInRows = 2;

double real(uint64_t count) { return static_cast<double>(count); }
uint64_t whole(double count) { return std::llround(count); }
uint64_t gain(uint64_t from, uint64_t to) { return to - std::min(from, to); }

uint64_t cycles_between(const Moment& from, const Moment& to) {
  return gain(from.cycles, to.cycles) + gain(from.outside_cycles, to.outside_cycles);
}

// The share of the time from `from` to `to` that is counted, and has passed at `moment`.
double counted_share(const Moment& from, const Moment& moment, const Moment& to) {
  if (const uint64_t all = cycles_between(from, to)) {
    return real(gain(from.cycles, std::min(moment.cycles, to.cycles))) / real(all);
  }
  return real(gain(from.instructions, moment.instructions)) /
         real(std::max<uint64_t>(to.progress - from.progress, 1));
}

uint64_t value_at(const std::vector<uint64_t>& series, const NativeSeries::Position& position) {
  const uint64_t start = series[position.stretch];
  return start + whole(real(series[position.stretch + 1] - start) * position.share);
}

// It sorts the values.
uint64_t median_of(std::span<uint64_t> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

}  // namespace

NativeSeries::NativeSeries(const Route& route, size_t readings, size_t cycles_reading,
                           uint64_t spacing)
    : readings_(readings), cycles_reading_(cycles_reading), spacing_(spacing), moments_(1) {
  const auto add = [&](const Moment& moment) {
    const Moment last = moments_.back();
    moments_.push_back({moment.progress, std::max(last.instructions, moment.instructions),
                        std::max(last.cycles, moment.cycles),
                        std::max(last.outside_cycles, moment.outside_cycles)});
  };
  for (const Route::Step& step : route.steps) {
    if (step.place.progress < route.end.progress) add(step.place);
  }
  add(route.end);
}

uint64_t NativeSeries::add_pass(const std::vector<Meeting>& meetings) {
  Pass& pass = passes_.emplace_back();
  pass.readings.assign(readings_, Cumulative(moments_.size()));
  pass.doubtful_cycles.resize(moments_.size());
  pass.differs.resize(moments_.size() - 1);
  pass.placed.resize(moments_.size());
  pass.placed.front() = true;
  size_t next = 1;
  Meeting from = {};
  for (const Meeting& to : meetings) share_out(std::exchange(from, to), to, next, pass);
  pass.placed.back() = true;
  return pass.readings[cycles_reading_].back();
}

// `next` is the first landmark after `from`. Until it is reached, it holds the readings at `from`.
void NativeSeries::share_out(const Meeting& from, const Meeting& to, size_t& next,
                             Pass& pass) const {
  if (next == moments_.size()) return;
  const uint64_t translated = cycles_between(from.moment, to.moment);
  const uint64_t length = to.moment.progress - from.moment.progress;
  const uint64_t native = to.readings[kCyclesReading] - from.readings[kCyclesReading];
  const double counted = counted_share(from.moment, to.moment, to.moment);
  // In a short stretch the translated time is the nearer bound, and no core runs 8 instructions a
  // cycle for long.
  const bool rough = (to.flags & wire::kTrapped) != 0 && translated < kShortForTrap && !to.differs;
  const uint64_t cycles = rough ? std::max(std::min(native, translated), length / 8) : native;
  double doubtful = real(cycles) * (rough ? counted : std::min(counted, 1 - counted));
  if ((to.flags & wire::kPreempted) != 0)
    doubtful += real(std::min(cycles, kPreemptionError)) * counted;

  wire::Readings start = {};
  std::array<double, wire::Readings().size()> amounts = {};
  for (size_t reading = 0; reading < readings_; ++reading) {
    start[reading] = pass.readings[reading][next];
    amounts[reading] = real(to.readings[reading] - from.readings[reading]);
    if (rough && reading == wire::kTicksReading) {
      amounts[reading] =
          native != 0 ? amounts[reading] * real(cycles) / real(native) : real(cycles);
    }
  }
  amounts[kCyclesReading] = real(cycles);
  const uint64_t doubt_before = pass.doubtful_cycles[next];

  for (; next < moments_.size(); ++next) {
    const bool beyond = moments_[next].progress > to.moment.progress;
    const bool exact = moments_[next].progress == to.moment.progress;
    const double share =
        beyond || exact ? counted : counted_share(from.moment, moments_[next], to.moment);
    for (size_t reading = 0; reading < readings_; ++reading) {
      pass.readings[reading][next] = start[reading] + whole(amounts[reading] * share);
    }
    pass.doubtful_cycles[next] =
        doubt_before + (counted > 0 ? whole(doubtful * share / counted) : 0);
    const bool overlaps = moments_[next - 1].progress < to.moment.progress || length == 0;
    if (to.differs && overlaps) pass.differs[next - 1] = true;
    if (beyond) return;
    pass.placed[next] = exact || (!to.differs && length <= kLongStretch * spacing_);
  }
}

void NativeSeries::settle() {
  std::fill_n(settled_.begin(), readings_, Cumulative(moments_.size()));
  settled_[kLeastReading] = settled_[kMostReading] = settled_[kCyclesReading];
  doubtful_cycles_.resize(moments_.size());
  differing_.resize(moments_.size());
  placed_.push_back(0);
  std::vector<const Pass*> used;
  std::vector<uint64_t> values;
  for (size_t at = 0; at + 1 < moments_.size(); ++at) {
    const bool differs =
        std::ranges::all_of(passes_, [&](const Pass& pass) { return pass.differs[at]; });
    used.clear();
    for (const Pass& pass : passes_) {
      if (differs || !pass.differs[at]) used.push_back(&pass);
    }
    const auto median = [&](const auto& series_of) {
      values.clear();
      for (const Pass* pass : used)
        values.push_back(gain(series_of(*pass)[at], series_of(*pass)[at + 1]));
      return median_of(values);
    };
    const auto extend = [&](size_t reading, uint64_t count) {
      settled_[reading][at + 1] = settled_[reading][at] + count;
    };
    for (size_t reading = 0; reading < readings_; ++reading) {
      extend(reading,
             median([&](const Pass& pass) -> const Cumulative& { return pass.readings[reading]; }));
      if (reading != cycles_reading_) continue;
      extend(kLeastReading, values.front());
      extend(kMostReading, values.back());
    }
    doubtful_cycles_[at + 1] =
        doubtful_cycles_[at] +
        median([](const Pass& pass) -> const Cumulative& { return pass.doubtful_cycles; });
    differing_[at + 1] = differing_[at] + (differs ? 1 : 0);
    if (std::ranges::any_of(used, [&](const Pass* pass) { return pass->placed[at + 1]; })) {
      placed_.push_back(moments_[at + 1].instructions);
    }
  }
}

NativeSeries::Position NativeSeries::locate(uint64_t instructions, uint64_t cycles) const {
  const auto after = std::ranges::lower_bound(moments_.begin() + 1, moments_.end() - 1,
                                              instructions, {}, &Moment::instructions);
  const auto stretch = static_cast<size_t>(after - moments_.begin() - 1);
  const Moment& from = moments_[stretch];
  const Moment& to = moments_[stretch + 1];
  if (instructions >= to.instructions) return {stretch, 1, instructions};
  const double share =
      to.cycles != from.cycles
          ? real(gain(from.cycles, cycles)) / real(to.cycles - from.cycles)
          : real(instructions - from.instructions) / real(to.instructions - from.instructions);
  return {stretch, std::min(share, 1.0), instructions};
}

NativeSeries::Position NativeSeries::reach(size_t reading, uint64_t count,
                                           uint64_t instructions) const {
  const Cumulative& series = settled_[reading];
  const auto stretch = static_cast<size_t>(
      std::lower_bound(series.begin() + 1, series.end() - 1, count) - series.begin() - 1);
  const uint64_t width = std::max<uint64_t>(series[stretch + 1] - series[stretch], 1);
  return {stretch, std::min(real(gain(series[stretch], count)) / real(width), 1.0), instructions};
}

uint64_t NativeSeries::at(const Position& position, size_t reading) const {
  return value_at(settled_[reading], position);
}

uint64_t NativeSeries::distance_to_landmark(const Position& position) const {
  const auto after = std::ranges::lower_bound(placed_, position.instructions);
  const uint64_t ahead = after != placed_.end() ? *after - position.instructions : 0;
  return after != placed_.begin() ? std::min(ahead, position.instructions - after[-1]) : ahead;
}

// A delay that only the native pass had may lie on either side of a position inside its stretch.
uint64_t NativeSeries::unplaced_cycles(const Position& position) const {
  if (position.share == 0 || position.share == 1) return 0;
  const size_t at = position.stretch;
  const Cumulative& cycles = settled_[kCyclesReading];
  return gain(3 * cycles_between(moments_[at], moments_[at + 1]) + kPreemptionError,
              cycles[at + 1] - cycles[at]);
}

Doubt NativeSeries::doubt_between(const Position& from, const Position& to) const {
  const size_t first = std::min(from.stretch + (from.share == 1 ? 1 : 0), to.stretch);
  if (differing_[to.stretch + 1] != differing_[first]) return Doubt::kRunsDiffer;
  const uint64_t far = kFarInRows * gain(from.instructions, to.instructions);
  if (std::max(distance_to_landmark(from), distance_to_landmark(to)) > far) {
    return Doubt::kFarFromLandmarks;
  }
  const uint64_t doubtful = gain(value_at(doubtful_cycles_, from), value_at(doubtful_cycles_, to)) +
                            unplaced_cycles(from) + unplaced_cycles(to);
  const uint64_t cycles = gain(at(from, kCyclesReading), at(to, kCyclesReading));
  return doubtful * kTolerableDoubt > cycles ? Doubt::kDisturbed : Doubt::kNone;
}

uint64_t NativeSeries::differing_instructions() const {
  uint64_t sum = 0;
  for (size_t at = 0; at + 1 < moments_.size(); ++at) {
    if (differing_[at + 1] != differing_[at])
      sum += moments_[at + 1].instructions - moments_[at].instructions;
  }
  return sum;
}

}  // namespace perfslice

#include "engine/perf/pilot.h"

#include <algorithm>
#include <utility>

#include "engine/perf/group_sum.h"

namespace perfslice {
namespace {

using Kind = TraceEvent::Kind;

// Steps that do not advance the clock: a rep string traps at each of maybe millions of iterations.
constexpr uint64_t kMostStepsOnTheSpot = 2000;

}  // namespace

CounterGroup open_trigger(const Job& job, const EventGroup& event, pid_t tid, uint64_t period,
                          bool enable_on_exec) {
  CounterGroup trigger(job, event, {.period = period, .enable_on_exec = enable_on_exec}, {tid});
  stop_on_overflow(trigger.leader(), tid);
  return trigger;
}

Approach::Approach(const Job& job, Calibration& calibration)
    : job_(job),
      calibration_(calibration),
      boundaries_(job.layout.clock.period, job.layout.clock.jitter, job.layout.clock.seed),
      counts_(job.layout.columns.size()),
      stepping_(is_near()) {}

bool Approach::on_stop(Kind kind, const Read& read, const Emit& emit) {
  if (kind == Kind::kOverflow) ++overflows_;
  if (kind == Kind::kStepped) ++steps_;
  if (kind == Kind::kExiting) stepping_ = false;
  if (kind != Kind::kOverflow && !stepping_) return false;

  const uint64_t before = counts_[0];
  Snapshot now = corrected(read());
  const uint64_t position = counts_[0];
  steps_on_the_spot_ = position == before && stepping_ ? steps_on_the_spot_ + 1 : 0;
  const bool arrived = position >= boundaries_.next();
  if (arrived) {
    if (!stepping_ && position > boundaries_.next()) widen_margin(position - boundaries_.next());
    if (is_late()) now.notes |= kNoteLate;
    emit(now);
    notes_ = 0;
    boundaries_.advance_past(position);
  }
  const bool steps = is_near() && steps_on_the_spot_ < kMostStepsOnTheSpot;
  return std::exchange(stepping_, steps) != steps || !steps;
}

uint64_t Approach::trigger_period() const {
  const uint64_t distance = boundaries_.next() - counts_[0];
  // While stepping, the trigger only catches a thread that escapes, as through an interrupted call.
  if (stepping_) return 4 * (distance + kShortestTriggerPeriod);
  const uint64_t free_run = distance - std::min(distance, calibration_.margin);
  // The thread may use up the period of each kind of core in turn, so they share the distance.
  const uint64_t kinds = std::max<size_t>(calibration_.trigger.size(), 1);
  const auto share = static_cast<uint64_t>(static_cast<long double>(free_run) *
                                           calibration_.trigger_scale / kinds);
  // Each stop then halves the distance, and a random boundary is not worth many.
  constexpr uint64_t kCloseEnough = 64;
  const uint64_t least = kinds > 1 && !job_.exact ? job_.layout.clock.jitter / kCloseEnough : 0;
  return std::max({share, least, calibration_.shortest_period});
}

void Approach::widen_margin(uint64_t overshoot) {
  // An overflow that came a timer tick late is no guide to the next.
  constexpr uint64_t kWidest = 500'000;
  const Clock& clock = job_.layout.clock;
  uint64_t& margin = calibration_.margin;
  if (margin != 0)
    raise_to(margin,
             std::min({2 * (margin + overshoot), (clock.period - clock.jitter) / 2, kWidest}));
}

Snapshot Approach::finish(const Snapshot& last) {
  Snapshot result = corrected(last);
  if (is_late()) result.notes |= kNoteLate;
  return result;
}

bool Approach::is_near() const {
  return calibration_.margin != 0 && boundaries_.next() - counts_[0] <= calibration_.most_steps();
}

bool Approach::is_late() const {
  return counts_[0] > boundaries_.next() + (job_.exact ? 0 : job_.layout.clock.period / 2);
}

Snapshot Approach::corrected(const Snapshot& raw) {
  for (size_t column = 0; column < counts_.size(); ++column) {
    const uint64_t excess =
        steps_ * calibration_.step_excess[column] + overflows_ * calibration_.stop_excess[column];
    raise_to(counts_[column], raw.counts[column] - std::min(raw.counts[column], excess));
  }
  notes_ |= raw.notes;
  return {counts_, notes_, raw.time};
}

Pilot::Pilot(const Job& job, Calibration& calibration, pid_t tid, bool enable_on_exec)
    : approach_(job, calibration) {
  for (const EventGroup& event : calibration.trigger) {
    triggers_.push_back(open_trigger(job, event, tid, approach_.trigger_period(), enable_on_exec));
  }
}

void Pilot::enable(bool on) const {
  for (const CounterGroup& trigger : triggers_) trigger.enable(on);
}

bool Pilot::on_stop(Kind kind, const Approach::Read& read, const Approach::Emit& emit) {
  if (approach_.on_stop(kind, read, emit)) {
    for (const CounterGroup& trigger : triggers_)
      set_perf_period(trigger.leader(), approach_.trigger_period());
  }
  return approach_.stepping();
}

}  // namespace perfslice

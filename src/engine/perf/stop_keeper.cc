#include "engine/perf/stop_keeper.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/job.h"
#include "os/tracee.h"

namespace perfslice {

Sentry::Sentry(StopPlan& plan, pid_t tid, bool on, Start start)
    : plan_(plan),
      pilot_(plan.job, plan.calibration, tid, on && start == Start::kAtExec),
      next_(plan.job.layout.clock.period) {
  counter_.open(plan.job, plan.counter(), 0, {.enable_on_exec = on && start == Start::kAtExec},
                {tid});
  if (on && start == Start::kNow) enable(true);
}

// The counter is enabled first and disabled last, so that it has reached the target when the
// trigger overflows.
void Sentry::enable(bool on) const {
  if (on) counter_.enable(true);
  pilot_.enable(on);
  if (!on) counter_.enable(false);
}

Pace Sentry::on_stop(const TraceEvent& event) {
  const bool stepping = pilot_.on_stop(
      event.kind,
      [&] {
        raise_to(count_, counter_.read_sum(plan_.job, plan_.counter()).counts()[0]);
        return Snapshot{{&count_, 1}};
      },
      [&](const Snapshot& arrival) {
        const uint64_t period = plan_.job.layout.clock.period;
        overshoot_ = arrival.counts[0] - next_;
        next_ = (arrival.counts[0] / period + 1) * period;
      });
  return stepping ? Pace::kStep : overshoot_ ? Pace::kToSystemCall : Pace::kFree;
}

std::optional<uint64_t> Sentry::take_arrival(const TraceEvent& event) {
  using Stop = TraceEvent::Kind;
  if (!overshoot_ || event.kind == Stop::kCloning || event.kind == Stop::kExec ||
      event.kind == Stop::kExiting) {
    return std::nullopt;
  }
  const auto position = tracee::position(event.tid);
  if (!position || position->entering_call) return std::nullopt;
  return std::exchange(overshoot_, std::nullopt);
}

void StopKeeper::begin_command(pid_t pid) {
  command_ = pid;
  if (run_.alarm) alarm_.emplace(*run_.alarm, pid, run_.on, Start::kAtExec);
  if (run_.limit) limits_.try_emplace(pid, *run_.limit, pid, run_.on, Start::kAtExec);
}

void StopKeeper::begin(pid_t tid) {
  try {
    if (run_.limit) limits_.try_emplace(tid, *run_.limit, tid, run_.on, Start::kNow);
  } catch (const Error& error) {
    if (error.error_number() == ESRCH) return;
    run_.out.notice(std::string("a thread ran without the limit: ") + error.what());
  }
}

void StopKeeper::end(pid_t tid) {
  limits_.erase(tid);
  if (tid == command_) alarm_.reset();
}

void StopKeeper::switched() const {
  if (alarm_) alarm_->enable(run_.on);
  for (const auto& [tid, sentry] : limits_) sentry.enable(run_.on);
}

Pace StopKeeper::on_stop(const TraceEvent& event) {
  const Pace for_limit = keep_limit(event);
  return for_limit == Pace::kHold ? for_limit : std::max(for_limit, keep_alarm(event));
}

Pace StopKeeper::keep_limit(const TraceEvent& event) {
  const auto found = limits_.find(event.tid);
  if (found == limits_.end()) return Pace::kFree;
  const Pace pace = found->second.on_stop(event);
  const auto overshoot = found->second.take_arrival(event);
  if (!overshoot) return pace;
  limit_overshoot_ = *overshoot;
  run_.halt = Halt::kLimited;
  return Pace::kHold;
}

Pace StopKeeper::keep_alarm(const TraceEvent& event) {
  if (event.tid != command_ || !alarm_) return Pace::kFree;
  const Alarm& alarm = *run_.job.alarm;
  const Pace for_count = alarm_->on_stop(event);
  const bool was_in_handler = handler_.inside();
  const Pace for_handler = follow_handler(event);
  // The sigreturn is the handler's last instruction.
  if (for_handler != Pace::kFree ||
      (was_in_handler && event.kind == TraceEvent::Kind::kSystemCall)) {
    alarm_->drop_arrival();
  }
  const auto overshoot = alarm_->take_arrival(event);
  if (!overshoot) return std::max(for_count, for_handler);

  alarm_reached_ = true;
  raise_to(worst_alarm_overshoot_, *overshoot);
  if (alarm.signal == SIGSTOP) {
    if (run_.halt == Halt::kNone) run_.halt = Halt::kLeftStopped;
    return Pace::kHold;
  }
  tracee::send_signal(command_, command_, alarm.signal);
  raised_ = true;
  if (alarm.repeats) return for_count;
  alarm_.reset();
  return Pace::kFree;
}

// Tracks the thread from the delivery of our signal to the end of its handler, if any.
Pace StopKeeper::follow_handler(const TraceEvent& event) {
  if (event.kind == TraceEvent::Kind::kExec) handler_ = {};
  const bool delivering = event.signal == run_.job.alarm->signal && std::exchange(raised_, false);
  if (!delivering && !stack_at_signal_ && !handler_.inside()) return Pace::kFree;
  const auto now = tracee::position(event.tid);
  if (!now) return Pace::kFree;
  if (delivering) {
    stack_at_signal_ = now->stack;
    return Pace::kStep;
  }
  if (const auto before = std::exchange(stack_at_signal_, std::nullopt)) {
    if (now->stack != *before) handler_.enter(now->stack);
  }
  handler_.observe(now->stack, now->entering_sigreturn);
  return handler_.inside() ? Pace::kToSystemCall : Pace::kFree;
}

void StopKeeper::explain() const {
  if (run_.alarm && !alarm_reached_) run_.out.notice(missed_alarm_notice(run_.job));
  if (run_.alarm)
    explain("the signal", *run_.alarm, worst_alarm_overshoot_, run_.job.alarm->repeats);
  if (run_.limit) explain("the limit", *run_.limit, limit_overshoot_, false);
}

void StopKeeper::explain(const char* what, const StopPlan& plan, uint64_t overshoot,
                         bool of_many) const {
  const Column& column = plan.job.layout.columns[0];
  if (overshoot != 0) {
    run_.out.notice(fmt::format("{} came {}{}{} {} late", what, of_many ? "up to " : "", overshoot,
                                column.unit == Unit::kNanoseconds ? " ns of" : "", column.name));
  }
  if (const uint64_t excess = plan.calibration.step_excess[0]) {
    run_.out.notice(fmt::format("stepping towards {} adds up to {} to the count of {} each time",
                                what, excess * plan.calibration.most_steps(), column.name));
  }
}

}  // namespace perfslice

#include <optional>

#include "core/schedule.h"
#include "engine/perf/counter_group.h"
#include "engine/perf/perf_source.h"
#include "engine/perf/readings.h"
#include "os/child.h"

namespace perfslice {
namespace {

class InheritedSource final : public Source {
 public:
  explicit InheritedSource(const Job& job) : job_(job), readings_(job.columns.size()) {}

  int32_t start() override {
    child_.emplace(Launch{.program = job_.program});
    using Inherit = GroupOptions::Inherit;
    const GroupOptions options{.inherit = job_.inherit ? Inherit::kEverything : Inherit::kThreads,
                               .enable_on_exec = job_.delay_ns == 0};
    group_.emplace(job_.columns, options, child_->pid());
    child_->exec();
    return child_->pid();
  }

  Outcome run(Sink& sink) override {
    Batch batch(job_.columns.size());
    batch.thread() = {child_->pid(), child_->pid()};
    Schedule schedule(job_);
    while (!child_->wait_for(schedule.wait_ns(child_->elapsed_ns()))) {
      const uint64_t now_ns = child_->elapsed_ns();
      if (schedule.take_start(now_ns)) group_->enable();
      if (const auto time_ns = schedule.take_tick(now_ns)) {
        batch.clear();
        batch.append(readings_.take(group_->read()));
        sink.snapshots(batch);
        sink.tick(*time_ns);
        sink.idle();
      }
    }

    Outcome outcome{child_->wait(), child_->notices()};
    const Snapshot last = readings_.take(group_->read());
    // Zeros from counters that never came on would look like a program that did nothing. After a
    // delay, that is just what it may be.
    const bool counted = job_.delay_ns != 0 ? schedule.counting() : last.time.enabled_ns != 0;
    if (counted) sink.thread_ended(batch.thread(), last);
    return outcome;
  }

 private:
  const Job job_;
  std::optional<Child> child_;
  std::optional<CounterGroup> group_;
  ScaledReadings readings_;
};

}  // namespace

std::unique_ptr<Source> make_inherited_source(const Job& job) {
  return std::make_unique<InheritedSource>(job);
}

}  // namespace perfslice

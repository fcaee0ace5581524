#include <cerrno>
#include <deque>
#include <list>

#include "core/error.h"
#include "engine/perf/ring.h"
#include "engine/perf/thread_table.h"
#include "engine/perf/untraced.h"
#include "os/cpu.h"
#include "os/proc.h"

namespace perfslice {
namespace {

class ReportedBirths final : public Observer {
 public:
  ReportedBirths(Run& run, const std::vector<Thread>& threads, Start start, std::string reason)
      : run_(run),
        pid_(threads.at(0).pid),
        reason_(std::move(reason)),
        remainder_(run.job.layout.columns.size()),
        table_(run, {.totals = !run.plan.fits_twice,
                     .on_end = [this](const Snapshot& last) { remainder_.attribute(last); }}) {
    const std::vector<int32_t> cpus = online_cpus();
    for (const Thread& thread : threads) {
      try {
        for (const int32_t cpu : cpus) listen({thread.tid, cpu});
        // Opened before the totals, so that the clock gets the CPU's fixed counter.
        table_.add(thread, start);
        if (run.plan.fits_twice)
          totals_.emplace_back(run, Counters::Options{{thread.tid}, run.inherit(), start});
      } catch (const Error& error) {
        if (error.error_number() != ESRCH) throw;
      }
    }
  }

  void switched() override {
    table_.switched();
    for (const Counters& each : totals_) each.switched();
  }

  void gather() override {
    rings_.deliver([&](int32_t /*cpu*/, const ThreadRecord& record) { handle(record); });
    table_.deliver_all();
  }

  void rescue() override {
    rings_.collect();
    table_.rescue();
  }

  void report() override { table_.report(); }
  void mark(const Thread& thread, const Mark& mark) override { table_.mark(thread, mark); }
  bool idle() const override { return table_.empty(); }

  void finish() override {
    gather();
    table_.end_all();
    if (!run_.ever_on) return;
    const Thread others = unknown_threads(pid_);
    std::vector<uint64_t> counts(run_.job.layout.columns.size());
    Snapshot total{counts};
    for (Counters& each : totals_) {
      const Snapshot part = each.read(true);
      for (size_t column = 0; column < counts.size(); ++column)
        counts[column] += part.counts[column];
      total.notes |= part.notes;
      total.time.running_ns += part.time.running_ns;
    }
    if (missed_starts_ && totals_.empty()) total.notes |= kNoteLost;
    if (missed_starts_ || run_.out.throttled()) run_.out.end(others, remainder_.of(total));
    const std::string line =
        "without ptrace (" + reason_ + "), a new thread's rows begin a moment after it does; " +
        (totals_.empty() ? "with no counters to spare, the totals lack what it did before"
                         : "what it did before is in the row of tid 0");
    missed_starts_&& totals_.empty() ? run_.out.omission(line) : run_.out.notice(line);
  }

 private:
  void listen(Place place) {
    const EventGroup nothing{
        .events = {{PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY, false, true, true}}};
    const CounterGroup& listener = listeners_.emplace_back(
        run_.job, nothing, GroupOptions{.inherit = run_.inherit(), .follows_threads = true}, place);
    rings_.add(place.cpu, listener.leader(), 8, run_.wakeups);
    listener.enable(true);
  }

  void handle(const ThreadRecord& record) {
    const uint32_t type = record.record.type;
    if (type == PERF_RECORD_EXIT) table_.end(record.tid);
    if (type == PERF_RECORD_COMM) {
      if (ThreadTable::Entry* entry = table_.find(record.tid))
        entry->thread.name = parse_name(record);
    }
    missed_starts_ |= type == PERF_RECORD_LOST;
    if (type != PERF_RECORD_FORK || (record.pid != record.parent_pid && !run_.job.inherit)) return;
    missed_starts_ = true;
    if (!table_.regions_around(record.parent_tid).empty()) table_.miss_worker();
    if (table_.find(record.tid) != nullptr) return;
    table_.add_or_note({record.pid, record.tid, thread_name(record.tid).value_or("")});
  }

  Run& run_;
  const int32_t pid_;
  const std::string reason_;
  std::deque<CounterGroup> listeners_;
  CpuRings rings_;
  std::list<Counters> totals_;
  Remainder remainder_;
  ThreadTable table_;
  bool missed_starts_ = false;
};

}  // namespace

std::unique_ptr<Observer> observe_reported_births(Run& run, const std::vector<Thread>& threads,
                                                  Start start, const std::string& reason) {
  return std::make_unique<ReportedBirths>(run, threads, start, reason);
}

std::unique_ptr<Observer> observe_untraced(Run& run, const std::vector<Thread>& threads,
                                           Start start, const std::string& reason) {
  // Inherited samples are only for a command: threads that already exist can each have exact rows.
  const bool is_new = run.job.target.kind == Target::Kind::kCommand;
  try {
    if (is_new && run.has_event_clock() && run.plan.groups.size() == 1 &&
        std::ranges::none_of(run.plan.groups[0], leader_if_inherited)) {
      return observe_inherited_samples(run, threads[0], start, reason);
    }
  } catch (const Error& error) {
    if (error.error_number() != EINVAL) throw;
  }
  return observe_reported_births(run, threads, start, reason);
}

}  // namespace perfslice

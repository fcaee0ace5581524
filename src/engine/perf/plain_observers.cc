// The observers that need not know when threads start.
#include <cerrno>
#include <list>
#include <map>

#include "core/error.h"
#include "engine/perf/thread_table.h"
#include "os/proc.h"

namespace perfslice {
namespace {

class SumObserver final : public Observer {
 public:
  SumObserver(Run& run, Thread all, const std::vector<Place>& places, Inherit inherit, Start start)
      : run_(run), all_(std::move(all)), waits_for_exec_(run.on && start == Start::kAtExec) {
    for (const Place place : places) {
      try {
        counters_.emplace_back(run, Counters::Options{place, inherit, start});
      } catch (const Error& error) {
        if (error.error_number() != ESRCH) throw;
      }
    }
  }

  void switched() override {
    for (const Counters& each : counters_) each.switched();
  }

  void report() override {
    run_.out.add(all_, sum([](Counters& each) { return each.read(); }));
  }

  // The mark gets no counts, since the sum does not give a thread's own.
  void mark(const Thread& thread, const Mark& mark) override {
    std::optional<pid_t> pid = thread.pid;
    while (run_.job.inherit && pid.value_or(0) != 0 && pid != all_.pid) pid = parent_of(*pid);
    if (pid != all_.pid) return;
    if (thread.tid != all_.tid) markers_[thread.tid] = thread;
    run_.out.mark(thread, mark);
  }

  void finish() override {
    const std::vector<uint64_t> nothing(run_.job.layout.columns.size());
    for (const auto& [tid, thread] : markers_) run_.out.end(thread, {nothing});
    const Snapshot last = sum([&](Counters& each) { return each.finish(all_); });
    // Zeros from counters that never came on would look like a program that did nothing.
    if (run_.ever_on && (last.time.enabled_ns != 0 || !waits_for_exec_)) run_.out.end(all_, last);
  }

 private:
  Snapshot sum(const std::function<Snapshot(Counters&)>& read) {
    counts_.assign(run_.job.layout.columns.size(), 0);
    Snapshot total{counts_};
    for (Counters& each : counters_) {
      const Snapshot part = read(each);
      for (size_t column = 0; column < counts_.size(); ++column)
        counts_[column] += part.counts[column];
      total.notes |= part.notes;
      total.time.enabled_ns += part.time.enabled_ns;
      total.time.running_ns += part.time.running_ns;
    }
    return total;
  }

  Run& run_;
  const Thread all_;
  const bool waits_for_exec_;
  std::list<Counters> counters_;
  std::vector<uint64_t> counts_;
  std::map<int32_t, Thread> markers_;  // Other threads that made marks, and so must be ended.
};

class EachObserver final : public Observer {
 public:
  EachObserver(Run& run, const std::vector<Thread>& threads) : table_(run, {}), threads_(threads) {
    for (const Thread& thread : threads) table_.add(thread);
  }

  void switched() override { table_.switched(); }
  void rescue() override { table_.rescue(); }
  void report() override { table_.report(); }
  void finish() override { table_.end_all(); }

  void gather() override {
    table_.deliver_all();
    for (const Thread& thread : threads_) {
      if (thread.cpu < 0 && !is_alive(thread.tid)) table_.end(thread.tid);
    }
  }

 private:
  ThreadTable table_;
  const std::vector<Thread> threads_;
};

}  // namespace

std::unique_ptr<Observer> observe_sum(Run& run, const Thread& all, const std::vector<Place>& places,
                                      Inherit inherit, Start start) {
  return std::make_unique<SumObserver>(run, all, places, inherit, start);
}

std::unique_ptr<Observer> observe_each(Run& run, const std::vector<Thread>& threads) {
  return std::make_unique<EachObserver>(run, threads);
}

}  // namespace perfslice

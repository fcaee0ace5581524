#include <algorithm>
#include <deque>
#include <map>

#include "engine/perf/counters.h"
#include "engine/perf/ring.h"
#include "engine/perf/untraced.h"
#include "os/clock.h"
#include "os/cpu.h"

namespace perfslice {
namespace {

// How long to wait after a thread's EXIT record for the READ records with its final counts.
constexpr uint64_t kAfterEndNs = 50'000'000;

class InheritedSamples final : public Observer {
 public:
  InheritedSamples(Run& run, const Thread& first, Start start, std::string reason)
      : run_(run),
        first_(first),
        reason_(std::move(reason)),
        remainder_(run.job.layout.columns.size()) {
    GroupOptions options = sampling_options(run.job);
    options.inherit = run.inherit();
    options.enable_on_exec = run.on && start == Start::kAtExec;
    options.follows_threads = true;
    for (const int32_t cpu : online_cpus()) {
      for (const EventGroup& group : run.plan.groups[0]) {
        if (!counts_on(group, cpu)) continue;
        variant_of_[cpu] = by_cpu_[0].size();
        by_cpu_[0].push_back(group);
        groups_.emplace_back(run.job, group, options, Place{first.tid, cpu});
        rings_.add(cpu, groups_.back().leader(), 128, run.wakeups);
        if (group.events.size() > 1)
          share_perf_ring(groups_.back().last_member(), groups_.back().leader());
      }
    }
    totals_.open(run.job, run.plan.totals, 0,
                 {.inherit = options.inherit, .enable_on_exec = options.enable_on_exec},
                 {first.tid});
    life_of(first.pid, first.tid).thread = first;
    if (run.on && start == Start::kNow) switched();
  }

  void switched() override {
    totals_.enable(run_.on);
    for (const CounterGroup& group : groups_) group.enable(run_.on);
  }

  void rescue() override { rings_.collect(); }

  void gather() override {
    const uint64_t now_ns = monotonic_ns();
    rings_.deliver([&](int32_t cpu, const ThreadRecord& record) { handle(cpu, record); });
    for (; !endings_.empty() && endings_.front().first + kAfterEndNs < now_ns;
         endings_.pop_front()) {
      const auto found = lives_.find(endings_.front().second);
      if (found != lives_.end() && found->second.ended) end(found->first);
    }
    run_.out.flush();
  }

  // A thread's own counts are known only at its samples.
  void mark(const Thread& thread, const Mark& mark) override {
    const auto found = lives_.find(thread.tid);
    if (found == lives_.end()) return;
    run_.out.mark(found->second.thread, {mark.kind, mark.name, found->second.position});
  }

  bool idle() const override {
    return std::ranges::all_of(lives_, [](const auto& each) { return each.second.ended; });
  }

  void finish() override {
    gather();
    if (!run_.ever_on) return;
    // The first thread has the original counters, which write no READ record when it exits.
    auto first = lives_.extract(first_.tid);
    while (!lives_.empty()) end(lives_.begin()->first);
    std::vector<uint64_t> counts;
    Snapshot total = read_total(counts);
    if (first && all_attributed_ && !throttled_) {
      Life& life = first.mapped();
      total = remainder_.of(total);
      Snapshot last = life.readings.take_latest();
      for (size_t column = 0; column < counts.size(); ++column) {
        counts[column] = std::max(total.counts[column], last.counts[column]);
      }
      raise_to(last.time, total.time);
      run_.out.end(life.thread, {counts, total.notes | last.notes, last.time});
    } else {
      if (first) end(lives_.insert(std::move(first)).position->first);
      run_.out.end(unknown_threads(first_.pid), remainder_.of(total));
    }
    explain();
  }

 private:
  struct Life {
    Life(const Job& job, const std::vector<GroupVariants>& groups) : readings(job, groups) {}

    Thread thread;
    SampledReadings readings;
    size_t last_readings = 0;  // How many CPUs have sent its final counts.
    uint64_t position = 0;     // The clock's count at its latest row.
    bool ended = false;
  };

  Life& life_of(int32_t pid, int32_t tid) {
    Life& life = lives_.try_emplace(tid, run_.job, by_cpu_).first->second;
    life.thread.pid = pid;
    life.thread.tid = tid;
    return life;
  }

  void handle(int32_t cpu, const ThreadRecord& record) {
    const GroupIndex index{0, variant_of_[cpu]};
    const uint32_t type = record.record.type;
    if (type == PERF_RECORD_FORK) return begin(record);
    if (type == PERF_RECORD_LOST) return mark_loss(index, record.record);
    if (const auto mapping = parse_mapping(record.record)) return run_.out.mapped(*mapping);
    throttled_ |= type == PERF_RECORD_THROTTLE;
    if (type != PERF_RECORD_SAMPLE && !lives_.contains(record.tid)) return;

    Life& life = life_of(record.pid, record.tid);
    if (type == PERF_RECORD_COMM) {
      life.thread.name = parse_name(record);
    } else if (type == PERF_RECORD_EXIT) {
      if (!std::exchange(life.ended, true) && record.tid != first_.tid) {
        endings_.emplace_back(record.time_ns, record.tid);
      }
    } else if (type == PERF_RECORD_READ) {
      const auto last = parse_sample(record.record.body, by_cpu_[0][index.variant].events.size());
      if (last) life.readings.update(index, last->values);
      life.last_readings += last ? 1 : 0;
    } else {
      life.readings.take(index, record.record, [&](const Snapshot& row) {
        life.position = row.counts[0];
        run_.out.add(life.thread, row);
      });
    }
  }

  void begin(const ThreadRecord& birth) {
    const bool is_process = birth.pid != birth.parent_pid;
    if (is_process && !run_.job.inherit) return;
    if (lives_.contains(birth.tid)) end(birth.tid);
    const auto parent = lives_.find(birth.parent_tid);
    life_of(birth.pid, birth.tid).thread.name =
        parent != lives_.end() ? parent->second.thread.name : "";
    if (is_process && run_.job.addresses) run_.out.copy_mappings(birth.parent_pid, birth.pid);
  }

  // A LOST record does not say whose samples were lost, so every thread is marked.
  void mark_loss(GroupIndex index, const Record& record) {
    all_attributed_ = false;
    lost_ = true;
    for (auto& [tid, life] : lives_) life.readings.take(index, record, {});
  }

  void end(int32_t tid) {
    auto node = lives_.extract(tid);
    Life& life = node.mapped();
    all_attributed_ &= life.last_readings >= groups_.size();
    if (!run_.ever_on) return;
    const Snapshot last = life.readings.take_latest();
    remainder_.attribute(last);
    run_.out.end(life.thread, last);
  }

  Snapshot read_total(std::vector<uint64_t>& counts) {
    SampledReadings all(run_.job, by_cpu_);
    for (size_t variant = 0; variant < groups_.size(); ++variant)
      all.update({0, variant}, groups_[variant].read());
    if (throttled_) all.take({}, {PERF_RECORD_THROTTLE}, {});
    const GroupSum totals = totals_.read_sum(run_.job, run_.plan.totals);
    Snapshot total = all.take_last(&totals, lost_ || rings_.may_have_dropped(), {});
    counts.assign(total.counts.begin(), total.counts.end());
    total.counts = counts;
    return total;
  }

  void explain() {
    if (throttled_) run_.out.note_throttling(totals_survive_throttling(run_.plan));
    run_.out.notice(
        "without ptrace (" + reason_ +
        "), a thread has a clock on each CPU: a row may span a stay on another, and the "
        "last holds what is left on all" +
        (all_attributed_ && !throttled_
             ? ""
             : "; the row of tid 0 has what the kernel gave to no thread"));
  }

  Run& run_;
  const Thread first_;
  const std::string reason_;
  std::vector<GroupVariants> by_cpu_{1};
  std::map<int32_t, size_t> variant_of_;
  std::deque<CounterGroup> groups_;  // One for each variant.
  OpenGroups totals_;
  CpuRings rings_;
  std::map<int32_t, Life> lives_;
  std::deque<std::pair<uint64_t, int32_t>> endings_;  // The time and tid of each exit.
  Remainder remainder_;
  bool all_attributed_ = true;
  bool throttled_ = false;
  bool lost_ = false;
};

}  // namespace

std::unique_ptr<Observer> observe_inherited_samples(Run& run, const Thread& first, Start start,
                                                    const std::string& reason) {
  return std::make_unique<InheritedSamples>(run, first, start, reason);
}

}  // namespace perfslice

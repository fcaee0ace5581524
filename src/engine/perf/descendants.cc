#include "engine/perf/descendants.h"

#include <cerrno>

#include "core/error.h"
#include "os/cpu.h"
#include "os/proc.h"

namespace perfslice {

Descendants::Descendants(Run& run, const std::vector<Thread>& threads) : run_(run) {
  // Each listener takes a descriptor, and time to open while the counters are already running.
  constexpr size_t kMostListeners = 8192;
  constexpr size_t kRingPages = 16;
  const std::vector<int32_t> cpus = online_cpus();
  if (threads.size() * cpus.size() > kMostListeners) {
    throw Error("there are too many threads to watch on every CPU");
  }
  const EventGroup nothing{
      .events = {{PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY, false, true, true}}};
  const GroupOptions options{
      .inherit = Inherit::kEverything, .follows_threads = true, .follows_execs = true};
  for (const Thread& thread : threads) {
    roots_.insert(thread.pid);
    try {
      for (const int32_t cpu : cpus) {
        const CounterGroup& listener =
            listeners_.emplace_back(run.job, nothing, options, Place{thread.tid, cpu});
        rings_.add(cpu, listener.leader(), kRingPages, run.wakeups);
        listener.enable(true);
      }
    } catch (const Error& error) {
      if (error.error_number() != ESRCH) throw;
    }
  }
}

void Descendants::gather() {
  rings_.deliver([&](int32_t /*cpu*/, const ThreadRecord& record) { handle(record); });
}

// When the kernel drops the counters at an exec, it writes an EXIT record between the COMM record
// and the new program's first MMAP.
void Descendants::handle(const ThreadRecord& record) {
  const uint32_t type = record.record.type;
  if (type == PERF_RECORD_LOST) {
    lost_records_ = true;
    loading_.clear();
    return;
  }
  if (!run_.job.inherit && !roots_.contains(record.pid)) return;
  const auto loading = loading_.extract(record.tid);
  if (type == PERF_RECORD_EXIT) {
    living_.erase(record.tid);
    if (loading) dropped_.emplace_back(record.tid, loading.mapped());
    return;
  }
  living_[record.tid] = record.pid;
  if (type == PERF_RECORD_COMM && (record.record.misc & PERF_RECORD_MISC_COMM_EXEC) != 0) {
    loading_[record.tid] = parse_name(record);
  }
}

// Checks /proc too, since a thread that execs and takes its leader's tid leaves no EXIT record.
std::set<pid_t> Descendants::running() const {
  std::set<pid_t> pids;
  for (const auto& [tid, pid] : living_) {
    if (!pids.contains(pid) && is_alive(tid) && process_of(tid) == pid) pids.insert(pid);
  }
  return pids;
}

void Descendants::explain() {
  for (const auto& [tid, name] : dropped_) {
    if (!run_.privileged_execs.contains(tid)) run_.out.note_dropped(name);
  }
  if (!lost_records_) return;
  run_.out.notice(
      "some of the kernel's reports of new processes were lost, so a setuid child or a daemon "
      "may have gone unnoticed");
}

}  // namespace perfslice

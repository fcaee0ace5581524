#include "analysis/totals.h"

#include <algorithm>
#include <tuple>

namespace perfslice {

void Total::add(const Total& other) {
  for (size_t column = 0; column < counts.size(); ++column) counts[column] += other.counts[column];
  notes |= other.notes;
  time.enabled_ns += other.time.enabled_ns;
  time.running_ns += other.time.running_ns;
  reported |= other.reported;
}

void Total::clear() {
  std::fill(counts.begin(), counts.end(), 0);
  notes = 0;
  time = {};
}

Row Total::row(uint64_t wall_ns) const {
  return {.wall_ns = wall_ns,
          .time = time,
          .notes = notes,
          .counted = reported && (!never_ran(time) || !column_times.empty()),
          .counts = counts,
          .column_times = column_times.empty() ? nullptr : column_times.data()};
}

void sort_by_process(std::vector<Total>& threads) {
  const auto key = [](const Thread& thread) {
    return std::tuple(thread.pid, thread.tid != thread.pid, thread.tid, thread.cpu);
  };
  std::stable_sort(threads.begin(), threads.end(), [&](const Total& left, const Total& right) {
    return key(left.thread) < key(right.thread);
  });
}

std::vector<Total> sum_by_process(const std::vector<Total>& threads) {
  std::vector<Total> processes;
  for (const Total& total : threads) {
    if (!processes.empty() && processes.back().thread.pid == total.thread.pid) {
      processes.back().add(total);
    } else {
      processes.push_back(total);
      processes.back().thread.tid = kAllThreads;
    }
  }
  return processes;
}

}  // namespace perfslice

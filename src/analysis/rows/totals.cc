#include "analysis/rows/totals.h"

#include <algorithm>
#include <cmath>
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

void Repeats::Mean::add(uint64_t value) {
  const long double offset = static_cast<long double>(value) - mean_;
  size_ += 1;
  mean_ += offset / size_;
  squares_ += offset * (static_cast<long double>(value) - mean_);
}

uint64_t Repeats::Mean::rounded() const { return static_cast<uint64_t>(std::round(mean_)); }

double Repeats::Mean::spread_percent() const {
  if (size_ < 2 || mean_ <= 0) return 0;
  return static_cast<double>(100 * std::sqrt(squares_ / (size_ - 1) / size_) / mean_);
}

void Repeats::add(Totals totals, const Exit& exit) {
  ++runs_;
  const Total& overall = totals.overall;
  counts_.resize(overall.counts.size());
  for (size_t column = 0; column < counts_.size(); ++column) {
    counts_[column].add(overall.counts[column]);
  }
  notes_ |= overall.notes;
  ending_notes_ |= totals.ending_notes;
  always_counted_ &= overall.row(0).counted;
  enabled_.add(overall.time.enabled_ns);
  running_.add(overall.time.running_ns);
  wall_.add(totals.wall_ns);
  elapsed_.add(exit.elapsed_ns);
  user_.add(exit.user_ns);
  system_.add(exit.system_ns);
  last_ = std::move(totals);
}

Summary Repeats::summary() const {
  Summary summary{.runs = runs_,
                  .totals = last_,
                  .exit = {0, elapsed_.rounded(), user_.rounded(), system_.rounded()},
                  .elapsed_spread = elapsed_.spread_percent()};
  Total& overall = summary.totals.overall;
  for (size_t column = 0; column < counts_.size(); ++column) {
    overall.counts[column] = counts_[column].rounded();
    summary.spreads.push_back(counts_[column].spread_percent());
  }
  overall.notes = notes_;
  summary.totals.ending_notes = ending_notes_;
  // A run in which nothing was counted must not look like one that counted 0.
  overall.reported = always_counted_;
  overall.time = {enabled_.rounded(), running_.rounded()};
  summary.totals.wall_ns = wall_.rounded();
  return summary;
}

}  // namespace perfslice

#include "analysis/summary.h"

#include <cmath>

namespace perfslice {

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
  // A run that counted nothing must not pass for one that counted 0.
  overall.reported = always_counted_;
  overall.time = {enabled_.rounded(), running_.rounded()};
  summary.totals.wall_ns = wall_.rounded();
  return summary;
}

}  // namespace perfslice

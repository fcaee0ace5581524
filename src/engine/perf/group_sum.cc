#include "engine/perf/group_sum.h"

#include <cmath>

namespace perfslice {

GroupSum::GroupSum(const GroupVariants& variants, size_t columns)
    : variants_(&variants), latest_(variants.size()), counts_(columns) {
  for (const EventGroup& group : variants) {
    for (const size_t column : group.columns) columns_ |= uint64_t{1} << column;
  }
}

void GroupSum::update(size_t variant, const GroupValues& values) {
  const std::vector<size_t>& columns = (*variants_)[variant].columns;
  Latest& latest = latest_[variant];
  latest.counts.resize(columns.size());
  for (size_t at = 0; at < columns.size(); ++at) {
    counts_[columns[at]] += raise_to(latest.counts[at], values.count(at));
  }
  raise_to(time_.enabled_ns, values.time().enabled_ns);
  time_.running_ns += raise_to(latest.running_ns, values.time().running_ns);
}

CounterTime GroupSum::time() const {
  // Variants are read one after another, so their times do not quite add up.
  const uint64_t slack_ns = has_variants() ? 50'000 + time_.enabled_ns / 100 : 0;
  if (time_.running_ns + slack_ns >= time_.enabled_ns) return {time_.running_ns, time_.running_ns};
  return time_;
}

bool Estimate::advance(std::span<const uint64_t> counts, uint64_t seen, uint64_t whole) {
  // Until the group has run, there is no rate, so the span is carried over to the next call.
  if (seen == 0 && whole != 0) return true;
  const uint64_t seen_step = raise_to(seen_basis_, seen);
  const uint64_t whole_step = raise_to(whole_basis_, whole);
  const bool as_it_is = seen_step == whole_step;
  for (size_t column = 0; column < counts.size(); ++column) {
    const uint64_t step = seen_step != 0 || as_it_is ? raise_to(seen_[column], counts[column]) : 0;
    if (seen_step != 0) rates_[column] = static_cast<double>(step) / static_cast<double>(seen_step);
    counts_[column] += as_it_is ? static_cast<long double>(step)
                                : rates_[column] * static_cast<long double>(whole_step);
  }
  return !as_it_is;
}

uint64_t Estimate::count(size_t column) const {
  return static_cast<uint64_t>(std::round(counts_[column]));
}

}  // namespace perfslice

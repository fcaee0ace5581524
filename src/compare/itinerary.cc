#include "compare/itinerary.h"

#include <algorithm>
#include <tuple>

#include "analysis/overview/bins.h"
#include "analysis/profile/profile_sum.h"
#include "core/text.h"
#include "symbols/function_names.h"

namespace perfslice {

// By name alone, since two builds may be in different files.
uint32_t FunctionKeys::of(const Function& function) {
  Key key = {without_clone_marks(function.name), base_name(function.file)};
  const auto [found, is_new] =
      numbers_.try_emplace(key.name + (key.name == kUnknownCode ? key.file : ""), keys_.size());
  if (is_new) keys_.push_back(std::move(key));
  return found->second;
}

void Itineraries::Leg::add(const Leg& later) {
  end = later.end;
  rows += later.rows;
  counts.resize(later.counts.size());
  add_counts(later.counts, counts);
  for (const auto& [function, more] : later.functions) {
    functions[function].resize(more.size());
    add_counts(more, functions[function]);
  }
}

void Itineraries::Itinerary::halve() {
  merge_pairs(legs);
  rows_per_leg *= 2;
}

Itineraries::Itinerary& Itineraries::itinerary_of(const Thread& thread) {
  const auto [found, is_new] = live_.try_emplace(key_of(thread), threads_.size());
  if (is_new) threads_.emplace_back().thread = thread;
  return threads_[found->second];
}

void Itineraries::rows(const RowBatch& batch) {
  if (ended_) return;
  Itinerary& own = itinerary_of(batch.thread);
  for (const Row& row : batch.rows) {
    if (own.legs.empty() || own.legs.back().rows == own.rows_per_leg) {
      if (own.legs.size() == kMostLegs) own.halve();
      own.legs.push_back({.counts = std::vector<uint64_t>(row.counts.size())});
    }
    Leg& leg = own.legs.back();
    leg.end = row.position;
    ++leg.rows;
    add_counts(row.counts, leg.counts);
    for (const auto& [function, counts] : divider_.of(row)) {
      if (function == &kPartialRows) continue;
      const auto [number, is_new] = numbers_.try_emplace(function);
      if (is_new) number->second = keys_.of(*function);
      add_counts(counts, leg.functions.try_emplace(number->second, counts.size()).first->second);
    }
  }
}

void Itineraries::marked(const Thread& thread, const Mark& mark) {
  if (ended_ || mark.name.empty() || mark.of_worker()) return;
  auto& marks = itinerary_of(thread).marks;
  if (marks.size() < kMostLegs && marks[mark.name].size() <= kMostLegs)
    marks[mark.name].push_back(mark.position);
}

void Itineraries::run_ended(const Totals& /*totals*/) {
  ended_ = true;
  std::erase_if(threads_, [](const Itinerary& each) { return each.legs.empty(); });
  std::ranges::stable_sort(threads_, {}, [](const Itinerary& each) {
    return std::tuple(each.thread.pid, each.thread.tid, each.thread.cpu);
  });
}

}  // namespace perfslice

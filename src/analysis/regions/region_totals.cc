#include "analysis/regions/region_totals.h"

#include <algorithm>

namespace perfslice {

size_t RegionTotals::index_of(const Mark& mark) {
  std::pair key(mark.kind == Mark::Kind::kPoint ? mark.kind : Mark::Kind::kBegin, mark.name);
  if (totals_.size() >= kMostNames && !indices_.contains(key)) key.second = kOtherNames;
  const auto [found, is_new] = indices_.try_emplace(key, totals_.size());
  if (is_new) totals_.push_back({key.second, mark.kind == Mark::Kind::kPoint});
  return found->second;
}

bool RegionTotals::in_range(const Mark& mark) const {
  const auto place_on = [&](const Amount& amount) {
    return amount.column && !mark.counts.empty() ? mark.counts[*amount.column] : mark.position;
  };
  if (query_.from && place_on(*query_.from) < query_.from->value) return false;
  return !query_.to || place_on(*query_.to) < query_.to->value ||
         ((mark.kind == Mark::Kind::kEnd || mark.kind == Mark::Kind::kLeave) &&
          place_on(*query_.to) == query_.to->value);
}

void RegionTotals::marked(const Thread& thread, const Mark& mark) {
  if (mark.kind == Mark::Kind::kPoint) {
    if (in_range(mark)) ++totals_[index_of(mark)].times;
    return;
  }
  Nest& nest = threads_[key_of(thread)];
  nest.pid = thread.pid;
  nest.tid = thread.tid;
  if (mark.kind == Mark::Kind::kEnd) {
    close(nest, mark);
  } else if (mark.kind == Mark::Kind::kBegin) {
    if (!nest.own.begin([&] { return open(mark); }) && in_range(mark)) ++too_deep_;
  } else if (mark.kind == Mark::Kind::kJoin) {
    if (nest.joined.size() < kMostNames) nest.joined.try_emplace(mark.name, open(mark));
  } else if (const auto left = nest.joined.extract(mark.name)) {
    add(left.mapped(), mark);
  }
}

RegionTotals::Open RegionTotals::open(const Mark& mark) {
  return in_range(mark) ? Open{index_of(mark), mark.counts, mark.position,
                               mark.counts.empty() ? 0 : mark.counts[key_]}
                        : Open{};
}

std::vector<uint64_t> RegionTotals::add(const Open& region, const Mark& end) {
  if (!region.total || !in_range(end)) return {};
  RegionTotal& total = totals_[*region.total];
  total.counted &= !region.counts.empty() && !end.counts.empty();
  if (!total.counted) return {};
  total.counts.resize(end.counts.size());
  std::vector<uint64_t> added(end.counts.size());
  for (size_t column = 0; column < added.size(); ++column) {
    added[column] = end.counts[column] - std::min(end.counts[column], region.counts[column]);
    total.counts[column] += added[column];
  }
  return added;
}

void RegionTotals::close(Nest& nest, const Mark& end) {
  const std::optional<Open> region = nest.own.end();
  if (!region || !region->total || !in_range(end)) return;
  ++totals_[*region->total].times;
  const std::vector<uint64_t> added = add(*region, end);
  if (!added.empty()) {
    RegionTotal& total = totals_[*region->total];
    const uint64_t took = end.counts[key_] - std::min(end.counts[key_], region->key_count);
    distributions_.try_emplace(*region->total, kExactRegions)
        .first->second.add(static_cast<double>(took));
    if (took >= total.maximum) total.slowest = {nest.pid, nest.tid, region->position, end.position};
    total.maximum = std::max(total.maximum, took);
  }
  // Add the inner region now and discount it from outer ones of the same name, since those may yet
  // end out of range.
  for (Open& outer : nest.own.all()) {
    if (outer.total != region->total || outer.counts.empty()) continue;
    for (size_t column = 0; column < added.size(); ++column) outer.counts[column] += added[column];
  }
}

void RegionTotals::close_all(Nest& nest, const Mark& end) {
  while (!nest.own.empty()) close(nest, end);
  for (const auto& [name, region] : nest.joined) add(region, end);
}

void RegionTotals::thread_ended(const Thread& thread, uint64_t position,
                                std::span<const uint64_t> counts) {
  const auto found = threads_.find(key_of(thread));
  if (found == threads_.end()) return;
  const Mark end{Mark::Kind::kEnd, "", position, {counts.begin(), counts.end()}};
  close_all(found->second, end);
  threads_.erase(found);
}

std::vector<RegionTotal> RegionTotals::finish(const std::vector<size_t>& order) {
  // Close the regions that were still open when the run was cut short.
  for (auto& [key, nest] : threads_) close_all(nest, {Mark::Kind::kEnd, "", UINT64_MAX});
  for (auto& [index, values] : distributions_) {
    totals_[index].median = static_cast<uint64_t>(values.percentile(50));
    totals_[index].p99 = static_cast<uint64_t>(values.percentile(99));
    totals_[index].percentiles_are_exact = values.exact();
  }
  std::erase_if(totals_, [](const RegionTotal& total) { return total.times == 0; });
  for (RegionTotal& total : totals_) {
    total.counted &= !total.counts.empty();
    const std::vector<uint64_t> recorded = total.counts;
    for (size_t column = 0; column < recorded.size(); ++column) {
      total.counts[column] = recorded[order[column]];
    }
  }
  return std::move(totals_);
}

}  // namespace perfslice

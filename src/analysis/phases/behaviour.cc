#include "analysis/phases/behaviour.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <span>
#include <unordered_map>

#include "core/column.h"

namespace perfslice {
namespace {

bool counts_time(const Column& column) {
  return column.unit == Unit::kNanoseconds || column.event.find("cycles") != std::string::npos;
}

// The factor by which a column's rate must change to make a new phase.
double telling_factor(const Column& column) {
  if (column.origin == Origin::kCounted) return 1.15;
  if (column.origin == Origin::kModelled) return column.event == "cycles" ? 1.15 : 1.4;
  // A busy SMT sibling nearly halves the speed of a steady program.
  return counts_time(column) ? 2.2 : 1.5;
}

// Per instruction, cycle or nanosecond: a rate at which the event costs next to nothing.
double negligible_rate(const Column& column) {
  if (counts_time(column)) return 0.05;
  const std::string& event = column.event;
  const bool is_costly = event.ends_with("-faults") || event == "context-switches" ||
                         event == "cpu-migrations" || event == "syscalls" ||
                         column.name.starts_with("call:");
  return is_costly ? 1e-5 : 1e-3;
}

// The share of rows that must move to other functions to make a new phase.
constexpr double kTellingShare = 0.4;
// Chance makes up a part of that share in coarse rows, and none in fine ones. So the bar falls to
// this as rows get finer, or they would hide phases that coarse ones show.
constexpr double kLeastTellingShare = 0.27;
// Exact boundaries may land on one instruction of a loop for a long time. So if this share of rows
// moves to other addresses in the same function, a rate must also move, by kSupportingGap.
constexpr double kTellingShareOfSites = 0.6;
constexpr double kSupportingGap = 0.35;

template <typename Key>
std::vector<uint8_t> buckets_by(const RowLog& log, Key key_of) {
  std::vector<uint64_t> keys(log.size());
  for (size_t entry = 0; entry < keys.size(); ++entry) keys[entry] = key_of(entry);
  return CodeShares::buckets_for(keys);
}

double square(double value) { return value * value; }

double median_of(std::vector<double> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

// A running median, which removes bursts of one or two and leaves steps where they are.
std::vector<double> without_bursts(const std::vector<double>& values) {
  std::vector<double> smooth;
  for (ptrdiff_t at = 0; at < std::ssize(values); ++at) {
    const ptrdiff_t reach = std::min({ptrdiff_t{2}, at, std::ssize(values) - 1 - at});
    smooth.push_back(median_of({values.begin() + at - reach, values.begin() + at + reach + 1}));
  }
  return smooth;
}

// Adds to each entry's odds the log-likelihood ratio of its class, after `boundary` versus before.
void add_evidence(std::span<const uint8_t> classes, size_t boundary, std::vector<double>& odds) {
  std::array<double, CodeShares::kBuckets> before{}, after{}, weights{};
  for (size_t at = 0; at < classes.size(); ++at) ++(at < boundary ? before : after)[classes[at]];
  const auto size = static_cast<double>(classes.size());
  const auto size_before = static_cast<double>(boundary);
  for (size_t each = 0; each < weights.size(); ++each) {
    const double prior = (before[each] + after[each] + 1) / size;
    weights[each] = std::log((after[each] + prior) / (size - size_before + 1)) -
                    std::log((before[each] + prior) / (size_before + 1));
  }
  for (size_t at = 0; at < classes.size(); ++at) odds[at] += weights[classes[at]];
}

}  // namespace

std::vector<uint8_t> CodeShares::buckets_for(std::span<const uint64_t> keys) {
  struct Use {
    size_t times = 0;
    uint8_t bucket = 0;
  };
  std::unordered_map<uint64_t, Use> uses;
  std::vector<Use*> ranked;
  for (const uint64_t key : keys) {
    Use& use = uses[key];
    if (use.times++ == 0) ranked.push_back(&use);
  }
  std::ranges::stable_sort(ranked, std::greater(), &Use::times);
  for (size_t rank = 0; rank < ranked.size(); ++rank) ranked[rank]->bucket = rank % kBuckets;
  std::vector<uint8_t> buckets;
  for (const uint64_t key : keys) buckets.push_back(uses[key].bucket);
  return buckets;
}

CodeShares::CodeShares(std::span<const uint8_t> buckets)
    : samples_(1), rows_(static_cast<double>(buckets.size())) {
  for (const uint8_t bucket : buckets) sums_[bucket] += 1 / rows_;
  for (const double share : sums_) squares_ += square(share);
}

void CodeShares::add(const CodeShares& other) {
  for (size_t bucket = 0; bucket < kBuckets; ++bucket) sums_[bucket] += other.sums_[bucket];
  samples_ += other.samples_;
  rows_ += other.rows_;
  squares_ += other.squares_;
}

double CodeShares::moved(const CodeShares& other) const {
  double sum = 0;
  for (size_t bucket = 0; bucket < kBuckets; ++bucket) sum += std::abs(change_in(bucket, other));
  return sum / 2;
}

double CodeShares::moved_by_chance(const CodeShares& other) const {
  double sum = 0;
  for (size_t bucket = 0; bucket < kBuckets; ++bucket) {
    const double share = (sums_[bucket] + other.sums_[bucket]) / (samples_ + other.samples_);
    sum += std::sqrt(std::max(share * (1 - share), 0.0));
  }
  return sum * std::sqrt(1 / rows_ + 1 / other.rows_) / 2;
}

double CodeShares::squared_distance(const CodeShares& other) const {
  double sum = 0;
  for (size_t bucket = 0; bucket < kBuckets; ++bucket) sum += std::pow(change_in(bucket, other), 2);
  return sum;
}

// How many independent rows would give shares that scatter as little as these blocks' do.
double CodeShares::worth_of_a_block() const {
  constexpr double kMostWorth = 8;
  constexpr double kFewestBlocks = 8;
  if (samples_ < kFewestBlocks) return 1;
  double mean_squares = 0;
  for (const double sum : sums_) mean_squares += square(sum / samples_);
  const double scatter = (squares_ - samples_ * mean_squares) / (samples_ - 1);
  return std::clamp((1 - mean_squares) / std::max(scatter, 1e-9), 1.0,
                    std::min(kMostWorth, rows_ / samples_));
}

double CodeShares::evidence_of_change(const CodeShares& other) const {
  constexpr double kAllowance = 1.5;
  const double worth = std::min(worth_of_a_block(), other.worth_of_a_block());
  const auto evidence = [&](double here, double there) {
    const double overall = (here + there) / (samples_ + other.samples_);
    const auto term = [&](double seen, double samples) {
      return seen > 0 ? 2 * seen * std::log(seen / samples / overall) : 0;
    };
    return worth * (term(here, samples_) + term(there, other.samples_));
  };
  double sum = 0;
  double rare_here = 0;
  double rare_there = 0;
  for (size_t bucket = 0; bucket < kBuckets; ++bucket) {
    if (worth * (sums_[bucket] + other.sums_[bucket]) < 2) {
      rare_here += sums_[bucket];
      rare_there += other.sums_[bucket];
    } else {
      sum += evidence(sums_[bucket], other.sums_[bucket]) - kAllowance;
    }
  }
  return rare_here + rare_there > 0 ? sum + evidence(rare_here, rare_there) : sum + kAllowance;
}

Rate::Rate(const Layout& layout, Part numerator, Part denominator)
    : numerator_(numerator), denominator_(denominator) {
  const Column wall_time{.unit = Unit::kNanoseconds};
  const Column& above = layout.columns[*numerator];
  const Column& below = denominator ? layout.columns[*denominator] : wall_time;
  const auto is_real_time = [](const Column& column) {
    return counts_time(column) && column.origin != Origin::kModelled;
  };
  is_timing_ = is_real_time(above) || is_real_time(below);
  negligible_ = above.event == "instructions" ? 0.05 : negligible_rate(above);
  log_step_ = std::log(std::max(telling_factor(above), telling_factor(below)));
}

std::vector<Rate> Rate::all_of(const Layout& layout) {
  const std::vector<Column>& columns = layout.columns;
  const bool by_event = layout.clock.kind == Clock::Kind::kEvent;
  Part base = by_event ? Part(0) : std::nullopt;
  const auto instructions = std::ranges::find(columns, "instructions", &Column::event);
  if (instructions != columns.end()) base = static_cast<size_t>(instructions - columns.begin());

  std::vector<Rate> rates;
  if (base && !by_event) rates.push_back({layout, base, std::nullopt});
  for (size_t column = 0; column < columns.size(); ++column) {
    if (column != base && !columns[column].counts_samples) rates.push_back({layout, column, base});
  }
  return rates;
}

double Rate::level_of_sum(const RowLog& log, size_t first, size_t end) const {
  double above = 0;
  double below = 0;
  for (size_t entry = first; entry < end; ++entry) {
    above += static_cast<double>(log.count(entry, *numerator_));
    below += static_cast<double>(denominator_ ? log.count(entry, *denominator_)
                                              : log.end(entry) - log.begin(entry));
  }
  return std::log(negligible_ + (below > 0 ? above / below : 0)) / log_step_;
}

double Rate::level(const RowLog& log, size_t first, size_t end) const {
  if (!is_timing_ || end - first == 1) return level_of_sum(log, first, end);
  // Average the entries' levels, since one preempted row would dominate a sum.
  double sum = 0;
  for (size_t entry = first; entry < end; ++entry) sum += level_of_sum(log, entry, entry + 1);
  return sum / static_cast<double>(end - first);
}

void Behaviour::Stretch::add(const Stretch& later) {
  end = later.end;
  for (size_t rate = 0; rate < sums.size(); ++rate) sums[rate] += later.sums[rate];
  functions.add(later.functions);
  sites.add(later.sites);
}

Behaviour::Behaviour(const RowLog& log, const Layout& layout)
    : log_(log),
      rates_(Rate::all_of(layout)),
      functions_(buckets_by(
          log, [&](size_t at) { return reinterpret_cast<uintptr_t>(log.function(at)); })),
      sites_(buckets_by(log, [&](size_t at) { return log.site(at); })),
      blocks_(std::min(log.size(), kMostBlocks)) {
  for (size_t block = 0; block < blocks_.size(); ++block) {
    const size_t first = first_entry(block);
    const size_t size = first_entry(block + 1) - first;
    blocks_[block] = {block,
                      block + 1,
                      {},
                      CodeShares({&functions_[first], size}),
                      CodeShares({&sites_[first], size})};
  }
  for (const Rate& rate : rates_) {
    std::vector<double> levels;
    for (size_t block = 0; block < blocks_.size(); ++block) {
      levels.push_back(rate.level(log, first_entry(block), first_entry(block + 1)));
    }
    levels = without_bursts(levels);
    for (Stretch& block : blocks_) block.sums.push_back(levels[block.first]);
  }
}

double Behaviour::merging_cost(const Stretch& left, const Stretch& right) {
  double distance = 0;
  for (size_t rate = 0; rate < left.sums.size(); ++rate) {
    distance += square(left.sums[rate] / left.size() - right.sums[rate] / right.size());
  }
  distance += left.functions.squared_distance(right.functions) / (2 * square(kTellingShare));
  distance += left.sites.squared_distance(right.sites) / 2;
  return distance * left.size() * right.size() / (left.size() + right.size());
}

double Behaviour::median(size_t rate, const Stretch& stretch) const {
  std::vector<double> levels;
  for (size_t block = stretch.first; block < stretch.end; ++block) {
    levels.push_back(blocks_[block].sums[rate]);
  }
  return median_of(std::move(levels));
}

// The smaller of the gaps in mean and in median: a blip moves only the mean, and a mixture of two
// levels may move only the median.
double Behaviour::gap_in(size_t rate, const Stretch& left, const Stretch& right) const {
  const double of_means = std::abs(left.sums[rate] / left.size() - right.sums[rate] / right.size());
  if (of_means < kSupportingGap) return of_means;
  return std::min(of_means, std::abs(median(rate, left) - median(rate, right)));
}

double Behaviour::rate_gap(const Stretch& left, const Stretch& right) const {
  double gap = 0;
  for (size_t rate = 0; rate < rates_.size(); ++rate)
    gap = std::max(gap, gap_in(rate, left, right));
  return gap;
}

bool Behaviour::has_same_rates(const Stretch& left, const Stretch& right) const {
  constexpr double kNoChange = 0.1;
  const bool only_timing = std::ranges::all_of(rates_, &Rate::is_timing);
  for (size_t rate = 0; rate < rates_.size(); ++rate) {
    const bool may_drift = rates_[rate].is_timing() && !only_timing;
    if (gap_in(rate, left, right) >= (may_drift ? 1 : kNoChange)) return false;
  }
  return !rates_.empty();
}

double Behaviour::function_gap(const Stretch& left, const Stretch& right) {
  const double chance = left.functions.moved_by_chance(right.functions);
  return left.functions.moved(right.functions) /
         std::min(kLeastTellingShare + chance, kTellingShare);
}

// A t-test with the pooled variance or with each side's own, whichever is harder to pass. Levels
// are clamped between the two medians, so that no outlier can hide a step.
bool Behaviour::beyond_chance(size_t rate, const Stretch& left, const Stretch& right) const {
  const auto [low, high] = std::minmax({median(rate, left), median(rate, right)});
  const auto moments = [&, lowest = low, highest = high](const Stretch& stretch) {
    double sum = 0;
    double squares = 0;
    for (size_t block = stretch.first; block < stretch.end; ++block) {
      const double level = std::clamp(blocks_[block].sums[rate], lowest, highest) - lowest;
      sum += level;
      squares += square(level);
    }
    return std::pair(sum / stretch.size(), squares - square(sum) / stretch.size());
  };
  const auto [left_mean, left_squares] = moments(left);
  const auto [right_mean, right_squares] = moments(right);
  const double variance =
      std::max((left_squares + right_squares) / (left.size() * right.size()),
               left_squares / square(left.size()) + right_squares / square(right.size()));
  return square(left_mean - right_mean) > variance * 5 * log_places();
}

// The machine has slow spells of its own, so timing alone has to change for longer, or by more.
double Behaviour::telling_gap(size_t rate, const Stretch& left, const Stretch& right) const {
  const double longest_spell = std::min(static_cast<double>(blocks_.size()) / 10, 32.0);
  return rates_[rate].is_timing() && std::min(left.size(), right.size()) < longest_spell ? 2 : 1;
}

bool Behaviour::beyond_chance(const CodeShares& left, const CodeShares& right) const {
  return left.evidence_of_change(right) > 3 * log_places();
}

bool Behaviour::differ(const Stretch& left, const Stretch& right) const {
  if (function_gap(left, right) >= 1 && beyond_chance(left.functions, right.functions)) return true;
  const bool is_other_code = left.sites.moved(right.sites) >= kTellingShareOfSites &&
                             beyond_chance(left.sites, right.sites);
  for (size_t rate = 0; rate < rates_.size(); ++rate) {
    const bool matters = gap_in(rate, left, right) >=
                         (is_other_code ? kSupportingGap : telling_gap(rate, left, right));
    if (matters && beyond_chance(rate, left, right)) return true;
  }
  return false;
}

size_t Behaviour::best_boundary(size_t first, size_t boundary, size_t end) const {
  const size_t size = end - first;
  const size_t split = boundary - first;
  std::vector<double> odds(size);
  add_evidence({&functions_[first], size}, split, odds);
  add_evidence({&sites_[first], size}, split, odds);

  std::vector<double> levels(size);
  std::vector<uint8_t> sides(size);
  for (const Rate& rate : rates_) {
    for (size_t at = 0; at < size; ++at) levels[at] = rate.level(log_, first + at, first + at + 1);
    const auto middle = levels.begin() + static_cast<ptrdiff_t>(split);
    const double before = std::reduce(levels.begin(), middle) / static_cast<double>(split);
    const double after = std::reduce(middle, levels.end()) / static_cast<double>(size - split);
    // A rate that hardly differs would add only noise.
    if (std::abs(before - after) < 0.5) continue;
    for (size_t at = 0; at < size; ++at) sides[at] = levels[at] > (before + after) / 2 ? 1 : 0;
    add_evidence(sides, split, odds);
  }

  // Each stretch keeps at least half of its entries.
  std::partial_sum(odds.begin(), odds.end(), odds.begin());
  size_t best = split;
  for (size_t at = (split + 1) / 2; at <= split + (size - split) / 2; ++at) {
    if (odds[at - 1] < odds[best - 1]) best = at;
  }
  return first + best;
}

}  // namespace perfslice

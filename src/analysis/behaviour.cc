#include "analysis/behaviour.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <unordered_map>

namespace perfslice {
namespace {

// The share of rows that has to move to other functions.
constexpr double kTellingShare = 0.4;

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

// Adds to each entry's odds the log of how much likelier its class is after `boundary` than before.
void add_evidence(std::span<const uint8_t> classes, size_t boundary, std::vector<double>& odds) {
  Behaviour::Histogram before{}, after{}, weights{};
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

void Behaviour::Stretch::add(const Stretch& later) {
  end = later.end;
  for (size_t rate = 0; rate < sums.size(); ++rate) sums[rate] += later.sums[rate];
  for (size_t bucket = 0; bucket < kBuckets; ++bucket) functions[bucket] += later.functions[bucket];
}

Behaviour::Behaviour(const RowLog& log, const Layout& layout)
    : log_(log), rates_(Rate::all_of(layout)), blocks_(std::min(log.size(), kMostBlocks)) {
  assign_buckets();
  for (size_t block = 0; block < blocks_.size(); ++block) {
    blocks_[block] = {block, block + 1};
    const size_t first = first_entry(block);
    const size_t end = first_entry(block + 1);
    for (size_t entry = first; entry < end; ++entry) {
      blocks_[block].functions[buckets_[entry]] += 1 / static_cast<double>(end - first);
    }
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

void Behaviour::assign_buckets() {
  struct Popularity {
    size_t entries = 0;
    uint8_t bucket = 0;
  };
  std::unordered_map<const Function*, Popularity> functions;
  std::vector<Popularity*> ranked;
  for (size_t entry = 0; entry < log_.size(); ++entry) {
    Popularity& popularity = functions[log_.function(entry)];
    if (popularity.entries++ == 0) ranked.push_back(&popularity);
  }
  std::ranges::stable_sort(ranked, std::greater(), &Popularity::entries);
  for (size_t rank = 0; rank < ranked.size(); ++rank) ranked[rank]->bucket = rank % kBuckets;
  for (size_t entry = 0; entry < log_.size(); ++entry) {
    buckets_.push_back(functions[log_.function(entry)].bucket);
  }
}

double Behaviour::merging_cost(const Stretch& left, const Stretch& right) {
  double distance = 0;
  for (size_t rate = 0; rate < left.sums.size(); ++rate) {
    distance += square(left.sums[rate] / left.size() - right.sums[rate] / right.size());
  }
  for (size_t bucket = 0; bucket < kBuckets; ++bucket) {
    distance +=
        square(left.functions[bucket] / left.size() - right.functions[bucket] / right.size()) /
        (2 * square(kTellingShare));
  }
  return distance * left.size() * right.size() / (left.size() + right.size());
}

double Behaviour::median(size_t rate, const Stretch& stretch) const {
  std::vector<double> levels;
  for (size_t block = stretch.first; block < stretch.end; ++block) {
    levels.push_back(blocks_[block].sums[rate]);
  }
  return median_of(std::move(levels));
}

double Behaviour::squares(size_t rate, const Stretch& stretch) const {
  double sum = 0;
  for (size_t block = stretch.first; block < stretch.end; ++block) {
    sum += square(blocks_[block].sums[rate] - stretch.sums[rate] / stretch.size());
  }
  return sum;
}

// A blip moves only the mean, and a mixture of two levels may move only the median.
double Behaviour::gap_in(size_t rate, const Stretch& left, const Stretch& right) const {
  const double of_means = std::abs(left.sums[rate] / left.size() - right.sums[rate] / right.size());
  if (of_means < 1) return of_means;
  return std::min(of_means, std::abs(median(rate, left) - median(rate, right)));
}

double Behaviour::rate_gap(const Stretch& left, const Stretch& right) const {
  double gap = 0;
  for (size_t rate = 0; rate < rates_.size(); ++rate)
    gap = std::max(gap, gap_in(rate, left, right));
  return gap;
}

double Behaviour::function_gap(const Stretch& left, const Stretch& right) {
  double moved = 0;
  for (size_t bucket = 0; bucket < kBuckets; ++bucket) {
    moved +=
        std::abs(left.functions[bucket] / left.size() - right.functions[bucket] / right.size());
  }
  return moved / 2 / kTellingShare;
}

// A t-test with the pooled variance and with each side's own, whichever is harder to pass.
bool Behaviour::beyond_chance(size_t rate, const Stretch& left, const Stretch& right) const {
  const double of_left = squares(rate, left);
  const double of_right = squares(rate, right);
  const double variance = std::max((of_left + of_right) / (left.size() * right.size()),
                                   of_left / square(left.size()) + of_right / square(right.size()));
  const double gap = left.sums[rate] / left.size() - right.sums[rate] / right.size();
  // The boundary was chosen to make the gap large, and from more places the longer the run is.
  return square(gap) > variance * 5 * std::log(static_cast<double>(blocks_.size()));
}

// A G-test, in which a block counts as one sample.
bool Behaviour::functions_beyond_chance(const Stretch& left, const Stretch& right) const {
  const double size = left.size() + right.size();
  const auto evidence = [&](double in_left, double in_right) {
    const auto term = [&](double seen, double of) {
      return seen > 0 ? 2 * seen * std::log(seen / of * size / (in_left + in_right)) : 0;
    };
    return term(in_left, left.size()) + term(in_right, right.size());
  };
  double statistic = 0;
  double classes = 0;
  double rare_left = 0;
  double rare_right = 0;
  for (size_t bucket = 0; bucket < kBuckets; ++bucket) {
    if (left.functions[bucket] + right.functions[bucket] < 2) {
      rare_left += left.functions[bucket];
      rare_right += right.functions[bucket];
    } else {
      statistic += evidence(left.functions[bucket], right.functions[bucket]);
      ++classes;
    }
  }
  statistic += evidence(rare_left, rare_right);
  return statistic > 3 * std::log(static_cast<double>(blocks_.size())) + 1.5 * classes;
}

bool Behaviour::differ(const Stretch& left, const Stretch& right) const {
  for (size_t rate = 0; rate < rates_.size(); ++rate) {
    if (gap_in(rate, left, right) >= 1 && beyond_chance(rate, left, right)) return true;
  }
  return function_gap(left, right) >= 1 && functions_beyond_chance(left, right);
}

size_t Behaviour::best_boundary(size_t first, size_t boundary, size_t end) const {
  const size_t size = end - first;
  const size_t split = boundary - first;
  std::vector<double> odds(size);
  add_evidence(std::span(buckets_).subspan(first, size), split, odds);

  std::vector<double> levels(size);
  std::vector<uint8_t> sides(size);
  for (const Rate& rate : rates_) {
    for (size_t at = 0; at < size; ++at) levels[at] = rate.level(log_, first + at, first + at + 1);
    const auto middle = levels.begin() + static_cast<ptrdiff_t>(split);
    const double before = std::reduce(levels.begin(), middle) / static_cast<double>(split);
    const double after = std::reduce(middle, levels.end()) / static_cast<double>(size - split);
    // What hardly differs would add only its noise.
    if (std::abs(before - after) < 0.5) continue;
    for (size_t at = 0; at < size; ++at) sides[at] = levels[at] > (before + after) / 2 ? 1 : 0;
    add_evidence(sides, split, odds);
  }

  // Each keeps at least half of its entries.
  std::partial_sum(odds.begin(), odds.end(), odds.begin());
  size_t best = split;
  for (size_t at = (split + 1) / 2; at <= split + (size - split) / 2; ++at) {
    if (odds[at - 1] < odds[best - 1]) best = at;
  }
  return first + best;
}

}  // namespace perfslice

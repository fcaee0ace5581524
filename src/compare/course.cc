#include "compare/course.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <map>
#include <utility>

namespace perfslice {
namespace {

using Itinerary = Itineraries::Itinerary;

// The shares of the busiest functions in some legs; the last is that of all the others.
constexpr size_t kMixSize = 48;
using Mix = std::array<float, kMixSize>;

// From 0 for the same mix to 1 for no function in common.
float mix_distance(const Mix& one, const Mix& other) {
  float sum = 0;
  for (size_t at = 0; at < kMixSize; ++at) sum += std::abs(one[at] - other[at]);
  return sum / 2;
}

class Mixes {
 public:
  Mixes(const Itinerary& thread, const std::map<uint32_t, size_t>& places) : sums_(1) {
    for (const Itineraries::Leg& leg : thread.legs) {
      std::array<double, kMixSize> sum = sums_.back();
      for (const auto& [function, counts] : leg.functions) {
        const auto place = places.find(function);
        sum[place != places.end() ? place->second : kMixSize - 1] += static_cast<double>(counts[0]);
      }
      sums_.push_back(sum);
    }
    // A leg of few rows says little by itself, unless those have profiles.
    const bool is_sparse = std::ranges::all_of(thread.legs, [](const auto& leg) {
      return leg.rows < 8 && leg.functions.size() <= leg.rows;
    });
    const ptrdiff_t reach = is_sparse ? 2 : 0;
    for (ptrdiff_t leg = 0; leg < std::ssize(thread.legs); ++leg)
      near_.push_back(over(leg - reach, leg + reach + 1));
  }

  size_t size() const { return near_.size(); }
  const Mix& near(size_t leg) const { return near_[leg]; }
  Mix over(ptrdiff_t begin, ptrdiff_t end) const {
    const auto& first = sums_[std::clamp<ptrdiff_t>(begin, 0, std::ssize(sums_) - 1)];
    const auto& last = sums_[std::clamp<ptrdiff_t>(end, 0, std::ssize(sums_) - 1)];
    double all = 0;
    for (size_t at = 0; at < kMixSize; ++at) all += last[at] - first[at];
    Mix mix = {};
    for (size_t at = 0; all > 0 && at < kMixSize; ++at)
      mix[at] = static_cast<float>((last[at] - first[at]) / all);
    return mix;
  }
  // How much the work changes at the start of this leg.
  float step_at(size_t leg) const {
    constexpr ptrdiff_t kReach = 8;
    const auto at = static_cast<ptrdiff_t>(leg);
    return mix_distance(over(at - kReach, at), over(at, at + kReach));
  }

 private:
  std::vector<std::array<double, kMixSize>> sums_;
  std::vector<Mix> near_;
};

std::map<uint32_t, size_t> places_in_mix(const Itinerary& a, const Itinerary& b) {
  std::map<uint32_t, uint64_t> work;
  for (const Itinerary* thread : {&a, &b}) {
    for (const Itineraries::Leg& leg : thread->legs) {
      for (const auto& [function, counts] : leg.functions) work[function] += counts[0];
    }
  }
  std::vector<std::pair<uint32_t, uint64_t>> ranked(work.begin(), work.end());
  std::ranges::stable_sort(ranked, std::greater(), [](const auto& each) { return each.second; });
  std::map<uint32_t, size_t> places;
  for (size_t at = 0; at < std::min(ranked.size(), kMixSize - 1); ++at)
    places[ranked[at].first] = at;
  return places;
}

// A leg's start in each run.
using Knot = std::pair<size_t, size_t>;

// Where the same marks fall, and the two ends. They rise in both runs.
std::vector<Knot> knots_of_marks(const Itinerary& a, const Itinerary& b) {
  constexpr size_t kFewestLegs = 8;
  const auto leg_at = [](const Itinerary& thread, uint64_t position) {
    const auto leg = static_cast<size_t>(
        std::ranges::lower_bound(thread.legs, position, {}, &Itineraries::Leg::end) -
        thread.legs.begin());
    return leg < thread.legs.size() && position - thread.edge(leg) > thread.edge(leg + 1) - position
               ? leg + 1
               : leg;
  };
  std::vector<Knot> all;
  for (const auto& [name, positions] : a.marks) {
    const auto other = b.marks.find(name);
    if (other == b.marks.end() || other->second.size() != positions.size()) continue;
    for (size_t at = 0; at < positions.size(); ++at)
      all.emplace_back(leg_at(a, positions[at]), leg_at(b, other->second[at]));
  }
  std::ranges::sort(all);
  std::vector<Knot> knots(1);
  for (const Knot& knot : all) {
    const bool rises = knot.first >= knots.back().first + kFewestLegs &&
                       knot.second >= knots.back().second + kFewestLegs;
    if (rises && knot.first + kFewestLegs <= a.legs.size() &&
        knot.second + kFewestLegs <= b.legs.size())
      knots.push_back(knot);
  }
  knots.emplace_back(a.legs.size(), b.legs.size());
  return knots;
}

// The cheapest path from one knot to the next, as in sequence alignment with affine gaps. It
// includes both.
std::vector<Knot> path_between(const Mixes& a, const Mixes& b, Knot from, Knot to) {
  constexpr float kGap = 0.4F;
  constexpr float kOpening = 0.5F;
  enum Move : uint8_t { kBoth, kOnlyA, kOnlyB };
  const size_t height = to.first - from.first + 1;
  const size_t width = to.second - from.second + 1;
  using Costs = std::array<float, 3>;
  std::vector<Costs> above(width), here(width);
  std::vector<std::array<uint8_t, 3>> earlier(height * width);
  for (size_t row = 0; row < height; ++row, std::swap(above, here)) {
    for (size_t column = 0; column < width; ++column) {
      here[column] = {row + column == 0 ? 0 : HUGE_VALF, HUGE_VALF, HUGE_VALF};
      const auto take = [&](Move move, Costs before, float cost) {
        for (size_t last = 0; move != kBoth && last < before.size(); ++last)
          before[last] += last != move ? kOpening : 0;
        const auto best = std::ranges::min_element(before);
        here[column][move] = *best + cost;
        earlier[row * width + column][move] = best - before.begin();
      };
      if (row != 0 && column != 0)
        take(kBoth, above[column - 1],
             mix_distance(a.near(from.first + row - 1), b.near(from.second + column - 1)));
      if (row != 0) take(kOnlyA, above[column], kGap);
      if (column != 0) take(kOnlyB, here[column - 1], kGap);
    }
  }
  std::vector<Knot> path = {to};
  for (size_t move = std::ranges::min_element(above.back()) - above.back().begin(); to != from;
       path.push_back(to)) {
    const size_t before = earlier[(to.first - from.first) * width + to.second - from.second][move];
    to = {to.first - (move != kOnlyB ? 1 : 0), to.second - (move != kOnlyA ? 1 : 0)};
    move = before;
  }
  std::ranges::reverse(path);
  return path;
}

// The distance beyond which work is of another kind. The better the rest matches, the less it
// takes.
float unlike_on(const std::vector<Knot>& path, const Mixes& a, const Mixes& b) {
  constexpr float kLeast = 0.2F;
  constexpr float kMost = 0.7F;
  std::vector<float> distances;
  for (size_t at = 1; at < path.size(); ++at) {
    const auto [leg_a, leg_b] = path[at - 1];
    if (path[at] == Knot(leg_a + 1, leg_b + 1))
      distances.push_back(mix_distance(a.near(leg_a), b.near(leg_b)));
  }
  if (distances.empty()) return kMost;
  const auto high = distances.begin() + std::ssize(distances) * 9 / 10;
  std::ranges::nth_element(distances, high);
  return std::min(kLeast + 3 * *high, kMost);
}

// Whether these legs of `own` are unlike what the other run does on either side of `place`. If not,
// they only make some work longer.
bool is_foreign(const Mixes& own, size_t begin, size_t end, const Mixes& other, size_t place,
                float unlike) {
  constexpr ptrdiff_t kReach = 8;
  const Mix mix = own.over(static_cast<ptrdiff_t>(begin), static_cast<ptrdiff_t>(end));
  const auto at = static_cast<ptrdiff_t>(place);
  return (place == 0 || mix_distance(mix, other.over(at - kReach, at)) > unlike) &&
         (place == other.size() || mix_distance(mix, other.over(at, at + kReach)) > unlike);
}

bool is_turn(const Mixes& mixes, size_t leg) {
  constexpr float kOtherWork = 0.7F;
  constexpr size_t kAround = 4;
  const float step = mixes.step_at(leg);
  for (size_t other = leg - std::min(leg - 1, kAround);
       step > kOtherWork && other < std::min(leg + kAround + 1, mixes.size()); ++other) {
    if (other < leg ? mixes.step_at(other) >= step : mixes.step_at(other) > step) return false;
  }
  return step > kOtherWork;
}

}  // namespace

std::vector<Stage> stages_of(Itinerary& a, Itinerary& b) {
  const auto leg_width = [](const Itinerary& thread) {
    return static_cast<double>(thread.legs[0].end);
  };
  while (a.legs.size() > 1 && 1.5 * leg_width(a) < leg_width(b)) a.halve();
  while (b.legs.size() > 1 && 1.5 * leg_width(b) < leg_width(a)) b.halve();
  const std::map<uint32_t, size_t> places = places_in_mix(a, b);
  const Mixes in_a(a, places);
  const Mixes in_b(b, places);

  std::vector<Stage> stages;
  Knot start;
  const auto cut = [&](Knot end) {
    stages.push_back({start.first, end.first, start.second, end.second});
    start = end;
  };
  const auto cut_if_matched = [&](Knot end) {
    if (end.first != start.first && end.second != start.second) cut(end);
  };
  const std::vector<Knot> knots = knots_of_marks(a, b);
  for (size_t knot = 1; knot < knots.size(); ++knot) {
    const std::vector<Knot> path = path_between(in_a, in_b, knots[knot - 1], knots[knot]);
    const float unlike = unlike_on(path, in_a, in_b);
    for (size_t at = 0, end = 1; at + 1 < path.size(); at = end++) {
      const auto [leg_a, leg_b] = path[at];
      const bool only_b = path[end].first == leg_a;
      const bool only_a = path[end].second == leg_b;
      while (end + 1 < path.size() && ((only_b && path[end + 1].first == leg_a) ||
                                       (only_a && path[end + 1].second == leg_b)))
        ++end;
      if ((only_a && is_foreign(in_a, leg_a, path[end].first, in_b, leg_b, unlike)) ||
          (only_b && is_foreign(in_b, leg_b, path[end].second, in_a, leg_a, unlike))) {
        cut_if_matched(path[at]);
        cut(path[end]);
      } else if (!only_a && !only_b && leg_a != 0 && leg_b != 0 && is_turn(in_a, leg_a) &&
                 in_b.step_at(leg_b) > in_a.step_at(leg_a) / 2) {
        cut_if_matched(path[at]);
      }
    }
    cut_if_matched(knots[knot]);
  }
  if (start != knots.back()) {
    stages.back().a_end = a.legs.size();
    stages.back().b_end = b.legs.size();
  }
  return stages;
}

}  // namespace perfslice

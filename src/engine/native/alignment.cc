#include "engine/native/alignment.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

namespace perfslice {
namespace {

// Indices of the same step in the route and in the native trail.
struct Pair {
  size_t found;
  size_t timed;
};

// The longest subsequence in which `found` rises, as `timed` does already.
std::vector<Pair> longest_in_order(const std::vector<Pair>& pairs) {
  constexpr size_t kNone = SIZE_MAX;
  std::vector<size_t> ends;  // Of the best subsequence of each length.
  std::vector<size_t> previous(pairs.size());
  for (size_t at = 0; at < pairs.size(); ++at) {
    const auto longer = std::ranges::lower_bound(ends, pairs[at].found, {},
                                                 [&](size_t end) { return pairs[end].found; });
    previous[at] = longer == ends.begin() ? kNone : longer[-1];
    (longer == ends.end() ? ends.emplace_back() : *longer) = at;
  }
  std::vector<Pair> longest;
  for (size_t at = ends.empty() ? kNone : ends.back(); at != kNone; at = previous[at]) {
    longest.push_back(pairs[at]);
  }
  std::ranges::reverse(longest);
  return longest;
}

wire::Moment moment_between(const wire::Moment& from, const wire::Moment& to, double share) {
  const auto at = [&](uint64_t wire::Moment::*part) {
    return from.*part + static_cast<uint64_t>(
                            static_cast<double>(to.*part - std::min(to.*part, from.*part)) * share);
  };
  return {at(&wire::Moment::progress), at(&wire::Moment::instructions), at(&wire::Moment::cycles),
          at(&wire::Moment::outside_cycles)};
}

class Aligner {
 public:
  Aligner(const Route& route, const TimedThread& timed, const WithdrawnSites& withdrawn,
          uint64_t spacing)
      : route_(route), timed_(timed), withdrawn_(withdrawn), spacing_(spacing) {
    for (size_t at = 0; at < route.steps.size(); ++at)
      sites_[route.steps[at].site].steps.push_back(at);
    for (const auto& [site, hits] : route.totals) sites_[site].found_total = hits;
    for (const auto& [site, hits] : timed.totals) sites_[site].timed_total = hits;
  }

  std::vector<Meeting> align() {
    for (const Pair& anchor : anchors()) {
      count_up_to(route_, anchor.found, next_.found, counted_.found, &Site::found_hits);
      count_up_to(timed_, anchor.timed, next_.timed, counted_.timed, &Site::timed_hits);
      end_segment(anchor, route_.steps[anchor.found].place, timed_.steps[anchor.timed].place);
    }
    for (auto& [number, site] : sites_) {
      site.found_hits = site.found_total;
      site.timed_hits = site.timed_total;
      site.is_known = true;
      changed_.push_back(number);
    }
    end_segment({route_.steps.size(), timed_.steps.size()}, route_.end, timed_.end);
    return std::move(meetings_);
  }

 private:
  struct Site {
    std::vector<size_t> steps;  // In the route.
    uint64_t found_total = 0;
    uint64_t timed_total = 0;
    // The rest are as of the latest anchor. Until a site is watched, only its native count is
    // known.
    bool is_known = false;
    uint64_t found_hits = 0;
    uint64_t timed_hits = 0;
    uint64_t surplus = 0;  // Of native hits, before the current segment. It may wrap around.
  };

  bool is_ignored(uint32_t site) const {
    if ((site & wire::kSystemCallSite) != 0) return site == wire::kNoSite;
    return withdrawn_[site % wire::kMostPlannedSites];
  }

  // The first of the site's steps in the route that has at least this ordinal.
  auto step_from(const Site& site, uint64_t ordinal) const {
    return std::ranges::lower_bound(site.steps, ordinal, {},
                                    [&](size_t at) { return route_.steps[at].ordinal; });
  }

  std::vector<Pair> anchors() {
    std::vector<Pair> pairs;
    for (size_t at = 0; at < timed_.steps.size(); ++at) {
      const TimedThread::Step& step = timed_.steps[at];
      const Site& site = sites_[step.site];
      if (!step.is_checkpoint() || is_ignored(step.site) || site.found_total != site.timed_total)
        continue;
      const auto found = step_from(site, step.ordinal);
      if (found != site.steps.end() && route_.steps[*found].ordinal == step.ordinal) {
        pairs.push_back({*found, at});
      }
    }
    return longest_in_order(pairs);
  }

  template <typename Place>
  void count_up_to(const Trail<Place>& trail, size_t last, size_t first, size_t& next_count,
                   uint64_t Site::*hits) {
    const auto set = [&](uint32_t number, uint64_t count, bool makes_known) {
      Site& site = sites_[number];
      site.*hits = count;
      site.is_known |= makes_known;
      changed_.push_back(number);
    };
    for (; next_count < trail.steps[last].counts_end; ++next_count) {
      set(trail.counts[next_count].site, trail.counts[next_count].hits, hits == &Site::found_hits);
    }
    for (size_t at = first; at <= last; ++at) {
      if (trail.steps[at].is_call()) set(trail.steps[at].site, trail.steps[at].ordinal, true);
    }
  }

  bool take_differences() {
    bool differs = false;
    for (const uint32_t number : changed_) {
      Site& site = sites_[number];
      if (!site.is_known || is_ignored(number)) continue;
      const uint64_t surplus = site.timed_hits - site.found_hits;
      differs |= std::exchange(site.surplus, surplus) != surplus;
    }
    changed_.clear();
    return differs;
  }

  // Adds the meetings inside a segment whose counts agree. Returns false if their order does not.
  bool meet_inside(Pair end) {
    size_t next_found = next_.found;
    for (size_t at = next_.timed; at < end.timed; ++at) {
      const TimedThread::Step& step = timed_.steps[at];
      flags_ |= step.flags;
      const Site& site = sites_[step.site];
      if (is_ignored(step.site)) continue;
      const uint64_t ordinal = step.ordinal - site.surplus;
      const auto found = step_from(site, ordinal);
      if (found == site.steps.end()) continue;
      const Route::Step& after = route_.steps[*found];
      if (after.ordinal == ordinal) {
        if (*found < next_found || *found >= end.found) return false;
        next_found = *found + 1;
        meet(after.place, step.place, false);
        compare_outcomes(after.outcome, step.outcome);
        continue;
      }
      // After a difference the native pass reads the clock at other hits than were planned.
      if (found == site.steps.begin() || found[-1] < next_.found || *found >= end.found) continue;
      const Route::Step& before = route_.steps[found[-1]];
      if (after.place.progress - before.place.progress > kLongStretch * spacing_) continue;
      const double share = static_cast<double>(ordinal - before.ordinal) /
                           static_cast<double>(after.ordinal - before.ordinal);
      meet(moment_between(before.place, after.place, share), step.place, false);
    }
    return true;
  }

  void end_segment(Pair end, const wire::Moment& moment, const wire::Readings& readings) {
    const size_t met_before = meetings_.size();
    const bool differs = take_differences() || !meet_inside(end);
    if (differs) meetings_.resize(met_before);
    const bool is_last = end.timed == timed_.steps.size();
    if (!is_last) flags_ |= timed_.steps[end.timed].flags;
    meet(moment, readings, differs);
    if (!is_last)
      compare_outcomes(route_.steps[end.found].outcome, timed_.steps[end.timed].outcome);
    next_ = {end.found + 1, end.timed + 1};
  }

  void meet(const wire::Moment& moment, const wire::Readings& readings, bool differs) {
    // An interpolated meeting may have gone a little too far.
    while (!meetings_.empty() && meetings_.back().moment.progress >= moment.progress) {
      differs |= meetings_.back().differs;
      flags_ |= meetings_.back().flags;
      meetings_.pop_back();
    }
    const uint64_t start = meetings_.empty() ? 0 : meetings_.back().moment.progress;
    // No landmark can show that different input has not changed a long stretch.
    const bool unchecked = input_differs_ && moment.progress - start > kLongStretch * spacing_;
    differs |= std::exchange(after_different_call_, false) || unchecked;
    meetings_.push_back({moment, readings,
                         std::exchange(flags_, 0) & (wire::kTrapped | wire::kPreempted), differs});
  }

  void compare_outcomes(uint64_t found, uint64_t timed) {
    after_different_call_ = found != timed;
    input_differs_ |= found != timed && ((found | timed) & wire::kOutcomeOfData) != 0;
  }

  const Route& route_;
  const TimedThread& timed_;
  const WithdrawnSites& withdrawn_;
  const uint64_t spacing_;
  std::unordered_map<uint32_t, Site> sites_;
  std::vector<uint32_t> changed_;
  Pair next_ = {};     // The first steps of the current segment.
  Pair counted_ = {};  // Indices into each trail's `counts`.
  uint32_t flags_ = 0;
  bool after_different_call_ = false;
  bool input_differs_ = false;
  std::vector<Meeting> meetings_;
};

}  // namespace

std::vector<Meeting> align(const Route& route, const TimedThread& timed,
                           const WithdrawnSites& withdrawn, uint64_t spacing) {
  return Aligner(route, timed, withdrawn, spacing).align();
}

}  // namespace perfslice

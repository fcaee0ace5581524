#include "compare/places.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <span>

namespace perfslice {
namespace {

using Itinerary = Itineraries::Itinerary;
using Leg = Itineraries::Leg;

double as_real(uint64_t count) { return static_cast<double>(count); }

double middle_of(std::vector<double> values) {
  if (values.empty()) return 0;
  std::ranges::nth_element(values, values.begin() + std::ssize(values) / 2);
  return values[values.size() / 2];
}

Leg sum_of(const Itinerary& thread, size_t begin, size_t end, size_t columns) {
  Leg sum = {.counts = std::vector<uint64_t>(columns)};
  for (size_t leg = begin; leg < end; ++leg) sum.add(thread.legs[leg]);
  return sum;
}

// The usual change from one leg to the next, as a share.
double unsteadiness(const Itinerary& thread, size_t begin, size_t end, size_t column) {
  std::vector<double> steps;
  for (size_t leg = begin + 1; leg < end; ++leg) {
    const auto [low, high] =
        std::minmax(thread.legs[leg - 1].counts[column], thread.legs[leg].counts[column]);
    steps.push_back(high != 0 ? as_real(high - low) / as_real(high) : 0);
  }
  return middle_of(std::move(steps));
}

class ThreadComparison {
 public:
  ThreadComparison(size_t thread, const Itinerary& a, const Itinerary& b,
                   const std::vector<JudgedEvent>& events, Places& found)
      : thread_(thread), a_(a), b_(b), events_(events), found_(found) {}

  // Work that has moved leaves the alignment uncertain by as much, so no smaller place counts.
  void drop_doubtful_places() {
    std::erase_if(found_.differing, [&](const Place& place) {
      return place.thread == thread_ && place.is_resized() && !place.is_inserted &&
             !place.is_removed && place.weight() < most_moved_;
    });
  }

  void compare(const Stage& stage) {
    const size_t in_a = stage.a_end - stage.a_begin;
    const size_t in_b = stage.b_end - stage.b_begin;
    if (!stage.is_matched() ||
        std::max(in_a, in_b) - std::min(in_a, in_b) > (is_in_step(stage) ? 0 : 1))
      return judge(stage);
    // The last stage lines up exactly with the ends.
    const bool by_end = stage.a_begin != 0 && stage.a_end == a_.legs.size();
    const uint64_t shift = by_end ? b_.edge(stage.b_end) - a_.edge(stage.a_end)
                                  : b_.edge(stage.b_begin) - a_.edge(stage.a_begin);
    found_.parallel.push_back(
        {thread_, a_.edge(stage.a_begin), a_.edge(stage.a_end), a_.edge(stage.a_begin) + shift});

    // If one run's stage is longer, its last leg holds the excess, wherever that arose.
    const bool is_resized = a_.edge(stage.a_end) - a_.edge(stage.a_begin) !=
                            b_.edge(stage.b_end) - b_.edge(stage.b_begin);
    const std::vector<bool> marks =
        changed_legs(stage, std::min(in_a, in_b) - (is_resized ? 1 : 0));
    if (std::ranges::adjacent_find(marks, std::not_equal_to()) == marks.end()) return judge(stage);
    for (size_t first = 0, leg = 1; leg <= marks.size(); ++leg) {
      if (leg != marks.size() && marks[leg] == marks[first]) continue;
      judge(
          {stage.a_begin + first, stage.a_begin + leg, stage.b_begin + first, stage.b_begin + leg});
      first = leg;
    }
    if (is_resized) judge(stage, true);
  }

 private:
  bool is_in_step(const Stage& stage) const {
    return stage.a_begin == 0 && stage.b_begin == 0 && stage.a_end == a_.legs.size() &&
           stage.b_end == b_.legs.size();
  }

  // Time drifts over a run by more than neighbouring legs show, so a part of one has to change by
  // more.
  double noise_in(const Stage& stage, const JudgedEvent& event) const {
    constexpr double kDrift = 0.25;
    if (event.is_exact) return 0;
    const double steps = std::max(unsteadiness(a_, stage.a_begin, stage.a_end, event.columns.a),
                                  unsteadiness(b_, stage.b_begin, stage.b_end, event.columns.b));
    const auto legs =
        as_real(std::max({stage.a_end - stage.a_begin, stage.b_end - stage.b_begin, size_t{1}}));
    return std::max(is_in_step(stage) ? event.noise : std::max(event.noise, kDrift),
                    3 * steps / std::sqrt(legs));
  }

  // The legs in which some event differs widely, by the median of five, so that one preemption is
  // no place.
  std::vector<bool> changed_legs(const Stage& stage, size_t legs) const {
    constexpr double kWideChange = 0.4;
    constexpr size_t kReach = 2;
    std::vector<bool> marks(legs);
    for (const JudgedEvent& event : events_) {
      const size_t reach =
          event.is_exact && a_.edge(stage.a_begin) == b_.edge(stage.b_begin) ? 0 : kReach;
      std::vector<double> changes;
      for (size_t leg = 0; leg < legs; ++leg) {
        const double a = as_real(a_.legs[stage.a_begin + leg].counts[event.columns.a]);
        const double b = as_real(b_.legs[stage.b_begin + leg].counts[event.columns.b]);
        changes.push_back((b - a) / std::max({a, b, event.scale / as_real(a_.legs.size()) / 10}));
      }
      for (size_t leg = 0; leg < legs && !event.is_clock; ++leg) {
        const std::span near = std::span(changes)
                                   .first(std::min(leg + reach + 1, legs))
                                   .subspan(leg - std::min(leg, reach));
        if (std::abs(middle_of({near.begin(), near.end()})) >
            (reach == 0 ? kWideChange / 8 : kWideChange))
          marks[leg] = true;
      }
    }
    return marks;
  }

  // A stage's edge is known only to a leg, unless it is a thread's or lies at the same count in
  // both runs.
  double edge_error(const Stage& stage, const JudgedEvent& event) const {
    double error = 0;
    for (const auto& [leg_a, leg_b] :
         {std::pair(stage.a_begin, stage.b_begin), {stage.a_end, stage.b_end}}) {
      const bool is_outer =
          (leg_a == 0 && leg_b == 0) || (leg_a == a_.legs.size() && leg_b == b_.legs.size());
      if (is_outer ||
          (a_.edge(leg_a) == b_.edge(leg_b) && a_.edge(a_.legs.size()) == b_.edge(b_.legs.size())))
        continue;
      error +=
          as_real(std::max(a_.legs[std::min(leg_a, a_.legs.size() - 1)].counts[event.columns.a],
                           a_.legs[leg_a - (leg_a != 0 ? 1 : 0)].counts[event.columns.a]));
    }
    return error;
  }

  void judge(const Stage& stage, bool only_its_length = false) {
    constexpr double kLeastNoisyWeight = 0.02;
    const Leg a = sum_of(a_, stage.a_begin, stage.a_end, columns_in(&ColumnPair::a));
    const Leg b = sum_of(b_, stage.b_begin, stage.b_end, columns_in(&ColumnPair::b));
    std::optional<Place> best;
    for (const JudgedEvent& event : events_) {
      if (only_its_length && !event.is_clock) continue;
      const Place place = {thread_,
                           a_.edge(stage.a_begin),
                           a_.edge(stage.a_end),
                           b_.edge(stage.b_begin),
                           b_.edge(stage.b_end),
                           &event,
                           a.counts[event.columns.a],
                           b.counts[event.columns.b],
                           std::nullopt,
                           stage.a_begin == stage.a_end,
                           stage.b_begin == stage.b_end};
      const double noise = !stage.is_matched()
                               ? 0
                               : noise_in(stage, event) * as_real(std::max(place.a, place.b)) +
                                     edge_error(stage, event);
      if (std::abs(place.change()) <= noise ||
          (!event.is_exact && place.weight() < kLeastNoisyWeight))
        continue;
      // More work explains more of everything else, unless that has grown by much more.
      const double preference = event.is_clock ? 1.5 : 1;
      if (!best || preference * place.weight() > (best->event->is_clock ? 1.5 : 1) * best->weight())
        best = place;
    }
    if (!best) return;
    best->function = most_changed(a, b, *best);
    if (has_only_moved(a, b, *best)) {
      most_moved_ = std::max(most_moved_, best->weight());
    } else {
      found_.differing.push_back(*best);
    }
  }

  // Whether a place is longer in one run just because the other does that work elsewhere, as with
  // another block size.
  bool has_only_moved(const Leg& a, const Leg& b, const Place& place) const {
    if (!place.function || !place.is_resized()) return false;
    const auto count_in = [function = *place.function](const Leg& leg, size_t column) {
      const auto found = leg.functions.find(function);
      return found != leg.functions.end() ? as_real(found->second[column]) : 0;
    };
    const ColumnPair columns = place.event->columns;
    double overall = 0;
    for (const Leg& leg : a_.legs) overall -= count_in(leg, columns.a);
    for (const Leg& leg : b_.legs) overall += count_in(leg, columns.b);
    return overall / (count_in(b, columns.b) - count_in(a, columns.a)) < 0.5;
  }

  size_t columns_in(size_t ColumnPair::*side) const {
    size_t columns = 0;
    for (const JudgedEvent& event : events_) columns = std::max(columns, event.columns.*side + 1);
    return columns;
  }

  static std::optional<uint32_t> most_changed(const Leg& a, const Leg& b, const Place& place) {
    std::map<uint32_t, double> changes;
    for (const auto& [function, counts] : a.functions)
      changes[function] -= as_real(counts[place.event->columns.a]);
    for (const auto& [function, counts] : b.functions)
      changes[function] += as_real(counts[place.event->columns.b]);
    const auto most = std::ranges::max_element(
        changes, {}, [&](const auto& each) { return each.second * place.change(); });
    return most != changes.end() && most->second * place.change() > 0 ? std::optional(most->first)
                                                                      : std::nullopt;
  }

  const size_t thread_;
  const Itinerary& a_;
  const Itinerary& b_;
  const std::vector<JudgedEvent>& events_;
  Places& found_;
  double most_moved_ = 0;
};

}  // namespace

double Place::weight() const { return std::abs(change()) / event->scale; }

Places find_places(Itineraries& a, Itineraries& b, const std::vector<JudgedEvent>& events) {
  Places found;
  Itinerary none;
  for (size_t thread = 0; thread < std::max(a.threads().size(), b.threads().size()); ++thread) {
    Itinerary& in_a = thread < a.threads().size() ? a.threads()[thread] : none;
    Itinerary& in_b = thread < b.threads().size() ? b.threads()[thread] : none;
    const bool is_paired = !in_a.legs.empty() && !in_b.legs.empty();
    ThreadComparison comparison(thread, in_a, in_b, events, found);
    for (const Stage& stage :
         is_paired ? stages_of(in_a, in_b)
                   : std::vector<Stage>{{0, in_a.legs.size(), 0, in_b.legs.size()}}) {
      comparison.compare(stage);
    }
    comparison.drop_doubtful_places();
  }
  std::ranges::stable_sort(found.differing, std::greater(), &Place::weight);
  return found;
}

}  // namespace perfslice

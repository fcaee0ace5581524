#include "plan/grouping.h"

#include <fmt/core.h>
#include <linux/perf_event.h>

#include <algorithm>
#include <functional>
#include <iterator>
#include <utility>

#include "core/error.h"
#include "core/text.h"
#include "events/topdown.h"
#include "os/perf_event.h"
#include "plan/perf_checks.h"
#include "plan/throttling.h"

namespace perfslice {
namespace {

using Columns = std::vector<size_t>;

Columns operator+(Columns left, const Columns& right) {
  left.insert(left.end(), right.begin(), right.end());
  return left;
}

Columns flattened(const std::vector<Columns>& lists) {
  Columns all;
  for (const Columns& list : lists) all = all + list;
  return all;
}

class Grouper {
 public:
  Grouper(const Request& request, const Job& job, const std::vector<Event>& events,
          const HostCaps& host)
      : request_(request), events_(events), host_(host) {
    if (request.interval.event) clock_ = {0};
    // Each pins one counter that counts, and one that stops the thread.
    if (job.alarm) reserved_.insert(reserved_.end(), 2, {job.alarm->column});
    if (job.limit) reserved_.insert(reserved_.end(), 2, {job.limit->column});
    std::erase_if(reserved_, [&](const Columns& each) {
      const Family family = events[each[0]].family;
      return family != Family::kCore && family != Family::kBreakpoint;
    });
  }

  std::vector<CounterPlan> plan() const {
    Columns all;
    for (size_t column = clock_.size(); column < events_.size(); ++column) all.push_back(column);
    if (!request_.may_rerun) return {plan_run(all)};

    Columns free;
    const auto bundles = bundle(all, {Family::kCore, Family::kBreakpoint}, free);
    std::vector<Columns> passes = pack(bundles, [&](const Columns& columns) {
      return fit({clock_ + columns, stops_at_boundaries(request_) ? clock_ : Columns{}});
    });
    if (passes.empty()) passes.emplace_back();
    passes[0] = passes[0] + free;
    std::vector<CounterPlan> plans;
    plans.reserve(passes.size());
    for (const Columns& columns : passes) plans.push_back(plan_run(columns));
    return plans;
  }

 private:
  CounterPlan plan_run(const Columns& columns) const {
    return clock_.empty() ? plan_totals(columns) : plan_rows(columns);
  }

  CounterPlan plan_totals(const Columns& columns) const {
    Columns others;
    const auto bundles = bundle(columns, {Family::kCore}, others);
    const auto turns = pack(bundles, [&](const Columns& each) { return fit({each}); });
    CounterPlan plan{.multiplexed = turns.size() > 1};
    // A group cannot span PMUs.
    std::erase_if(others, [&](size_t column) {
      const Event& event = events_[column];
      if (event.family == Family::kUncore)
        plan.groups.push_back({{{column}, {*event.perf}, event.cpus}});
      return event.family == Family::kUncore;
    });
    if (!others.empty()) plan.groups.push_back(always_on(others));
    for (const Columns& turn : turns) plan.groups.push_back(variants(turn));
    plan.fits_twice = request_.per_thread && !plan.multiplexed && fit({columns, columns});
    return plan;
  }

  CounterPlan plan_rows(const Columns& columns) const {
    const Columns all = clock_ + columns;
    if (stops_at_boundaries(request_)) {
      if (fit({all, clock_})) return {.groups = {variants(all)}};
      throw Error("--exact and --jitter need a spare counter beside all the events",
                  fmt::format("count at most {} with the clock{}", how_many_fit(all, clock_),
                              or_passes("")));
    }
    if (fit({all})) {
      const bool twice = fit({all, all});
      return {.groups = {variants(all)}, .totals = totals_for(all, twice), .fits_twice = twice};
    }

    Columns steady = clock_;
    std::vector<Columns> bundles = bundle(columns, {Family::kCore}, steady);
    // What is in braces with the clock stays with it.
    if (!bundles.empty() && events_[bundles[0][0]].joins_previous && bundles[0][0] == 1) {
      steady = steady + bundles[0];
      bundles.erase(bundles.begin());
    }
    CounterPlan plan{.groups = {always_on(steady)},
                     .multiplexed = true,
                     .shortest_period = shortest_period(request_, host_)};
    for (EventGroup& group : plan.groups[0]) group.events[0].pinned = true;
    const auto fits = [&](const Columns& each) { return fit({steady, clock_ + each}); };
    for (const Columns& turn : pack(bundles, fits)) plan.groups.push_back(variants(clock_ + turn));
    return plan;
  }

  GroupVariants totals_for(const Columns& all, bool fits_twice) const {
    // The kernel throttles a software event only if it overflows twice in one step.
    const Event& clock = events_[0];
    const bool single_steps = overflows_exactly(*clock.perf) && clock.family != Family::kTracepoint;
    if (single_steps && request_.interval.clock.rate_hz == 0) return {};
    if (fits_twice) return variants(all);
    return fit({all, clock_}) ? variants(clock_) : GroupVariants{};
  }

  GroupVariants always_on(const Columns& columns) const {
    if (fit({columns})) return variants(columns);
    const auto is_breakpoint = [&](size_t column) {
      return events_[column].family == Family::kBreakpoint;
    };
    Columns breakpoints;
    std::ranges::copy_if(columns, std::back_inserter(breakpoints), is_breakpoint);
    if (!fit({breakpoints})) {
      const size_t room = how_many_fit(breakpoints);
      throw Error(
          fmt::format("{} breakpoints are named, and only {} fit in the CPU's free registers",
                      breakpoints.size(), room),
          fmt::format(
              "name at most {}{}", room,
              or_passes(has_braces(breakpoints) ? " and take them out of their braces"
                                                : " to run the command once for each group")));
    }
    throw Error(fmt::format("the CPU can count only {} of {} at once", how_many_fit(columns),
                            names(columns)),
                "count fewer, or take them out of their braces" + or_passes(""));
  }

  // Beside `others`, a group that is counted at the same time.
  size_t how_many_fit(const Columns& columns, const Columns& others = {}) const {
    Columns held;
    for (const size_t column : columns) {
      if (fit({held + Columns{column}, others})) held.push_back(column);
    }
    return held.size();
  }

  // The columns of these families, as they must stay together. The others are added to `rest`.
  std::vector<Columns> bundle(const Columns& columns, const std::vector<Family>& families,
                              Columns& rest) const {
    std::vector<Columns> bundles;
    bool open = false;
    for (const size_t column : columns) {
      open &= events_[column].joins_previous;
      if (std::ranges::count(families, events_[column].family) == 0) {
        rest.push_back(column);
        continue;
      }
      if (!std::exchange(open, true)) bundles.emplace_back();
      bundles.back().push_back(column);
    }
    return bundles;
  }

  // Each bundle goes into the first bin that has room.
  std::vector<Columns> pack(const std::vector<Columns>& bundles,
                            const std::function<bool(const Columns&)>& fits) const {
    if (bundles.empty()) return {};
    if (const Columns all = flattened(bundles); fits(all)) return {all};
    std::vector<Columns> bins;
    for (const Columns& each : bundles) {
      const auto bin =
          std::ranges::find_if(bins, [&](const Columns& held) { return fits(held + each); });
      if (bin != bins.end()) {
        *bin = *bin + each;
      } else if (fits(each)) {
        bins.push_back(each);
      } else {
        throw Error(
            "the CPU has too few free counters for " + names(clock_ + each) + " at once",
            each.size() > 1
                ? fmt::format("only {} fit, so take them out of their braces",
                              how_many_fit(clock_ + each))
                : "stop other profilers, or set kernel.nmi_watchdog=0" + or_passes("") +
                      (reserved_.empty() ? "" : "; --limit and --signal take two counters each"));
      }
    }
    return bins;
  }

  bool fit(std::vector<Columns> groups) const {
    groups.insert(groups.begin(), reserved_.begin(), reserved_.end());
    const auto fits_on = [&](const CoreType* type) {
      std::vector<EventGroup> together;
      for (const Columns& columns : groups) {
        if (auto group = group_on(type, columns)) together.push_back(std::move(*group));
      }
      return host_.fits(together);
    };
    if (host_.core_types.empty()) return fits_on(nullptr);
    return std::ranges::all_of(host_.core_types,
                               [&](const CoreType& type) { return fits_on(&type); });
  }

  GroupVariants variants(const Columns& columns) const {
    const auto is_core = [&](size_t column) { return events_[column].family == Family::kCore; };
    if (host_.core_types.empty() || std::ranges::none_of(columns, is_core)) {
      return {*group_on(nullptr, columns)};
    }
    GroupVariants groups;
    for (const CoreType& type : host_.core_types) {
      auto group = group_on(&type, columns);
      if (!group) continue;
      // An event of this type ties the group to it, so that the variants' times add up.
      if (std::ranges::none_of(group->columns, is_core)) {
        group->events.push_back(*type.encode(
            {PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, false, true, true}, host_.core_types));
      }
      groups.push_back(std::move(*group));
    }
    return groups;
  }

  // Nothing if that type of core lacks the clock.
  std::optional<EventGroup> group_on(const CoreType* type, Columns columns) const {
    if (clock_.empty())
      std::stable_partition(columns.begin(), columns.end(),
                            [&](size_t column) { return is_slots(events_[column]); });
    EventGroup group;
    if (type != nullptr) group.cpus = type->cpus;
    for (const size_t column : columns) {
      const Event& event = events_[column];
      std::optional<PerfEncoding> encoding = event.perf;
      if (type != nullptr && event.family == Family::kCore) {
        encoding = type->encode(*encoding, host_.core_types);
        if (std::ranges::count(type->unsupported, event.canonical) != 0) encoding.reset();
      }
      if (!encoding && column < clock_.size()) return std::nullopt;
      if (!encoding) continue;
      group.columns.push_back(column);
      group.events.push_back(*encoding);
    }
    return group;
  }

  bool has_braces(const Columns& columns) const {
    return std::ranges::any_of(columns,
                               [&](size_t column) { return events_[column].joins_previous; });
  }

  // The end of a remedy, unless --passes would be refused too.
  std::string or_passes(const std::string& how) const {
    return request_.may_rerun || obstacle_to_passes(request_) ? "" : ", or add --passes" + how;
  }

  std::string names(const Columns& columns) const {
    std::string text;
    for (const size_t column : columns) {
      text += (text.empty() ? "" : ", ") + in_quotes(events_[column].full_name());
    }
    return text;
  }

  const Request& request_;
  const std::vector<Event>& events_;
  const HostCaps& host_;
  std::vector<Columns> reserved_;  // The groups that --signal and --limit open.
  Columns clock_;                  // Its column, if it is an event.
};

}  // namespace

std::vector<CounterPlan> plan_counters(const Request& request, const Job& job,
                                       const std::vector<Event>& events, const HostCaps& host) {
  return Grouper(request, job, events, host).plan();
}

}  // namespace perfslice

#include "compare/conclusion.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "compare/code_changes.h"
#include "output/fields.h"

namespace perfslice {
namespace {

constexpr size_t kWidestName = 100;

std::string change_text(uint64_t a, uint64_t b) {
  if (a == 0) return fmt::format("from 0 to {}", b);
  const double factor = static_cast<double>(b) / static_cast<double>(a);
  if (factor >= 10) return fmt::format("by a factor of {:.0f}", factor);
  return fmt::format("by {:+.3g}%", 100 * (factor - 1));
}

// Whether a place has much more than its share of the change in the total.
bool stands_out(const Place& place, uint64_t in_a, uint64_t in_b) {
  const double share_of_run =
      static_cast<double>(place.a) / static_cast<double>(std::max<uint64_t>(in_a, 1));
  const double share_of_change =
      std::abs(place.change()) /
      std::max(std::abs(static_cast<double>(in_b) - static_cast<double>(in_a)), 1.0);
  return share_of_run < 0.9 &&
         share_of_change > std::min(std::max(2 * share_of_run, 0.2), (1 + share_of_run) / 2);
}

// `axis` names what the place's positions count.
std::string place_text(const Place& place, const std::string& axis, const std::string& event) {
  if (place.is_inserted) {
    return fmt::format("B has work that A lacks, from {} to {} {}: {} {}", place.b_from, place.b_to,
                       axis, place.b, event);
  }
  if (place.is_removed) {
    return fmt::format("B lacks work that A has, from {} to {} {}: {} {}", place.a_from, place.a_to,
                       axis, place.a, event);
  }
  return fmt::format("The runs differ most from {} to {} {} in A: there {} changed {}",
                     place.a_from, place.a_to, axis, event, change_text(place.a, place.b));
}

}  // namespace

std::string culprit(const Comparison& comparison, ColumnPair event) {
  if (!comparison.has_functions()) return "";
  const bool grew = comparison.b().total().counts[event.b] > comparison.a().total().counts[event.a];
  for (const Change& change : function_changes(comparison.a(), comparison.b(), event, SIZE_MAX)) {
    const auto difference = static_cast<double>(number_in(change.difference()).value_or(0));
    if ((difference > 0) == grew) {
      return fmt::format(", most in {} ({:+.0f})", shortened_name(change.name, kWidestName),
                         difference);
    }
  }
  return "";
}

void conclude(const Comparison& comparison, const FunctionKeys& keys, Findings& found) {
  const std::optional<ColumnPair> changed = comparison.most_changed();
  if (!changed) {
    if (comparison.has_intervals() && !found.first) {
      found.conclusion = "The runs do not part in any interval, beyond noise.";
    }
    return;
  }
  const ComparedRun& a = comparison.a();
  const ComparedRun& b = comparison.b();
  const std::string& event = a.layout().columns[changed->a].name;
  const uint64_t in_a = a.total().counts[changed->a];
  const uint64_t in_b = b.total().counts[changed->b];
  const std::vector<Place>& places = comparison.places();
  const auto place = std::ranges::find(places, changed->a,
                                       [](const Place& each) { return each.event->columns.a; });
  found.is_localised = place != places.end() && stands_out(*place, in_a, in_b);
  if (!found.is_localised) {
    found.conclusion = fmt::format("The runs differ{}: {} changed {}{}.",
                                   comparison.has_intervals() ? " throughout" : "", event,
                                   change_text(in_a, in_b), culprit(comparison, *changed));
    return;
  }
  std::string axis = found.clock;
  if (std::max(a.itineraries().threads().size(), b.itineraries().threads().size()) > 1) {
    axis += fmt::format(" of thread {}", place->thread + 1);
  }
  found.conclusion = place_text(*place, axis, event);
  if (const std::optional<uint32_t> function = place->function) {
    found.conclusion += ", most in " + shortened_name(keys[*function].name, kWidestName);
  }
  found.conclusion += ".";
}

}  // namespace perfslice

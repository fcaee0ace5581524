#include "events/lookup.h"

#include <algorithm>
#include <array>

#include "core/error.h"
#include "core/text.h"
#include "events/catalogue.h"
#include "events/kernel_events.h"
#include "events/pmu.h"
#include "events/pmu_event.h"
#include "events/vendor.h"

namespace perfslice {
namespace {

constexpr const char* kSeeList = "`perfslice list` lists the events";

// A label must not pass for an origin, for another field of a row, or for a spreadsheet's formula.
std::string checked_label(std::string_view label) {
  constexpr size_t kLongest = 64;
  constexpr std::array kTaken = {"pid", "tid", "cpu", "interval", "time-ns", "note"};
  if (label.size() >= 2 && label.front() == '\'' && label.back() == '\'') {
    label = label.substr(1, label.size() - 2);
  }
  const std::string lower = lowercase(label);
  if (lower.empty() || lower.size() > kLongest || lower.starts_with('-') ||
      lower.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-.:") != std::string::npos) {
    throw Error("name=" + in_quotes(label) + " cannot name a column",
                "use up to 64 letters, digits and _-.: that do not start with -");
  }
  if (std::ranges::count(kTaken, lower) != 0) {
    throw Error("name=" + in_quotes(label) + " is a field of every row", "choose another name");
  }
  return std::string(label);
}

// Removes name= from `terms`, and returns its value.
std::string take_label(std::vector<std::string>& terms) {
  std::string label;
  std::erase_if(terms, [&](std::string_view term) {
    const size_t equals = term.find('=');
    const std::string key = lowercase(trimmed(term.substr(0, equals)));
    if (key == "period" || key == "freq") {
      throw Error("an event cannot have its own " + key,
                  "give the clock's with -I COUNT:EVENT, -c or -F");
    }
    if (key != "name" || equals == std::string_view::npos) return false;
    label = checked_label(trimmed(term.substr(equals + 1)));
    return true;
  });
  return label;
}

[[noreturn]] void refuse_unknown(std::string_view name, const std::vector<Pmu>& pmus,
                                 const Machine& machine) {
  std::string key = lowercase(name);
  if (key.find_first_of("/:.") == std::string::npos) std::ranges::replace(key, '_', '-');
  // perf knows these, so "unknown" would mislead.
  if (key == "duration-time" || key == "user-time" || key == "system-time") {
    throw Error(in_quotes(name) + " is not an event here",
                "the summary gives elapsed, user and system time, and task-clock counts CPU time");
  }
  std::vector<std::string> names;
  for (const Event& event : catalogue()) names.push_back(event.name);
  if (key.find('/') != std::string::npos && !has_origin_prefix(key)) {
    std::string known;
    for (const Pmu& pmu : pmus) known += (known.empty() ? "" : ", ") + pmu.name;
    throw Error("unknown event " + in_quotes(name),
                "write PMU/TERMS/, where PMU is one of " + known);
  }
  for (VendorName& each : vendor_names(machine)) names.push_back(std::move(each.name));
  throw Error("unknown event " + in_quotes(name), suggestion(key, names, kSeeList));
}

std::vector<Event> tracepoints_or_refusal(const std::string& name, const Machine& machine) {
  std::vector<Event> events = find_tracepoints(name, machine);
  if (!events.empty()) return events;
  std::vector<std::string> names;
  for (const Event& event : find_tracepoints("*:*", machine)) names.push_back(event.name);
  throw Error("unknown event " + in_quotes(name) + ": no tracepoint has that name",
              suggestion(name, names, kSeeList));
}

std::vector<Event> look_up_plain(const std::string& name, const std::vector<Pmu>& pmus,
                                 const Machine& machine) {
  if (auto event = find_in_catalogue(name)) return {std::move(*event)};
  const std::string lower = lowercase(name);
  if (lower.starts_with("mem:")) return {parse_breakpoint(name)};
  const size_t colon = name.find(':');
  // That event shares its name with a subsystem of tracepoints.
  if (colon != std::string::npos && !lower.starts_with("syscalls:") &&
      find_in_catalogue(name.substr(0, colon))) {
    throw Error(in_quotes(name.substr(colon + 1)) + " in " + in_quotes(name) + " is no modifier",
                "use :u (user), :k (kernel), or another of perf's: hIGHpPSDWe");
  }
  if (auto event = find_vendor_event(name, machine)) return {std::move(*event)};
  for (const Pmu& pmu : pmus) {
    for (const std::string& each : pmu.event_names()) {
      if (lowercase(each) == lower) return {pmu_event(pmu, {each})};
    }
  }
  if (std::ranges::count(name, ':') == 1 && name.find('/') == std::string::npos) {
    return tracepoints_or_refusal(name, machine);
  }
  refuse_unknown(name, pmus, machine);
}

}  // namespace

std::vector<Event> look_up(std::string_view name, const Machine& machine) {
  if (auto event = find_in_catalogue(name)) return {std::move(*event)};
  const std::vector<Pmu> pmus = find_pmus(machine);
  const size_t slash = name.ends_with('/') ? name.rfind('/', name.size() - 2) : std::string::npos;
  if (slash >= name.size() - 1) return look_up_plain(std::string(name), pmus, machine);

  const std::string head(name.substr(0, slash));
  std::vector<std::string> terms = split_terms(name.substr(slash + 1, name.size() - slash - 2));
  const std::string label = take_label(terms);
  const auto pmu = std::ranges::find(pmus, lowercase(head), &Pmu::name);
  if ((pmu == pmus.end()) != terms.empty()) refuse_unknown(name, pmus, machine);
  std::vector<Event> events =
      terms.empty() ? look_up_plain(head, pmus, machine) : std::vector{pmu_event(*pmu, terms)};
  for (Event& event : events) event.label = label;
  return events;
}

}  // namespace perfslice

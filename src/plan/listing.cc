#include "plan/listing.h"

#include <fmt/format.h>
#include <fnmatch.h>
#include <linux/perf_event.h>

#include <algorithm>

#include "core/error.h"
#include "core/text.h"
#include "events/catalogue.h"
#include "events/event_list.h"
#include "events/explanation.h"
#include "events/kernel_events.h"
#include "events/pmu.h"
#include "events/vendor.h"
#include "os/perf_event.h"
#include "plan/obstacles.h"

namespace perfslice {
namespace {

struct Entry {
  Event event;
  std::string kind;
  std::string description;
};

std::string kind_of(const Event& event) {
  if (event.translated) return "software";
  if (event.native) return "native";
  if (!event.perf) return event.counted ? "counted" : "modelled";
  return event.perf->type == PERF_TYPE_HW_CACHE ? "cache" : "hardware";
}

std::vector<Entry> all_entries(const Machine& machine) {
  std::vector<Entry> entries;
  for (const Event& event : catalogue()) {
    const bool is_alias = event.perf && event.name != event.canonical;
    entries.push_back({event, kind_of(event),
                       event.native ? "From a second, native run; needs --passes"
                       : is_alias   ? "The same as " + event.canonical
                                    : ""});
  }
  entries.push_back({parse_events("call:SYMBOL")[0], "counted", "Calls of the function SYMBOL"});
  for (const Pmu& pmu : find_pmus(machine)) {
    for (const std::string& name : pmu.event_names()) {
      try {
        entries.push_back({pmu_event(pmu, {name}), "pmu", pmu.terms_of(name).value_or("")});
      } catch (const Error&) {
        // The event needs a field that this build cannot set, so it is left out.
      }
    }
  }
  for (const auto& [name, description] : vendor_names(machine)) {
    const Event event{.name = name, .perf = PerfEncoding{PERF_TYPE_RAW}, .family = Family::kCore};
    entries.push_back({event, "vendor", description});
  }
  if (!machine.vendor && tracepoint_folder()) {
    for (Event& event : find_tracepoints("*:*", machine))
      entries.push_back({std::move(event), "tracepoint"});
  }
  return entries;
}

bool matches(const Entry& entry, const std::string& pattern) {
  const std::string kind = lowercase(pattern);
  if (entry.kind == (kind == "hw" ? "hardware" : kind == "sw" ? "software" : kind)) return true;
  const std::string glob =
      pattern.find_first_of("*?[") != std::string::npos ? pattern : "*" + pattern + "*";
  return fnmatch(glob.c_str(), entry.event.name.c_str(), FNM_CASEFOLD) == 0;
}

// With --vendor, assume a machine that can count every event of that vendor.
HostCaps host_for(const std::vector<Event>& events, const Machine& machine) {
  if (machine.vendor) return {.has_pmu = true};
  return probe_host({.events = events});
}

std::vector<std::string> engines_for(const Event& event, const HostCaps& host) {
  std::vector<std::string> engines;
  for (const Engine engine : {Engine::kPerf, Engine::kTranslate, Engine::kStep}) {
    if (obstacle(event, engine, host)) continue;
    engines.emplace_back(engine_name(engine));
  }
  return engines;
}

// The name that a perf event gets under `translate`, such as tsc/cycles/; empty if it is exact.
std::string stand_in(const Event& event, const HostCaps& host) {
  if (!event.perf || event.native || obstacle(event, Engine::kTranslate, host)) return {};
  if (is_timed(event.counted)) return "tsc/" + event.canonical + "/";
  if (event.translated) return "translated/" + event.canonical + "/";
  return event.counted ? "" : "model/" + event.canonical + "/";
}

std::string remark_on(const Entry& entry, const HostCaps& host) {
  const Event& event = entry.event;
  if (engines_for(event, host).empty()) {
    return "Not here: " +
           obstacle(event, event.perf ? Engine::kPerf : Engine::kTranslate, host)->reason;
  }
  std::string text = entry.description;
  if (const std::string other = stand_in(event, host); !other.empty()) {
    text += (text.empty() ? "Under translate, " : "; under translate, ") + other;
  }
  return event.family == Family::kUncore ? text + " (needs -a)" : text;
}

}  // namespace

std::vector<ListedEvent> list_events(const std::vector<std::string>& patterns,
                                     const Machine& machine) {
  std::vector<Entry> entries = all_entries(machine);
  std::erase_if(entries, [&](const Entry& entry) {
    return !patterns.empty() && std::ranges::none_of(patterns, [&](const std::string& each) {
      return matches(entry, each);
    });
  });
  std::vector<Event> doubtful = parse_events("cycles");
  for (const Entry& entry : entries) {
    if (entry.kind != "vendor") doubtful.push_back(entry.event);
  }
  const HostCaps host = host_for(doubtful, machine);
  const auto impossible = [&](const Entry& entry) {
    return engines_for(entry.event, host).empty();
  };
  if (!std::ranges::all_of(entries, impossible)) std::erase_if(entries, impossible);
  if (entries.empty()) {
    throw Error("no event matches " + in_quotes(patterns.at(0)),
                tracepoint_folder() ? "`perfslice list` lists them all"
                                    : "`perfslice list` lists them all; tracepoints need root");
  }

  std::vector<ListedEvent> listed;
  listed.reserve(entries.size());
  for (const Entry& entry : entries) {
    listed.push_back(
        {entry.event.name, entry.kind, engines_for(entry.event, host), remark_on(entry, host)});
  }
  return listed;
}

std::vector<ListedEvent> list_event_forms(const Machine& machine) {
  const HostCaps host = host_for(parse_events("cycles"), machine);
  std::vector<ListedEvent> forms;
  if (obstacle(parse_events("cpu-clock")[0], Engine::kPerf, host)) return forms;
  if (host.has_pmu) {
    forms.push_back({"rNNNN", "raw", {"perf"}, "A code from the CPU's manual; see --explain"});
  }
  forms.push_back(
      {"mem:ADDRESS[/LENGTH][:r|w|rw|x]", "breakpoint", {"perf"}, "Accesses to an address"});
  return forms;
}

std::string explain_events(const std::string& list, const Machine& machine) {
  const std::vector<Event> events = parse_events(list, machine);
  const HostCaps host = host_for(events, machine);
  std::string text;
  for (const Event& event : events) {
    text += (text.empty() ? "" : "\n") + explain(event, machine);
    if (machine.vendor) continue;
    const std::vector<std::string> engines = engines_for(event, host);
    const std::string remark = remark_on({event}, host);
    text += fmt::format("  {:<14} {}{}\n", "engines",
                        engines.empty() ? "none" : fmt::to_string(fmt::join(engines, ", ")),
                        remark.empty() ? "" : ". " + remark);
  }
  return text;
}

}  // namespace perfslice

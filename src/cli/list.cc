#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>

#include "cli/cpu_model.h"
#include "cli/subcommands.h"
#include "core/error.h"
#include "core/text.h"
#include "events/catalogue.h"
#include "events/event_list.h"
#include "events/explanation.h"
#include "events/kernel_events.h"
#include "events/pmu.h"
#include "events/pmu_event.h"
#include "events/vendor.h"
#include "os/perf_event.h"
#include "output/fields.h"
#include "plan/obstacles.h"

namespace perfslice {
namespace {

constexpr const char* kListExamples = R"(Examples:
  perfslice list 'sched:*'
  perfslice list --explain cpu/event=0xb0,umask=0x01/ --vendor intel)";

struct Entry {
  Event event;
  std::string kind;
  std::string description;
};

std::string kind_of(const Event& event) {
  if (event.translated) return "software";
  if (!event.perf) return event.counted ? "counted" : "modelled";
  return event.perf->type == PERF_TYPE_HW_CACHE ? "cache" : "hardware";
}

std::vector<Entry> all_entries(const Machine& machine) {
  std::vector<Entry> entries;
  for (const Event& event : catalogue()) {
    const bool is_alias = event.perf && event.name != event.canonical;
    entries.push_back({event, kind_of(event), is_alias ? "The same as " + event.canonical : ""});
  }
  entries.push_back({parse_events("call:SYMBOL")[0], "counted", "Calls of the function SYMBOL"});
  for (const Pmu& pmu : find_pmus(machine)) {
    for (const std::string& name : pmu.event_names()) {
      try {
        entries.push_back({pmu_event(pmu, {name}), "pmu", pmu.terms_of(name).value_or("")});
      } catch (const Error&) {
        // It needs a field that this build cannot set, so nothing here can count it.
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

// Another machine is taken to count all that its maker names.
HostCaps host_for(const std::vector<Event>& events, const Machine& machine) {
  if (machine.vendor) return {.has_pmu = true};
  return probe_host({.events = events});
}

// Under `translate`, a name may stand for something else than under `perf`.
std::vector<std::string> engines_for(const Event& event, const HostCaps& host) {
  std::vector<std::string> engines;
  for (const Engine engine : {Engine::kPerf, Engine::kTranslate, Engine::kStep}) {
    if (obstacle(event, engine, host)) continue;
    engines.emplace_back(engine_name(engine));
  }
  return engines;
}

std::string stand_in(const Event& event, const HostCaps& host) {
  if (!event.perf || obstacle(event, Engine::kTranslate, host)) return {};
  if (event.counted == CountedEvent::kTscCycles) return "tsc/cycles/";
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

std::string joined(const std::vector<std::string>& words, std::string (*quote)(std::string_view)) {
  std::string text;
  for (const std::string& word : words) text += (text.empty() ? "" : ", ") + quote(word);
  return text;
}

std::string table_line(std::string_view name, std::string_view kind, std::string_view engines,
                       std::string_view remark) {
  return std::string(trimmed(fmt::format("{:<40} {:<10} {:<21} {}", name, kind, engines, remark))) +
         "\n";
}

std::string listing(const Arguments& patterns, const Machine& machine, bool json) {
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
  // What cannot be counted is shown, with the reason, only if nothing else was asked for.
  const auto impossible = [&](const Entry& entry) {
    return engines_for(entry.event, host).empty();
  };
  if (!std::ranges::all_of(entries, impossible)) std::erase_if(entries, impossible);
  if (entries.empty()) {
    throw Error("no event matches " + in_quotes(patterns.at(0)),
                tracepoint_folder() ? "`perfslice list` lists them all"
                                    : "`perfslice list` lists them all; tracepoints need root");
  }

  std::string text = json ? "[" : table_line("EVENT", "KIND", "ENGINES", "");
  for (const Entry& entry : entries) {
    const std::vector<std::string> engines = engines_for(entry.event, host);
    const std::string remark = remark_on(entry, host);
    if (json) {
      text +=
          fmt::format(R"({}  {{"event": {}, "kind": "{}", "engines": [{}], "description": {}}})",
                      &entry == entries.data() ? "\n" : ",\n", json_string(entry.event.name),
                      entry.kind, joined(engines, json_string), json_string(remark));
    } else {
      text += table_line(printable(entry.event.name), entry.kind,
                         engines.empty() ? "none" : joined(engines, printable), printable(remark));
    }
  }
  if (json) return text + "\n]\n";
  if (!patterns.empty() || obstacle(parse_events("cpu-clock")[0], Engine::kPerf, host)) return text;
  if (host.has_pmu)
    text += table_line("rNNNN", "raw", "perf", "A code from the CPU's manual; see --explain");
  return text + table_line("mem:ADDRESS[/LENGTH][:r|w|rw|x]", "breakpoint", "perf",
                           "Accesses to an address");
}

std::string explanations(const std::string& list, const Machine& machine) {
  const std::vector<Event> events = parse_events(list, machine);
  const HostCaps host = host_for(events, machine);
  std::string text;
  for (const Event& event : events) {
    text += (text.empty() ? "" : "\n") + explain(event, machine);
    if (machine.vendor) continue;
    const std::vector<std::string> engines = engines_for(event, host);
    const std::string remark = remark_on({event}, host);
    text += fmt::format("  {:<14} {}{}\n", "engines",
                        engines.empty() ? "none" : joined(engines, printable),
                        remark.empty() ? "" : ". " + remark);
  }
  return text;
}

}  // namespace

int run_list(const Arguments& arguments) {
  CommandLine line(
      {"list", "[PATTERN...]",
       "Lists the events of this machine, and the engines that can count each. A pattern is\n"
       "part of a name, a name with wildcards, or a kind.",
       kListExamples},
      CommandLine::Operands::kWords);
  std::optional<std::string> explained, vendor, cpu_model;
  bool json = false;
  line.value("--explain", explained, "EVENT", "Show how an event is encoded, field by field");
  line.value("--vendor", vendor, "intel|amd", "Answer for a recent CPU of this maker");
  line.value("--cpu-model", cpu_model, "NAME", "Print a simulated CPU's parameters, as JSON");
  line.flag("-j,--json", json, "Print the list as JSON");
  if (!line.parse(arguments)) return 0;

  const bool lists = json || !line.operands().empty();
  if (int{explained.has_value()} + int{cpu_model.has_value()} + int{lists} > 1) {
    throw Error("--explain and --cpu-model each stand alone",
                "give one of them, or a pattern and --json");
  }
  Machine machine;
  if (vendor) {
    machine.vendor =
        choose<Vendor>("--vendor", *vendor, {{"intel", Vendor::kIntel}, {"amd", Vendor::kAmd}});
  }
  if (cpu_model) {
    print(std::string(trimmed(choose_cpu_model(*cpu_model).json)) + "\n");
  } else {
    print(explained ? explanations(*explained, machine) : listing(line.operands(), machine, json));
  }
  return 0;
}

}  // namespace perfslice

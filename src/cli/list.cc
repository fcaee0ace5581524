#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "cli/subcommands.h"
#include "core/error.h"
#include "core/text.h"
#include "measure/cpu_model.h"
#include "output/fields.h"
#include "plan/listing.h"

namespace perfslice {
namespace {

constexpr const char* kListExamples = R"(Examples:
  perfslice list 'sched:*'
  perfslice list --explain cpu/event=0xb0,umask=0x01/ --vendor intel)";

std::string table_line(const ListedEvent& event) {
  const std::string engines =
      event.engines.empty() ? "none" : fmt::to_string(fmt::join(event.engines, ", "));
  const std::string line = fmt::format("{:<40} {:<10} {:<21} {}", printable(event.name), event.kind,
                                       engines, printable(event.description));
  return std::string(trimmed(line)) + "\n";
}

std::string listing_table(const Arguments& patterns, const Machine& machine) {
  std::string text = table_line({"EVENT", "KIND", {"ENGINES"}});
  for (const ListedEvent& event : list_events(patterns, machine)) text += table_line(event);
  if (!patterns.empty()) return text;
  for (const ListedEvent& form : list_event_forms(machine)) text += table_line(form);
  return text;
}

std::string listing_json(const Arguments& patterns, const Machine& machine) {
  nlohmann::ordered_json events;
  for (const ListedEvent& event : list_events(patterns, machine)) {
    events.push_back({{"event", event.name},
                      {"kind", event.kind},
                      {"engines", event.engines},
                      {"description", event.description}});
  }
  return json_document(events);
}

}  // namespace

int run_list(const Arguments& arguments) {
  CommandLine line(
      {"list", "[PATTERN...]",
       "Lists the events of this machine, and the engines that can count each. A pattern is\n"
       "part of a name, a name with wildcards, or a kind.",
       kListExamples},
      CommandLine::Operands::kWords);
  std::optional<std::string> explained, cpu_model;
  Machine machine;
  bool json = false;
  line.value("--explain", "EVENT", "Show how an event is encoded, field by field", explained);
  line.value("--vendor", "intel|amd", "Answer for a recent CPU of this maker",
             [&](const std::string& name) {
               machine.vendor = choose<Vendor>("--vendor", name,
                                               {{"intel", Vendor::kIntel}, {"amd", Vendor::kAmd}});
             });
  line.value("--cpu-model", "NAME", "Print a simulated CPU's parameters, as JSON", cpu_model);
  line.flag("-j,--json", "Print the list as JSON", json);
  if (!line.parse(arguments)) return 0;

  const bool lists = json || !line.operands().empty();
  if (int{explained.has_value()} + int{cpu_model.has_value()} + int{lists} > 1) {
    throw Error("--explain and --cpu-model each stand alone",
                "give one of them, or a pattern and --json");
  }
  if (cpu_model) {
    print(std::string(trimmed(choose_cpu_model(*cpu_model).json)) + "\n");
  } else if (explained) {
    print(explain_events(*explained, machine));
  } else {
    print(json ? listing_json(line.operands(), machine) : listing_table(line.operands(), machine));
  }
  return 0;
}

}  // namespace perfslice

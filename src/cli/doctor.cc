#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <array>

#include "cli/subcommands.h"
#include "core/error.h"
#include "core/text.h"
#include "measure/measurement.h"
#include "output/fields.h"
#include "plan/diagnosis.h"
#include "plan/plan.h"

namespace perfslice {
namespace {

constexpr std::array kStatusNames = {"ok", "limited", "unavailable"};

const char* status_name(const Finding& finding) {
  return kStatusNames[static_cast<size_t>(finding.status)];
}

std::string as_text(const MachineFacts& facts) {
  std::string text;
  for (const Finding& finding : diagnose(facts)) {
    text += fmt::format("{:<27} {:<12} {}\n", finding.check, status_name(finding),
                        printable(finding.detail));
    if (!finding.remedy.empty()) text += fmt::format("{:<41}Remedy: {}\n", "", finding.remedy);
  }
  return text +
         fmt::format(
             "\nOn this machine (Linux {}), `perfslice stat` takes the {} engine by default.\n",
             printable(facts.kernel), engine_name(default_engine(facts.host)));
}

std::string as_json(const MachineFacts& facts) {
  using Json = nlohmann::ordered_json;
  Json checks;
  for (const Finding& finding : diagnose(facts)) {
    checks.push_back({{"check", finding.check},
                      {"status", status_name(finding)},
                      {"detail", finding.detail},
                      {"remedy", finding.remedy.empty() ? Json() : Json(finding.remedy)}});
  }
  return json_document({{"kernel", facts.kernel},
                        {"default_engine", engine_name(default_engine(facts.host))},
                        {"pmu", facts.host.has_pmu},
                        {"counters", facts.counters},
                        {"checks", checks}});
}

}  // namespace

int run_doctor(const Arguments& arguments) {
  CommandLine line(
      {"doctor", "", "Tells what works on this machine, why the rest does not, and the remedy.",
       "Examples:\n  perfslice doctor --json\n\n"
       "It changes nothing, and its exit status is 0 whatever it finds."},
      CommandLine::Operands::kWords);
  bool json = false;
  line.flag("-j,--json", "Print JSON", json);
  if (!line.parse(arguments)) return 0;
  if (!line.operands().empty()) {
    throw Error("doctor takes no " + in_quotes(line.operands()[0]), "run `perfslice doctor`");
  }
  MachineFacts facts = gather_facts();
  if (facts.host.x86_64) facts.translator_failure = translator_failure();
  print(json ? as_json(facts) : as_text(facts));
  return 0;
}

}  // namespace perfslice

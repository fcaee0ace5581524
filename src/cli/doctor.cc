#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <map>

#include "cli/subcommands.h"
#include "core/error.h"
#include "core/text.h"
#include "measure/host_facts.h"
#include "measure/measurement.h"
#include "measure/self_test.h"
#include "output/fields.h"
#include "plan/diagnosis.h"
#include "plan/plan.h"

namespace perfslice {
namespace {

constexpr std::array kStatusNames = {"ok", "limited", "unavailable"};

const char* status_name(const Finding& finding) {
  return kStatusNames[static_cast<size_t>(finding.status)];
}

const char* status_name(const TestResult& result) {
  return std::array{"passed", "FAILED", "skipped"}[static_cast<size_t>(result.status)];
}

std::string as_text(const std::vector<TestResult>& results) {
  const std::map<std::string, std::string> facts = host_facts();
  std::string text = "\nSelf-test of the hardware counters\n";
  // Not the host's name: this is for pasting in public.
  for (const char* key : {fact::kRecorder, fact::kCpu, fact::kArchitecture, fact::kKernel}) {
    if (facts.contains(key)) text += fmt::format("{:<27} {}\n", key, printable(facts.at(key)));
  }
  for (const TestResult& result : results) {
    text += fmt::format("{:<27} {:<12} {}\n", result.check, status_name(result),
                        printable(result.detail));
  }
  return text;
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

std::string as_json(const MachineFacts& facts, const std::vector<TestResult>& results) {
  using Json = nlohmann::ordered_json;
  Json checks;
  for (const Finding& finding : diagnose(facts)) {
    checks.push_back({{"check", finding.check},
                      {"status", status_name(finding)},
                      {"detail", finding.detail},
                      {"remedy", finding.remedy.empty() ? Json() : Json(finding.remedy)}});
  }
  Json document = {{"kernel", facts.kernel},
                   {"default_engine", engine_name(default_engine(facts.host))},
                   {"pmu", facts.host.has_pmu},
                   {"counters", facts.counters},
                   {"checks", checks}};
  for (const TestResult& result : results) {
    document["self_test"].push_back({{"check", result.check},
                                     {"status", lowercase(status_name(result))},
                                     {"detail", result.detail}});
  }
  return json_document(document);
}

}  // namespace

int run_doctor(const Arguments& arguments) {
  CommandLine line(
      {"doctor", "", "Tells what works on this machine, why the rest does not, and the remedy.",
       "Examples:\n  perfslice doctor --json\n  perfslice doctor --self-test\n\n"
       "It changes nothing. Its exit status is 0 whatever it finds, but 1 if the self-test fails."},
      CommandLine::Operands::kWords);
  bool json = false;
  line.flag("-j,--json", "Print JSON", json);
  bool tests = false;
  line.flag("--self-test", "Also check the hardware counters on a program of known counts", tests);
  if (!line.parse(arguments)) return 0;
  if (!line.operands().empty()) {
    throw Error("doctor takes no " + in_quotes(line.operands()[0]), "run `perfslice doctor`");
  }
  MachineFacts facts = gather_facts();
  if (facts.host.x86_64) facts.translator_failure = translator_failure();
  if (tests && !facts.host.has_pmu) {
    throw Error("--self-test: no hardware counters can be used here",
                "`perfslice doctor` tells why, and how to get them");
  }
  const std::vector<TestResult> results =
      tests ? run_self_test(facts.ptrace_works) : std::vector<TestResult>();
  print(json ? as_json(facts, results) : as_text(facts) + (tests ? as_text(results) : ""));
  return std::ranges::count(results, TestResult::Status::kFailed, &TestResult::status) != 0 ? 1 : 0;
}

}  // namespace perfslice

#include <fmt/core.h>

#include <array>

#include "cli/engines.h"
#include "cli/subcommands.h"
#include "core/error.h"
#include "core/text.h"
#include "os/child.h"
#include "os/command.h"
#include "output/fields.h"
#include "plan/diagnosis.h"
#include "plan/obstacles.h"

namespace perfslice {
namespace {

constexpr std::array kStatusNames = {"ok", "limited", "unavailable"};

class CountingSink final : public Sink {
 public:
  void snapshots(const Batch& /*batch*/) override {}
  void thread_ended(const Thread& /*thread*/, const Snapshot& last) override {
    count += last.counts[0];
  }
  void tick(uint64_t /*time_ns*/) override {}
  void idle() override {}

  uint64_t count = 0;
};

// Empty if it runs `true`.
std::string translator_failure() {
  try {
    const Job job{
        .program = resolve_command({"true"}),
        .columns = {{.origin = Origin::kCounted, .encoding = CountedEvent::kInstructions}}};
    const std::unique_ptr<Source> source = make_source(Engine::kTranslate, job);
    source->start();
    CountingSink sink;
    const int status = shell_status(source->run(sink).exit.wait_status);
    return status == 0 && sink.count != 0
               ? ""
               : fmt::format("`true` ended with status {} under it", status);
  } catch (const Error& error) {
    return error.what();
  }
}

const char* status_name(const Finding& finding) {
  return kStatusNames[static_cast<size_t>(finding.status)];
}

// What `auto` takes for cycles and instructions.
const char* default_engine(const MachineFacts& facts) {
  return engine_name(facts.host.has_pmu || !facts.host.x86_64 ? Engine::kPerf : Engine::kTranslate);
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
             printable(facts.kernel), default_engine(facts));
}

std::string as_json(const MachineFacts& facts) {
  std::string text = fmt::format(
      "{{\n  \"kernel\": {},\n  \"default_engine\": \"{}\",\n  \"pmu\": {},\n  \"counters\": {},\n "
      " \"checks\": [",
      json_string(facts.kernel), default_engine(facts), facts.host.has_pmu, facts.counters);
  const char* separator = "\n";
  for (const Finding& finding : diagnose(facts)) {
    text += fmt::format(R"({}    {{"check": "{}", "status": "{}", "detail": {}, "remedy": {}}})",
                        separator, finding.check, status_name(finding), json_string(finding.detail),
                        finding.remedy.empty() ? "null" : json_string(finding.remedy));
    separator = ",\n";
  }
  return text + "\n  ]\n}\n";
}

}  // namespace

int run_doctor(const Arguments& arguments) {
  CommandLine line(
      {"doctor", "", "Tells what works on this machine, why the rest does not, and the remedy.",
       "Examples:\n  perfslice doctor --json\n\n"
       "It changes nothing, and its exit status is 0 whatever it finds."},
      CommandLine::Operands::kWords);
  bool json = false;
  line.flag("-j,--json", json, "Print JSON");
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

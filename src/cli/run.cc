#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "cli/options/run_options.h"
#include "cli/subcommands.h"
#include "core/error.h"
#include "core/text.h"
#include "events/event_list.h"
#include "measure/silent_run.h"

namespace perfslice {
namespace {

constexpr const char* kRunExamples = R"(Examples:
  perfslice run --signal USR1 --at 1M:instructions -- ./server
  perfslice run --signal STOP --at 1000000007:instructions -- ./solver
  perfslice run --limit 5G:instructions -- ./tests
  perfslice run -- ./program-that-uses-libperfslice
)";

// USR1, sigusr1, 10 or RTMIN+1.
int parse_signal(const std::string& text) {
  std::string name = lowercase(trimmed(text));
  if (name.starts_with("sig")) name.erase(0, 3);
  std::vector<std::string> names;
  for (int number = 1; number <= SIGRTMAX; ++number) {
    std::vector<std::string> spellings = {std::to_string(number)};
    if (const char* known = sigabbrev_np(number)) {
      spellings.push_back(lowercase(names.emplace_back(known)));
    } else if (number < SIGRTMIN) {
      continue;  // Reserved by the C library.
    } else {
      spellings.push_back(number == SIGRTMIN ? "rtmin"
                                             : fmt::format("rtmin+{}", number - SIGRTMIN));
      spellings.push_back(number == SIGRTMAX ? "rtmax"
                                             : fmt::format("rtmax-{}", SIGRTMAX - number));
    }
    if (number == SIGIO) spellings.emplace_back("io");
    if (std::ranges::count(spellings, name) != 0) return number;
  }
  throw Error("--signal: " + in_quotes(text) + " is not a signal",
              suggestion(name, names, "give a name or number from `kill -l`, such as USR1"));
}

}  // namespace

int run_run(const Arguments& arguments) {
  CommandLine line(
      {"run", "[--] COMMAND [ARGUMENT...]",
       "Runs a command, and signals or ends it after an exact count. It also gives counters\n"
       "to a program that uses libperfslice, on a machine that has none.",
       fmt::format("{}\n{}\n{}", kEventsHelp, kRunExamples, kStatusHelp)},
      CommandLine::Operands::kCommand);
  Request request;
  bool quiet = false;
  line.value("-s,--signal", "SIGNAL",
             "Send it to the first thread: USR1, 10, RTMIN+1. STOP leaves the\n"
             "program stopped in its own code, for a debugger",
             [&](const std::string& text) { request.signal = parse_signal(text); });
  line.value("--at", "COUNT:EVENT", "When that thread has counted exactly this: 1M:instructions",
             [&](const std::string& text) { request.alarm = parse_threshold(text, "--at"); });
  line.value("--every", "COUNT:EVENT", "The same, at each multiple", [&](const std::string& text) {
    request.alarm = parse_threshold(text, "--every");
    request.signal_repeats = true;
  });
  line.exclusive({"--at", "--every"}, "--at and --every each say when to signal");
  add_run_options(line, request);
  line.flag("-q,--quiet", "Print only what went wrong", quiet);
  line.refuse({"-I", "--interval-print", "-o", "--output", "--format", "-x", "-j"},
              "`run` prints no counts; use `perfslice stat`");
  if (!line.parse(arguments)) return 0;
  if (request.signal != 0 && !request.alarm) {
    throw Error("--signal needs a moment", "add --at 1M:instructions");
  }
  if (request.signal == 0 && request.alarm)
    throw Error("there is no signal to send", "add --signal USR1");
  take_command(line, request);

  // Nothing is printed, so a default set would only slow the run.
  if (request.events.empty() && !request.cpu_model) {
    request.events = request.named_events();
    if (request.events.empty()) request.events = parse_events("instructions");
  }
  return run_without_output(Measurement(request), quiet);
}

}  // namespace perfslice

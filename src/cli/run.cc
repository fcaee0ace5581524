#include <fmt/core.h>

#include <csignal>

#include "cli/measurement.h"
#include "cli/signal_names.h"
#include "cli/stopped_command.h"
#include "cli/subcommands.h"
#include "cli/tell.h"
#include "core/error.h"
#include "events/event_list.h"

namespace perfslice {
namespace {

constexpr const char* kRunExamples = R"(Examples:
  perfslice run --signal USR1 --at 1M:instructions -- ./server
  perfslice run --signal STOP --at 1000000007:instructions -- ./solver
  perfslice run --limit 5G:instructions -- ./tests
  perfslice run -- ./program-that-uses-libperfslice
)";

// Shows no counts, only what went wrong.
class Host final : public RunSink, private Sink {
 public:
  Host(const Setup& setup, bool quiet) : announcement_(quiet ? "" : setup.announcement) {}

  pid_t pid() const { return pid_; }
  const Outcome& outcome() const { return outcome_; }

  Sink& run_began(int32_t command_pid) override {
    pid_ = command_pid;
    if (!announcement_.empty()) tell(announcement_);
    return *this;
  }
  void run_ended(const Outcome& outcome, bool /*interrupted*/) override {
    outcome_ = outcome;
    for (const std::string& notice : outcome.notices) tell(notice);
    for (const std::string& omission : outcome.omissions) tell(omission);
  }
  void end() override {}

 private:
  void snapshots(const Batch& /*batch*/) override {}
  void thread_ended(const Thread& /*thread*/, const Snapshot& /*last*/) override {}
  void tick(uint64_t /*time_ns*/) override {}
  void idle() override {}

  const std::string announcement_;
  pid_t pid_ = 0;
  Outcome outcome_;
};

}  // namespace

int run_run(const Arguments& arguments) {
  CommandLine line(
      {"run", "[--] COMMAND [ARGUMENT...]",
       "Runs a command, and signals or ends it after an exact count. It also gives counters\n"
       "to a program that uses libperfslice, on a machine that has none.",
       fmt::format("{}\n{}\n{}", kEventsHelp, kRunExamples, kStatusHelp)},
      CommandLine::Operands::kCommand);
  std::optional<std::string> signal, at, every;
  bool quiet = false;
  line.value("-s,--signal", signal, "SIGNAL",
             "Send it to the first thread: USR1, 10, RTMIN+1. STOP leaves the\n"
             "program stopped in its own code, for a debugger");
  line.value("--at", at, "COUNT:EVENT",
             "When that thread has counted exactly this: 1M:instructions");
  line.value("--every", every, "COUNT:EVENT", "The same, at each multiple");
  RunFlags run_flags(line, RunFlags::Use::kRun);
  line.flag("-q,--quiet", quiet, "Print only what went wrong");
  line.refuse({"-I", "--interval-print", "-o", "--output", "--format", "-x", "-j"},
              "`run` prints no counts; use `perfslice stat`");
  if (!line.parse(arguments)) return 0;

  if (at && every) throw Error("--at and --every each say when to signal", "give only one of them");
  if (signal && !at && !every) throw Error("--signal needs a moment", "add --at 1M:instructions");
  if (!signal && (at || every)) throw Error("there is no signal to send", "add --signal USR1");
  RunOptions options = run_flags.options();
  Request& request = options.request;
  if (signal) {
    options.signal = parse_signal(*signal);
    options.signal_repeats = every.has_value();
    request.alarm = parse_threshold(every ? *every : *at, every ? "--every" : "--at");
  }
  if (options.signal_repeats && options.signal == SIGSTOP) {
    throw Error("after STOP the program runs uncounted, so that cannot repeat", "use --at");
  }
  if (request.events.empty()) request.events = request.named_events();
  if (request.events.empty()) request.events = parse_events("instructions");

  const Measurement measurement(options);
  Host host(measurement.setup(), quiet);
  const int status = measurement.run(host);
  if (!host.outcome().left_stopped) return status;
  tell_how_to_debug(host.pid(), measurement.job(), host.outcome());
  return wait_until_continued_and_ended(host.pid());
}

}  // namespace perfslice

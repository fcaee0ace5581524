#include <fmt/core.h>
#include <sys/wait.h>

#include <algorithm>
#include <cctype>
#include <csignal>
#include <cstring>
#include <filesystem>

#include "cli/destination.h"
#include "cli/measurement.h"
#include "cli/subcommands.h"
#include "core/error.h"
#include "core/text.h"
#include "events/event_list.h"
#include "os/child.h"
#include "os/clock.h"
#include "os/signals.h"

namespace perfslice {
namespace {

constexpr const char* kRunExamples = R"(Examples:
  perfslice run --signal USR1 --at 1M:instructions -- ./server
  perfslice run --signal STOP --at 1000000007:instructions -- ./solver
  perfslice run --limit 5G:instructions -- ./tests
  perfslice run -- ./program-that-uses-libperfslice
)";

int parse_signal(const std::string& text) {
  std::string name = lowercase(trimmed(text));
  if (name.starts_with("sig")) name.erase(0, 3);
  std::vector<std::string> names;
  for (int number = 1; number <= SIGRTMAX; ++number) {
    std::vector<std::string> spellings = {std::to_string(number)};
    if (const char* known = sigabbrev_np(number)) {
      spellings.push_back(lowercase(names.emplace_back(known)));
    } else if (number < SIGRTMIN) {
      continue;  // The C library's own.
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

std::string for_shell(const std::string& word) {
  const bool plain = std::ranges::all_of(word, [](unsigned char letter) {
    return std::isalnum(letter) != 0 || std::strchr("/._-+", letter) != nullptr;
  });
  if (plain) return word;
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
  return quoted + "'";
}

// The relay passes on a request to end, which a stopped process would not notice.
int wait_until_continued_and_ended(pid_t pid) {
  const SignalRelay relay(pid);
  constexpr uint64_t kGlanceNs = 20'000'000;
  int status = 0;
  for (int requests = 0; waitpid(pid, &status, WNOHANG) == 0; poll_for({}, kGlanceNs)) {
    if (std::exchange(requests, end_requests()) != requests) kill(pid, SIGCONT);
  }
  return shell_status(status);
}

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

void tell_how_to_debug(const Host& host, const Job& job, const Alarm& alarm) {
  const std::string& reported = host.outcome().stopped_program;
  const std::string program =
      reported.empty()
          ? std::filesystem::read_symlink(fmt::format("/proc/{}/exe", host.pid())).string()
          : reported;
  tell(
      fmt::format("process {0} is stopped after {1} {2}; `kill -CONT {0}` runs it on, natively "
                  "and uncounted. For its backtrace:",
                  host.pid(), alarm.count, job.columns[alarm.column].name));
  // Under the translator, the kernel names the runtime as the process's file.
  write_all(STDERR_FILENO,
            printable(fmt::format("  gdb -batch -iex 'set exec-file-mismatch off' -ex bt {} -p {}",
                                  for_shell(program), host.pid())) +
                "\n");
}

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
  RunFlags run_flags(line, RunFlags::kWithoutRows);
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
  const std::optional<Alarm>& alarm = measurement.job().alarm;
  if (!alarm || !host.outcome().left_stopped) return status;
  tell_how_to_debug(host, measurement.job(), *alarm);
  return wait_until_continued_and_ended(host.pid());
}

}  // namespace perfslice

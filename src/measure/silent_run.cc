#include "measure/silent_run.h"

#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <utility>

#include "core/text.h"
#include "os/child.h"
#include "os/clock.h"
#include "os/descriptor.h"
#include "os/output_file.h"
#include "os/signals.h"

namespace perfslice {
namespace {

std::string for_shell(const std::string& word) {
  const bool plain = std::ranges::all_of(word, [](unsigned char letter) {
    return std::isalnum(letter) != 0 || std::strchr("/._-+", letter) != nullptr;
  });
  if (plain) return word;
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
  return quoted + "'";
}

void tell_how_to_debug(pid_t pid, const Job& job, const Outcome& outcome) {
  const Alarm& alarm = job.alarm.value();
  const std::string& reported = outcome.stopped_program;
  const std::string program =
      reported.empty() ? std::filesystem::read_symlink(fmt::format("/proc/{}/exe", pid)).string()
                       : reported;
  tell(
      fmt::format("process {0} is stopped after {1} {2}; `kill -CONT {0}` runs it on, natively "
                  "and uncounted. For its backtrace:",
                  pid, alarm.count, job.layout.columns[alarm.column].name));
  // Under the translator, /proc/PID/exe is the runtime, so gdb must ignore the mismatch.
  write_all(STDERR_FILENO,
            printable(fmt::format("  gdb -batch -iex 'set exec-file-mismatch off' -ex bt {} -p {}",
                                  for_shell(program), pid)) +
                "\n");
}

// A stopped process would not act on a relayed request to end, so each request also continues it.
int wait_until_continued_and_ended(pid_t pid) {
  const SignalRelay relay(pid);
  constexpr uint64_t kGlanceNs = 20'000'000;
  int status = 0;
  for (int requests = 0; waitpid(pid, &status, WNOHANG) == 0; poll_for({}, kGlanceNs)) {
    if (std::exchange(requests, end_requests()) != requests) kill(pid, SIGCONT);
  }
  return shell_status(status);
}

struct FaultTeller final : Sink {
  void run_began(int32_t command_pid) override {
    pid = command_pid;
    if (!announcement.empty()) tell(announcement);
  }

  void run_ended(const Outcome& ended) override {
    outcome = ended;
    for (const std::string& notice : outcome.notices) tell(notice);
    for (const std::string& omission : outcome.omissions) tell(omission);
  }

  std::string announcement;
  pid_t pid = 0;
  Outcome outcome;
};

}  // namespace

int run_without_output(const Measurement& measurement, bool quiet) {
  FaultTeller run;
  if (!quiet) run.announcement = measurement.job().announcement;
  const int status = measurement.run(run);
  if (!run.outcome.left_stopped) return status;
  tell_how_to_debug(run.pid, measurement.job(), run.outcome);
  return wait_until_continued_and_ended(run.pid);
}

}  // namespace perfslice

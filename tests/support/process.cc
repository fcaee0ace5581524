#include "support/process.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <ostream>
#include <stdexcept>

#include "os/child.h"
#include "os/clock.h"
#include "os/descriptor.h"

namespace perfslice::test {
namespace {

constexpr uint64_t kSecondNs = 1'000'000'000;

[[noreturn]] void become(Words command, const std::string& out, const std::string& err) {
  setpgid(0, 0);
  dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
  dup2(open(out.c_str(), O_WRONLY | O_APPEND), STDOUT_FILENO);
  dup2(open(err.c_str(), O_WRONLY | O_APPEND), STDERR_FILENO);
  closefrom(STDERR_FILENO + 1);
  // A shell that starts the tests in the background has them ignore Ctrl-C.
  for (int number = 1; number < NSIG; ++number) std::signal(number, SIG_DFL);
  rlimit no_core{};
  getrlimit(RLIMIT_CORE, &no_core);
  no_core.rlim_cur = 0;
  setrlimit(RLIMIT_CORE, &no_core);
  std::vector<char*> argv;
  for (std::string& word : command) argv.push_back(word.data());
  argv.push_back(nullptr);
  execvp(argv[0], argv.data());
  _exit(127);
}

}  // namespace

Words operator+(Words left, const Words& right) {
  left.insert(left.end(), right.begin(), right.end());
  return left;
}

std::ostream& operator<<(std::ostream& stream, const Result& result) {
  constexpr size_t kShown = 2000;
  return stream << "status " << result.status << "\nstdout: " << result.out.substr(0, kShown)
                << "\nstderr: " << result.err.substr(0, kShown);
}

Process::Process(const Words& command) {
  const std::string out = files_.write("out", "");
  const std::string err = files_.write("err", "");
  pid_ = fork();
  if (pid_ < 0) throw std::runtime_error("cannot fork");
  if (pid_ == 0) become(command, out, err);
  setpgid(pid_, pid_);
}

Process::~Process() {
  kill(-pid_, SIGKILL);
  if (!reaped_) waitpid(pid_, nullptr, 0);
}

Result Process::wait(int timeout_seconds) {
  const Descriptor handle(static_cast<int>(syscall(SYS_pidfd_open, pid_, 0)));
  pollfd ended{.fd = handle.get(), .events = POLLIN};
  if (!poll_for({&ended, 1}, static_cast<uint64_t>(timeout_seconds) * kSecondNs)) {
    throw std::runtime_error("no end in " + std::to_string(timeout_seconds) + " s: " + err());
  }
  int wait_status = 0;
  rusage usage{};
  wait4(pid_, &wait_status, 0, &usage);
  reaped_ = true;
  return {shell_status(wait_status), out(), err(), usage.ru_maxrss};
}

Result run(const Words& command, int timeout_seconds) {
  return Process(command).wait(timeout_seconds);
}

bool eventually(const std::function<bool()>& condition) {
  const uint64_t deadline_ns = monotonic_ns() + kTimeoutSeconds * kSecondNs;
  while (!condition()) {
    if (monotonic_ns() > deadline_ns) return false;
    usleep(5000);
  }
  return true;
}

std::string perfslice_path() { return PERFSLICE_PATH; }

Words stat_command(const Words& arguments) { return Words{perfslice_path(), "stat"} + arguments; }

Result run_stat(const Words& arguments) { return run(stat_command(arguments)); }

CsvResult run_csv(const Words& options, const Words& command) {
  const TempDir folder;
  const Result result =
      run_stat(options + Words{"--format", "csv", "-o", folder.path("rows"), "--"} + command);
  if (!folder.has("rows")) throw std::runtime_error("no output file: " + result.err);
  return {result, Csv(folder.read("rows"))};
}

}  // namespace perfslice::test

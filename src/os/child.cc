#include "os/child.h"

#include <fcntl.h>
#include <sys/personality.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>

#include "core/error.h"
#include "os/clock.h"
#include "os/command.h"
#include "os/own_process.h"

namespace perfslice {
namespace {

// A failure that the child sends to the parent. A successful exec just closes the channel.
struct Report {
  enum class Stage { kPersonality, kExec } failed_step;
  int error_number;
};

void send_report(int channel, Report::Stage failed_step) {
  const Report report{failed_step, errno};
  send(channel, &report, sizeof report, MSG_NOSIGNAL);
}

std::vector<char*> c_strings(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& string : strings) pointers.push_back(const_cast<char*>(string.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

bool fix_addresses() {
  constexpr unsigned long kQuery = 0xffffffff;
  const int current = personality(kQuery);
  return current >= 0 && personality(static_cast<unsigned long>(current) | ADDR_NO_RANDOMIZE) >= 0;
}

[[noreturn]] void become(const Launch& launch, int channel) {
  const std::vector<char*> argv = c_strings(launch.program.argv);
  std::vector<char*> environment;
  if (launch.environment) environment = c_strings(*launch.environment);
  for (const int fd : launch.inherited_fds) fcntl(fd, F_SETFD, 0);
  if (launch.fixed_addresses && !fix_addresses()) send_report(channel, Report::Stage::kPersonality);
  restore_given_limits(launch.raised_limits);
  restore_original_signals();

  char go = 0;
  if (TEMP_FAILURE_RETRY(read(channel, &go, 1)) == 1) {
    execve(launch.program.path.c_str(), argv.data(),
           launch.environment ? environment.data() : environ);
    send_report(channel, Report::Stage::kExec);
  }
  _exit(kStatusFailure);
}

uint64_t nanoseconds(const timeval& time) {
  return static_cast<uint64_t>(time.tv_sec * 1'000'000'000 + time.tv_usec * 1000);
}

}  // namespace

Child::Child(const Launch& launch) : path_(launch.program.path) {
  auto [ours, theirs] = make_channel();
  pid_ = fork();
  if (pid_ < 0) throw Error::from_errno("cannot fork", errno, "raise `ulimit -u`");
  if (pid_ == 0) {
    ours.reset();
    become(launch, theirs.get());
  }
  theirs.reset();
  channel_ = std::move(ours);
  exit_fd_.reset(static_cast<int>(syscall(SYS_pidfd_open, pid_, 0)));
  if (!exit_fd_) throw Error::from_errno("pidfd_open", errno, "perfslice needs Linux 5.3 or later");
  relay_.emplace(pid_);
}

Child::~Child() {
  if (released_ns_) return;
  kill(pid_, SIGKILL);
  TEMP_FAILURE_RETRY(waitpid(pid_, nullptr, 0));
}

void Child::exec() {
  release();
  confirm_exec();
}

void Child::release() {
  released_ns_ = monotonic_ns();
  const char go = 1;
  send(channel_.get(), &go, 1, MSG_NOSIGNAL);
}

void Child::confirm_exec() {
  Report report{};
  while (TEMP_FAILURE_RETRY(read(channel_.get(), &report, sizeof report)) == sizeof report) {
    if (report.failed_step == Report::Stage::kExec) {
      TEMP_FAILURE_RETRY(waitpid(pid_, nullptr, 0));
      throw exec_error(path_, report.error_number);
    }
    notices_.emplace_back(
        Error::from_errno("counts may vary, because address randomisation cannot be turned off",
                          report.error_number,
                          "in Docker, allow personality(2) with --security-opt seccomp=unconfined")
            .what());
  }
  channel_.reset();
}

uint64_t Child::elapsed_ns() const { return released_ns_ ? monotonic_ns() - *released_ns_ : 0; }

std::optional<Exit> Child::wait_for(uint64_t timeout_ns) {
  pollfd ended{.fd = exit_fd_.get(), .events = POLLIN};
  if (exit_ || poll_for({&ended, 1}, timeout_ns)) return wait();
  return std::nullopt;
}

Exit Child::wait() {
  if (exit_) return *exit_;
  int wait_status = 0;
  rusage usage{};
  if (TEMP_FAILURE_RETRY(wait4(pid_, &wait_status, 0, &usage)) < 0) {
    throw Error::from_errno("cannot wait for the command", errno);
  }
  return reaped(wait_status, usage);
}

Exit Child::reaped(int wait_status, const rusage& usage) {
  exit_ = Exit{wait_status, elapsed_ns(), nanoseconds(usage.ru_utime), nanoseconds(usage.ru_stime)};
  relay_.reset();
  return *exit_;
}

int shell_status(int wait_status) {
  return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

}  // namespace perfslice

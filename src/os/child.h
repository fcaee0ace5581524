#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/job.h"
#include "core/schedule.h"
#include "core/source.h"
#include "os/descriptor.h"
#include "os/signals.h"

namespace perfslice {

struct Launch {
  Program program;
  std::optional<std::vector<std::string>> environment;  // nullopt passes on our own.
  std::vector<int> inherited_fds;       // These stay open across exec, with the same numbers.
  bool fixed_addresses = false;         // Turns address randomisation off.
  std::vector<uint32_t> raised_limits;  // Resources whose soft limit stays at the hard one.
};

// The process that runs the command. It gets the signal dispositions, signal mask, limits and
// descriptors that we were started with. Until it has ended, signals are relayed to it.
class Child {
 public:
  // Forks a process that waits, so that counters or a tracer can be attached before it execs.
  explicit Child(const Launch& launch);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  // Kills the process if it has not been released. A released process runs on.
  ~Child();

  pid_t pid() const { return pid_; }

  // Returns when execve has succeeded. Otherwise throws Error, with status 126 or 127.
  void exec();
  // The two halves of exec(), for a tracer, which must handle stops between them.
  void release();
  void confirm_exec();

  // Time since release().
  uint64_t elapsed_ns() const;

  // Becomes readable when the process has ended.
  int exit_fd() const { return exit_fd_.get(); }
  // Reaps the process if it ends within `timeout_ns`. A signal may cut the wait short.
  std::optional<Exit> wait_for(uint64_t timeout_ns);
  Exit wait();
  // For a tracer, which reaps the process itself.
  Exit reaped(int wait_status, const rusage& usage);

  // Parts of the Launch that failed, for Outcome::notices.
  const std::vector<std::string>& notices() const { return notices_; }

 private:
  std::string path_;
  pid_t pid_ = -1;
  Descriptor channel_;
  Descriptor exit_fd_;
  std::optional<SignalRelay> relay_;
  std::optional<uint64_t> released_ns_;
  std::optional<Exit> exit_;
  std::vector<std::string> notices_;
};

// The exit code, or 128 + the signal.
int shell_status(int wait_status);

}  // namespace perfslice

#include "os/own_process.h"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <optional>

#include "core/error.h"
#include "os/child.h"
#include "os/signals.h"

namespace perfslice {
namespace {

constexpr std::array kRaised = {RLIMIT_AS,     RLIMIT_CPU,   RLIMIT_DATA,
                                RLIMIT_NOFILE, RLIMIT_NPROC, RLIMIT_STACK};
std::array<std::optional<rlimit>, kRaised.size()> given_limits;

pid_t first_process = 0;

}  // namespace

void raise_own_limits() {
  for (size_t which = 0; which < kRaised.size(); ++which) {
    rlimit limit{};
    if (getrlimit(kRaised[which], &limit) != 0 || limit.rlim_cur == limit.rlim_max) continue;
    given_limits[which] = limit;
    limit.rlim_cur = limit.rlim_max;
    setrlimit(kRaised[which], &limit);
  }
}

void restore_given_limits() {
  for (size_t which = 0; which < kRaised.size(); ++which) {
    if (const std::optional<rlimit>& limit = given_limits[which])
      setrlimit(kRaised[which], &*limit);
  }
}

void continue_as_survivor() {
  first_process = getpid();
  const pid_t survivor = fork();
  if (survivor < 0) throw Error::from_errno("cannot fork", errno, "raise `ulimit -u`");
  if (survivor == 0) {
    prctl(PR_SET_NAME, "stepper");  // Out of the way of `killall -9 perfslice`.
    return;
  }
  int wait_status = 0;
  {
    const SignalRelay relay(survivor);
    TEMP_FAILURE_RETRY(waitpid(survivor, &wait_status, 0));
  }
  _exit(shell_status(wait_status));
}

bool was_abandoned() { return first_process != 0 && getppid() != first_process; }

}  // namespace perfslice

#include "os/own_process.h"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <map>

#include "core/error.h"
#include "os/child.h"
#include "os/signals.h"

namespace perfslice {
namespace {

std::map<uint32_t, rlimit> given_limits;  // Those that were raised.

pid_t first_process = 0;

}  // namespace

void raise_own_limits() {
  for (const uint32_t resource :
       {RLIMIT_AS, RLIMIT_CPU, RLIMIT_DATA, RLIMIT_NOFILE, RLIMIT_NPROC, RLIMIT_STACK}) {
    const rlimit given = given_limit(resource);
    const rlimit raised = {given.rlim_max, given.rlim_max};
    if (given.rlim_cur != given.rlim_max && setrlimit(resource, &raised) == 0) {
      given_limits[resource] = given;
    }
  }
}

rlimit given_limit(uint32_t resource) {
  if (const auto raised = given_limits.find(resource); raised != given_limits.end())
    return raised->second;
  rlimit limit{};
  getrlimit(resource, &limit);
  return limit;
}

void restore_given_limits(std::span<const uint32_t> kept) {
  for (const auto& [resource, limit] : given_limits) {
    if (std::ranges::count(kept, resource) == 0) setrlimit(resource, &limit);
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

#include "os/survivor.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>

#include "core/error.h"
#include "os/child.h"
#include "os/signals.h"

namespace perfslice {
namespace {

pid_t first_process = 0;

}  // namespace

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

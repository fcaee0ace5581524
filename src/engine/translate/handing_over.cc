#include "engine/translate/handing_over.h"

#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <span>
#include <vector>

#include "engine/translate/shared_session.h"
#include "os/tracee.h"

namespace perfslice {
namespace {

constexpr int kAtSystemCall = SIGTRAP | 0x80;

// The reason for its next stop, or 0 if it has been killed. The process is left for its owner.
int next_stop(pid_t pid, pid_t tid) {
  siginfo_t info = {};
  if (TEMP_FAILURE_RETRY(waitid(P_PID, tid, &info, WSTOPPED | __WALL)) == 0) return info.si_status;
  if (tid != pid) TEMP_FAILURE_RETRY(waitpid(tid, nullptr, __WALL));
  return 0;
}

// Signals are blocked until then, so the first sigreturn is the one into the program.
void run_through_sigreturn(pid_t pid, pid_t tid) {
  for (bool entered = false;;) {
    ptrace(PTRACE_SYSCALL, tid, 0, 0);
    const int reason = next_stop(pid, tid);
    if (reason == 0 || (entered && reason == kAtSystemCall)) return;
    const auto registers = tracee::registers(tid);
    entered |= reason == kAtSystemCall && registers && registers->orig_rax == SYS_rt_sigreturn;
  }
}

}  // namespace

int stop_on_leaving(pid_t pid, wire::ControlState& state) {
  // The first thread lets the others go, so it comes first.
  std::vector<pid_t> waiting = {pid};
  const size_t others = std::min<size_t>(state.waiting_count, state.waiting.size());
  waiting.insert(waiting.end(), state.waiting.begin(), state.waiting.begin() + others);

  int error = 0;
  std::vector<pid_t> traced;
  for (const pid_t tid : waiting) {
    if (ptrace(PTRACE_SEIZE, tid, 0, PTRACE_O_TRACESYSGOOD) != 0) {
      if (tid != pid) continue;
      error = errno;
      break;
    }
    ptrace(PTRACE_INTERRUPT, tid, 0, 0);
    if (next_stop(pid, tid) != 0) traced.push_back(tid);
  }
  state.handing = wire::Handing::kTraced;
  wake_all(&state.handing);

  for (const pid_t tid : traced) run_through_sigreturn(pid, tid);
  // Each gets its own, or one could run on while another has yet to take the process's.
  for (const pid_t tid : traced) tgkill(pid, tid, SIGSTOP);
  for (const pid_t tid : traced) {
    if (ptrace(PTRACE_DETACH, tid, 0, 0) != 0) next_stop(pid, tid);
  }
  return error;
}

}  // namespace perfslice

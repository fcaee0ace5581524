#include "runtime/linux/ending.h"

#include <sys/resource.h>

#include "runtime/linux/detach.h"
#include "runtime/linux/signal_frame.h"
#include "runtime/linux/signal_mask.h"
#include "runtime/threads/exit.h"
#include "runtime/threads/regions.h"
#include "runtime/threads/registry.h"

namespace perfslice::runtime {
namespace {

bool would_dump_core(int signal) {
  const SignalSet dumping = fault_signals() | signal_bit(SIGQUIT) | signal_bit(SIGABRT) |
                            signal_bit(SIGSYS) | signal_bit(SIGXCPU) | signal_bit(SIGXFSZ);
  if ((dumping & signal_bit(signal)) == 0) return false;
  rlimit limit = {};
  sys(SYS_getrlimit, RLIMIT_CORE, &limit);
  return limit.rlim_cur != 0 && sys(SYS_getpid) != 1;
}

}  // namespace

SyscallResult exit_thread_or_process(Thread& thread, const Syscall& call) {
  if (!hold_signals(thread)) return kNotStarted;
  if (call.number == SYS_exit_group) {
    end_process_counts(thread);
  } else {
    leave_regions(thread);
    thread.channel.close();
  }
  if (call.number == SYS_exit_group || !has_siblings(thread)) save_translations(thread, true);
  exit_now(thread, call.number, call.args[0]);
}

void die_of(Thread& thread, int signal) {
  siginfo_t info = {};
  info.si_signo = signal;
  die_of(thread, info);
}

void die_of(Thread& thread, const siginfo_t& info) {
  const int signal = info.si_signo;
  const bool dumps = would_dump_core(signal);
  if (dumps) park_others_for_core(thread, info);
  end_process_counts(thread);
  const SignalAction default_action;
  sys(SYS_rt_sigaction, signal, &default_action, nullptr, sizeof(SignalSet));
  if (dumps) {
    // The queued signal is unblocked, and finds the thread with the program's own registers.
    thread.signals.mask = ~signal_bit(signal);
    resume_natively(thread);
  }
  sys(SYS_tgkill, sys(SYS_getpid), sys(SYS_gettid), signal);
  unblock_signal(signal);
  // The first process of a PID namespace cannot be killed that way.
  exit_now(thread, SYS_exit_group, 128 + signal);
}

void kill_thread(Thread& thread) {
  if (!has_siblings(thread)) die_of(thread, SIGKILL);
  block_all_signals();
  thread.channel.close();
  exit_now(thread, SYS_exit, 0);
}

}  // namespace perfslice::runtime

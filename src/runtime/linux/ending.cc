#include "runtime/linux/ending.h"

#include <sys/prctl.h>
#include <sys/resource.h>

#include "runtime/engine/regions.h"
#include "runtime/engine/threads.h"
#include "runtime/linux/native.h"
#include "runtime/linux/signal_frame.h"
#include "runtime/linux/signal_mask.h"
#include "runtime/support/text.h"

namespace perfslice::runtime {
namespace {

[[noreturn]] void leave(Thread& thread, uint64_t number, uint64_t status) {
  std::atomic<bool> unused;
  perfslice_exit(number, status, thread.freed_by_parent ? &unused : &thread.in_use);
}

// The tool ends the other threads' channels when it sees that the process has gone.
void end_process_counts(Thread& thread) {
  block_all_signals();
  halt_others(thread);
  leave_regions(thread);
  if (thread.process().shares_regions) free_regions(thread.process().number);
  thread.channel.close();
}

bool would_dump_core(int signal) {
  constexpr SignalSet kDumping = kFaultSignals | signal_bit(SIGQUIT) | signal_bit(SIGABRT) |
                                 signal_bit(SIGSYS) | signal_bit(SIGXCPU) | signal_bit(SIGXFSZ);
  if ((kDumping & signal_bit(signal)) == 0) return false;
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
  leave(thread, call.number, call.args[0]);
}

void die_of(Thread& thread, int signal) {
  siginfo_t info = {};
  info.si_signo = signal;
  die_of(thread, info);
}

void die_of(Thread& thread, const siginfo_t& info) {
  const int signal = info.si_signo;
  const bool dumps = would_dump_core(signal);
  if (dumps) pose_others_for_core(thread, info);
  end_process_counts(thread);
  const SignalAction default_action;
  sys(SYS_rt_sigaction, signal, &default_action, nullptr, sizeof(SignalSet));
  if (dumps) {
    // The signal is waiting, and finds the thread with the program's own registers.
    thread.signals.mask = ~signal_bit(signal);
    resume_natively(thread);
  }
  sys(SYS_tgkill, sys(SYS_getpid), sys(SYS_gettid), signal);
  unblock_signal(signal);
  // The first process of a PID namespace cannot be killed that way.
  leave(thread, SYS_exit_group, 128 + signal);
}

void kill_thread(Thread& thread) {
  if (!has_siblings(thread)) die_of(thread, SIGKILL);
  block_all_signals();
  thread.channel.close();
  leave(thread, SYS_exit, 0);
}

void give_up(Thread& thread, std::string_view what) {
  report_omission(
      about_process("was ended with status 125: it ", what, "; try --engine step").view());
  end_process_counts(thread);
  leave(thread, SYS_exit_group, kStatusFailure);
}

void crash(int signal, uint64_t pc) {
  report_omission(about_process("was ended with status 125: the translator itself got signal ",
                                signal, " at ", Hex{pc}, "; please report this")
                      .view());
  std::atomic<bool> unused;
  perfslice_exit(SYS_exit_group, kStatusFailure, &unused);
}

Message name_of_process() {
  std::array<char, 16> name = {};
  sys(SYS_prctl, PR_GET_NAME, name.data());
  return Message("process ", sys(SYS_getpid), " (", name.data(), ") ");
}

}  // namespace perfslice::runtime

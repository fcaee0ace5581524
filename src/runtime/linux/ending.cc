#include "runtime/linux/ending.h"

#include <sys/prctl.h>

#include "runtime/engine/threads.h"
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
  thread.channel.close();
}

}  // namespace

SyscallResult exit_thread_or_process(Thread& thread, const Syscall& call) {
  if (!hold_signals(thread)) return kNotStarted;
  if (call.number == SYS_exit_group) {
    end_process_counts(thread);
  } else {
    thread.channel.close();
  }
  leave(thread, call.number, call.args[0]);
}

void die_of(Thread& thread, int signal) {
  end_process_counts(thread);
  const SignalAction default_action;
  sys(SYS_rt_sigaction, signal, &default_action, nullptr, sizeof(SignalSet));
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
  notify_about_process(Message("was ended with status 125: it ", what,
                               ", which the translator does not support; try --engine step")
                           .view());
  end_process_counts(thread);
  leave(thread, SYS_exit_group, kStatusFailure);
}

void crash(int signal, uint64_t pc) {
  notify_about_process(Message("was ended with status 125: the translator itself got signal ",
                               signal, " at ", Hex{pc}, "; please report this")
                           .view());
  std::atomic<bool> unused;
  perfslice_exit(SYS_exit_group, kStatusFailure, &unused);
}

void notify_about_process(std::string_view what) {
  std::array<char, 16> name = {};
  sys(SYS_prctl, PR_GET_NAME, name.data());
  notify(Message("process ", sys(SYS_getpid), " (", name.data(), ") ", what).view());
}

}  // namespace perfslice::runtime

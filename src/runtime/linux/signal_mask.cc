#include "runtime/linux/signal_mask.h"

#include <cerrno>

#include "runtime/linux/program_access.h"
#include "runtime/support/guest_memory.h"

namespace perfslice::runtime {
namespace {

SignalSet real_mask(const ThreadSignals& signals, SignalSet mask) {
  return mask & (~fault_signals() | signals.waiting_faults);
}

Syscall set_mask_call(const SignalSet& mask) {
  return make_syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, nullptr, sizeof mask);
}

bool set_real_mask(Thread& thread, SignalSet mask) {
  const Syscall call = set_mask_call(mask);
  return perfslice_interruptible_syscall(&call, &thread.context.pending_signals).succeeded();
}

// Returns 0 if the call has none.
uint64_t address_of_wait_mask(const Syscall& call) {
  uint64_t address = 0;
  switch (call.number) {
    case SYS_rt_sigsuspend:
      return call.args[0];
    case SYS_ppoll:
      return call.args[3];
    case SYS_epoll_pwait:
    case SYS_epoll_pwait2:
      return call.args[4];
    case SYS_io_uring_enter: {
      constexpr uint64_t kExtendedArgument = 1 << 3;
      if ((call.args[3] & kExtendedArgument) == 0) return call.args[4];
      return read_guest(call.args[4], address) ? address : 0;
    }
    case SYS_pselect6:
    case SYS_io_pgetevents:
      return call.args[5] != 0 && read_guest(call.args[5], address) ? address : 0;
    default:
      return 0;
  }
}

}  // namespace

void unblock_signal(int signal) {
  const SignalSet only_this = signal_bit(signal);
  sys(SYS_rt_sigprocmask, SIG_UNBLOCK, &only_this, nullptr, sizeof only_this);
}

bool hold_signals(Thread& thread) { return set_real_mask(thread, ~SignalSet{0}); }

void apply_mask(Thread& thread) {
  ThreadSignals& signals = thread.signals;
  signals.waiting_faults &= signals.mask;
  set_real_mask(thread, real_mask(signals, signals.mask));
}

void requeue(const siginfo_t& info) {
  const int64_t pid = sys(SYS_getpid);
  // One that was sent to the whole process may be for a thread that has it unblocked.
  if (info.si_code == SI_USER) {
    if (failed(sys(SYS_rt_sigqueueinfo, pid, info.si_signo, &info))) {
      sys(SYS_kill, pid, info.si_signo);
    }
  } else {
    sys(SYS_rt_tgsigqueueinfo, pid, sys(SYS_gettid), info.si_signo, &info);
  }
}

SyscallResult change_mask(Thread& thread, const Syscall& sigprocmask) {
  const auto& [how, wanted_address, old_address, size, unused4, unused5] = sigprocmask.args;
  if (size != sizeof(SignalSet)) return {-EINVAL};
  ThreadSignals& signals = thread.signals;
  const SignalSet old = signals.mask;

  if (wanted_address != 0) {
    SignalSet mask = 0;
    if (!read_guest(wanted_address, mask)) return {-EFAULT};
    switch (static_cast<int>(how)) {
      case SIG_BLOCK:
        mask |= old;
        break;
      case SIG_UNBLOCK:
        mask = old & ~mask;
        break;
      case SIG_SETMASK:
        break;
      default:
        return {-EINVAL};
    }
    // Set before the call, since a fault signal that it unblocks must find the new mask.
    signals.mask = mask & ~kUnblockable;
    const SignalSet real = real_mask(signals, signals.mask);
    const SyscallResult result = forward(thread, set_mask_call(real));
    if (!result.succeeded()) {
      signals.mask = old;
      return result;
    }
    signals.waiting_faults &= signals.mask;
  }
  return {old_address == 0 || write_guest(old_address, old) ? 0 : -EFAULT};
}

void note_wait_mask(Thread& thread, const Syscall& call) {
  if (thread.context.pending_signals == 0) return;
  const uint64_t address = address_of_wait_mask(call);
  SignalSet mask = 0;
  if (address != 0 && read_guest(address, mask)) thread.signals.wait_mask = mask & ~kUnblockable;
}

}  // namespace perfslice::runtime

#include "runtime/linux/signals.h"

#include <bit>
#include <cerrno>
#include <utility>

#include "runtime/linux/ending.h"
#include "runtime/linux/program_access.h"
#include "runtime/linux/rseq.h"
#include "runtime/linux/signal_catcher.h"
#include "runtime/linux/signal_frame.h"
#include "runtime/linux/signal_mask.h"
#include "runtime/support/cpu.h"
#include "runtime/support/guest_memory.h"
#include "runtime/threads/registry.h"

namespace perfslice::runtime {
namespace {

constexpr uint64_t kExposeTagBits = 0x800;
constexpr uint64_t kKnownFlags = SA_NOCLDSTOP | SA_NOCLDWAIT | SA_SIGINFO | SA_ONSTACK |
                                 SA_RESTART | SA_NODEFER | SA_RESETHAND | kRestorerFlag |
                                 kExposeTagBits;

Syscall set_action_call(int signal, const SignalAction& action) {
  return make_syscall(SYS_rt_sigaction, signal, &action, nullptr, sizeof(SignalSet));
}

void set_real_action(int signal, const SignalAction& action) {
  const Syscall call = set_action_call(signal, action);
  perfslice_own_syscall(&call);
}

SignalAction take_action(Process& process, int signal) {
  const RuntimeLock lock(runtime_lock);
  SignalAction& stored = process.actions[signal];
  const SignalAction action = stored;
  if (action.handler > kIgnoreHandler && (action.flags & SA_RESETHAND) != 0) {
    stored.handler = kDefaultHandler;
    set_real_action(signal, real_action(signal, stored));
  }
  return action;
}

void run_handler(Thread& thread, const Signal& signal, const SignalAction& action,
                 SignalSet mask_in_force) {
  const int number = signal.info.si_signo;
  abort_critical_section(thread);
  if (!enter_handler(thread, signal, action)) {
    if (number == SIGSEGV) die_of(thread, SIGSEGV);
    return deliver_fault(thread, SIGSEGV, SI_KERNEL, 0, signal.trap_number);
  }
  const SignalSet itself = (action.flags & SA_NODEFER) != 0 ? 0 : signal_bit(number);
  thread.signals.mask = mask_in_force | action.mask | itself;
  thread.signals.entered_handler = true;
}

void deliver_sent(Thread& thread, Signal signal, SignalSet mask_in_force) {
  siginfo_t& info = signal.info;
  const int number = info.si_signo;
  if ((mask_in_force & signal_bit(number)) != 0) return requeue(info);
  constexpr int kFromSeccomp = 1;
  const bool forced = number == SIGSYS && info.si_code == kFromSeccomp;
  if (forced) info.si_call_addr = pointer_to(thread.context.rip);

  const SignalAction action = take_action(thread.process(), number);
  if (action.handler > kIgnoreHandler) return run_handler(thread, signal, action, mask_in_force);
  if (action.handler == kIgnoreHandler) return;
  if (default_action(number) == DefaultAction::kStop) return requeue(info);
  // The first process of a PID namespace gets only the signals that it handles.
  if (default_action(number) == DefaultAction::kKill && (forced || sys(SYS_getpid) != 1)) {
    die_of(thread, info);
  }
}

}  // namespace

void adopt_signal_actions(Process& process) {
  for (int signal = 1; signal <= kSignalCount; ++signal) {
    if ((kUnblockable & signal_bit(signal)) != 0) continue;
    SignalAction& action = process.actions[signal];
    sys(SYS_rt_sigaction, signal, nullptr, &action, sizeof(SignalSet));
    const SignalAction real = real_action(signal, action);
    if (real.handler != action.handler) set_real_action(signal, real);
  }
}

void reset_signal_handlers(Process& process) {
  for (int signal = 1; signal <= kSignalCount; ++signal) {
    SignalAction& action = process.actions[signal];
    action = {action.handler == kIgnoreHandler ? kIgnoreHandler : kDefaultHandler};
    set_real_action(signal, real_action(signal, action));
  }
}

void install_program_actions(const Process& process) {
  for (int signal = 1; signal <= kSignalCount; ++signal) {
    // Only actions that differ are set, as setting one that ignores a signal discards it if it is
    // pending.
    const SignalAction& action = process.actions[signal];
    if (real_action(signal, action).handler != action.handler) set_real_action(signal, action);
  }
}

void ignore_for_exec(const Process& process, bool ignore) {
  for (SignalSet rest = fault_signals(); rest != 0; rest &= rest - 1) {
    const int signal = std::countr_zero(rest) + 1;
    const SignalAction& action = process.actions[signal];
    if (action.handler != kIgnoreHandler) continue;
    set_real_action(signal, ignore ? action : real_action(signal, action));
  }
}

SyscallResult change_action(Thread& thread, const Syscall& sigaction) {
  const auto signal = static_cast<int>(sigaction.args[0]);
  const uint64_t wanted_address = sigaction.args[1];
  const uint64_t old_address = sigaction.args[2];
  if (sigaction.args[3] != sizeof(SignalSet)) return {-EINVAL};
  SignalAction wanted;
  if (wanted_address != 0 && !read_guest(wanted_address, wanted)) return {-EFAULT};
  if (signal < 1 || signal > kSignalCount) return {-EINVAL};
  wanted.flags &= kKnownFlags;
  wanted.mask &= ~kUnblockable;

  SignalAction old;
  {
    const RuntimeLock lock(runtime_lock);
    old = thread.process().actions[signal];
    if (wanted_address != 0) {
      const SignalAction real = real_action(signal, wanted);
      const SyscallResult result = forward(thread, set_action_call(signal, real));
      if (!result.succeeded()) return result;
      thread.process().actions[signal] = wanted;
    }
  }
  return {old_address == 0 || write_guest(old_address, old) ? 0 : -EFAULT};
}

SyscallResult send_signal(Thread& thread, const Syscall& kill) {
  const auto target = static_cast<int32_t>(kill.args[0]);
  const auto signal = static_cast<int>(kill.args[1]);
  const bool fatal = signal >= 1 && signal <= kSignalCount &&
                     thread.process().actions[signal].handler == kDefaultHandler &&
                     default_action(signal) == DefaultAction::kKill &&
                     (thread.signals.mask & signal_bit(signal)) == 0;
  const SyscallResult result = forward(thread, kill);
  if (!fatal || !result.succeeded() || !has_siblings(thread)) return result;
  const int64_t self = sys(SYS_getpid);
  if (self != 1 && (target == 0 || target == self)) die_of(thread, signal);
  return result;
}

void deliver_fault(Thread& thread, const Signal& fault) {
  const int number = fault.info.si_signo;
  if ((thread.signals.mask & signal_bit(number)) != 0) die_of(thread, fault.info);
  const SignalAction action = take_action(thread.process(), number);
  if (action.handler <= kIgnoreHandler) die_of(thread, fault.info);
  run_handler(thread, fault, action, thread.signals.mask);
  apply_mask(thread);
}

void deliver_fault(Thread& thread, int signal, int code, uint64_t address, uint64_t trap_number,
                   uint64_t error_code) {
  Signal fault = {{}, error_code, trap_number, trap_number == kPageFaultTrap ? address : 0};
  fault.info.si_signo = signal;
  fault.info.si_code = code;
  fault.info.si_addr = pointer_to(address);
  if (trap_number != kDebugTrap) thread.context.flags |= kResumeFlag;
  deliver_fault(thread, fault);
}

void deliver_now(Thread& thread, const siginfo_t& info) {
  deliver_sent(thread, {info}, thread.signals.mask);
  apply_mask(thread);
}

bool woken_in_vain(const Thread& thread) {
  const ThreadSignals& signals = thread.signals;
  const uint32_t pending = thread.context.pending_signals & ~kDetachRequested;
  for (uint32_t rest = pending; rest != 0; rest &= rest - 1) {
    const int number = signals.pending[std::countr_zero(rest)].si_signo;
    const bool unwanted = (signals.wait_mask.value_or(signals.mask) & signal_bit(number)) != 0 ||
                          thread.process().actions[number].handler == kIgnoreHandler;
    if (!unwanted || (fault_signals() & signal_bit(number)) == 0) return false;
  }
  return pending != 0;
}

void deliver_pending_signals(Thread& thread) {
  ThreadSignals& signals = thread.signals;
  while (const uint32_t pending = thread.context.pending_signals & ~kDetachRequested) {
    const int slot = std::countr_zero(pending);
    const Signal signal = {signals.pending[slot]};
    thread.context.pending_signals &= ~(1U << slot);
    deliver_sent(thread, signal,
                 std::exchange(signals.wait_mask, std::nullopt).value_or(signals.mask));
  }
  apply_mask(thread);
}

}  // namespace perfslice::runtime

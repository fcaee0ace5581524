#include "runtime/linux/signal_catcher.h"

#include <ucontext.h>

#include <atomic>
#include <bit>
#include <cerrno>
#include <utility>

#include "runtime/linux/native_code.h"
#include "runtime/linux/signal_mask.h"
#include "runtime/support/cpu.h"
#include "runtime/support/guest_memory.h"
#include "runtime/threads/exit.h"
#include "runtime/threads/registry.h"
#include "runtime/translator/translator.h"

namespace perfslice::runtime {

namespace {

// The VectorLayout of the largest signal frame so far. It grows when a program asks for AMX.
std::atomic<uint64_t> frame_components = 0;
std::atomic<uint32_t> frame_vector_size = 0;

void note_vector_layout(const ucontext_t& interrupted) {
  const auto& fields =
      *pointer_to<_fpx_sw_bytes>(address_of(interrupted.uc_mcontext.fpregs) + kSoftwareBytesOffset);
  if (fields.xstate_size <= frame_vector_size) return;
  frame_vector_size = fields.xstate_size;
  frame_components = fields.xstate_bv;
}

SignalSet& mask_of(ucontext_t& interrupted) { return interrupted.uc_sigmask.__val[0]; }

bool within(uint64_t pc, const char* begin, const char* end) {
  return Range{address_of(begin), address_of(end)}.contains(pc);
}

bool raised_by_instruction(const siginfo_t& info) {
  constexpr int kPerfTrap = 6;
  const bool reported_later = (info.si_signo == SIGBUS && info.si_code == BUS_MCEERR_AO) ||
                              (info.si_signo == SIGTRAP && info.si_code == kPerfTrap);
  return (fault_signals() & signal_bit(info.si_signo)) != 0 && info.si_code > 0 && !reported_later;
}

// Recovers the program's registers, and has the thread go on in the runtime.
void take_fault(Thread& thread, const RecoveryInfo& recovery, const siginfo_t& info,
                greg_t* registers) {
  Context& context = thread.context;
  for (size_t gpr = 0; gpr < kGprCount; ++gpr) {
    const bool at_home =
        (gpr == kRcx && recovery.rcx_saved) || (gpr == kR10 && recovery.r10_saved) ||
        (gpr == kR11 && recovery.r11 != R11::kProgram) || (gpr != kRax && gpr == recovery.borrowed);
    if (!at_home) context.gpr[gpr] = registers[kContextOrder[gpr]];
  }
  if (recovery.r11 == R11::kCounter) context.counter = registers[REG_R11];
  context.flags = (context.flags & kTrapFlag) | registers[REG_EFL];
  context.exit = kExitByFault;
  thread.signals.fault = {info, as_word(registers[REG_ERR]), as_word(registers[REG_TRAPNO]),
                          as_word(registers[REG_CR2])};
  thread.signals.fault_host_pc = pointer_to(registers[REG_RIP]);

  write_gs_base(address_of(&context));
  registers[REG_EFL] &= ~static_cast<greg_t>(kTrapFlag | kDirectionFlag | kAlignmentFlag);
  registers[REG_RIP] = reinterpret_cast<greg_t>(&perfslice_enter_runtime);
}

// Self-verifying code reads its source unaligned, which faults if the program has set the alignment
// flag. Such a read is single-stepped without the flag. Returns whether that explains the signal.
bool excuse_misalignment(Thread& thread, const Fragment& fragment, const siginfo_t& info,
                         greg_t* registers) {
  constexpr auto kSwap = static_cast<greg_t>(kAlignmentFlag | kTrapFlag);
  if (std::exchange(thread.signals.excusing_misalignment, false)) {
    registers[REG_EFL] ^= kSwap;
    return info.si_signo == SIGTRAP;
  }
  if (info.si_signo != SIGBUS || info.si_code != BUS_ADRALN || fragment.cluster != nullptr ||
      locate_fault(fragment, pointer_to(registers[REG_RIP]), plan_of(thread)).size != 0) {
    return false;
  }
  registers[REG_EFL] ^= kSwap;
  return thread.signals.excusing_misalignment = true;
}

// If the thread is in a gate, keeps its system call from starting or restarting.
void divert_gates(greg_t* registers) {
  const uint64_t pc = registers[REG_RIP];
  for (const SyscallGate& gate :
       {perfslice_program_gate, perfslice_dry_run_gate, perfslice_interruptible_gate}) {
    if (pc < gate.check || pc > gate.syscall) continue;
    registers[REG_RIP] =
        static_cast<greg_t>(registers[REG_RCX] != 0 ? gate.restart : gate.not_started);
  }
  if (within(pc, perfslice_legacy_gate_begin, perfslice_legacy_gate_end)) {
    registers[REG_RAX] = kSignalFirst;
    registers[REG_RIP] = reinterpret_cast<greg_t>(perfslice_guarded_end);
  }
}

bool ends_wait(const greg_t* registers) {
  return as_word(registers[REG_RIP]) == perfslice_program_gate.after_syscall() &&
         registers[REG_RAX] == -EINTR;
}

void take_detach_signal(Thread& thread, greg_t* registers) {
  if (thread.context.pending_signals == kDetachRequested && ends_wait(registers)) {
    registers[REG_RIP] = static_cast<greg_t>(perfslice_program_gate.restart);
  }
  divert_gates(registers);
}

void keep_for_later(Thread& thread, const siginfo_t& info, ucontext_t& interrupted) {
  const SignalSet bit = signal_bit(info.si_signo);
  const bool fault_signal = (fault_signals() & bit) != 0;
  greg_t* registers = interrupted.uc_mcontext.gregs;
  // A blocked signal goes back to the kernel, unless it ends a call such as sigsuspend, whose own
  // mask is applied later.
  if (fault_signal && (thread.signals.mask & bit) != 0 && !ends_wait(registers)) {
    thread.signals.waiting_faults |= bit;
    mask_of(interrupted) |= bit;
    return requeue(info);
  }

  const int slot = fault_signal ? 1 + std::popcount(fault_signals() & (bit - 1)) : 0;
  thread.signals.pending[slot] = info;
  thread.context.pending_signals |= 1U << slot;
  mask_of(interrupted) |= ~fault_signals();
  divert_gates(registers);
}

void catch_signal(int signal, siginfo_t* info, void* raw_context) {
  clear_alignment_flag();
  auto& interrupted = *static_cast<ucontext_t*>(raw_context);
  Thread& thread = thread_with_signal_stack(interrupted.uc_stack);
  greg_t* registers = interrupted.uc_mcontext.gregs;
  const uint64_t pc = registers[REG_RIP];
  const bool is_handled =
      thread.native.outside &&
      recall_from_native_code(thread, *info, raised_by_instruction(*info), registers);
  note_vector_layout(interrupted);
  if (is_handled) return;

  if (signal == kOwnSignal && info->si_code == kOwnSignalCode)
    return take_detach_signal(thread, registers);
  // A program may send itself a signal that looks like a fault.
  if (!raised_by_instruction(*info) || within(pc, perfslice_gates_begin, perfslice_gates_end)) {
    return keep_for_later(thread, *info, interrupted);
  }
  if (within(pc, perfslice_guarded_begin, perfslice_guarded_end)) {
    registers[REG_RAX] = signal;
    registers[REG_RIP] = reinterpret_cast<greg_t>(perfslice_guarded_end);
    return;
  }
  const Fragment* fragment = cache_of(thread).holding(pointer_to(pc));
  if (fragment == nullptr) crash(signal, pc);
  if (excuse_misalignment(thread, *fragment, *info, registers)) return;
  take_fault(thread, locate_fault(*fragment, pointer_to(pc), plan_of(thread)).recovery, *info,
             registers);
}

}  // namespace

void discard_own_signals() {
  const SignalAction ignore = {kIgnoreHandler};
  sys(SYS_rt_sigaction, kOwnSignal, &ignore, nullptr, sizeof(SignalSet));
}

DefaultAction default_action(int signal) {
  switch (signal) {
    case SIGCHLD:
    case SIGCONT:
    case SIGURG:
    case SIGWINCH:
      return DefaultAction::kIgnore;
    case SIGSTOP:
    case SIGTSTP:
    case SIGTTIN:
    case SIGTTOU:
      return DefaultAction::kStop;
    default:
      return DefaultAction::kKill;
  }
}

SignalAction real_action(int signal, const SignalAction& wanted) {
  const uint64_t passed_on = wanted.flags & (SA_NOCLDSTOP | SA_NOCLDWAIT);
  const bool has_handler = wanted.handler > kIgnoreHandler;
  const bool kills =
      wanted.handler == kDefaultHandler && default_action(signal) == DefaultAction::kKill;
  if (!has_handler && !kills && (fault_signals() & signal_bit(signal)) == 0) {
    return {wanted.handler, passed_on};
  }
  const uint64_t restart = has_handler ? wanted.flags & SA_RESTART : SA_RESTART;
  return {reinterpret_cast<uint64_t>(&catch_signal),
          passed_on | restart | SA_SIGINFO | SA_ONSTACK | kRestorerFlag,
          reinterpret_cast<uint64_t>(&perfslice_signal_restorer), ~SignalSet{0}};
}

VectorLayout vector_layout() {
  // Only a real signal frame shows the layout, and a signal is faster than CPUID in a virtual
  // machine.
  if (frame_components == 0) perfslice_guarded_illegal_instruction();
  const uint64_t components = frame_components;
  return {components, frame_vector_size};
}

}  // namespace perfslice::runtime

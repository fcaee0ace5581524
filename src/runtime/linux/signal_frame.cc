#include "runtime/linux/signal_frame.h"

#include <ucontext.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "runtime/linux/native_code.h"
#include "runtime/linux/program_access.h"
#include "runtime/linux/signal_catcher.h"
#include "runtime/linux/signal_mask.h"
#include "runtime/support/cpu.h"
#include "runtime/support/guest_memory.h"
#include "runtime/threads/registry.h"
#include "wire/host_call.h"

namespace perfslice::runtime {
namespace {

constexpr uint64_t kRedZone = 128;
constexpr int kAutoDisarm = static_cast<int>(1U << 31);
constexpr size_t kLeastAlternateStack = 2048;
constexpr size_t kLegacyVectorSize = 512;
constexpr size_t kVectorHeaderSize = 64;
constexpr uint64_t kLegacyComponents = 3;
constexpr uint64_t kProtectionKeys = 1 << 9;
constexpr uint64_t kContextFlags = 7;  // uc_flags: there is XSAVE state, and an SS to restore.

// The kernel leaves uc_link 0. Ours holds this tag and Scope::library_depth, for sigreturn to
// restore.
constexpr uint64_t kDepthTag = uint64_t{wire::kMarkerEnter} << 32;

using Vectors = VectorArea<12 << 10>;  // Room for AMX.

// The kernel's `struct ucontext`, which has a shorter mask than libc's.
struct UserContext {
  uint64_t flags;
  uint64_t link;
  stack_t stack;
  mcontext_t machine;
  SignalSet mask;
};

struct Frame {
  uint64_t restorer;
  UserContext context;
  siginfo_t info;
};

_fpx_sw_bytes& software_bytes(Vectors& vectors) {
  return *reinterpret_cast<_fpx_sw_bytes*>(&vectors.bytes[kSoftwareBytesOffset]);
}

bool holds(const stack_t& stack, uint64_t sp) {
  return sp - address_of(stack.ss_sp) - 1 < stack.ss_size;
}

bool in_use(const stack_t& stack, uint64_t sp) {
  return (stack.ss_flags & kAutoDisarm) == 0 && holds(stack, sp);
}

// The program's signal stack is emulated, but only the kernel knows how large a frame can get with
// AMX. So it is shown a stack of that size while `call` is made. Returns its refusal, or the
// result.
int64_t with_signal_stack_size(Thread& thread, size_t size, const Syscall& call) {
  const stack_t own = signal_stack_of(thread);
  const stack_t shown = {own.ss_sp, 0, std::min(size, own.ss_size)};
  const SignalSet mask = block_all_signals();
  int64_t result = sys(SYS_sigaltstack, &shown, nullptr);
  if (!failed(result)) result = perfslice_own_syscall(&call);
  sys(SYS_sigaltstack, &own, nullptr);
  sys(SYS_rt_sigprocmask, SIG_SETMASK, &mask, nullptr, sizeof mask);
  return result;
}

int set_alternate_stack(Thread& thread, stack_t stack, uint64_t sp) {
  if (in_use(thread.signals.alternate_stack, sp)) return -EPERM;
  const int mode = stack.ss_flags & ~kAutoDisarm;
  if (mode != 0 && mode != SS_DISABLE && mode != SS_ONSTACK) return -EINVAL;
  if (mode == SS_DISABLE) {
    stack = {nullptr, stack.ss_flags, 0};
  } else if (stack.ss_size < kLeastAlternateStack ||
             (stack.ss_size < sizeof(Vectors) &&
              stack.ss_size != thread.signals.alternate_stack.ss_size &&
              with_signal_stack_size(thread, stack.ss_size, {SYS_getpid}) == -ENOMEM)) {
    return -ENOMEM;
  }
  thread.signals.alternate_stack = stack;
  return 0;
}

// Returns the size.
size_t capture_vectors(Vectors& vectors, const VectorLayout& layout) {
  const uint32_t magic = FP_XSTATE_MAGIC2;
  __builtin_memset(&vectors, 0, layout.size);
  save_vectors(&vectors, layout.components);
  // So that a handler's edits to x87 and SSE state are restored.
  vectors.bytes[kLegacyVectorSize] |= kLegacyComponents;
  software_bytes(vectors) = {FP_XSTATE_MAGIC1, layout.size + uint32_t{sizeof magic},
                             layout.components, layout.size};
  __builtin_memcpy(&vectors.bytes[layout.size], &magic, sizeof magic);
  return layout.size + sizeof magic;
}

bool save_vectors_to(uint64_t address, const VectorLayout& layout) {
  Vectors vectors;
  return write_guest(address, &vectors, capture_vectors(vectors, layout));
}

bool restore_vectors_from(uint64_t address) {
  const VectorLayout layout = vector_layout();
  const uint64_t resettable = layout.components & ~kProtectionKeys;
  if (address == 0) {
    reset_vectors(resettable);
    return true;
  }

  Vectors vectors;
  if (!read_guest(address, &vectors, kLegacyVectorSize)) return false;
  const _fpx_sw_bytes fields = software_bytes(vectors);
  uint64_t components = fields.xstate_bv & layout.components;
  if (fields.magic1 == FP_XSTATE_MAGIC1 && fields.xstate_size <= layout.size) {
    if (!read_guest(address, &vectors, fields.xstate_size)) return false;
  } else {
    __builtin_memset(&vectors.bytes[kLegacyVectorSize], 0, kVectorHeaderSize);
    components = vectors.bytes[kLegacyVectorSize] = kLegacyComponents;
  }
  if ((resettable & ~components) != 0) reset_vectors(resettable);
  return perfslice_guarded_restore_vectors(&vectors, components) == 0;
}

mcontext_t machine_context(const Thread& thread, const Signal& signal, uint64_t vectors) {
  constexpr uint64_t kSelectors = 0x33 | uint64_t{0x2b} << 48;
  mcontext_t machine = {};
  const auto set = [&](int index, uint64_t value) {
    machine.gregs[index] = static_cast<greg_t>(value);
  };
  for (size_t gpr = 0; gpr < kGprCount; ++gpr) set(kContextOrder[gpr], thread.context.gpr[gpr]);
  set(REG_RIP, thread.context.rip);
  set(REG_EFL, thread.context.flags);
  set(REG_CSGSFS, kSelectors);
  set(REG_ERR, signal.error_code);
  set(REG_TRAPNO, signal.trap_number);
  set(REG_OLDMASK, thread.signals.mask);
  set(REG_CR2, signal.fault_address);
  machine.fpregs = pointer_to<_libc_fpstate>(vectors);
  return machine;
}

}  // namespace

SyscallResult request_vector_component(Thread& thread, const Syscall& arch_prctl) {
  size_t smallest = SIZE_MAX;
  for (const Thread* other = first_thread(); other != nullptr; other = other->next) {
    const size_t size = other->signals.alternate_stack.ss_size;
    if (other->in_use && other->leader == thread.leader && size != 0)
      smallest = std::min(smallest, size);
  }
  return {with_signal_stack_size(thread, smallest, arch_prctl)};
}

bool enter_handler(Thread& thread, const Signal& signal, const SignalAction& action) {
  if ((action.flags & kRestorerFlag) == 0) return false;
  stack_t& alternate = thread.signals.alternate_stack;
  uint64_t sp = thread.gpr(kRsp) - kRedZone;
  bool on_alternate = in_use(alternate, thread.gpr(kRsp));
  if ((action.flags & SA_ONSTACK) != 0 && alternate.ss_size != 0 && !in_use(alternate, sp)) {
    sp = address_of(alternate.ss_sp) + alternate.ss_size;
    on_alternate = true;
  }

  const VectorLayout layout = vector_layout();
  const uint64_t vectors = align_down(sp - layout.size - sizeof(uint32_t), alignof(Vectors));
  sp = align_down(vectors - sizeof(Frame), 16) - 8;
  if (on_alternate && !holds(alternate, sp)) return false;

  const uint32_t depth = thread.scope.library_depth;
  const Frame frame = {action.restorer,
                       {kContextFlags, depth != 0 ? kDepthTag | depth : 0, alternate,
                        machine_context(thread, signal, vectors), thread.signals.mask},
                       signal.info};
  if (!save_vectors_to(vectors, layout) || !write_guest(sp, frame)) return false;

  if ((alternate.ss_flags & kAutoDisarm) != 0) alternate = kNoAlternateStack;
  reset_vectors(layout.components & ~kProtectionKeys);
  thread.scope.library_depth = 0;
  thread.meter.note_handler({thread.gpr(kRsp), sp});
  thread.gpr(kRdi) = signal.info.si_signo;
  thread.gpr(kRsi) = sp + offsetof(Frame, info);
  thread.gpr(kRdx) = sp + offsetof(Frame, context);
  thread.gpr(kRax) = 0;
  thread.gpr(kRsp) = sp;
  thread.context.rip = action.handler;
  thread.context.flags &= ~(kDirectionFlag | kResumeFlag | kTrapFlag);
  return true;
}

bool leave_handler(Thread& thread) {
  UserContext saved;
  const uint64_t sp = thread.gpr(kRsp);
  if (!read_guest(sp, saved)) return false;
  thread.signals.mask = saved.mask & ~kUnblockable;
  apply_mask(thread);
  thread.scope.library_depth = (saved.link ^ kDepthTag) >> 32 == 0 ? saved.link ^ kDepthTag : 0;
  thread.meter.note_handler({});
  thread.signals.returned_from = sp - offsetof(Frame, context);

  const greg_t* registers = saved.machine.gregs;
  for (size_t gpr = 0; gpr < kGprCount; ++gpr) {
    thread.context.gpr[gpr] = registers[kContextOrder[gpr]];
  }
  thread.context.rip = registers[REG_RIP];
  set_program_flags(thread.context, registers[REG_EFL]);
  set_alternate_stack(thread, saved.stack, sp);
  return restore_vectors_from(address_of(saved.machine.fpregs));
}

void resume_natively(Thread& thread) {
  Vectors vectors;
  capture_vectors(vectors, vector_layout());
  const UserContext context = {kContextFlags, 0, thread.signals.alternate_stack,
                               machine_context(thread, {}, address_of(&vectors)),
                               thread.signals.mask};
  if (is_native_pass) stop_trapping_system_calls();
  write_gs_base(thread.context.gs_base);
  perfslice_return_to(&context);
}

void sleep_under_frame(Thread& thread) {
  // A debugger knows a frame by these bytes at the return address: mov rax, 15; syscall. They are
  // never run, and lie on the stack so that the core dump has them.
  const std::array<uint8_t, 9> restorer = {0x48, 0xc7, 0xc0, SYS_rt_sigreturn, 0, 0, 0, 0x0f, 0x05};
  const Frame frame = {address_of(restorer.data()),
                       {kContextFlags, 0, kNoAlternateStack, machine_context(thread, {}, 0)}};
  perfslice_park(&frame);
}

SyscallResult change_alternate_stack(Thread& thread, const Syscall& sigaltstack) {
  const uint64_t sp = thread.gpr(kRsp);
  stack_t old = thread.signals.alternate_stack;
  const int mode = old.ss_size == 0 ? SS_DISABLE : in_use(old, sp) ? SS_ONSTACK : 0;
  old.ss_flags = mode | (old.ss_flags & kAutoDisarm);

  if (sigaltstack.args[0] != 0) {
    stack_t wanted;
    if (!read_guest(sigaltstack.args[0], wanted)) return {-EFAULT};
    if (const int error = set_alternate_stack(thread, wanted, sp)) return {error};
  }
  return {sigaltstack.args[1] == 0 || write_guest(sigaltstack.args[1], old) ? 0 : -EFAULT};
}

bool on_alternate_stack(const Thread& thread, uint64_t sp) {
  return holds(thread.signals.alternate_stack, sp);
}

void set_program_flags(Context& context, uint64_t flags) {
  constexpr uint64_t kSettable = 0x40dd5;  // The arithmetic flags, TF, DF and AC.
  context.flags = (context.flags & ~kSettable) | (flags & kSettable);
}

}  // namespace perfslice::runtime

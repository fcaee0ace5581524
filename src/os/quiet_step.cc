#include "os/quiet_step.h"

#include <array>
#include <bit>

#include "os/tracee.h"

namespace perfslice {
namespace {

enum class Next : uint8_t { kPlain, kSystemCall, kPushFlags, kPopFlags };

Next next_instruction(pid_t tid, uint64_t address) {
  std::array<uint8_t, 4> code{};
  tracee::read(tid, address, std::as_writable_bytes(std::span(code)));
#ifdef __x86_64__
  const bool syscall_or_sysenter = code[0] == 0x0f && (code[1] == 0x05 || code[1] == 0x34);
  if (syscall_or_sysenter || (code[0] == 0xcd && code[1] == 0x80)) return Next::kSystemCall;
  const bool prefixed = code[0] == 0x66 || (code[0] & 0xf0) == 0x40;
  const uint8_t opcode = code[prefixed ? 1 : 0];
  if (opcode == 0x9d || opcode == 0xcf) return Next::kPopFlags;  // popf, iret.
  return opcode == 0x9c ? Next::kPushFlags : Next::kPlain;
#else
  constexpr uint32_t kSvc = 0xd4000001;
  constexpr uint32_t kSvcMask = 0xffe0001f;
  return (std::bit_cast<uint32_t>(code) & kSvcMask) == kSvc ? Next::kSystemCall : Next::kPlain;
#endif
}

}  // namespace

__ptrace_request QuietStep::prepare(pid_t tid) {
  const auto now = tracee::position(tid);
  if (!now || in_call_) return PTRACE_SYSCALL;
  // Our last step's trap is still pending, or the program is single-stepping itself.
  if (stepping_ || now->trap_flag) return PTRACE_CONT;
  const Next next = next_instruction(tid, now->instruction);
  // After an interrupted system call the signal mask may be temporary, and must not be touched.
  if (next == Next::kSystemCall || now->call_interrupted) {
    return PTRACE_SYSCALL;
  }
  stepping_ = true;
  trap_unblocked_ = tracee::unblock_signal(tid, SIGTRAP);
  former_stack_ = next == Next::kPushFlags ? now->stack : 0;
  loads_flags_at_ = next == Next::kPopFlags ? now->instruction : 0;
  return PTRACE_SINGLESTEP;
}

bool QuietStep::on_stop(pid_t tid, bool at_system_call) {
  if (at_system_call) {
    const auto now = tracee::position(tid);
    in_call_ = now && now->entering_call;
  }
  if (!stepping_) return false;
  // After a popf, the kernel mistakes our trap flag for the program's, and leaves it set.
  const auto now = tracee::position(tid);
  const bool just_loaded = now && loads_flags_at_ != 0 && now->instruction != loads_flags_at_;
  if (now && now->trap_flag && !just_loaded) tracee::clear_trap_flag(tid);
  if (tracee::has_step_trap_queued(tid)) return true;
  stepping_ = false;
  if (trap_unblocked_) tracee::block_signal(tid, SIGTRAP);
  if (now && now->stack < former_stack_) tracee::clear_pushed_trap_flag(tid, now->stack);
  return true;
}

}  // namespace perfslice

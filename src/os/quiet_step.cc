#include "os/quiet_step.h"

#include <array>
#include <bit>

#include "os/tracee.h"

namespace perfslice {
namespace {

enum class Next : uint8_t { kPlain, kSystemCall, kPushFlags };

Next next_instruction(pid_t tid, uint64_t address) {
  std::array<uint8_t, 4> code{};
  tracee::read(tid, address, std::as_writable_bytes(std::span(code)));
#ifdef __x86_64__
  const bool syscall_or_sysenter = code[0] == 0x0f && (code[1] == 0x05 || code[1] == 0x34);
  if (syscall_or_sysenter || (code[0] == 0xcd && code[1] == 0x80)) return Next::kSystemCall;
  const bool prefixed = code[0] == 0x66 || (code[0] & 0xf0) == 0x40;
  return code[prefixed ? 1 : 0] == 0x9c ? Next::kPushFlags : Next::kPlain;
#else
  constexpr uint32_t kSvc = 0xd4000001;
  constexpr uint32_t kSvcMask = 0xffe0001f;
  return (std::bit_cast<uint32_t>(code) & kSvcMask) == kSvc ? Next::kSystemCall : Next::kPlain;
#endif
}

void clear_pushed_trap_flag(pid_t tid, uint64_t former_stack) {
  const auto now = tracee::position(tid);
  std::byte second{};
  if (!now || now->stack >= former_stack || tracee::read(tid, now->stack + 1, {&second, 1}) == 0)
    return;
  second &= ~std::byte{1};
  tracee::write(tid, now->stack + 1, {&second, 1});
}

}  // namespace

__ptrace_request QuietStep::prepare(pid_t tid) {
  const auto now = tracee::position(tid);
  if (!now || in_call_) return PTRACE_SYSCALL;
  // Its trap is on the way.
  if (stepping_) return PTRACE_CONT;
  const Next next = next_instruction(tid, now->instruction);
  // After an interrupted call the mask may be a temporary one, which must not be touched.
  if (next == Next::kSystemCall || now->call_interrupted) {
    return PTRACE_SYSCALL;
  }
  stepping_ = true;
  trap_unblocked_ = tracee::unblock_signal(tid, SIGTRAP);
  former_stack_ = next == Next::kPushFlags ? now->stack : 0;
  return PTRACE_SINGLESTEP;
}

bool QuietStep::on_stop(pid_t tid, bool at_system_call) {
  if (at_system_call) {
    const auto now = tracee::position(tid);
    in_call_ = now && now->entering_call;
  }
  if (!stepping_) return false;
  if (tracee::has_step_trap_queued(tid)) return true;
  stepping_ = false;
  if (trap_unblocked_) tracee::block_signal(tid, SIGTRAP);
  if (former_stack_ != 0) clear_pushed_trap_flag(tid, former_stack_);
  return true;
}

}  // namespace perfslice

#include "engine/step/stepped_thread.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <utility>
#include <vector>

#include "core/random.h"
#include "os/tracee.h"

namespace perfslice {
namespace {

using Kind = SteppedInstruction::Kind;
using tracee::kTrapFlag;

// The si_code of the stop that the kernel adds on stepping into a signal handler.
constexpr int kHandlerEntry = SIGTRAP;

// The buffers that a system call fills with random bytes.
std::vector<iovec> random_buffers(pid_t tid, const user_regs_struct& call) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  const auto buffer = [](uint64_t address, uint64_t size) {
    return iovec{reinterpret_cast<void*>(address), size};
  };
  if (call.rax == SYS_getrandom) return {buffer(call.rdi, call.rsi)};
  const bool plain = call.rax == SYS_read || call.rax == SYS_pread64;
  if (!plain && call.rax != SYS_readv && call.rax != SYS_preadv && call.rax != SYS_preadv2)
    return {};
  struct stat file = {};
  stat(fmt::format("/proc/{}/fd/{}", tid, call.rdi).c_str(), &file);
  const bool random = file.st_rdev == makedev(1, 8) || file.st_rdev == makedev(1, 9);
  if (!S_ISCHR(file.st_mode) || !random) return {};
  if (plain) return {buffer(call.rsi, call.rdx)};
  std::vector<iovec> buffers(std::min<uint64_t>(call.rdx, UIO_MAXIOV));
  tracee::read(tid, call.rsi, std::as_writable_bytes(std::span(buffers)));
  return buffers;
}

// `syscall` copies the flags to r11.
void clear_trap_flag_in_r11(pid_t tid, user_regs_struct& now) {
  now.r11 &= ~kTrapFlag;
  tracee::set_registers(tid, now);
}

}  // namespace

SteppedThread::StepResult SteppedThread::on_stop(const TraceEvent& event) {
  using Stop = TraceEvent::Kind;
  auto now = tracee::registers(event.tid);
  if (!now) return {};  // It has been killed.

  StepResult result{.signal = event.signal};
  if (!std::exchange(begun_, true)) {
    if (event.kind == Stop::kBorn) clear_trap_flag_in_r11(event.tid, *now);
    look_ahead(event.tid, *now);
    finishing_call_ |= event.kind == Stop::kExec || event.kind == Stop::kCloning;
  } else if (event.kind == Stop::kSignal) {
    result = on_signal(event.tid, event.signal, *now);
    look_ahead(event.tid, *now);
  } else if (event.kind == Stop::kExiting) {
    if (completed_before_exit(*now)) result.retired = next_;
  } else if (event.kind == Stop::kExec && !finishing_call_) {
    // Counted here, since the thread may go on under another tid.
    result.retired = next_;
    finishing_call_ = true;
  }
  delivering_ = result.signal;
  return result;
}

SteppedThread::StepResult SteppedThread::on_signal(pid_t tid, int signal, user_regs_struct& now) {
  const auto info = signal == SIGTRAP ? tracee::signal_info(tid) : std::nullopt;
  if (!info) return {.signal = signal};
  if (info->si_code == kHandlerEntry) {
    // A step taken while SIGTRAP is blocked would reset the program's handler for it.
    tracee::unblock_signal(tid, SIGTRAP);
    return {.handled = delivering_};
  }
  if (!finishing_call_ && next_.kind == Kind::kTrap && info->si_code > 0) return {next_, SIGTRAP};
  if (!tracee::is_step_trap(*info)) return {.signal = SIGTRAP};

  if (finishing_call_) {
    if (tracee::is_64_bit(now) && (now.r11 & kTrapFlag) != 0) clear_trap_flag_in_r11(tid, now);
    return {};
  }
  // A rep string traps after each iteration, and a gather may after a page fault.
  const bool may_stay = next_.kind == Kind::kBranch || next_.kind == Kind::kKernelEntry;
  if (now.rip == before_.rip && !may_stay) return {};
  hide_trap_flag(tid, now);
  if (random_state_ && next_.counts_as(CountedEvent::kSyscalls)) replace_random_bytes(tid, now);
  if (random_state_ && next_.random_bits != 0) replace_random_register(tid, now);
  return {next_};
}

// The exit system call never traps; nor does anything else when another thread ends the process.
bool SteppedThread::completed_before_exit(const user_regs_struct& now) const {
  if (finishing_call_ || now.rip == before_.rip) return false;
  // If a signal was being delivered, a change of rip may only be the entry to its handler.
  return delivering_ == 0 || now.rip == before_.rip + next_.length;
}

// Decodes afresh at every step, so code that changes needs no special care.
void SteppedThread::look_ahead(pid_t tid, const user_regs_struct& now) {
  std::array<std::byte, kLongestInstruction> code{};
  const size_t size = tracee::read(tid, now.rip, code);
  next_ = classify_step({code.data(), size}, now);
  next_.code = code;
  next_.before = before_ = now;
  finishing_call_ = tracee::restart_pending(now);
}

// Stepping sets the trap flag; pushf and syscall would show it to the program.
void SteppedThread::hide_trap_flag(pid_t tid, user_regs_struct& now) const {
  if (next_.kind == Kind::kPushFlags) {
    tracee::clear_pushed_trap_flag(tid, now.rsp);
  } else if (next_.counts_as(CountedEvent::kSyscalls) && before_.rax != SYS_rt_sigreturn) {
    clear_trap_flag_in_r11(tid, now);
  }
}

void SteppedThread::replace_random_bytes(pid_t tid, const user_regs_struct& now) {
  if (static_cast<int64_t>(now.rax) <= 0) return;
  uint64_t left = now.rax;
  for (const iovec& buffer : random_buffers(tid, before_)) {
    const uint64_t size = std::min<uint64_t>(buffer.iov_len, left);
    for (uint64_t done = 0; done < size; done += sizeof(uint64_t)) {
      const uint64_t word = next_random(*random_state_);
      const auto bytes = std::as_bytes(std::span(&word, 1));
      tracee::write(tid, reinterpret_cast<uintptr_t>(buffer.iov_base) + done,
                    bytes.first(std::min<size_t>(bytes.size(), size - done)));
    }
    left -= size;
  }
}

void SteppedThread::replace_random_register(pid_t tid, user_regs_struct& now) {
  const std::array registers = {&now.rax, &now.rcx, &now.rdx, &now.rbx, &now.rsp, &now.rbp,
                                &now.rsi, &now.rdi, &now.r8,  &now.r9,  &now.r10, &now.r11,
                                &now.r12, &now.r13, &now.r14, &now.r15};
  const uint64_t mask = UINT64_MAX >> (64 - next_.random_bits);
  auto& target = *registers.at(next_.random_register);
  target = (target & ~mask) | (next_random(*random_state_) & mask);
  now.eflags |= 1;  // The carry flag says that it succeeded.
  tracee::set_registers(tid, now);
}

}  // namespace perfslice

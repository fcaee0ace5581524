#include "runtime/linux/syscalls.h"

#include <asm/prctl.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "runtime/linux/clone.h"
#include "runtime/linux/descriptors.h"
#include "runtime/linux/detach.h"
#include "runtime/linux/ending.h"
#include "runtime/linux/exec.h"
#include "runtime/linux/limits.h"
#include "runtime/linux/memory.h"
#include "runtime/linux/proc_paths.h"
#include "runtime/linux/program_access.h"
#include "runtime/linux/reproducible.h"
#include "runtime/linux/rseq.h"
#include "runtime/linux/seccomp.h"
#include "runtime/linux/signal_catcher.h"
#include "runtime/linux/signal_frame.h"
#include "runtime/linux/signal_mask.h"
#include "runtime/linux/signals.h"
#include "runtime/support/guest_memory.h"
#include "runtime/threads/exit.h"
#include "runtime/threads/registry.h"

namespace perfslice::runtime {
namespace {

constexpr uint64_t kSysMseal = 462;

SyscallResult control_architecture(Thread& thread, const Syscall& arch_prctl) {
  constexpr int kRequestComponent = 0x1023;
  constexpr int kEnableShadowStack = 0x5001;
  switch (static_cast<int>(arch_prctl.args[0])) {
    case ARCH_SET_GS:
      if (arch_prctl.args[1] >= kUserSpaceEnd) return {-EPERM};
      if (session->config.is_native()) {
        return schedule_detach(thread, "set its GS base, which the native pass needs for itself");
      }
      if (session->config.has_passes()) session->passes.unfit = wire::Unfit::kUsesGs;
      thread.context.gs_base = arch_prctl.args[1];
      return {};
    case ARCH_GET_GS:
      return {write_guest(arch_prctl.args[1], thread.context.gs_base) ? 0 : -EFAULT};
    case kRequestComponent:
      return request_vector_component(thread, arch_prctl);
    case kEnableShadowStack:  // Translated returns would violate it.
      return {-EOPNOTSUPP};
    default:
      return forward(thread, arch_prctl);
  }
}

SyscallResult control_process(Thread& thread, const Syscall& prctl) {
  constexpr int kDenyWriteExecute = 65;
  switch (static_cast<int>(prctl.args[0])) {
    case PR_SET_SECCOMP:
      return install_filter(thread, prctl);
    case PR_SET_SYSCALL_USER_DISPATCH:  // It depends on the address of the `syscall`.
      if (prctl.args[1] == PR_SYS_DISPATCH_OFF) return forward(thread, prctl);
      if (!can_detach(thread)) return {-EINVAL};
      return schedule_detach(thread,
                             "turned on syscall user dispatch, which the translator cannot follow");
    case kDenyWriteExecute: {  // PR_SET_MDWE: no later runtime could make its code cache.
      const SyscallResult result = forward(thread, prctl);
      if (result.succeeded() && prctl.args[1] != 0) thread.process().bars_runtime = true;
      return result;
    }
    case PR_SET_TSC:
      if (prctl.args[1] == PR_TSC_SIGSEGV && (session->config.events & wire::kTimedEvents) != 0) {
        return schedule_detach(thread,
                               "turned off the time-stamp counter while the translator needed it");
      }
      return forward(thread, prctl);
    default:
      const SyscallResult result = forward(thread, prctl);
      if (prctl.args[0] == PR_SET_NAME) thread.channel.refresh_name();
      return result;
  }
}

SyscallResult use_descriptor(Thread& thread, const Syscall& call) {
  Process& process = thread.process();
  if (is_hidden(process, call.args[0])) return {-EBADF};
  if (call.number == SYS_ioctl && static_cast<uint32_t>(call.args[1]) == UFFDIO_API)
    process.serves_kernel = true;
  const SyscallResult result = forward(thread, call);
  if (session->config.fixes_random_bytes() && result.succeeded()) {
    replace_random_read(thread, call, result.value);
  }
  if (static_cast<int>(call.args[0]) == process.memory_fd && result.succeeded()) {
    constexpr std::array<uint64_t, 5> kWrites = {SYS_write, SYS_pwrite64, SYS_writev, SYS_pwritev,
                                                 SYS_pwritev2};
    if (std::ranges::find(kWrites, call.number) != kWrites.end()) forget_all_code();
    if (call.number == SYS_close) process.memory_fd = -1;
  }
  return result;
}

SyscallResult execute_other(Thread& thread, Syscall& call) {
  switch (call.number) {
    case SYS_read:
    case SYS_write:
    case SYS_pread64:
    case SYS_pwrite64:
    case SYS_readv:
    case SYS_preadv:
    case SYS_preadv2:
    case SYS_writev:
    case SYS_pwritev:
    case SYS_pwritev2:
    case SYS_close:
    case SYS_dup:
    case SYS_fcntl:
    case SYS_fstat:
    case SYS_ioctl:
    case SYS_lseek:
      return use_descriptor(thread, call);
    case SYS_dup2:
    case SYS_dup3:
      return duplicate_onto(thread, call);
    case SYS_close_range:
      return close_descriptors(thread, call);
    case SYS_getdents64:
      return list_directory(thread, call);

    case SYS_open:
    case SYS_stat:
    case SYS_readlink:
      return forward_with_path(thread, call, 0);
    case SYS_newfstatat:
    case SYS_statx:
      if (is_hidden(thread.process(), call.args[0])) return {-EBADF};
      [[fallthrough]];
    case SYS_openat:
    case SYS_openat2:
    case SYS_readlinkat:
      return forward_with_path(thread, call, 1);

    case SYS_rt_sigaction:
      return change_action(thread, call);
    case SYS_rt_sigprocmask:
      return change_mask(thread, call);
    case SYS_rt_sigtimedwait: {
      const SyscallResult result = forward(thread, call);
      const bool detach_requested = (thread.context.pending_signals & kDetachRequested) != 0;
      return detach_requested && result.value == kOwnSignal ? kNotStarted : result;
    }
    case SYS_kill:
      return send_signal(thread, call);
    case SYS_sigaltstack:
      return change_alternate_stack(thread, call);

    case SYS_fork:
    case SYS_vfork:
    case SYS_clone:
    case SYS_clone3:
      return create_task(thread, call);
    case SYS_execve:
    case SYS_execveat:
      return execute_program(thread, call);
    case SYS_exit:
    case SYS_exit_group:
      return exit_thread_or_process(thread, call);
    case SYS_ptrace:
      return trace_task(thread, call);

    case SYS_arch_prctl:
      return control_architecture(thread, call);
    case SYS_prctl:
      return control_process(thread, call);
    case SYS_seccomp:
      return install_filter(thread, call);
    case SYS_rseq:
      return register_rseq(thread, call);
    case SYS_getrandom:
      if (session->config.fixes_random_bytes()) return get_reproducible_random(thread, call);
      return forward(thread, call);
    case SYS_getrlimit:
    case SYS_setrlimit:
    case SYS_prlimit64:
      return change_limit(thread, call);
    case SYS_mlockall:
    case SYS_munlockall:
      return lock_all_memory(thread, call);
    default:
      return forward(thread, call);
  }
}

SyscallResult execute(Thread& thread, Syscall call) {
  if (const std::optional<SyscallResult> refusal = ask_filter(thread, call)) return *refusal;
  switch (call.number) {
    case SYS_mmap:
      return map_memory(thread, call);
    case SYS_munmap:
      return spare_own_memory(thread, call, unmap_memory);
    case SYS_mprotect:
    case SYS_pkey_mprotect:
      return spare_own_memory(thread, call, protect_memory);
    case kSysMseal:
      return spare_own_memory(thread, call, seal_memory);
    case SYS_mlock:
    case SYS_mlock2:
    case SYS_munlock:
      return spare_own_memory(thread, call,
                              [](Thread& caller, Syscall part) { return forward(caller, part); });
    case SYS_personality:
      return set_personality(thread, call);
    case SYS_brk:
      return move_break(thread, call);
    case SYS_mremap:
      return remap_memory(thread, call);
    case SYS_madvise:
      return spare_own_memory(thread, call, advise_on_memory);
    case SYS_process_madvise:
      return advise_on_process(thread, call);
    case SYS_shmat:
      return attach_segment(thread, call);
    case SYS_shmdt:
      return detach_segment(thread, call);
    default:
      return allow_kernel_writes(thread, call, execute_other);
  }
}

}  // namespace

bool execute_syscall(Thread& thread, uint8_t length) {
  Context& context = thread.context;
  if (context.pending_signals != 0) return false;
  const auto& gpr = context.gpr;
  // The kernel ignores the upper half of the number.
  const Syscall call = {as_word(static_cast<int32_t>(gpr[kRax])),
                        {gpr[kRdi], gpr[kRsi], gpr[kRdx], gpr[kR10], gpr[kR8], gpr[kR9]}};
  const uint64_t pc = context.rip;
  const uint64_t old_rcx = std::exchange(thread.gpr(kRcx), context.rip += length);
  const uint64_t old_r11 = std::exchange(thread.gpr(kR11), context.flags);

  // Natively the vDSO makes no system call, so the program's seccomp filter must not see this one.
  if (steady_vdso.contains(pc) && call.number != SYS_getrandom) {
    Syscall reading = call;
    thread.gpr(kRax) = allow_kernel_writes(thread, reading, [](Thread&, Syscall& own) {
                         return SyscallResult{perfslice_own_syscall(&own)};
                       }).value;
    return true;
  }
  if (thread.strict && !allowed_in_strict_mode(call.number)) kill_thread(thread);
  if (call.number == SYS_rt_sigreturn) {
    if (!leave_handler(thread)) deliver_fault(thread, SIGSEGV, SI_KERNEL, 0, 0);
    return true;
  }
  const SyscallResult result = yield_to_program(thread, call, execute(thread, call));
  if (result.state == SyscallState::kNotStarted) {
    context.rip = pc;
    thread.gpr(kRcx) = old_rcx;
    thread.gpr(kR11) = old_r11;
    return false;
  }
  const bool interrupted = result.state == SyscallState::kRestart || result.value == -EINTR;
  if (interrupted) note_wait_mask(thread, call);
  if (result.state == SyscallState::kRestart || (interrupted && woken_in_vain(thread))) {
    context.rip = pc;
  } else {
    thread.gpr(kRax) = result.value;
  }
  return true;
}

bool may_sleep_or_end(uint64_t number) {
  constexpr std::array kCalls = {SYS_exit,          SYS_exit_group,  SYS_execve,
                                 SYS_execveat,      SYS_futex,       SYS_poll,
                                 SYS_ppoll,         SYS_select,      SYS_pselect6,
                                 SYS_epoll_wait,    SYS_epoll_pwait, SYS_epoll_pwait2,
                                 SYS_nanosleep,     SYS_pause,       SYS_clock_nanosleep,
                                 SYS_wait4,         SYS_waitid,      SYS_rt_sigtimedwait,
                                 SYS_rt_sigsuspend, SYS_accept,      SYS_accept4,
                                 SYS_kill,          SYS_tgkill};
  return std::ranges::find(kCalls, static_cast<int>(number)) != kCalls.end();
}

bool execute_legacy_syscall(Thread& thread, uint8_t length) {
  constexpr uint32_t kExit = 1;
  constexpr uint32_t kExitGroup = 252;
  // The 32-bit numbers of the calls on processes, signals and mappings, which we would have to
  // emulate.
  constexpr std::array<uint32_t, 19> kIntercepted = {
      2, 11, 48, 67, 90, 91, 119, 120, 125, 126, 163, 173, 174, 175, 186, 190, 192, 358, 435};
  if (thread.context.pending_signals != 0) return false;
  const auto number = static_cast<uint32_t>(thread.gpr(kRax));
  if (thread.strict && number != kExit) give_up(thread, "used int 0x80 in seccomp's strict mode");
  if (number == kExit || number == kExitGroup) {
    exit_thread_or_process(
        thread, make_syscall(number == kExit ? SYS_exit : SYS_exit_group, thread.gpr(kRbx)));
    return false;
  }
  if (std::ranges::find(kIntercepted, number) != kIntercepted.end()) {
    schedule_detach(
        thread,
        "used int 0x80 for processes, signals or mappings, which the translator cannot follow");
    return false;
  }
  const int outcome =
      perfslice_legacy_syscall(thread.context.gpr.data(), &thread.context.pending_signals);
  if (outcome == kSignalFirst) return false;
  if (outcome != 0) {
    deliver_fault(thread, SIGSEGV, SI_KERNEL, 0, kProtectionTrap);
  } else {
    thread.context.rip += length;
  }
  return true;
}

bool execute_vsyscall(Thread& thread) {
  constexpr uint64_t kPage = 0xffff'ffff'ff60'0000;
  constexpr uint64_t kSpacing = 1024;
  constexpr std::array<uint64_t, 3> kCalls = {SYS_gettimeofday, SYS_time, SYS_getcpu};
  const uint64_t offset = thread.context.rip - kPage;
  uint64_t caller = 0;
  if (offset % kSpacing != 0 || offset / kSpacing >= kCalls.size() ||
      !read_guest(thread.gpr(kRsp), caller)) {
    return false;
  }
  thread.gpr(kRax) = sys(kCalls[offset / kSpacing], thread.gpr(kRdi), thread.gpr(kRsi));
  thread.gpr(kRsp) += sizeof caller;
  thread.context.rip = caller;
  return true;
}

}  // namespace perfslice::runtime

#include "runtime/linux/seccomp.h"

#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <span>

#include "runtime/linux/program_access.h"
#include "runtime/support/guest_memory.h"

namespace perfslice::runtime {
namespace {

// What the BPF accumulator may hold when an instruction is reached; 0 if it is unreachable.
enum Holds : uint8_t { kNumber = 1, kArchitecture = 2, kUnknown = 4 };

uint8_t loaded_by(const sock_filter& load) {
  if (BPF_MODE(load.code) != BPF_ABS) return kUnknown;
  if (load.k == offsetof(seccomp_data, nr)) return kNumber;
  return load.k == offsetof(seccomp_data, arch) ? kArchitecture : kUnknown;
}

bool is_taken(const sock_filter& jump, uint32_t value) {
  switch (BPF_OP(jump.code)) {
    case BPF_JEQ:
      return value == jump.k;
    case BPF_JGT:
      return value > jump.k;
    case BPF_JGE:
      return value >= jump.k;
    default:
      return (value & jump.k) != 0;
  }
}

bool allows(const sock_filter& verdict) {
  const uint32_t action = verdict.k & SECCOMP_RET_ACTION_FULL;
  return BPF_RVAL(verdict.code) == BPF_K &&
         (action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG);
}

// Whether a seccomp filter that the kernel has accepted lets this x86-64 system call through,
// whatever its arguments. In doubt it says no.
// Jumps only go forward, so one pass follows every path.
bool always_allows(std::span<const sock_filter> filter, uint32_t number) {
  std::array<uint8_t, BPF_MAXINSNS> reached = {kUnknown};
  for (size_t at = 0; at < filter.size(); ++at) {
    const sock_filter& step = filter[at];
    const uint8_t holds = reached[at];
    if (holds == 0) continue;
    uint8_t* next = reached.data() + at + 1;
    if (BPF_CLASS(step.code) == BPF_RET) {
      if (!allows(step)) return false;
    } else if (BPF_CLASS(step.code) != BPF_JMP) {
      next[0] |= BPF_CLASS(step.code) == BPF_LD ? loaded_by(step) : uint8_t{kUnknown};
    } else if (BPF_OP(step.code) == BPF_JA) {
      next[step.k] |= holds;
    } else if (BPF_SRC(step.code) == BPF_K && (holds == kNumber || holds == kArchitecture)) {
      const bool taken = is_taken(step, holds == kNumber ? number : AUDIT_ARCH_X86_64);
      next[taken ? step.jt : step.jf] |= holds;
    } else {
      next[step.jt] |= holds;
      next[step.jf] |= holds;
    }
  }
  return true;
}

constexpr sock_filter statement(uint16_t code, uint32_t value) { return {code, 0, 0, value}; }
constexpr sock_filter jump(uint16_t test, uint32_t value, uint8_t if_true, uint8_t if_false) {
  return {static_cast<uint16_t>(BPF_JMP | test), if_true, if_false, value};
}
constexpr sock_filter load(size_t offset) {
  return statement(BPF_LD | BPF_ABS, static_cast<uint32_t>(offset));
}

// Goes in front of the program's filter, and allows any call from the runtime's own gates.
std::array<sock_filter, 7> exemption() {
  constexpr size_t kAddress = offsetof(seccomp_data, instruction_pointer);
  const uint64_t begin = address_of(perfslice_gates_begin);
  return {load(kAddress + 4),
          jump(BPF_JEQ, begin >> 32, 0, 4),
          load(kAddress),
          jump(BPF_JGE, static_cast<uint32_t>(begin), 0, 2),
          jump(BPF_JGE, static_cast<uint32_t>(address_of(perfslice_own_gates_end)), 1, 0),
          statement(BPF_RET, SECCOMP_RET_ALLOW),
          statement(BPF_LD, 0)};
}

// The program's filter must also judge the calls that the runtime emulates, or makes under a lock.
// So those first get a *dry run*, at a gate where a filter of ours fails every call with this
// errno. Ours is installed first, so the program's own refusals take precedence.
constexpr int kNoObjection = 4094;

bool install_dry_run_filter() {
  constexpr size_t kAddress = offsetof(seccomp_data, instruction_pointer);
  const uint64_t gate = perfslice_dry_run_gate.after_syscall();
  std::array code = {load(kAddress + 4),
                     jump(BPF_JEQ, gate >> 32, 0, 3),
                     load(kAddress),
                     jump(BPF_JEQ, static_cast<uint32_t>(gate), 0, 1),
                     statement(BPF_RET, SECCOMP_RET_ERRNO | kNoObjection),
                     statement(BPF_RET, SECCOMP_RET_ALLOW)};
  const sock_fprog program = {code.size(), code.data()};
  return !failed(sys(SYS_prctl, PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program));
}

// Whether the filter could block a runtime that execve starts. exemption() covers only this
// runtime's addresses, so the filter would judge all the calls of the next one.
bool bars_fresh_runtime(std::span<const sock_filter> filter) {
  constexpr std::array kCallsOfRuntime = {
      SYS_access,      SYS_arch_prctl,  SYS_brk,          SYS_clock_gettime,  SYS_close,
      SYS_execveat,    SYS_exit,        SYS_exit_group,   SYS_faccessat,      SYS_faccessat2,
      SYS_fcntl,       SYS_fgetxattr,   SYS_fstat,        SYS_fstatfs,        SYS_futex,
      SYS_getegid,     SYS_geteuid,     SYS_getpid,       SYS_getrlimit,      SYS_gettid,
      SYS_madvise,     SYS_mincore,     SYS_mmap,         SYS_mprotect,       SYS_munmap,
      SYS_newfstatat,  SYS_openat,      SYS_prctl,        SYS_pread64,        SYS_prlimit64,
      SYS_read,        SYS_rseq,        SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_rt_sigreturn,
      SYS_sched_yield, SYS_sigaltstack, SYS_tgkill,       SYS_getrusage};
  return !std::ranges::all_of(kCallsOfRuntime,
                              [&](uint32_t number) { return always_allows(filter, number); });
}

bool bars_saving(std::span<const sock_filter> filter) {
  return !always_allows(filter, SYS_flock) || !always_allows(filter, SYS_ftruncate) ||
         !always_allows(filter, SYS_pwrite64) || !always_allows(filter, SYS_close_range);
}

// The kernel's strict mode would forbid the runtime's own calls, so it is emulated.
SyscallResult enter_strict_mode(Thread& thread) {
  if (thread.process().filtered) return {-EINVAL};
  thread.strict = true;
  return {};
}

}  // namespace

bool allowed_in_strict_mode(uint64_t number) {
  return number == SYS_read || number == SYS_write || number == SYS_exit ||
         number == SYS_rt_sigreturn;
}

std::optional<SyscallResult> ask_filter(Thread& thread, const Syscall& call) {
  if (!thread.has_dry_run_filter && !thread.process().all_have_dry_run_filter) return std::nullopt;
  const SyscallResult verdict = perfslice_dry_run_syscall(&call, &thread.context.pending_signals);
  if (verdict.state == SyscallState::kDone && verdict.value == -kNoObjection) return std::nullopt;
  return verdict;
}

SyscallResult install_filter(Thread& thread, Syscall call) {
  const bool by_prctl = call.number == SYS_prctl;
  const bool strict =
      by_prctl ? call.args[1] == SECCOMP_MODE_STRICT
               : call.args[0] == SECCOMP_SET_MODE_STRICT && call.args[1] == 0 && call.args[2] == 0;
  if (strict) return enter_strict_mode(thread);
  const bool filter =
      by_prctl ? call.args[1] == SECCOMP_MODE_FILTER : call.args[0] == SECCOMP_SET_MODE_FILTER;

  const auto prologue = exemption();
  std::array<sock_filter, BPF_MAXINSNS> code;
  sock_filter* rest = std::ranges::copy(prologue, code.data()).out;
  sock_fprog wanted = {};
  if (!filter || !read_guest(call.args[2], wanted) || wanted.len == 0 ||
      wanted.len > code.size() - prologue.size() ||
      !read_guest(address_of(wanted.filter), rest, wanted.len * sizeof *rest)) {
    return forward(thread, call);
  }

  const sock_fprog program = {static_cast<uint16_t>(wanted.len + prologue.size()), code.data()};
  call.args[2] = address_of(&program);
  if (!thread.has_dry_run_filter && !thread.process().all_have_dry_run_filter)
    thread.has_dry_run_filter = install_dry_run_filter();
  const SyscallResult result = forward(thread, call);
  if (result.succeeded()) {
    const bool for_all = !by_prctl && (call.args[1] & SECCOMP_FILTER_FLAG_TSYNC) != 0;
    if (for_all && result.value == 0 && thread.has_dry_run_filter)
      thread.process().all_have_dry_run_filter = true;
    thread.process().serves_kernel |=
        !by_prctl && (call.args[1] & SECCOMP_FILTER_FLAG_NEW_LISTENER) != 0;
    thread.process().filtered = true;
    thread.process().bars_runtime |= bars_fresh_runtime({rest, wanted.len});
    if (bars_saving({rest, wanted.len})) session->disk_cache.room = 0;
  }
  return result;
}

}  // namespace perfslice::runtime

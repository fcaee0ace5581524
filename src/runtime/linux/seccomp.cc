#include "runtime/linux/seccomp.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>

#include <algorithm>
#include <array>

#include "runtime/linux/program_access.h"
#include "runtime/support/guest_memory.h"

namespace perfslice::runtime {
namespace {

constexpr sock_filter statement(uint16_t code, uint32_t value) { return {code, 0, 0, value}; }
constexpr sock_filter jump(uint16_t test, uint32_t value, uint8_t if_true, uint8_t if_false) {
  return {static_cast<uint16_t>(BPF_JMP | test), if_true, if_false, value};
}
constexpr sock_filter load(size_t offset) {
  return statement(BPF_LD | BPF_ABS, static_cast<uint32_t>(offset));
}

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

// Strict mode would leave the runtime nothing, so it becomes a filter.
constexpr std::array kStrictMode = {load(offsetof(seccomp_data, nr)),
                                    jump(BPF_JEQ, SYS_read, 3, 0),
                                    jump(BPF_JEQ, SYS_write, 2, 0),
                                    jump(BPF_JEQ, SYS_exit, 1, 0),
                                    jump(BPF_JEQ, SYS_rt_sigreturn, 0, 1),
                                    statement(BPF_RET, SECCOMP_RET_ALLOW),
                                    statement(BPF_RET, SECCOMP_RET_KILL_THREAD)};

}  // namespace

SyscallResult install_filter(Thread& thread, Syscall call) {
  const bool by_prctl = call.number == SYS_prctl;
  const bool strict =
      by_prctl ? call.args[1] == SECCOMP_MODE_STRICT
               : call.args[0] == SECCOMP_SET_MODE_STRICT && call.args[1] == 0 && call.args[2] == 0;
  const bool filter =
      by_prctl ? call.args[1] == SECCOMP_MODE_FILTER : call.args[0] == SECCOMP_SET_MODE_FILTER;

  const auto prologue = exemption();
  std::array<sock_filter, BPF_MAXINSNS> code;
  sock_filter* rest = std::ranges::copy(prologue, code.data()).out;
  sock_fprog program = {};
  if (strict) {
    std::ranges::copy(kStrictMode, rest);
    program.len = kStrictMode.size();
    sys(SYS_prctl, PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    call = make_syscall(SYS_prctl, PR_SET_SECCOMP, SECCOMP_MODE_FILTER);
  } else if (!filter || !read_guest(call.args[2], program) || program.len == 0 ||
             program.len > code.size() - prologue.size() ||
             !read_guest(address_of(program.filter), rest, program.len * sizeof *rest)) {
    return forward(thread, call);
  }

  program = {static_cast<uint16_t>(program.len + prologue.size()), code.data()};
  call.args[2] = address_of(&program);
  const SyscallResult result = forward(thread, call);
  thread.process().filtered |= result.succeeded();
  return result;
}

}  // namespace perfslice::runtime

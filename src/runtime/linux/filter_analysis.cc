#include "runtime/linux/filter_analysis.h"

#include <linux/audit.h>
#include <linux/seccomp.h>

#include <array>
#include <cstddef>

namespace perfslice::runtime {
namespace {

// What the accumulator may hold when an instruction is reached; 0 if it never is.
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

}  // namespace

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

}  // namespace perfslice::runtime

// The one real signal handler. It runs on a stack of ours and only takes note: a fault sends the
// thread into the runtime, and any other signal waits until the thread next gets there.
#pragma once

#include <ucontext.h>

#include <array>
#include <cstdint>

#include "runtime/threads/thread.h"

namespace perfslice::runtime {

// The action that the kernel is given in place of the program's. Signals that kill by default are
// caught too, so that the counts can be completed.
SignalAction real_action(int signal, const SignalAction& wanted);

// Call it before the program's actions become the real ones; see send_own_signal().
void discard_own_signals();

enum class DefaultAction : uint8_t { kIgnore, kStop, kKill };
DefaultAction default_action(int signal);

inline constexpr uint64_t kDefaultHandler = 0;
inline constexpr uint64_t kIgnoreHandler = 1;
inline constexpr uint64_t kRestorerFlag = 0x04000000;

// The index of each Gpr in a signal context's `gregs`.
inline constexpr std::array<int, kGprCount> kContextOrder = {
    REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
    REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
// Where a signal frame's XSAVE area has the kernel's `_fpx_sw_bytes`.
inline constexpr size_t kSoftwareBytesOffset = 464;

// How the kernel stores vector registers in this thread's signal frames.
struct VectorLayout {
  uint64_t components;
  uint32_t size;
};
VectorLayout vector_layout();

}  // namespace perfslice::runtime

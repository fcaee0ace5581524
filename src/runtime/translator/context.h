#pragma once

// Offsets in Context, for context_switch.S. A static_assert below checks them.
#define CONTEXT_GPR 0
#define CONTEXT_RIP 128
#define CONTEXT_FLAGS 136
#define CONTEXT_LIVE_R11 144
#define CONTEXT_RESUME 152
#define CONTEXT_RUNTIME_STACK 160
#define CONTEXT_SELF 168
#define CONTEXT_EXITED_AT 176
#define CONTEXT_IS_TIMED 184
#define CONTEXT_PENDING_SIGNALS 188

#ifndef __ASSEMBLER__

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

namespace perfslice::runtime {

// In the CPU's numbering.
enum Gpr : uint8_t {
  kRax,
  kRcx,
  kRdx,
  kRbx,
  kRsp,
  kRbp,
  kRsi,
  kRdi,
  kR8,
  kR9,
  kR10,
  kR11,
  kR12,
  kR13,
  kR14,
  kR15,
};
inline constexpr size_t kGprCount = 16;

// The part of a thread's state that translated code reaches, through GS.
struct Context {
  static constexpr uint64_t kNoStackWatch = uint64_t{1} << 63;

  // The program's registers while the runtime runs. Translated code keeps the program's r11 here,
  // and any other register that it borrows.
  std::array<uint64_t, kGprCount> gpr;
  uint64_t rip;
  uint64_t flags;     // The program's trap flag is set only here, never in the CPU.
  uint64_t live_r11;  // The real r11, on its way into or out of the runtime.
  uint64_t resume;
  uint64_t runtime_stack;
  Context* self;
  // If `is_timed`, the time-stamp counter, read before the runtime can miss in any cache.
  uint64_t exited_at;
  bool is_timed;
  std::atomic<uint32_t> pending_signals;
  uint32_t exit;  // The offset of an ExitRecord in the code cache, or kExitByFault or kExitAtStart.
  uint64_t counter;         // The counter, while it is not in r11.
  uint64_t return_address;  // A paired indirect call passes the program's return address here.
  uint64_t gs_base;         // The program's own GS base.
  uint64_t rseq_cs;         // The address of that field of the program's `struct rseq`, or 0.
  std::array<uint64_t, 8> event_counters;  // By wire::Event.
  // The complement of a watched function's frame. Adding a stack pointer that has risen above that
  // frame gives an upper half of 0.
  uint64_t stack_watch = kNoStackWatch;
  // The stack pointer before an instruction that may switch stacks. While it is not 0, returns and
  // indirect jumps exit to the runtime.
  uint64_t left_stack;
  // The same, but a call clears it: code that is called on another stack is still a callee.
  uint64_t left_stack_without_call;
};

static_assert(offsetof(Context, gpr) == CONTEXT_GPR && offsetof(Context, flags) == CONTEXT_FLAGS &&
              offsetof(Context, rip) == CONTEXT_RIP &&
              offsetof(Context, live_r11) == CONTEXT_LIVE_R11 &&
              offsetof(Context, resume) == CONTEXT_RESUME &&
              offsetof(Context, runtime_stack) == CONTEXT_RUNTIME_STACK &&
              offsetof(Context, self) == CONTEXT_SELF &&
              offsetof(Context, exited_at) == CONTEXT_EXITED_AT &&
              offsetof(Context, is_timed) == CONTEXT_IS_TIMED &&
              offsetof(Context, pending_signals) == CONTEXT_PENDING_SIGNALS);

inline constexpr uint32_t kExitByFault = 0;
inline constexpr uint32_t kExitAtStart = 1;

// What context_switch.S calls at each exit from translated code. It returns the address at which
// translated code goes on. Set it before the first thread starts.
extern "C" const uint8_t* (*perfslice_dispatcher)(Context& context);

// Calls the dispatcher on the thread's runtime stack, with its state in the Context at GS.
extern "C" [[noreturn]] void perfslice_enter_runtime();

// The return table lies this far after the Context. The callee of a paired call notes there, under
// bits 4 to 11 of the stack pointer, where translated code goes on when it returns. Entries are
// only hints.
inline constexpr uint32_t kReturnTableOffset = 20480;
using ReturnTable = std::array<const uint8_t*, 256>;

// A field of the Context, as an operand of emitted code.
struct Slot {
  uint32_t offset;
};
constexpr Slot home_of(Gpr gpr) { return {8U * gpr}; }
constexpr Slot event_counter(unsigned event) {
  return {static_cast<uint32_t>(offsetof(Context, event_counters)) + 8 * event};
}
inline constexpr Slot kRipSlot = {offsetof(Context, rip)};
inline constexpr Slot kCounterSlot = {offsetof(Context, counter)};
inline constexpr Slot kRuntimeStackSlot = {offsetof(Context, runtime_stack)};
inline constexpr Slot kSelfSlot = {offsetof(Context, self)};
inline constexpr Slot kExitSlot = {offsetof(Context, exit)};
inline constexpr Slot kReturnAddressSlot = {offsetof(Context, return_address)};
inline constexpr Slot kGsBaseSlot = {offsetof(Context, gs_base)};
inline constexpr Slot kStackWatchSlot = {offsetof(Context, stack_watch)};
inline constexpr Slot kLeftStackSlot = {offsetof(Context, left_stack)};
inline constexpr Slot kLeftWithoutCallSlot = {offsetof(Context, left_stack_without_call)};
inline constexpr Slot kRseqSlot = {offsetof(Context, rseq_cs)};

}  // namespace perfslice::runtime

#endif

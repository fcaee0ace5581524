// Calls, returns and indirect jumps. None of this changes the flags, and on the program's stack it
// leaves only what the program's own instruction would.
//
// A *plain* call is a push and a jump, and its return is an indirect jump.
//
// A *paired* call is a real call, and its return a real return, so that the CPU predicts it. The
// callee moves our return address to the thread's return table, and puts the program's in its
// place. The return finds ours again, and goes to the *landing* after the call. There a *guard*
// checks that the program really meant to return to that call. docs/translator.md shows both.
#pragma once

#include <cstdint>
#include <span>

#include "runtime/translator/assembly.h"
#include "runtime/translator/scan.h"

namespace perfslice::runtime {

// How calls and returns reach other fragments. With kNone, for a single step, they exit to the
// runtime.
enum class Chaining : uint8_t { kNone, kPlain, kPaired };

// A guard: a comparison that leaves the flags alone. The caller puts a difference plus
// matched_value() in rcx, and this goes to `target` unless the difference is 0. `near_jump` is an
// earlier jump to `target`, if there is one, and is updated. Returns the address of the conditional
// branch.
uint8_t* emit_unless_matched(Assembly& code, const uint8_t* target, const uint8_t*& near_jump);
inline uint32_t matched_value(const Assembly& code) { return code.may(wire::kLoopGuards) ? 1 : 0; }

// Starts a fragment, and returns its entry.
uint8_t* emit_prologue(Assembly& code, uint64_t pc, EntryKind entry);

// The jump just before an indirect entry. Its guard takes it for another target with the same low
// 16 bits.
inline Displacement next_in_chain(uint8_t* indirect_entry) {
  return Displacement(indirect_entry - sizeof(int32_t));
}

// A jump through a fixed pointer, as in the PLT. Its target is entered as that of an indirect call
// is.
inline bool is_tail_call(const Assembly& code, const DecodedInstruction& jump, Chaining chaining) {
  return jump.form.flow == ControlFlow::kIndirectJump && jump.form.rip_relative &&
         chaining == Chaining::kPlain && code.may(wire::kSharedChecks);
}

// Leaves matched_value() in rcx if r10 holds `pc`.
void emit_comparison(Assembly& code, uint64_t pc);

// Pushes a return address. `scratch` must be free, unless the address fits 32 bits.
void emit_plain_push(Emitter& out, uint64_t address, Gpr scratch);

struct EmittedCall {
  Displacement to_callee;  // Only for a direct call.
  uint8_t* guard;          // The landing's guard, if the call is paired.
};
// `call` may be an indirect one whose target is known.
EmittedCall emit_direct_call(Assembly& code, const DecodedInstruction& call, RecoveryInfo& recovery,
                             Chaining chaining);
// These two need emit_target_load() first.
EmittedCall emit_indirect_call(Assembly& code, const DecodedInstruction& call, Chaining chaining);
void emit_indirect_jump(Assembly& code, const DecodedInstruction& jump, Chaining chaining);
void emit_return(Assembly& code, const DecodedInstruction& instruction, RecoveryInfo& recovery,
                 Chaining chaining);

// For an exit from inlined functions, whose returns will be real ones. It gives the CPU's return
// predictor an entry for each, so that it stays right about the returns after them.
void emit_pending_returns(Assembly& code, unsigned count);

// For CountingPlan::follows_stacks. Comes before the last of these instructions.
void emit_stack_notes(Assembly& code, std::span<const DecodedInstruction> instructions);

// For a dropped fragment: makes the guard fail for every return, with one atomic store.
void close_landing(uint8_t* guard);

}  // namespace perfslice::runtime

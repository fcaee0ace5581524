// Calls, returns and indirect jumps. None of this changes the flags, and on the program's stack it
// writes only what the program's own instruction would.
//
// Unpaired, a call is a push and a jump, and a return is an indirect jump.
//
// Paired, a call becomes a real call, and a return a real return, so that the CPU predicts them.
// The callee swaps our return address for the program's. The return finds ours again in the
// thread's return table, and the landing after the call checks that the program really meant to
// come there.
#pragma once

#include <cstdint>

#include "runtime/translator/assembly.h"
#include "runtime/translator/scan.h"

namespace perfslice::runtime {

// Whether control may pass to another fragment without the runtime.
enum class Chaining : uint8_t { kNone, kUnpaired, kPaired };

// A comparison without flags: the caller adds matched_value() to a difference in rcx, and this
// goes to `target` unless that was 0. `near_jump` is an earlier jump there, if there is one, and is
// updated. Returns the deciding instruction.
uint8_t* emit_unless_matched(Assembly& code, const uint8_t* target, const uint8_t*& near_jump);
inline uint32_t matched_value(const Assembly& code) { return code.may(wire::kLoopGuards) ? 1 : 0; }

// Starts a fragment, and returns its entry.
uint8_t* emit_prologue(Assembly& code, uint64_t pc, EntryKind entry);

// An indirect entry that is not the one wanted passes control on through this.
inline Displacement next_in_chain(uint8_t* indirect_entry) {
  return Displacement(indirect_entry - sizeof(int32_t));
}

// A jump through a fixed pointer, as in the PLT, which is entered as an indirect call is.
inline bool is_tail_call(const Assembly& code, const DecodedInstruction& jump, Chaining chaining) {
  return jump.form.flow == ControlFlow::kIndirectJump && jump.form.rip_relative &&
         chaining == Chaining::kUnpaired && code.may(wire::kSharedChecks);
}

struct EmittedCall {
  Displacement to_callee;  // Of a direct call.
  uint8_t* guard;          // Of the landing, if the call is paired.
};
EmittedCall emit_call(Assembly& code, const DecodedInstruction& call, RecoveryInfo& recovery,
                      Chaining chaining);
void emit_indirect_jump(Assembly& code, const DecodedInstruction& jump, RecoveryInfo& recovery,
                        Chaining chaining);
void emit_return(Assembly& code, const DecodedInstruction& instruction, RecoveryInfo& recovery,
                 Chaining chaining);

// Makes a landing turn every return away, with one store.
void close_landing(uint8_t* guard);

}  // namespace perfslice::runtime

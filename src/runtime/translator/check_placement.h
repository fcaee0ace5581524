// Decides which basic blocks of a fragment check the budget.
//
// *Sparse* checks need only lie on every cycle of the control-flow graph. A cycle has a call, a
// backward jump, an indirect jump, or a return. So a callee checks on entry, and a fragment checks
// once before any of the other three. Returns alone can only unwind the stack, so where a long run
// without a check does no harm, code that lowers the stack pointer is checked in their place.
//
// *Dense* checks are in every block, or in every second one (CountingPlan::alternates).
#pragma once

#include <cstdint>
#include <span>

#include "runtime/translator/assembly.h"
#include "runtime/translator/code_analysis.h"
#include "runtime/translator/counting_plan.h"
#include "runtime/translator/fragment.h"
#include "runtime/translator/transfers.h"

namespace perfslice::runtime {

enum class Check : uint8_t {
  kNone,
  kHere,
  kAtTarget,  // The block's direct branch needs its target to check in its first block.
};

class CheckPlacement {
 public:
  CheckPlacement(const Assembly& code, const CountingPlan& plan, const Fragment& fragment,
                 std::span<const DecodedInstruction> instructions, Chaining chaining)
      : code_(code),
        plan_(plan),
        fragment_(fragment),
        instructions_(instructions),
        chaining_(chaining) {}

  // Call it for each block in turn. `target` is where its jump leads, if that has been translated.
  Check decide(const BasicBlock& block, const Fragment* target);

 private:
  Check decide_sparsely(const BasicBlock& block, bool target_checks) const;
  Check decide_densely(const BasicBlock& block, bool target_checks) const;
  bool closes_cycle(const BasicBlock& block) const;
  bool needs_entry_check(const BasicBlock& block) const;
  bool is_cheap(const BasicBlock& block) const;

  const Assembly& code_;
  const CountingPlan& plan_;
  const Fragment& fragment_;
  std::span<const DecodedInstruction> instructions_;
  Chaining chaining_;
  bool checked_ = false;  // There has been a check since the entry, or since the latest call.
  bool previous_checked_ = !is_call(fragment_.entry) && !is_indirect(fragment_.entry);
};

}  // namespace perfslice::runtime

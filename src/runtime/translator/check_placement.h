// Which blocks of a fragment check the budget.
//
// Sparse checks need only lie on every cycle of the program. A cycle has a call, a backward jump,
// an indirect jump, or a return. A callee checks as it begins, and a fragment checks once before it
// takes one of the other ways out. Returns alone raise the stack pointer, so where a long way
// between checks does no harm, whatever lowers it is checked in their place.
//
// Dense checks are in every block, or in every other (CountingPlan::alternates).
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
  kAtTarget,  // The block's direct branch relies on its target to check first.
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
  bool checked_ = false;  // Since the entry or the latest landing.
  bool previous_checked_ = !is_call(fragment_.entry) && !is_indirect(fragment_.entry);
};

}  // namespace perfslice::runtime

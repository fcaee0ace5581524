#include "runtime/translator/check_placement.h"

#include <algorithm>

namespace perfslice::runtime {
namespace {

constexpr size_t kLongBlock = 48;

}  // namespace

Check CheckPlacement::decide(const BasicBlock& block, const Fragment* target) {
  // A target that is yet to be translated can be asked to check. That does not pay in a large
  // program, where returns are paired.
  const bool can_ask = plan_.check_every_block && block.begin != 0 && chaining_ == Chaining::kPlain;
  const bool target_checks =
      code_.may(wire::kSharedChecks) && (target != nullptr ? target->checks_first : can_ask);
  const Check check = needs_entry_check(block)  ? Check::kHere
                      : plan_.check_every_block ? decide_densely(block, target_checks)
                                                : decide_sparsely(block, target_checks);
  const bool calls = block.end > block.begin && instructions_[block.end - 1].form.calls();
  previous_checked_ = check == Check::kHere && !calls;
  checked_ = (checked_ || check == Check::kHere) && !calls;
  return check;
}

// A callee checks in its first block, except that a PLT stub leaves that to the function behind it.
bool CheckPlacement::needs_entry_check(const BasicBlock& block) const {
  if (block.begin != 0) return false;
  if (fragment_.checks_first) return true;
  return is_call(fragment_.entry) &&
         (fragment_.entry != EntryKind::kCall || block.end == 0 || block.end > 2 ||
          !is_tail_call(code_, instructions_[block.end - 1], chaining_));
}

bool CheckPlacement::is_cheap(const BasicBlock& block) const {
  return code_.may(wire::kFlagLiveness) && dead_flags_index(instructions_, block) != kNoIndex;
}

bool CheckPlacement::closes_cycle(const BasicBlock& block) const {
  // A long block gets a check too, or a clock of ticks would be late.
  if (block.end - block.begin >= kLongBlock) return true;
  if (block.end == block.begin) return false;

  const DecodedInstruction& last = instructions_[block.end - 1];
  if (last.form.calls() || is_tail_call(code_, last, chaining_)) return false;
  const auto code = instructions_.subspan(block.begin, block.end - block.begin);
  if (!plan_.checks_returns && std::ranges::any_of(code, may_lower_stack)) return true;

  uint64_t furthest = last.next_pc();
  switch (last.form.flow) {
    case ControlFlow::kNext:
      break;
    case ControlFlow::kIndirectJump:
      return true;
    case ControlFlow::kReturn:
      return plan_.checks_returns;
    default:
      if (last.target() <= last.pc) return true;
      furthest = std::max(furthest, last.target());
  }
  return (fragment_.pc ^ furthest) >= plan_.check_span();
}

Check CheckPlacement::decide_sparsely(const BasicBlock& block, bool target_checks) const {
  if (checked_ || block.end == block.begin) return Check::kNone;
  const DecodedInstruction& last = instructions_[block.end - 1];
  if (closes_cycle(block)) {
    // The target can check for a conditional branch only if the way on, when it is not taken, needs
    // no check.
    const auto code = instructions_.subspan(block.begin, block.end - block.begin);
    const bool falls_safely = code.size() < kLongBlock &&
                              (fragment_.pc ^ last.next_pc()) < plan_.check_span() &&
                              (plan_.checks_returns || std::ranges::none_of(code, may_lower_stack));
    const bool needs_target_check =
        target_checks && (last.form.flow == ControlFlow::kJump || falls_safely);
    return needs_target_check ? Check::kAtTarget : Check::kHere;
  }
  if (block.end == instructions_.size() || !last.form.conditional()) return Check::kNone;
  // Moves the next block's check up to here, if only this block has dead flags for it.
  const BasicBlock next = block_after(instructions_, block, plan_.counts_edges());
  return closes_cycle(next) && !is_cheap(next) && is_cheap(block) ? Check::kHere : Check::kNone;
}

// The target of a call, a return or an indirect jump always checks first, so those need no check
// here.
Check CheckPlacement::decide_densely(const BasicBlock& block, bool target_checks) const {
  if (!plan_.alternates || !previous_checked_ || block.end == block.begin) return Check::kHere;
  const InstructionForm& last = instructions_[block.end - 1].form;
  if (last.flow == ControlFlow::kNext) return Check::kHere;
  if (last.flow == ControlFlow::kJump) return target_checks ? Check::kAtTarget : Check::kHere;
  if (!last.conditional()) return Check::kNone;
  const bool needs_target_check =
      target_checks && block.end != instructions_.size() &&
      (!is_cheap(block) || is_cheap(block_after(instructions_, block, plan_.counts_edges())));
  return needs_target_check ? Check::kAtTarget : Check::kHere;
}

}  // namespace perfslice::runtime

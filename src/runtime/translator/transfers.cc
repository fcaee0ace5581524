#include "runtime/translator/transfers.h"

#include "runtime/translator/code_analysis.h"

namespace perfslice::runtime {
namespace {

void emit_lookup(Assembly& code, Chaining chaining, EntryKind entry) {
  if (chaining == Chaining::kNone) {
    code.hot.jump_to(code.space.jump_miss);
    return;
  }
  Emitter& out = code.hot;
  if (code.watches_stack) {
    const uint8_t* to_runtime = out.hidden_jump_to(code.space.jump_miss);
    out.load(kRcx, kStackWatchSlot);
    out.load_address(kRcx, IndexedMemory{kRsp, kRcx}, false);
    out.swap_bytes_of_rcx();
    out.bytes(kAddress32);
    out.short_branch(kJumpIfRcxZero, to_runtime);
    out.load(kRcx, kLeftStackSlot);
    uint8_t* same_stack = out.short_branch_forward(kJumpIfRcxZero);
    out.short_branch(kShortJump, to_runtime);
    out.land(same_stack);
  }
  out.low16(kRcx, kR10);
  out.jump_through(code.space.table(entry));
}

uint8_t* emit_landing(Assembly& code, uint64_t pc) {
  Emitter& out = code.hot;
  emit_comparison(code, pc);
  uint8_t* guard = emit_unless_matched(code, code.space.return_miss, code.jump_to_return_miss);
  out.store(Memory{kRsp, -8}, kR10);  // What a native return leaves below the stack.
  code.assume(EntryKind::kIndirectJump);
  return guard;
}

}  // namespace

void emit_comparison(Assembly& code, uint64_t pc) {
  const auto addend = static_cast<int64_t>(matched_value(code) - pc);
  if (fits_int32(addend)) {
    code.hot.load_address(kRcx, Memory{kR10, static_cast<int32_t>(addend)});
  } else {
    code.hot.load_constant(kRcx, addend, Field::kNegatedAddress);
    code.hot.add_r10_to_rcx();
  }
}

uint8_t* emit_unless_matched(Assembly& code, const uint8_t* target, const uint8_t*& near_jump) {
  Emitter& out = code.hot;
  constexpr ptrdiff_t kShortReach = 120;
  const bool in_reach = near_jump != nullptr && out.here() - near_jump < kShortReach;
  if (code.may(wire::kLoopGuards)) {
    if (!in_reach) near_jump = out.hidden_jump_to(target);
    out.short_branch(kLoop, near_jump);
    return out.here() - 2;
  }
  uint8_t* matched = out.short_branch_forward(kJumpIfRcxZero);
  in_reach ? out.short_branch(kShortJump, near_jump) : out.jump_to(target);
  out.land(matched);
  return matched - 2;
}

uint8_t* emit_prologue(Assembly& code, uint64_t pc, EntryKind entry) {
  Emitter& out = code.hot;
  const bool paired = code.space.paired;
  out.skip(jumps_before(entry, paired));
  out.skip_to_multiple(is_call(entry) || is_indirect(entry) ? 16 : 1);
  uint8_t* start = out.here();
  code.assume(entry);

  if (paired) {
    uint8_t* jump = start - jumps_before(entry, true);
    Emitter(jump).jump_to(code.space.return_miss);
    code.jump_to_return_miss = jump;
  }
  if (is_indirect(entry)) {
    Emitter(start - kJumpSize).jump_to(code.space.table_miss(entry));
    const uint8_t* chain = start - kJumpSize;
    emit_comparison(code, pc);
    emit_unless_matched(code, nullptr, chain);
  }
  if (is_call(entry) && paired) {
    if (entry == EntryKind::kIndirectCall) out.load(kR10, kReturnAddressSlot);
    out.swap_return_address(code.may(wire::kRotateChecks));
  }
  return start;
}

void emit_plain_push(Emitter& out, uint64_t address, Gpr scratch) {
  if (fits_int32(static_cast<int64_t>(address))) {
    return out.push_constant(static_cast<int32_t>(address));
  }
  out.load_code_address(scratch, address);
  out.push(scratch);
}

EmittedCall emit_direct_call(Assembly& code, const DecodedInstruction& call, RecoveryInfo& recovery,
                             Chaining chaining) {
  Emitter& out = code.hot;
  code.r10.borrow();
  code.prepare(state_at(EntryKind::kCall, chaining == Chaining::kPaired));
  code.describe(recovery);
  if (chaining != Chaining::kPaired) {
    emit_plain_push(out, call.next_pc(), kR10);
    return {out.jump()};
  }
  out.load_code_address(kR10, call.next_pc());
  const Displacement to_callee = out.call();
  return {to_callee, emit_landing(code, call.next_pc())};
}

EmittedCall emit_indirect_call(Assembly& code, const DecodedInstruction& call, Chaining chaining) {
  Emitter& out = code.hot;
  if (chaining != Chaining::kPaired) {
    emit_plain_push(out, call.next_pc(), kRcx);
    emit_lookup(code, chaining, EntryKind::kIndirectCall);
    return {};
  }
  out.load_code_address(kRcx, call.next_pc());
  out.store(kReturnAddressSlot, kRcx);
  out.low16(kRcx, kR10);
  out.call_through(code.space.table(EntryKind::kIndirectCall));
  return {.guard = emit_landing(code, call.next_pc())};
}

void emit_indirect_jump(Assembly& code, const DecodedInstruction& jump, Chaining chaining) {
  emit_lookup(
      code, chaining,
      is_tail_call(code, jump, chaining) ? EntryKind::kIndirectCall : EntryKind::kIndirectJump);
}

void emit_return(Assembly& code, const DecodedInstruction& instruction, RecoveryInfo& recovery,
                 Chaining chaining) {
  Emitter& out = code.hot;
  code.rcx.borrow();
  code.r10.borrow();
  code.load_counter();
  code.describe(recovery);

  const auto released = static_cast<uint16_t>(instruction.immediate());
  if (chaining != Chaining::kPaired || released != 0) {
    out.pop(kR10);
    if (released != 0) out.load_address(kRsp, Memory{kRsp, released});
    return emit_lookup(code, chaining, EntryKind::kIndirectJump);
  }

  out.index_return_table(code.may(wire::kRotateChecks));
  out.load_from_return_table();
  out.load(kR10, Memory{kRsp});
  out.store(Memory{kRsp}, kRcx);
  out.bytes(0xc3);
}

void emit_pending_returns(Assembly& code, unsigned count) {
  if (count == 0) return;
  Emitter& out = code.hot;
  code.r10.borrow();
  out.load(kR10, kRsp);
  out.load(kRsp, kRuntimeStackSlot);
  // Each call skips a byte, since CPUs do not take a call of the next instruction for one.
  while (count-- != 0) out.bytes(0xe8, 1, 0, 0, 0, kNop);
  out.load(kRsp, kR10);
}

void emit_stack_notes(Assembly& code, std::span<const DecodedInstruction> instructions) {
  if (instructions.back().form.calls()) code.hot.clear(kLeftWithoutCallSlot);
  if (!may_switch_stacks(instructions)) return;
  code.hot.store(kLeftStackSlot, kRsp);
  code.hot.store(kLeftWithoutCallSlot, kRsp);
}

void close_landing(uint8_t* guard) {
  volatile uint8_t* code = guard;
  if (code[0] == kJumpIfRcxZero) {
    code[1] = 0;
  } else {
    code[0] = kShortJump;
  }
}

}  // namespace perfslice::runtime

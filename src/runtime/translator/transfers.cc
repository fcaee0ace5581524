#include "runtime/translator/transfers.h"

#include "runtime/translator/copying.h"

namespace perfslice::runtime {
namespace {

// Goes to `elsewhere` unless r11 holds `pc`. Clobbers rcx.
uint8_t* emit_guard(Assembly& code, uint64_t pc, const uint8_t* elsewhere) {
  Emitter& out = code.hot;
  const auto addend = static_cast<int64_t>(matched_value(code) - pc);
  if (fits_int32(addend)) {
    out.load_address(kRcx, Memory{kR11, static_cast<int32_t>(addend)});
  } else {
    out.load_constant(kRcx, addend);
    out.add_r11_to_rcx();
  }
  return emit_unless_matched(code, elsewhere);
}

void emit_lookup(Assembly& code, Chaining chaining) {
  if (chaining == Chaining::kNone) return code.hot.jump_to(code.space.jump_miss);
  code.hot.low16_to_rcx(kR11);
  code.hot.jump_through(code.space.table(Entry::kIndirectJump));
}

constexpr Memory kReturnTableEntry = {kRcx, kReturnTableOffset};

// Returns where the landing's offset must be written.
uint8_t* emit_return_note(Emitter& out) {
  out.low16_to_rcx(kRsp);
  out.bytes(kGsPrefix, 0xc7, Emitter::modrm(2, 0, kReturnTableEntry.base));
  out.data(kReturnTableEntry.displacement);
  return out.displacement().field();
}

uint8_t* emit_landing(Assembly& code, uint64_t pc, uint8_t* note) {
  Emitter& out = code.hot;
  Emitter(note).data(code.space.offset_of(out.here()));
  uint8_t* guard = emit_guard(code, pc, out.hidden_jump_to(code.space.return_miss));
  out.store(Memory{kRsp, -8}, kR11);  // What a native return leaves below the stack.
  code.both_were_borrowed();
  return guard;
}

}  // namespace

uint8_t* emit_unless_matched(Assembly& code, const uint8_t* elsewhere) {
  Emitter& out = code.hot;
  uint8_t* guard = out.here();
  if (code.may(wire::kLoopGuards)) {
    out.short_branch(kLoop, elsewhere);
  } else {
    uint8_t* matched = out.short_branch_forward(kJumpIfRcxZero);
    out.short_branch(kShortJump, elsewhere);
    out.land(matched);
  }
  return guard;
}

void emit_prologue(Assembly& code, Fragment& fragment, Entry entry) {
  Emitter& out = code.hot;
  const bool indirect = entry == Entry::kIndirectJump || entry == Entry::kIndirectCall;
  constexpr size_t kJumpSize = 5;
  if (indirect) out.skip(kJumpSize);
  out.skip_to_multiple(16);
  if (entry == Entry::kPlain) return;

  fragment.entry(entry) = out.here();
  if (indirect) {
    uint8_t* chain = out.here() - kJumpSize;
    Emitter(chain).jump_to(code.space.table_miss(entry));
    emit_guard(code, fragment.pc, chain);
    out.load(kR11, kCounterSlot);
  }
  if (entry == Entry::kIndirectCall) {
    out.load(kRcx, kReturnAddressSlot);
    if (fragment.entry(Entry::kCall) == nullptr) fragment.entry(Entry::kCall) = out.here();
  }
  if (entry != Entry::kIndirectJump) out.store(Memory{kRsp}, kRcx);
  out.load(kRcx, home_of(kRcx));
}

EmittedCall emit_call(Assembly& code, const Instruction& call, Step& step, Chaining chaining) {
  Emitter& out = code.hot;
  const bool direct = call.shape.flow == Flow::kCall;
  if (direct) {
    code.load_counter();
    code.borrow_rcx();
    code.describe(step);
  } else {
    emit_target_load(code, call, step);
  }

  EmittedCall emitted = {};
  if (chaining != Chaining::kPaired) {
    out.load_constant(kRcx, call.next_pc());
    out.push_rcx();
    if (direct) {
      code.settle();
      emitted.to_callee = out.jump();
    } else {
      emit_lookup(code, chaining);
    }
    return emitted;
  }

  uint8_t* note = emit_return_note(out);
  out.load_constant(kRcx, call.next_pc());
  if (direct) {
    emitted.to_callee = out.call();
  } else {
    out.store(kReturnAddressSlot, kRcx);
    out.low16_to_rcx(kR11);
    out.call_through(code.space.table(Entry::kIndirectCall));
  }
  emitted.guard = emit_landing(code, call.next_pc(), note);
  return emitted;
}

void emit_indirect_jump(Assembly& code, const Instruction& jump, Step& step, Chaining chaining) {
  emit_target_load(code, jump, step);
  emit_lookup(code, chaining);
}

void emit_return(Assembly& code, const Instruction& instruction, Step& step, Chaining chaining) {
  Emitter& out = code.hot;
  code.borrow_rcx();
  code.borrow_r11();
  code.describe(step);

  const auto released = static_cast<uint16_t>(instruction.immediate());
  if (chaining != Chaining::kPaired || released != 0) {
    out.pop_r11();
    if (released != 0) out.load_address(kRsp, Memory{kRsp, released});
    return emit_lookup(code, chaining);
  }

  out.load_address32(kRcx, Memory{kRsp, 8});
  out.low16_to_rcx(kRcx);
  out.bytes(kGsPrefix);
  out.load32(kRcx, kReturnTableEntry);
  out.load_address(kR11, code.space.base);
  out.add_r11_to_rcx();
  out.load(kR11, Memory{kRsp});
  out.store(Memory{kRsp}, kRcx);
  out.bytes(0xc3);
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

#include "runtime/translator/copying.h"

#include <linux/rseq.h>

#include <algorithm>
#include <array>

namespace perfslice::runtime {
namespace {

// How a rip-relative operand is reached from the code cache.
enum class Reach : uint8_t { kNotNeeded, kRelative, kAbsolute, kRegister, kSegment };

Reach reach_of(const Assembly& code, const DecodedInstruction& instruction) {
  const InstructionForm& form = instruction.form;
  if (!form.rip_relative) return Reach::kNotNeeded;
  if (form.address32 || form.needs_gs || !code.may(wire::kNearAddressing)) return Reach::kRegister;
  const auto address = static_cast<int64_t>(instruction.operand_address());
  const int64_t distance = address - static_cast<int64_t>(address_of(code.hot.here()));
  constexpr int64_t kPreamble = 512;
  if (fits_int32(distance) && fits_int32(distance - kPreamble)) return Reach::kRelative;
  // An absolute address needs a SIB byte, in which REX.X would name r12 as an index.
  const bool encodable = !form.extends_index && form.length < kMaxInstructionLength;
  return encodable && fits_int32(address) ? Reach::kAbsolute : Reach::kRegister;
}

// A register that the instruction does not use, and that can be its base register without a change
// of REX.B. No instruction with a rip-relative operand uses all five candidates for either value of
// that bit.
Gpr spare_register(const InstructionForm& form) {
  constexpr std::array kCandidates = {kRsi, kRdi, kRbx, kRdx, kRbp, kR8, kR9, kR13, kR14, kR15};
  return *std::find_if(kCandidates.begin() + (form.rip_relative && form.extends_base ? 5 : 0),
                       kCandidates.end(), [&](Gpr gpr) { return !form.uses(gpr); });
}

void emit_bytes(Emitter& out, const DecodedInstruction& instruction, Reach reach, Gpr base) {
  const InstructionForm& form = instruction.form;
  if (reach == Reach::kNotNeeded) return out.copy(instruction.bytes, form.length);

  const uint8_t* modrm = instruction.bytes + form.modrm_offset;
  const uint8_t* rest = modrm + 1 + sizeof(int32_t);
  const size_t rest_size = instruction.bytes + form.length - rest;
  const uint64_t address = instruction.operand_address();
  out.copy(instruction.bytes, form.modrm_offset);
  if (reach == Reach::kRelative) {
    out.bytes(*modrm);
    out.displacement(Field::kToProgram).aim_at(pointer_to(address - rest_size));
  } else if (reach == Reach::kAbsolute || reach == Reach::kSegment) {
    out.bytes(Emitter::modrm(0, *modrm >> 3, 4), Emitter::kNoBaseOrIndex);
    out.data(static_cast<uint32_t>(reach == Reach::kSegment ? 0 : address));
  } else {
    out.bytes(Emitter::modrm(2, *modrm >> 3, base));
    out.data(uint32_t{0});
  }
  out.copy(rest, rest_size);
}

// GS points at the Context, so the program's base is swapped in for this one instruction, while
// `self` points at the Context. For a rip-relative operand, `self` first holds its address, which
// is added to the base.
void emit_with_program_gs(Emitter& out, const DecodedInstruction& instruction, Gpr self) {
  const auto field = [&](Slot slot) { return Memory{self, static_cast<int32_t>(slot.offset)}; };
  const bool relative = instruction.form.rip_relative;
  out.store(home_of(kRcx), kRcx);
  out.load(kRcx, kGsBaseSlot);
  // lea rcx, [rcx + self]
  if (relative) out.bytes(self >= kR8 ? 0x4a : 0x48, 0x8d, 0x0c, Emitter::modrm(0, self, kRcx));
  out.load(self, kSelfSlot);
  out.write_gs_base(kRcx);
  out.load(kRcx, field(home_of(kRcx)));
  emit_bytes(out, instruction, relative ? Reach::kSegment : Reach::kNotNeeded, self);
  if (instruction.form.writes_gs) {
    out.store(field(home_of(kRcx)), kRcx);
    out.read_gs_base(kRcx);
    out.store(field(kGsBaseSlot), kRcx);
    out.load(kRcx, field(home_of(kRcx)));
  }
  out.write_gs_base(self);
}

// The kernel knows an rseq critical section by its addresses, so each copied instruction becomes a
// section of its own. If the kernel preempts between two, it clears the thread's rseq_cs, which the
// next one notices. Either way the abort goes to a `ud2`, which the signal handler recognises.
class Restartable {
 public:
  Restartable(Assembly& code, uint32_t signature) {
    Emitter& out = code.hot;
    code.cold.skip_to_multiple(alignof(rseq_cs));
    descriptor_ = reinterpret_cast<rseq_cs*>(code.cold.here());
    code.cold.skip(sizeof(rseq_cs));

    code.rcx.borrow();
    code.r10.borrow();
    code.free_r11();
    uint8_t* over = out.short_branch_forward(kShortJump);
    out.data(signature);
    const uint8_t* abort = out.here();
    out.bytes(0x0f, 0x0b);
    out.land(over);
    out.load(kRcx, kRseqSlot);
    uint8_t* unregistered = out.short_branch_forward(kJumpIfRcxZero);
    out.load(kR10, kRcx);
    out.load_address(kRcx, reinterpret_cast<uint8_t*>(descriptor_));
    out.exchange(kRcx, Memory{kR10});
    *descriptor_ = {.start_ip = address_of(out.here()), .abort_ip = address_of(abort)};
    out.short_branch(kJumpIfRcxZero, abort);
    out.land(unregistered);
  }

  void end_at(const uint8_t* end) const {
    descriptor_->post_commit_offset = address_of(end) - descriptor_->start_ip;
  }

 private:
  rseq_cs* descriptor_;
};

void emit_instruction(Assembly& code, const DecodedInstruction& instruction, RecoveryInfo& recovery,
                      std::optional<uint32_t> rseq_signature) {
  const InstructionForm& form = instruction.form;
  Emitter& out = code.hot;
  const Reach reach = reach_of(code, instruction);
  const bool borrows = reach == Reach::kRegister || form.needs_gs;
  const Gpr spare = borrows ? spare_register(form) : kRax;
  if (borrows) out.store(home_of(spare), spare);
  if (reach == Reach::kRegister) out.load_constant(spare, instruction.operand_address());

  std::optional<Restartable> restartable;
  if (rseq_signature && !form.needs_gs) restartable.emplace(code, *rseq_signature);

  if (form.needs_gs || form.needs(kRcx)) code.rcx.reload();
  if (form.needs(kR10)) code.r10.reload();
  if (form.needs(kR11)) code.load_program_r11();
  if (form.overwrites(kR11) && code.r11() == R11::kCounter) code.free_r11();
  code.describe(recovery);
  // A `rep` string may fault with rcx partly counted down, so the saved copy would be stale.
  if (form.needs(kRcx) && form.writes(kRcx) && !restartable) recovery.rcx_saved = false;
  recovery.borrowed = spare;
  recovery.restartable = restartable.has_value();

  if (form.needs_gs) {
    emit_with_program_gs(out, instruction, spare);
  } else {
    emit_bytes(out, instruction, reach, spare);
  }
  if (restartable) restartable->end_at(out.here());
  if (borrows) out.load(spare, home_of(spare));
}

}  // namespace

void emit_copy(Assembly& code, const DecodedInstruction& instruction, RecoveryInfo& recovery,
               std::optional<uint32_t> rseq_signature) {
  const InstructionForm& form = instruction.form;
  emit_instruction(code, instruction, recovery, rseq_signature);
  // A trap reports the address after the instruction, or for popf one instruction later. The nops
  // keep that address within this instruction's RecoveryInfo.
  if (form.traps) code.hot.bytes(kNop, kNop);
  if (form.writes(kRcx)) code.rcx.assume_live();
  if (form.writes(kR10)) code.r10.assume_live();
  if (form.writes(kR11)) code.r11_was_written();
}

void emit_target_load(Assembly& code, const DecodedInstruction& branch, RecoveryInfo& recovery) {
  // `mov r10, OPERAND` takes the place of `jmp OPERAND`.
  const InstructionForm& form = branch.form;
  std::array<uint8_t, 48> bytes;
  Emitter load(bytes.data());
  if (form.fs_relative) load.bytes(kFsPrefix);
  if (form.needs_gs) load.bytes(kGsPrefix);
  if (form.address32) load.bytes(kAddress32);
  load.bytes(0x4c | (form.extends_index ? 2 : 0) | (form.extends_base ? 1 : 0), 0x8b);

  DecodedInstruction move = {.bytes = bytes.data(), .form = form};
  move.form.modrm_offset = load.here() - bytes.data();
  const uint8_t* modrm = branch.bytes + form.modrm_offset;
  load.bytes(Emitter::modrm(*modrm >> 6, kR10, *modrm));
  load.copy(modrm + 1, form.length - form.modrm_offset - 1);
  move.form.length = load.here() - bytes.data();
  move.pc = branch.next_pc() - move.form.length;

  code.rcx.save();
  code.r10.save();
  form.uses(kR11) ? code.free_r11() : code.load_counter();
  emit_instruction(code, move, recovery, std::nullopt);
  code.load_counter();
  code.assume(EntryKind::kIndirectJump);
}

}  // namespace perfslice::runtime

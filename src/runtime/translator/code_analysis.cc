#include "runtime/translator/code_analysis.h"

#include <algorithm>
#include <optional>

#include "runtime/translator/emitter.h"

namespace perfslice::runtime {
namespace {

// The registers of a 64-bit mov, lea or xchg. An operand in memory is empty.
struct RegisterMove {
  std::optional<Gpr> to;
  std::optional<Gpr> from;
  bool exchanges = false;
};

RegisterMove move_in(const DecodedInstruction& instruction) {
  constexpr uint8_t kExchange = 0x87;
  constexpr uint8_t kStore = 0x89;
  constexpr uint8_t kLoad = 0x8b;
  constexpr uint8_t kLoadAddress = 0x8d;
  const uint8_t* bytes = instruction.bytes;
  if (bytes[0] == kFsPrefix || bytes[0] == kGsPrefix) ++bytes;
  const uint8_t rex = bytes[0];
  if ((rex & 0xf8) != 0x48) return {};

  const auto extended = [&](unsigned field, unsigned bit) {
    return static_cast<Gpr>((field & 7) | ((rex & bit) != 0 ? 8 : 0));
  };
  const uint8_t modrm = bytes[2];
  const Gpr reg = extended(modrm >> 3, 4);
  const bool direct = modrm >> 6 == 3;
  const std::optional<Gpr> other = direct ? std::optional(extended(modrm, 1)) : std::nullopt;
  switch (bytes[1]) {
    case kStore:
      return {other, reg};
    case kLoad:
      return {reg, other};
    case kExchange:
      return {reg, other, true};
    case kLoadAddress: {
      const uint8_t base = (modrm & 7) == kRsp ? bytes[3] : modrm;
      const bool has_base = modrm >> 6 != 0 || (base & 7) != kRbp;
      return {reg, has_base ? std::optional(extended(base, 1)) : std::nullopt};
    }
    default:
      return {};
  }
}

}  // namespace

BasicBlock block_after(std::span<const DecodedInstruction> instructions, const BasicBlock& previous,
                       bool counts_edges) {
  BasicBlock block = {
      .begin = previous.end, .end = previous.end, .counted_begin = previous.counted_end};
  while (block.end < instructions.size() &&
         instructions[block.end++].form.flow == ControlFlow::kNext) {
  }
  const bool ends_in_edges =
      block.end > block.begin && counts_edges && instructions[block.end - 1].form.conditional();
  block.counted_end = block.end - (ends_in_edges ? 1 : 0);
  return block;
}

// The flags are dead just before an instruction that overwrites them all. Going no earlier means
// that no other instruction can fault and show our flags. A place outside the block's uses of r11
// is best.
size_t dead_flags_index(std::span<const DecodedInstruction> instructions, const BasicBlock& block) {
  const auto uses_r11 = [](const DecodedInstruction& each) { return each.form.uses(kR11); };
  const auto code = instructions.subspan(block.begin, block.end - block.begin);
  const size_t first_use = std::ranges::find_if(code, uses_r11) - code.begin();
  const size_t uses_end = code.rend() - std::find_if(code.rbegin(), code.rend(), uses_r11);

  size_t best = kNoIndex;
  int best_score = 0;
  for (size_t at = 0; at < code.size(); ++at) {
    const InstructionForm& form = code[at].form;
    if (!form.kills_flags) continue;
    const bool outside = at <= first_use || at >= uses_end;
    const int score = (outside ? 2 : 0) + (form.events == 0 ? 1 : 0);
    if (score < best_score) continue;
    best = block.begin + at;
    best_score = score;
  }
  return best;
}

std::optional<TableJump> table_jump_in(std::span<const DecodedInstruction> code) {
  if (code.size() < 2) return {};
  const DecodedInstruction& jump = code.back();
  const uint8_t* add = code.end()[-2].bytes;
  const uint8_t operand = jump.bytes[jump.form.modrm_offset];
  const bool adds_registers = (add[0] & 0xfa) == 0x48 && (add[1] | 2) == 0x03 && add[2] >> 6 == 3;
  if (jump.form.flow != ControlFlow::kIndirectJump || operand >> 6 != 3 || !adds_registers)
    return {};
  TableJump found = {static_cast<Gpr>((add[2] & 7) | (add[0] & 1) << 3),
                     static_cast<Gpr>((add[2] >> 3 & 7) | (add[0] & 4) << 1)};
  if (add[1] == 0x03) std::swap(found.offset, found.base);
  const bool is_its_target = found.offset == ((operand & 7) | (jump.form.extends_base ? 8 : 0));
  if (!is_its_target || found.offset == found.base || found.offset == kRsp) return {};
  return found;
}

bool may_lower_stack(const DecodedInstruction& instruction) {
  const InstructionForm& form = instruction.form;
  return form.flow == ControlFlow::kNext && form.writes(kRsp) &&
         !(form.raises_stack && instruction.immediate() >= 0);
}

std::optional<int32_t> stack_change(const DecodedInstruction& instruction) {
  if (!instruction.form.writes(kRsp)) return 0;
  const uint8_t* bytes = instruction.bytes;
  const bool extended = bytes[0] == 0x41;
  const uint8_t opcode = bytes[extended ? 1 : 0];
  if (opcode >> 3 == 0x50 >> 3 || opcode == 0x68 || opcode == 0x6a) return -8;
  if (opcode >> 3 == 0x58 >> 3 && (extended || (opcode & 7) != kRsp)) return 8;

  constexpr int64_t kLargestFrame = 1 << 20;
  const int64_t amount = instruction.immediate();
  if (bytes[0] != 0x48 || (bytes[1] | 2) != 0x83 || amount > kLargestFrame ||
      amount < -kLargestFrame)
    return {};
  if (bytes[2] == Emitter::modrm(3, 0, kRsp)) return amount;
  if (bytes[2] == Emitter::modrm(3, 5, kRsp)) return -amount;
  return {};
}

bool may_switch_stacks(std::span<const DecodedInstruction> code) {
  constexpr uint8_t kPopRsp = 0x5c;
  const DecodedInstruction& last = code.back();
  if (last.bytes[0] == kPopRsp) return true;
  if (last.bytes[0] == 0x48 && last.bytes[1] == 0x94) return true;  // xchg rax, rsp

  const RegisterMove move = move_in(last);
  if (move.exchanges) return move.to == kRsp || move.from == kRsp;
  if (move.to != kRsp || move.from == kRsp || move.from == kRbp) return false;
  // The latest move to the source tells whether that is a copy of the stack pointer.
  for (size_t at = code.size() - 1; move.from && at-- != 0;) {
    const RegisterMove earlier = move_in(code[at]);
    if (earlier.to == move.from && earlier.from != move.from) return earlier.from != kRsp;
  }
  return true;
}

}  // namespace perfslice::runtime

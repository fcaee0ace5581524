#include "runtime/translator/passage_tables.h"

namespace perfslice::runtime {
namespace {

using AccessKind = model::Access::Kind;

static_assert(wire::PathAccess::kIndexWords == model::Access::kIndexWords &&
              wire::PathAccess::kMaskWords == model::Access::kMaskWords);

wire::PathAccess path_access(model::Access access, const MemoryOperand& operand) {
  using enum wire::PathAccess::Form;
  return {.form = access.kind == AccessKind::kGather  ? kLanes
                  : access.kind == AccessKind::kRange ? kString
                                                      : kScalar,
          .loads = access.loads,
          .stores = access.stores,
          .wide_indices = access.wide_indices,
          .scale_bits = access.scale_bits,
          .lanes = access.lanes,
          .mask_stride = access.mask_stride,
          .bytes = operand.bytes};
}

wire::PathInstruction path_instruction(const Instruction& instruction) {
  const Shape& shape = instruction.shape;
  const bool indirect = shape.flow >= Flow::kIndirectJump;
  const bool direct = shape.flow != Flow::kNext && !indirect;
  return {.length = shape.length,
          .events = shape.events,
          .indirect = indirect,
          .displacement = direct ? static_cast<int32_t>(instruction.immediate()) : 0};
}

}  // namespace

void keep_traced_accesses(model::Instruction& examined, const MemoryOperands& operands) {
  for (size_t at = 0; at < operands.size(); ++at) {
    model::Access& access = examined.accesses[at];
    if (!access.loads && !access.stores) {
      access = {};
    } else if (access.kind == AccessKind::kVector ||
               (access.kind == AccessKind::kRange && !operands[at].repeats)) {
      access.kind = AccessKind::kScalar;
    }
  }
}

Passage start_passage(const wire::PathRequest& request, std::span<const Instruction> code,
                      const model::Instruction* examined, const MemoryOperands* operands,
                      Arena& records) {
  const std::span table = records.take<wire::PathInstruction>(code.size());
  for (size_t at = 0; at < code.size(); ++at) table[at] = path_instruction(code[at]);
  Passage start = {.pc = code.front().pc, .first = table.data()};
  if (request.use != wire::PathUse::kTrace) return start;

  start.accesses = records.take<wire::PathAccess>(0).data();
  for (size_t at = 0; request.accesses && at < code.size(); ++at) {
    for (size_t operand = 0; operand < operands[at].size(); ++operand) {
      const model::Access access = examined[at].accesses[operand];
      if (access.kind == AccessKind::kAbsent) continue;
      records.take<wire::PathAccess>() = path_access(access, operands[at][operand]);
      ++table[at].accesses;
    }
  }
  const std::span bytes = records.take<uint8_t>(code.back().next_pc() - start.pc);
  __builtin_memcpy(bytes.data(), code.front().bytes, bytes.size());
  start.code = bytes.data();
  return start;
}

}  // namespace perfslice::runtime

#include "engine/step/instruction.h"

#include <Zydis/Zydis.h>
#include <sys/syscall.h>

#include <array>
#include <cstring>
#include <optional>

#include "os/tracee.h"
#include "wire/host_call.h"

namespace perfslice {
namespace {

using StepKind = SteppedInstruction::Kind;

// nullopt if it is not a conditional branch. Uses mnemonics, since Zydis classes xbegin as one.
std::optional<bool> condition_holds(const ZydisDecodedInstruction& instruction,
                                    const user_regs_struct& registers) {
  const auto flag = [&](uint64_t mask) { return (registers.eflags & mask) != 0; };
  const bool carry = flag(ZYDIS_CPUFLAG_CF);
  const bool zero = flag(ZYDIS_CPUFLAG_ZF);
  const bool less = flag(ZYDIS_CPUFLAG_SF) != flag(ZYDIS_CPUFLAG_OF);
  const uint64_t counter = registers.rcx & (~uint64_t{0} >> (64 - instruction.address_width));
  // clang-format off
  switch (instruction.mnemonic) {
    case ZYDIS_MNEMONIC_JO:     return flag(ZYDIS_CPUFLAG_OF);
    case ZYDIS_MNEMONIC_JNO:    return !flag(ZYDIS_CPUFLAG_OF);
    case ZYDIS_MNEMONIC_JB:     return carry;
    case ZYDIS_MNEMONIC_JNB:    return !carry;
    case ZYDIS_MNEMONIC_JZ:     return zero;
    case ZYDIS_MNEMONIC_JNZ:    return !zero;
    case ZYDIS_MNEMONIC_JBE:    return carry || zero;
    case ZYDIS_MNEMONIC_JNBE:   return !carry && !zero;
    case ZYDIS_MNEMONIC_JS:     return flag(ZYDIS_CPUFLAG_SF);
    case ZYDIS_MNEMONIC_JNS:    return !flag(ZYDIS_CPUFLAG_SF);
    case ZYDIS_MNEMONIC_JP:     return flag(ZYDIS_CPUFLAG_PF);
    case ZYDIS_MNEMONIC_JNP:    return !flag(ZYDIS_CPUFLAG_PF);
    case ZYDIS_MNEMONIC_JL:     return less;
    case ZYDIS_MNEMONIC_JNL:    return !less;
    case ZYDIS_MNEMONIC_JLE:    return less || zero;
    case ZYDIS_MNEMONIC_JNLE:   return !less && !zero;
    case ZYDIS_MNEMONIC_JCXZ:
    case ZYDIS_MNEMONIC_JECXZ:
    case ZYDIS_MNEMONIC_JRCXZ:  return counter == 0;
    case ZYDIS_MNEMONIC_LOOP:   return counter != 1;
    case ZYDIS_MNEMONIC_LOOPE:  return counter != 1 && zero;
    case ZYDIS_MNEMONIC_LOOPNE: return counter != 1 && !zero;
    default:                    return std::nullopt;
  }
  // clang-format on
}

// These name an address, and move no data to or from it.
bool is_hint(const ZydisDecodedInstruction& instruction) {
  switch (instruction.meta.category) {
    case ZYDIS_CATEGORY_NOP:
    case ZYDIS_CATEGORY_WIDENOP:
    case ZYDIS_CATEGORY_PREFETCH:
    case ZYDIS_CATEGORY_PREFETCHWT1:
    case ZYDIS_CATEGORY_CLFLUSHOPT:
    case ZYDIS_CATEGORY_CLWB:
    case ZYDIS_CATEGORY_CLDEMOTE:
      return true;
    default:
      return instruction.mnemonic == ZYDIS_MNEMONIC_CLFLUSH;
  }
}

bool accesses_memory(std::span<const ZydisDecodedOperand> operands, ZydisOperandActions actions) {
  for (const ZydisDecodedOperand& operand : operands) {
    if (operand.type != ZYDIS_OPERAND_TYPE_MEMORY || (operand.actions & actions) == 0) continue;
    if (operand.mem.type == ZYDIS_MEMOP_TYPE_MEM || operand.mem.type == ZYDIS_MEMOP_TYPE_VSIB) {
      return true;
    }
  }
  return false;
}

StepKind kind_of(const ZydisDecodedInstruction& instruction) {
  switch (instruction.mnemonic) {
    case ZYDIS_MNEMONIC_JMP:
    case ZYDIS_MNEMONIC_CALL:
    case ZYDIS_MNEMONIC_RET:
      return StepKind::kBranch;
    case ZYDIS_MNEMONIC_SYSCALL:
    case ZYDIS_MNEMONIC_SYSENTER:
      return StepKind::kKernelEntry;
    case ZYDIS_MNEMONIC_INT:
      return instruction.raw.imm[0].value.u == 3 ? StepKind::kTrap : StepKind::kKernelEntry;
    case ZYDIS_MNEMONIC_INT1:
    case ZYDIS_MNEMONIC_INT3:
      return StepKind::kTrap;
    case ZYDIS_MNEMONIC_PUSHF:
    case ZYDIS_MNEMONIC_PUSHFD:
    case ZYDIS_MNEMONIC_PUSHFQ:
      return StepKind::kPushFlags;
    case ZYDIS_MNEMONIC_POPF:
    case ZYDIS_MNEMONIC_POPFD:
    case ZYDIS_MNEMONIC_POPFQ:
      return StepKind::kPopFlags;
    default:
      return StepKind::kPlain;
  }
}

uint32_t marker_in(std::span<const std::byte> code) {
  std::array<uint32_t, 2> words{};
  std::memcpy(words.data(), code.data(), std::min(code.size(), sizeof words));
  const bool known = words[1] >= wire::kMarkerEnter && words[1] <= wire::kMarkerCall;
  return words[0] == wire::kMarkerOpcode && known ? words[1] : 0;
}

}  // namespace

SteppedInstruction classify_step(std::span<const std::byte> code, const user_regs_struct& before) {
  SteppedInstruction result{.stack = before.rsp};
  const auto set = [&](CountedEvent event, bool value) {
    result.events[static_cast<size_t>(event)] = value;
  };
  set(CountedEvent::kInstructions, true);

  ZydisDecoder decoder;
  if (tracee::is_64_bit(before)) {
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  } else {
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_COMPAT_32, ZYDIS_STACK_WIDTH_32);
  }
  // Linux does not enable MPX, so its instructions execute as nops.
  ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MPX, ZYAN_FALSE);
  ZydisDecodedInstruction instruction;
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands;
  if (code.empty() || ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, code.data(), code.size(),
                                                         &instruction, operands.data()))) {
    return result;
  }

  const std::optional<bool> condition = condition_holds(instruction, before);
  result.kind = condition ? StepKind::kBranch : kind_of(instruction);
  result.length = instruction.length;
  if (tracee::is_64_bit(before)) result.marker = marker_in(code);
  result.is_sigreturn =
      instruction.mnemonic == ZYDIS_MNEMONIC_SYSCALL && before.rax == SYS_rt_sigreturn;
  if (instruction.mnemonic == ZYDIS_MNEMONIC_RDRAND ||
      instruction.mnemonic == ZYDIS_MNEMONIC_RDSEED) {
    result.random_register = ZydisRegisterGetId(operands[0].reg.value);
    result.random_bits = operands[0].size;
  }
  set(CountedEvent::kBranches, result.kind == StepKind::kBranch);
  set(CountedEvent::kConditionalBranches, condition.has_value());
  set(CountedEvent::kTakenBranches, condition.value_or(result.kind == StepKind::kBranch));
  set(CountedEvent::kCalls, instruction.mnemonic == ZYDIS_MNEMONIC_CALL);
  set(CountedEvent::kReturns, instruction.mnemonic == ZYDIS_MNEMONIC_RET);
  set(CountedEvent::kSyscalls, instruction.mnemonic == ZYDIS_MNEMONIC_SYSCALL);
  if (!is_hint(instruction)) {
    const std::span<const ZydisDecodedOperand> all(operands.data(), instruction.operand_count);
    set(CountedEvent::kLoads, accesses_memory(all, ZYDIS_OPERAND_ACTION_MASK_READ));
    set(CountedEvent::kStores, accesses_memory(all, ZYDIS_OPERAND_ACTION_MASK_WRITE));
  }
  return result;
}

}  // namespace perfslice

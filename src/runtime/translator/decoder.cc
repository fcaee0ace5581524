#include "runtime/translator/decoder.h"

#include <Zydis/Register.h>

#include <algorithm>
#include <array>

#include "runtime/support/library_call.h"
#include "runtime/translator/zydis.h"
#include "wire/events.h"

namespace perfslice::runtime {
namespace {

using ZydisOperands = std::span<const ZydisDecodedOperand>;

// A key is up to seven bytes of an instruction, and their number in the eighth.
constexpr size_t kMaxKeyBytes = 7;
uint64_t key_of(uint64_t bytes, size_t count) {
  return (bytes & ((uint64_t{1} << 8 * count) - 1)) | uint64_t{count} << 56;
}

ControlFlow flow_of(const ZydisDecodedInstruction& instruction) {
  const bool direct = instruction.raw.imm[0].is_relative != 0;
  const auto near = [&](ControlFlow flow) {
    // The vendors disagree on what an operand-size prefix does to a branch.
    const bool narrow =
        (instruction.attributes & ZYDIS_ATTRIB_HAS_OPERANDSIZE) != 0 && instruction.raw.rex.W == 0;
    const bool far = instruction.meta.branch_type == ZYDIS_BRANCH_TYPE_FAR;
    return far || (narrow && instruction.raw.imm[0].size != 8) ? ControlFlow::kUnsupported : flow;
  };
  switch (instruction.mnemonic) {
    case ZYDIS_MNEMONIC_JMP:
      return near(direct ? ControlFlow::kJump : ControlFlow::kIndirectJump);
    case ZYDIS_MNEMONIC_CALL:
      return near(direct ? ControlFlow::kCall : ControlFlow::kIndirectCall);
    case ZYDIS_MNEMONIC_RET:
      return near(ControlFlow::kReturn);
    case ZYDIS_MNEMONIC_LOOP:
    case ZYDIS_MNEMONIC_LOOPE:
    case ZYDIS_MNEMONIC_LOOPNE:
    case ZYDIS_MNEMONIC_JRCXZ:
    case ZYDIS_MNEMONIC_JECXZ:
      return ControlFlow::kCountBranch;
    case ZYDIS_MNEMONIC_SYSCALL:
      return ControlFlow::kSyscall;
    case ZYDIS_MNEMONIC_INT:
      return instruction.raw.imm[0].value.u == 0x80 ? ControlFlow::kLegacySyscall
                                                    : ControlFlow::kNext;
    case ZYDIS_MNEMONIC_IRETQ:
      return ControlFlow::kInterruptReturn;
    case ZYDIS_MNEMONIC_XBEGIN:
      return ControlFlow::kBeginTransaction;
    case ZYDIS_MNEMONIC_RDRAND:
    case ZYDIS_MNEMONIC_RDSEED:
      return ControlFlow::kRandom;
    case ZYDIS_MNEMONIC_IRET:
    case ZYDIS_MNEMONIC_IRETD:
    case ZYDIS_MNEMONIC_SYSENTER:
    case ZYDIS_MNEMONIC_ENCLU:
      return ControlFlow::kUnsupported;
    default:
      return direct ? near(ControlFlow::kBranch) : ControlFlow::kNext;
  }
}

uint8_t branch_events(ControlFlow flow) {
  constexpr uint8_t kTaken = bit(wire::kBranches) | bit(wire::kTakenBranches);
  switch (flow) {
    case ControlFlow::kBranch:
    case ControlFlow::kCountBranch:
      return bit(wire::kBranches) | bit(wire::kConditionalBranches);
    case ControlFlow::kJump:
    case ControlFlow::kIndirectJump:
      return kTaken;
    case ControlFlow::kCall:
    case ControlFlow::kIndirectCall:
      return kTaken | bit(wire::kCalls);
    case ControlFlow::kReturn:
      return kTaken | bit(wire::kReturns);
    case ControlFlow::kSyscall:
      return bit(wire::kSyscalls);
    default:
      return 0;
  }
}

// Whether the instruction names an address but moves no data.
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

// A list of our own, because Zydis counts "undefined" flags as written, and those may keep their
// old values.
bool kills_flags(ZydisMnemonic mnemonic) {
  constexpr std::array kKillers = {
      ZYDIS_MNEMONIC_ADD,      ZYDIS_MNEMONIC_SUB,      ZYDIS_MNEMONIC_CMP,
      ZYDIS_MNEMONIC_NEG,      ZYDIS_MNEMONIC_AND,      ZYDIS_MNEMONIC_OR,
      ZYDIS_MNEMONIC_XOR,      ZYDIS_MNEMONIC_TEST,     ZYDIS_MNEMONIC_POPCNT,
      ZYDIS_MNEMONIC_COMISS,   ZYDIS_MNEMONIC_COMISD,   ZYDIS_MNEMONIC_UCOMISS,
      ZYDIS_MNEMONIC_UCOMISD,  ZYDIS_MNEMONIC_VCOMISS,  ZYDIS_MNEMONIC_VCOMISD,
      ZYDIS_MNEMONIC_VUCOMISS, ZYDIS_MNEMONIC_VUCOMISD, ZYDIS_MNEMONIC_PTEST,
      ZYDIS_MNEMONIC_VPTEST,   ZYDIS_MNEMONIC_KORTESTW, ZYDIS_MNEMONIC_KORTESTD,
      ZYDIS_MNEMONIC_KORTESTQ};
  return std::ranges::find(kKillers, mnemonic) != kKillers.end();
}

// System instructions take arguments in registers that Zydis does not always list.
bool lists_all_registers(const ZydisDecodedInstruction& instruction) {
  constexpr std::array kOrdinary = {
      ZYDIS_CATEGORY_DATAXFER,  ZYDIS_CATEGORY_BINARY,     ZYDIS_CATEGORY_LOGICAL,
      ZYDIS_CATEGORY_PUSH,      ZYDIS_CATEGORY_POP,        ZYDIS_CATEGORY_CMOV,
      ZYDIS_CATEGORY_SETCC,     ZYDIS_CATEGORY_SHIFT,      ZYDIS_CATEGORY_CONVERT,
      ZYDIS_CATEGORY_WIDENOP,   ZYDIS_CATEGORY_NOP,        ZYDIS_CATEGORY_CALL,
      ZYDIS_CATEGORY_UNCOND_BR, ZYDIS_CATEGORY_ROTATE,     ZYDIS_CATEGORY_BITBYTE,
      ZYDIS_CATEGORY_BMI1,      ZYDIS_CATEGORY_BMI2,       ZYDIS_CATEGORY_SEMAPHORE,
      ZYDIS_CATEGORY_SSE,       ZYDIS_CATEGORY_AVX,        ZYDIS_CATEGORY_AVX2,
      ZYDIS_CATEGORY_AVX512,    ZYDIS_CATEGORY_LOGICAL_FP, ZYDIS_CATEGORY_VFMA,
      ZYDIS_CATEGORY_BROADCAST};
  return instruction.mnemonic == ZYDIS_MNEMONIC_LEA ||
         instruction.mnemonic == ZYDIS_MNEMONIC_ENDBR64 ||
         std::ranges::find(kOrdinary, instruction.meta.category) != kOrdinary.end();
}

bool replaces_destination(ZydisMnemonic mnemonic) {
  constexpr std::array kMoves = {ZYDIS_MNEMONIC_MOV,    ZYDIS_MNEMONIC_MOVZX, ZYDIS_MNEMONIC_MOVSX,
                                 ZYDIS_MNEMONIC_MOVSXD, ZYDIS_MNEMONIC_LEA,   ZYDIS_MNEMONIC_POP};
  return std::ranges::find(kMoves, mnemonic) != kMoves.end();
}

uint16_t gpr_bit(ZydisRegister name) {
  const ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
  const bool general = whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15;
  return general ? 1 << (whole - ZYDIS_REGISTER_RAX) : 0;
}

void describe_operands(const ZydisDecodedInstruction& instruction, ZydisOperands operands,
                       InstructionForm& form) {
  uint16_t needed = lists_all_registers(instruction) ? 0 : 1 << kRcx;
  form.written = needed;
  for (const ZydisDecodedOperand& operand : operands) {
    const bool written = (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
    if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER) {
      const uint16_t gpr = gpr_bit(operand.reg.value);
      const bool replaced = operand.actions == ZYDIS_OPERAND_ACTION_WRITE && operand.size >= 32 &&
                            replaces_destination(instruction.mnemonic);
      (replaced ? form.registers : needed) |= gpr;
      if (written) form.written |= gpr;
      form.writes_gs |= written && operand.reg.value == ZYDIS_REGISTER_GS;
    } else if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY) {
      needed |= gpr_bit(operand.mem.base) | gpr_bit(operand.mem.index);
      form.rip_relative |=
          operand.mem.base == ZYDIS_REGISTER_RIP || operand.mem.base == ZYDIS_REGISTER_EIP;
      const bool moves_data =
          operand.mem.type == ZYDIS_MEMOP_TYPE_MEM || operand.mem.type == ZYDIS_MEMOP_TYPE_VSIB;
      if (!moves_data || is_hint(instruction)) continue;
      form.fs_relative |= operand.mem.segment == ZYDIS_REGISTER_FS;
      form.needs_gs |= operand.mem.segment == ZYDIS_REGISTER_GS;
      if ((operand.actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0) form.events |= bit(wire::kLoads);
      if (written) form.events |= bit(wire::kStores);
    }
  }
  form.overwritten = form.registers & ~needed;
  form.registers |= needed;
}

void describe_prefix(const ZydisDecodedInstruction& instruction, InstructionForm& form) {
  const auto inverted = [&](const auto& prefix) {
    form.extends_base = prefix.B == 0;
    form.extends_index = prefix.X == 0;
  };
  const ZydisDecodedInstructionRaw& raw = instruction.raw;
  if (instruction.encoding == ZYDIS_INSTRUCTION_ENCODING_VEX) {
    inverted(raw.vex);
  } else if (instruction.encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX) {
    inverted(raw.evex);
  } else if (instruction.encoding == ZYDIS_INSTRUCTION_ENCODING_XOP) {
    inverted(raw.xop);
  } else {
    form.extends_base = raw.rex.B != 0;
    form.extends_index = raw.rex.X != 0;
  }
  form.address32 = (instruction.attributes & ZYDIS_ATTRIB_HAS_ADDRESSSIZE) != 0;
}

bool raises_stack(const ZydisDecodedInstruction& instruction, ZydisOperands operands) {
  const auto first_is = [&](ZydisRegister name) {
    return operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER && operands[0].reg.value == name;
  };
  if (instruction.mnemonic == ZYDIS_MNEMONIC_POP) {
    return !first_is(ZYDIS_REGISTER_RSP) && !first_is(ZYDIS_REGISTER_SP);
  }
  return instruction.mnemonic == ZYDIS_MNEMONIC_ADD && first_is(ZYDIS_REGISTER_RSP) &&
         operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
}

// A no-operation, a `lea`, or a move into a general register from another or from an immediate.
bool ignores_flags(ZydisMnemonic name, ZydisOperands operands) {
  if (name == ZYDIS_MNEMONIC_NOP || name == ZYDIS_MNEMONIC_LEA) return true;
  return replaces_destination(name) && std::ranges::all_of(operands, [](const auto& operand) {
           return operand.type == ZYDIS_OPERAND_TYPE_IMMEDIATE ||
                  (operand.type == ZYDIS_OPERAND_TYPE_REGISTER && gpr_bit(operand.reg.value) != 0);
         });
}

InstructionForm describe(const ZydisDecodedInstruction& instruction, ZydisOperands operands) {
  const ZydisMnemonic name = instruction.mnemonic;
  InstructionForm form = {};
  form.length = instruction.length;
  form.flow = flow_of(instruction);
  form.events = branch_events(form.flow);
  form.modrm_offset = instruction.raw.modrm.offset;
  form.immediate_size = instruction.raw.imm[0].size / 8;
  form.kills_flags = kills_flags(name);
  form.ignores_flags = ignores_flags(name, operands);
  form.raises_stack = raises_stack(instruction, operands);
  form.is_lea = name == ZYDIS_MNEMONIC_LEA;
  form.pushes_flags = name == ZYDIS_MNEMONIC_PUSHF || name == ZYDIS_MNEMONIC_PUSHFQ;
  form.pops_flags = name == ZYDIS_MNEMONIC_POPF || name == ZYDIS_MNEMONIC_POPFQ;
  form.traps = form.pops_flags || name == ZYDIS_MNEMONIC_INT3 || name == ZYDIS_MNEMONIC_INT1 ||
               (name == ZYDIS_MNEMONIC_INT && instruction.raw.imm[0].value.u - 3 < 2);
  form.serialises = name == ZYDIS_MNEMONIC_CPUID || name == ZYDIS_MNEMONIC_SERIALIZE;
  describe_prefix(instruction, form);
  describe_operands(instruction, operands, form);
  // swapgs only faults.
  form.writes_gs =
      (form.writes_gs && name != ZYDIS_MNEMONIC_SWAPGS) || name == ZYDIS_MNEMONIC_WRGSBASE;
  form.needs_gs |= form.writes_gs || name == ZYDIS_MNEMONIC_RDGSBASE;
  const bool takes_sib = !form.extends_index && form.length < kMaxInstructionLength;
  if (form.needs_gs && form.rip_relative && !takes_sib) form.flow = ControlFlow::kUnsupported;
  return form;
}

// How many leading bytes determine the InstructionForm.
size_t key_bytes(const ZydisDecodedInstruction& instruction) {
  const ZydisDecodedInstructionRaw& raw = instruction.raw;
  if (instruction.mnemonic == ZYDIS_MNEMONIC_INT) return instruction.length;
  if (raw.disp.size != 0) return raw.disp.offset;
  return raw.imm[0].size != 0 ? raw.imm[0].offset : instruction.length;
}

struct Decoded {
  InstructionForm form;
  size_t key_bytes;
};

[[gnu::noinline]] Decoded ask_zydis(std::span<const uint8_t> bytes) {
  const LibraryCall library;
  FullInstruction decoded;
  const ZyanStatus status = decoded.read(bytes);
  const ZydisDecodedInstruction& instruction = decoded.instruction;
  if (ZYAN_FAILED(status) || instruction.encoding == ZYDIS_INSTRUCTION_ENCODING_MVEX) {
    const ControlFlow flow =
        status == ZYDIS_STATUS_NO_MORE_DATA ? ControlFlow::kTruncated : ControlFlow::kInvalid;
    const uint8_t length = status == ZYDIS_STATUS_INSTRUCTION_TOO_LONG ? kMaxInstructionLength : 1;
    return {{.length = length, .flow = flow}, kMaxInstructionLength};
  }
  return {describe(instruction, decoded.operands()), key_bytes(instruction)};
}

}  // namespace

void Decoder::decode(std::span<const uint8_t> bytes, InstructionForm& form) {
  uint64_t leading = 0;
  __builtin_memcpy(&leading, bytes.data(), sizeof leading);
  uint8_t& shortest = shortest_key_[static_cast<uint16_t>(leading)];

  // No key is a prefix of another, so the first that is found is right.
  const size_t longest = std::min(bytes.size(), kMaxKeyBytes);
  for (size_t count = std::max<size_t>(shortest, 1); count <= longest; ++count) {
    if (const InstructionForm* known = forms_.find(key_of(leading, count))) {
      if (shortest == 0) shortest = count;
      form = *known;
      if (known->length > bytes.size()) form.flow = ControlFlow::kTruncated;
      return;
    }
  }
  learn(bytes, leading, form);
}

[[gnu::noinline]] void Decoder::learn(std::span<const uint8_t> bytes, uint64_t leading,
                                      InstructionForm& form) {
  const auto [found, count] = ask_zydis(bytes);
  form = found;
  if (form.flow == ControlFlow::kRandom && !intercepts_random_) form.flow = ControlFlow::kNext;
  if (count > kMaxKeyBytes || arena_.room() <= forms_.room_needed()) return;
  forms_.insert(key_of(leading, count), arena_) = form;
  uint8_t& shortest = shortest_key_[static_cast<uint16_t>(leading)];
  if (shortest == 0 || count < shortest) shortest = count;
}

}  // namespace perfslice::runtime

#include "runtime/translator/examiner.h"

#include <Zydis/Mnemonic.h>
#include <Zydis/Register.h>

#include <algorithm>
#include <bit>
#include <initializer_list>
#include <string_view>

#include "model/parameters.h"
#include "runtime/translator/zydis.h"

namespace perfslice::runtime {
namespace {

using model::kFlags;
using model::kNoRegister;
using model::MemoryAccess;
using model::Register;

// Mnemonics are regular enough to be classified by substrings.
class Mnemonic {
 public:
  explicit Mnemonic(ZydisMnemonic mnemonic) : text_(ZydisMnemonicGetString(mnemonic)) {}

  using Substrings = std::initializer_list<std::string_view>;
  bool is(Substrings parts) const { return std::ranges::count(parts, text_) != 0; }
  bool starts(Substrings parts) const {
    return std::ranges::any_of(parts, [&](auto part) { return text_.starts_with(part); });
  }
  bool has(Substrings parts) const {
    return std::ranges::any_of(parts, [&](auto part) { return text_.find(part) != text_.npos; });
  }
  bool single_precision() const { return text_.ends_with('s') || text_.ends_with('h'); }
  void drop_vex_prefix() { text_.remove_prefix(text_.starts_with('v') ? 1 : 0); }

 private:
  std::string_view text_;
};

model::OperationKind x87_operation(Mnemonic name) {
  using enum model::OperationKind;
  if (name.has({"div"})) return kDivideDouble;
  if (name.has({"sqrt"})) return kSquareRoot;
  if (name.has({"mul"})) return kFloatMultiply;
  if (name.has({"add", "sub", "com"})) return kFloatAdd;
  if (name.has({"sin", "cos", "tan", "yl2x", "2xm1", "prem", "scale", "env", "save", "rstor"})) {
    return kMicrocode;
  }
  return name.starts({"fi", "frnd"}) ? kConvert : kVector;
}

model::OperationKind vector_operation(Mnemonic name) {
  using enum model::OperationKind;
  name.drop_vex_prefix();
  if (name.has({"gather", "scatter"})) return kGather;
  if (name.starts({"div"})) return name.single_precision() ? kDivideSingle : kDivideDouble;
  if (name.starts({"sqrt"})) return name.single_precision() ? kDivideDouble : kSquareRoot;
  if (name.starts({"fm", "fnm", "aes", "pclmul", "sha1", "sha256"})) return kFusedMultiplyAdd;
  if (name.starts({"mul", "rcp", "rsqrt"})) return kFloatMultiply;
  if (name.starts({"pmul", "pmadd", "psad", "pdp"})) return kVectorMultiply;
  if (name.starts({"add", "sub", "min", "max", "cmp", "round", "rndscale"})) return kFloatAdd;
  if (name.starts({"cvt", "hadd", "hsub", "phadd", "dp", "pextr", "pcmpis", "pcmpes"})) {
    return kConvert;
  }
  if (name.has({"comi", "movmsk", "test"}) || name.starts({"kmov"})) return kFloatAdd;
  if (name.starts({"permil"})) return kShuffle;
  if (name.has({"perm", "compress", "expand"}) || name.starts({"extract"})) return kCrossLane;
  if (name.has({"shuf", "unpck", "pack", "align", "insr", "insert", "broadcast", "pmov", "dup"}) ||
      name.starts({"psll", "psr", "movl", "movh"})) {
    return kShuffle;
  }
  return name.starts({"mov", "lddqu", "zero"}) ? kMove : kVector;
}

model::OperationKind integer_operation(Mnemonic name, unsigned bits) {
  using enum model::OperationKind;
  if (name.is({"div", "idiv"})) return bits == 64 ? kDivide64 : kDivide32;
  if (name.is({"mul", "imul", "mulx", "crc32", "pdep", "pext", "shld", "shrd"})) return kMultiply;
  if (name.is({"bsf", "bsr", "lzcnt", "tzcnt", "popcnt"})) return kBitScan;
  if (name.starts({"mov", "nop", "endbr", "prefetch"}) || name.is({"push", "pop", "leave"})) {
    return kMove;
  }
  if (name.starts({"cpuid", "rdtsc", "rdrand", "rdseed", "pause", "xsave", "xrstor", "fxsave",
                   "fxrstor", "mfence", "xgetbv", "popf", "clflush"})) {
    return kMicrocode;
  }
  return kInteger;
}

// Which of the models' few kinds of operation an instruction is most like.
model::OperationKind operation_of(const ZydisDecodedInstruction& instruction, bool uses_vectors) {
  using enum model::OperationKind;
  const Mnemonic name(instruction.mnemonic);
  const bool exchanges_with_memory = name.is({"xchg"}) && instruction.raw.modrm.mod != 3 &&
                                     (instruction.attributes & ZYDIS_ATTRIB_HAS_MODRM) != 0;
  if ((instruction.attributes & ZYDIS_ATTRIB_HAS_LOCK) != 0 || exchanges_with_memory)
    return kAtomic;
  switch (instruction.meta.category) {
    case ZYDIS_CATEGORY_COND_BR:
    case ZYDIS_CATEGORY_UNCOND_BR:
    case ZYDIS_CATEGORY_CALL:
    case ZYDIS_CATEGORY_RET:
      return kBranch;
    case ZYDIS_CATEGORY_STRINGOP:
      return (instruction.attributes &
              (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE)) != 0
                 ? kString
                 : kInteger;
    case ZYDIS_CATEGORY_X87_ALU:
    case ZYDIS_CATEGORY_FCMOV:
      return x87_operation(name);
    default:
      return uses_vectors ? vector_operation(name)
                          : integer_operation(name, instruction.operand_width);
  }
}

constexpr Register kFirstGpr = model::kFirstRegister;
constexpr Register kFirstVector = kFirstGpr + kGprCount;
constexpr Register kFirstMask = kFirstVector + 32;
constexpr Register kX87Stack = kFirstMask + 8;
static_assert(kX87Stack < model::kRegisterCount);

Register register_of(ZydisRegister name) {
  const ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
  if (whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15) {
    return kFirstGpr + (whole - ZYDIS_REGISTER_RAX);
  }
  if (whole >= ZYDIS_REGISTER_ZMM0 && whole <= ZYDIS_REGISTER_ZMM31) {
    return kFirstVector + (whole - ZYDIS_REGISTER_ZMM0);
  }
  if (name >= ZYDIS_REGISTER_K1 && name <= ZYDIS_REGISTER_K7) {
    return kFirstMask + (name - ZYDIS_REGISTER_K0);
  }
  if (name == ZYDIS_REGISTER_RFLAGS) return kFlags;
  return name >= ZYDIS_REGISTER_ST0 && name <= ZYDIS_REGISTER_MM7 ? kX87Stack : kNoRegister;
}

bool is_gpr(Register number) { return number >= kFirstGpr && number < kFirstVector; }
bool is_vector(Register number) { return number >= kFirstVector && number < kFirstMask; }

std::optional<Gpr> gpr_of(ZydisRegister name) {
  const Register number = register_of(name);
  return is_gpr(number) ? std::optional(static_cast<Gpr>(number - kFirstGpr)) : std::nullopt;
}

uint8_t register_bytes(ZydisRegister name) {
  return ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, name) / 8;
}

// Adds a register to a set, unless that is full.
template <size_t kSize>
void add(std::array<Register, kSize>& registers, Register number) {
  if (std::ranges::count(registers, number) != 0) return;
  const auto free = std::ranges::find(registers, kNoRegister);
  if (free != registers.end()) *free = number;
}

model::Transfer transfer_of(ControlFlow flow) {
  using enum model::Transfer;
  constexpr std::array kByFlow = {kNone, kConditional,  kConditional,  kJump,
                                  kCall, kIndirectJump, kIndirectCall, kReturn};
  return kByFlow[static_cast<size_t>(flow)];
}

class Examination {
 public:
  Examination(const DecodedInstruction& instruction, MemoryOperands& operands)
      : instruction_(instruction), memory_(operands) {
    decoded_.read({instruction.bytes, instruction.form.length});
  }

  model::InstructionTraits result();

 private:
  void add_register(const ZydisDecodedOperand& operand);
  void add_memory(const ZydisDecodedOperand& operand);
  void describe_lanes(const ZydisDecodedOperand& operand, MemoryAccess& access,
                      MemoryOperand& memory);
  bool clears_register() const;
  bool moves_stack() const;

  const DecodedInstruction& instruction_;
  MemoryOperands& memory_;
  FullInstruction decoded_;
  model::InstructionTraits result_;
  size_t access_count_ = 0;
};

// The CPU's stack engine follows these changes of rsp, so they make no dependency.
bool Examination::moves_stack() const {
  const ZydisInstructionCategory category = decoded_.instruction.meta.category;
  return category == ZYDIS_CATEGORY_PUSH || category == ZYDIS_CATEGORY_POP ||
         category == ZYDIS_CATEGORY_CALL || category == ZYDIS_CATEGORY_RET;
}

bool Examination::clears_register() const {
  constexpr std::array kClearing = {
      ZYDIS_MNEMONIC_XOR,    ZYDIS_MNEMONIC_SUB,   ZYDIS_MNEMONIC_PXOR,   ZYDIS_MNEMONIC_XORPS,
      ZYDIS_MNEMONIC_XORPD,  ZYDIS_MNEMONIC_VPXOR, ZYDIS_MNEMONIC_VXORPS, ZYDIS_MNEMONIC_VXORPD,
      ZYDIS_MNEMONIC_VPXORD, ZYDIS_MNEMONIC_VPXORQ};
  if (std::ranges::count(kClearing, decoded_.instruction.mnemonic) == 0) return false;
  const auto sources =
      decoded_.operands().first(decoded_.instruction.operand_count_visible).last(2);
  return sources[0].type == ZYDIS_OPERAND_TYPE_REGISTER && sources[1].type == sources[0].type &&
         sources[0].reg.value == sources[1].reg.value;
}

void Examination::add_register(const ZydisDecodedOperand& operand) {
  const Register number = register_of(operand.reg.value);
  if (number == kNoRegister || (operand.reg.value == ZYDIS_REGISTER_RSP && moves_stack())) return;
  if (is_vector(number)) {
    result_.vector_bits =
        std::max<uint16_t>(result_.vector_bits, 8 * register_bytes(operand.reg.value));
  }
  const bool writes = (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
  const bool merges = (operand.actions & ZYDIS_OPERAND_ACTION_CONDWRITE) != 0 ||
                      (writes && is_gpr(number) && operand.size < 32);
  const bool reads = number == kFlags
                         ? decoded_.instruction.cpu_flags->tested != 0
                         : merges || (operand.actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0;
  if (reads) add(result_.sources, number);
  if (writes) add(result_.results, number);
}

void Examination::describe_lanes(const ZydisDecodedOperand& operand, MemoryAccess& access,
                                 MemoryOperand& memory) {
  constexpr uint8_t kVexGatherOpcode = 0x90;
  const auto operands = decoded_.operands();
  const ZydisDecodedOperand& values = operands[access.stores ? 2 : 0];
  const size_t value_bytes = operand.size / 8;
  access.kind = MemoryAccess::Kind::kGather;
  access.wide_indices = (decoded_.instruction.opcode - kVexGatherOpcode) % 2 == 1;
  access.scale_bits = memory.address.scale_bits;
  memory.index_vector = register_of(operand.mem.index) - kFirstVector;
  memory.index_bytes = register_bytes(operand.mem.index);
  access.lanes = std::min(register_bytes(values.reg.value) / value_bytes,
                          memory.index_bytes / (access.wide_indices ? size_t{8} : size_t{4}));
  if (decoded_.instruction.encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX) {
    memory.mask = decoded_.instruction.raw.evex.aaa;
    access.mask_stride = 1;
  } else {
    memory.mask = register_of(operands[2].reg.value) - kFirstVector;
    memory.mask_bytes = register_bytes(operands[2].reg.value);
    access.mask_stride = 8 * value_bytes;
  }
}

void Examination::add_memory(const ZydisDecodedOperand& operand) {
  const bool prefetches = decoded_.instruction.meta.category == ZYDIS_CATEGORY_PREFETCH;
  if (operand.mem.type == ZYDIS_MEMOP_TYPE_AGEN) {
    add(result_.sources, register_of(operand.mem.base));
    add(result_.sources, register_of(operand.mem.index));
    return;
  }
  const bool moves_data =
      (instruction_.form.events & (bit(wire::kLoads) | bit(wire::kStores))) != 0;
  if (!(moves_data || prefetches) || access_count_ == memory_.size()) return;
  if (access_count_ == 0)
    result_.address = {register_of(operand.mem.base), register_of(operand.mem.index)};

  MemoryAccess& access = result_.accesses[access_count_];
  MemoryOperand& memory = memory_[access_count_++];
  access.loads = moves_data && (operand.actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0;
  access.stores = (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
  const bool relative =
      operand.mem.base == ZYDIS_REGISTER_RIP || operand.mem.base == ZYDIS_REGISTER_EIP;
  memory = {
      .address = {.base = gpr_of(operand.mem.base),
                  .index = gpr_of(operand.mem.index),
                  .scale_bits = static_cast<uint8_t>(std::bit_width(operand.mem.scale / 2U)),
                  .displacement = relative ? static_cast<int64_t>(instruction_.operand_address())
                                           : operand.mem.disp.value},
      .address32 = instruction_.form.address32 && operand.mem.base != ZYDIS_REGISTER_RSP,
      .segment = operand.mem.segment == ZYDIS_REGISTER_FS   ? kFsPrefix
                 : operand.mem.segment == ZYDIS_REGISTER_GS ? kGsPrefix
                                                            : uint8_t{0},
      .bytes = static_cast<uint16_t>(operand.size / 8),
      .repeats = operation_of(decoded_.instruction, false) == model::OperationKind::kString};
  const bool pushes = access.stores && operand.visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN &&
                      memory.address.base == kRsp;
  if (pushes) memory.address.displacement -= memory.bytes;
  // A pop works out where to store after it has moved the stack pointer.
  if (decoded_.instruction.mnemonic == ZYDIS_MNEMONIC_POP && access.stores &&
      memory.address.base == kRsp) {
    memory.address.displacement += memory.bytes;
  }

  constexpr uint16_t kSmallestVector = 16;
  if (operand.mem.type == ZYDIS_MEMOP_TYPE_VSIB) {
    if (moves_data) describe_lanes(operand, access, memory);
  } else if (memory.repeats || (memory.bytes > model::kLineBytes && !prefetches)) {
    access.kind = MemoryAccess::Kind::kRange;
    access.element_bytes = memory.repeats ? memory.bytes : 0;
  } else {
    access.kind = memory.bytes >= kSmallestVector && moves_data ? MemoryAccess::Kind::kVector
                                                                : MemoryAccess::Kind::kScalar;
    result_.access_bytes = memory.bytes;
  }
}

model::InstructionTraits Examination::result() {
  const InstructionForm& form = instruction_.form;
  result_ = {.length = form.length, .events = form.events, .transfer = transfer_of(form.flow)};
  if (form.conditional()) result_.displacement = static_cast<int32_t>(instruction_.immediate());
  if (decoded_.instruction.mnemonic == ZYDIS_MNEMONIC_NOP) return result_;
  for (const ZydisDecodedOperand& operand : decoded_.operands()) {
    if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER) add_register(operand);
    if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY) add_memory(operand);
  }
  result_.operation = operation_of(decoded_.instruction, result_.vector_bits != 0);

  if (clears_register()) {
    result_.sources = {};
    result_.operation = model::OperationKind::kMove;
  } else if (result_.operation == model::OperationKind::kMove && access_count_ == 0) {
    const auto operands = decoded_.operands();
    if (result_.vector_bits != 0 && (is_gpr(result_.sources[0]) || is_gpr(result_.results[0]))) {
      result_.operation = model::OperationKind::kCrossLane;
    } else if (result_.vector_bits == 0 && operands.size() == 2 &&
               operands[0].size != operands[1].size) {
      result_.operation = model::OperationKind::kInteger;
    }
  }
  return result_;
}

}  // namespace

model::InstructionTraits examine(const DecodedInstruction& instruction, MemoryOperands& operands,
                                 const LibraryCall& /*library*/) {
  return Examination(instruction, operands).result();
}

}  // namespace perfslice::runtime

#include "runtime/translator/operations.h"

#include <Zydis/Mnemonic.h>

#include <algorithm>
#include <initializer_list>
#include <string_view>

namespace perfslice::runtime {
namespace {

using enum model::Operation;

// Mnemonics are regular enough to tell by their parts.
class Name {
 public:
  explicit Name(ZydisMnemonic mnemonic) : text_(ZydisMnemonicGetString(mnemonic)) {}

  using Parts = std::initializer_list<std::string_view>;
  bool is(Parts parts) const { return std::ranges::count(parts, text_) != 0; }
  bool starts(Parts parts) const {
    return std::ranges::any_of(parts, [&](auto part) { return text_.starts_with(part); });
  }
  bool has(Parts parts) const {
    return std::ranges::any_of(parts, [&](auto part) { return text_.find(part) != text_.npos; });
  }
  bool single_precision() const { return text_.ends_with('s') || text_.ends_with('h'); }
  void drop_vex_prefix() { text_.remove_prefix(text_.starts_with('v') ? 1 : 0); }

 private:
  std::string_view text_;
};

model::Operation x87_operation(Name name) {
  if (name.has({"div"})) return kDivideDouble;
  if (name.has({"sqrt"})) return kSquareRoot;
  if (name.has({"mul"})) return kFloatMultiply;
  if (name.has({"add", "sub", "com"})) return kFloatAdd;
  if (name.has({"sin", "cos", "tan", "yl2x", "2xm1", "prem", "scale", "env", "save", "rstor"})) {
    return kMicrocode;
  }
  return name.starts({"fi", "frnd"}) ? kConvert : kVector;
}

model::Operation vector_operation(Name name) {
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

model::Operation integer_operation(Name name, unsigned bits) {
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

}  // namespace

model::Operation operation_of(const ZydisDecodedInstruction& instruction, bool uses_vectors) {
  const Name name(instruction.mnemonic);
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

}  // namespace perfslice::runtime

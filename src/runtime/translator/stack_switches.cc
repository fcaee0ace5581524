#include "runtime/translator/stack_switches.h"

#include <algorithm>
#include <optional>

#include "runtime/translator/emitter.h"

namespace perfslice::runtime {
namespace {

// A 64-bit mov, lea or xchg. Memory that is read is no register.
struct RegisterMove {
  std::optional<Gpr> to;
  std::optional<Gpr> from;
  bool exchanges = false;
};

RegisterMove move_in(const Instruction& instruction) {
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

bool may_switch_stacks(std::span<const Instruction> code) {
  constexpr uint8_t kPopRsp = 0x5c;
  const Instruction& last = code.back();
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

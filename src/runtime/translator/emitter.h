// Encodes the few instructions that the translator adds to a program. A general assembler would
// take longer than all the rest of translation.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <type_traits>

#include "runtime/support/address.h"
#include "runtime/translator/context.h"
#include "runtime/translator/field_log.h"

namespace perfslice::runtime {

// [base + displacement]
struct Memory {
  Gpr base;
  int32_t displacement = 0;
};

// [base + (index << scale_bits) + displacement]
struct IndexedMemory {
  std::optional<Gpr> base;
  std::optional<Gpr> index;
  uint8_t scale_bits = 0;
  int64_t displacement = 0;  // It must fit 32 bits if there is a register.
};

// [rip + x], for the runtime's own data near the code cache.
struct Nearby {
  const void* address;
};

inline constexpr uint8_t kConditionNotEqual = 0x5;
inline constexpr uint8_t kConditionLess = 0xc;
inline constexpr uint8_t kConditionGreaterOrEqual = 0xd;
inline constexpr uint8_t kConditionGreater = 0xf;
inline constexpr uint8_t kShortJump = 0xeb;
inline constexpr uint8_t kLoop = 0xe2;
inline constexpr uint8_t kJumpIfRcxZero = 0xe3;
inline constexpr uint8_t kAddress32 = 0x67;
inline constexpr uint8_t kFsPrefix = 0x64;
inline constexpr uint8_t kGsPrefix = 0x65;
inline constexpr uint8_t kNop = 0x90;

// The 32-bit displacement that ends a jump or call. Other threads may be executing it.
class Displacement {
 public:
  Displacement() = default;
  explicit Displacement(uint8_t* field) : field_(field) {}

  uint8_t* field() const { return field_; }
  uint8_t* target() const { return field_ + sizeof(Unaligned) + *word(); }
  void aim_at(const uint8_t* target) const {
    *word() = static_cast<int32_t>(target - (field_ + sizeof(Unaligned)));
  }

 private:
  using Unaligned [[gnu::aligned(1), gnu::may_alias]] = int32_t;
  volatile Unaligned* word() const { return reinterpret_cast<volatile Unaligned*>(field_); }

  uint8_t* field_;
};

// Unless it says otherwise, no instruction here changes the flags.
class Emitter {
 public:
  explicit Emitter(uint8_t* at) : at_(at) {}

  uint8_t* here() const { return at_; }

  template <typename... Bytes>
  void bytes(Bytes... values) {
    ((*at_++ = static_cast<uint8_t>(values)), ...);
  }
  template <typename T>
  void data(const T& value) {
    __builtin_memcpy(at_, &value, sizeof value);
    at_ += sizeof value;
  }
  // At most 16 bytes, and 16 must be readable.
  void copy(const uint8_t* from, size_t size) {
    __builtin_memcpy(at_, from, 16);
    at_ += size;
  }
  // Emits no padding, so use it only where nothing falls through.
  void skip_to_multiple(uint64_t unit) { at_ = pointer_to(align_up(address_of(at_), unit)); }
  void skip(size_t size) { at_ += size; }
  // The fewest no-operations that fill `size` bytes.
  void pad(size_t size) {
    constexpr size_t kLongest = 8;
    constexpr std::array<uint64_t, kLongest> kNops = {0x90,     0x9066,     0x1f0f,   0x401f0f,
                                                      0x441f0f, 0x441f0f66, 0x801f0f, 0x841f0f};
    for (size_t piece = 0; size != 0; size -= piece) {
      piece = std::min(size, kLongest);
      __builtin_memcpy(at_, &kNops[piece - 1], kLongest);
      at_ += piece;
    }
  }

  template <typename Operand>
  void load(Gpr to, Operand from) {
    encode(kWide, 0x8b, to, from);
  }
  template <typename Operand>
  void load32(Gpr to, Operand from) {
    encode(kNarrow, 0x8b, to, from);
  }
  template <typename Operand>
  void store(Operand to, Gpr from) {
    encode(kWide, 0x89, from, to);
  }
  void store32(Nearby to, Gpr from) { encode(kNarrow, 0x89, from, to); }
  void store_cl(Nearby to) { encode(kNarrow, 0x88, kRcx, to); }
  void store32(Slot to, uint32_t value) {
    encode(kNarrow, 0xc7, 0, to, sizeof value);
    data(value);
  }
  void clear(Slot slot) {
    encode(kWide, 0xc7, 0, slot, sizeof(uint32_t));
    data(uint32_t{0});
  }
  void store32(Memory to, uint32_t value) {
    encode(kNarrow, 0xc7, 0, to);
    data(value);
  }
  void store_in_context(Memory to, Gpr from) {
    bytes(kGsPrefix);
    store(to, from);
  }
  // vmovups and kmovw to gs:[r11 + offset].
  void store_vector_at_r11(int32_t offset, unsigned vector, unsigned size) {
    const unsigned inverted = ~vector;
    if (size == 64 || vector >= 16) {
      bytes(kGsPrefix, 0x62, (inverted & 8) << 4 | 0x41 | (inverted & 16), 0x7c,
            size / 32 << 5 | 8);
    } else {
      bytes(kGsPrefix, 0xc4, (inverted & 8) << 4 | 0x41, 0x78 | size / 32 << 2);
    }
    bytes(0x11, modrm(2, vector, kR11));
    data(offset);
  }
  void store_mask_at_r11(int32_t offset, unsigned mask) {
    bytes(kGsPrefix, 0xc4, 0xc1, 0x78, 0x91, modrm(2, mask, kR11));
    data(offset);
  }
  void exchange(Gpr gpr, Memory memory) { encode(kWide, 0x87, gpr, memory); }
  void load_address(Gpr to, Memory address) { encode(kWide, 0x8d, to, address); }
  void load_address32(Gpr to, Memory address) { encode(kNarrow, 0x8d, to, address); }
  void load_address(Gpr to, const uint8_t* nearby, Field field = Field::kJump) {
    bytes(rex(kWide, to, 0), 0x8d, modrm(0, to, 5));
    displacement(field).aim_at(nearby);
  }
  void load_address(Gpr to, const IndexedMemory& address, bool narrow) {
    const auto offset = static_cast<int32_t>(address.displacement);
    if (!address.index) return encode(!narrow, 0x8d, to, Memory{*address.base, offset});
    const Gpr base = address.base.value_or(kRbp);
    const unsigned mode = !address.base ? 0 : fits_int8(offset) ? 1 : 2;
    bytes(rex(!narrow, to, base) | (*address.index >> 3) << 1, 0x8d, modrm(mode, to, 4),
          modrm(address.scale_bits, *address.index, base));
    mode == 1 ? bytes(offset) : data(offset);
  }
  // In the first tier, a constant of more than 32 bits is made from an address in the program.
  void load_constant(Gpr to, uint64_t value, Field field = Field::kAddress) {
    const bool wide = value >> 32 != 0;
    if (wide || to >= kR8) bytes(rex(wide, 0, to));
    bytes(0xb8 + (to & 7));
    if (wide) field_log.note(at_, field);
    wide ? data(value) : data(static_cast<uint32_t>(value));
  }
  // Uses the shortest encoding.
  void load_code_address(Gpr to, uint64_t address) {
    constexpr int64_t kSize = 7;
    const bool near = fits_int32(static_cast<int64_t>(address - address_of(at_)) - kSize);
    if (!near || address >> 32 == 0) return load_constant(to, address);
    load_address(to, pointer_to(address), Field::kToProgram);
  }
  void push_constant(int32_t value) {
    bytes(0x68);
    data(value);
  }
  void add_r10_to_rcx() { bytes(0x4a, 0x8d, 0x0c, 0x11); }  // lea rcx, [rcx + r10]
  void swap_bytes_of_rcx() { bytes(0x48, 0x0f, 0xc9); }
  void rotate_r11_to_rcx() { bytes(0xc4, 0xc3, 0xfb, 0xf0, 0xcb, 32); }  // rorx rcx, r11, 32
  void low16(Gpr to, Gpr from) {
    opcode_with_rex(kNarrow, 0x0f, to, from);
    bytes(0xb7, modrm(3, to, from));
  }
  // Puts bits 4 to 11 of the stack pointer in r10. Without `rorx`, which is the only shift that
  // leaves the flags alone, they go through memory.
  void index_return_table(bool has_rorx) {
    if (has_rorx) {
      bytes(0xc4, 0x63, 0x7b, 0xf0, 0xd4, 4);  // rorx r10d, esp, 4
      return bytes(0x45, 0x0f, 0xb6, 0xd2);    // movzx r10d, r10b
    }
    load_address(kR10, IndexedMemory{kRsp, {}}, false);
    load_address(kR10, IndexedMemory{{}, kR10, 2}, false);
    load_address(kR10, IndexedMemory{{}, kR10, 2}, false);
    store(kReturnAddressSlot, kR10);
    bytes(kGsPrefix, 0x44, 0x0f, 0xb6, modrm(0, kR10, 4),
          kNoBaseOrIndex);  // movzx r10d, byte gs:[...]
    data(kReturnAddressSlot.offset + 1);
  }
  // The end of a paired call, with the program's return address in r10 and ours on the stack.
  void swap_return_address(bool has_rorx) {
    load(kRcx, Memory{kRsp});
    store(Memory{kRsp}, kR10);
    index_return_table(has_rorx);
    at_return_table(0x89);
  }
  // Into rcx, from the entry that r10 indexes.
  void load_from_return_table() { at_return_table(0x8b); }
  void push(Gpr gpr) { opcode_with_rex(kNarrow, 0x50 + (gpr & 7), 0, gpr); }
  void pop(Gpr gpr) { opcode_with_rex(kNarrow, 0x58 + (gpr & 7), 0, gpr); }
  void read_fs_base(Gpr to) { bytes(0xf3, rex(kWide, 0, to), 0x0f, 0xae, modrm(3, 0, to)); }
  void read_gs_base(Gpr to) { bytes(0xf3, rex(kWide, 0, to), 0x0f, 0xae, modrm(3, 1, to)); }
  void write_gs_base(Gpr from) { bytes(0xf3, rex(kWide, 0, from), 0x0f, 0xae, modrm(3, 3, from)); }

  // These five set the flags.
  template <typename Operand>
  void add(Operand to, int32_t value) {
    with_immediate(0, to, value);
  }
  template <typename Operand>
  void compare(Operand left, int32_t value) {
    with_immediate(7, left, value);
  }
  template <typename Operand>
  void compare_with(Operand left, Gpr right) {
    encode(kWide, 0x39, right, left);
  }
  void increment32(Nearby counter) { encode(kNarrow, 0xff, 0, counter); }
  void test(Gpr gpr) { encode(kWide, 0x85, gpr, gpr); }

  Displacement jump() { return patchable(0xe9); }
  Displacement call() { return patchable(0xe8); }
  Displacement branch(uint8_t condition) { return patchable(0x0f, 0x80 + condition); }
  void jump_to(const uint8_t* target) {
    bytes(0xe9);
    displacement().aim_at(target);
  }
  void call_to(const uint8_t* target) {
    bytes(0xe8);
    displacement().aim_at(target);
  }
  // To the address in table[rcx]; the table lies in the low 2 GiB.
  void jump_through(const void* table) { through(4, table); }
  // To the address at [base + index * 8 + displacement].
  void jump_through(Gpr base, Gpr index, int32_t displacement) {
    bytes(rex(kNarrow, 0, base) | (index >> 3) << 1, 0xff, modrm(2, 4, 4), modrm(3, index, base));
    data(displacement);
  }
  void call_through(const void* table) { through(2, table); }

  // `loop` and `jrcxz` reach only 128 bytes. This is a no-operation with a jump to `target` hidden
  // in its operand; they can aim at the address returned, and need not skip over it.
  const uint8_t* hidden_jump_to(const uint8_t* target) {
    bytes(0x0f, 0x1f, 0x84);
    const uint8_t* hidden = at_;
    jump_to(target);
    return hidden;
  }
  void short_branch(uint8_t opcode, const uint8_t* target) { bytes(opcode, target - (at_ + 2)); }
  // Give the result to land().
  uint8_t* short_branch_forward(uint8_t opcode) {
    bytes(opcode, 0);
    return at_;
  }
  void land(uint8_t* branch_end) { branch_end[-1] = static_cast<uint8_t>(at_ - branch_end); }

  Displacement displacement(Field field = Field::kJump) {
    field_log.note(at_, field);
    return skip_displacement();
  }

  static constexpr uint8_t modrm(unsigned mode, unsigned reg, unsigned rm) {
    return static_cast<uint8_t>(mode << 6 | (reg & 7) << 3 | (rm & 7));
  }
  static constexpr uint8_t kNoBaseOrIndex = 0x25;  // A SIB byte.

 private:
  static constexpr bool kWide = true;
  static constexpr bool kNarrow = false;

  static constexpr uint8_t rex(bool wide, unsigned reg, unsigned rm) {
    return static_cast<uint8_t>(0x40 | (wide ? 8 : 0) | (reg >> 3) << 2 | rm >> 3);
  }
  void opcode_with_rex(bool wide, uint8_t opcode, unsigned reg, unsigned rm) {
    if (wide || (reg | rm) >= kR8) bytes(rex(wide, reg, rm));
    bytes(opcode);
  }

  Displacement skip_displacement() {
    at_ += 4;
    return Displacement(at_ - 4);
  }

  void encode(bool wide, uint8_t opcode, unsigned reg, Gpr gpr) {
    opcode_with_rex(wide, opcode, reg, gpr);
    bytes(modrm(3, reg, gpr));
  }
  // A Slot is encoded as gs:[eip + x], where the sum wraps around to its offset. Zen forwards a
  // store to a load at once through that form, but takes seven cycles through an absolute one.
  void encode(bool wide, uint8_t opcode, unsigned reg, Slot slot, size_t immediate_size = 0) {
    bytes(kGsPrefix, kAddress32);
    opcode_with_rex(wide, opcode, reg, 0);
    bytes(modrm(0, reg, 5));
    field_log.note(at_, Field::kSlot);
    data(static_cast<uint32_t>(slot.offset - address_of(at_) - sizeof(uint32_t) - immediate_size));
  }
  void encode(bool wide, uint8_t opcode, unsigned reg, Memory memory) {
    const int32_t offset = memory.displacement;
    const unsigned mode = offset == 0 && (memory.base & 7) != kRbp ? 0 : fits_int8(offset) ? 1 : 2;
    opcode_with_rex(wide, opcode, reg, memory.base);
    bytes(modrm(mode, reg, memory.base));
    if ((memory.base & 7) == kRsp) bytes(0x24);
    if (mode == 1) bytes(offset);
    if (mode == 2) data(offset);
  }

  void encode(bool wide, uint8_t opcode, unsigned reg, Nearby data) {
    opcode_with_rex(wide, opcode, reg, 0);
    bytes(modrm(0, reg, 5));
    displacement().aim_at(static_cast<const uint8_t*>(data.address));
  }

  template <typename Operand>
  void with_immediate(unsigned operation, Operand operand, int32_t value) {
    const bool small = fits_int8(value);
    if constexpr (std::is_same_v<Operand, Slot>) {
      encode(kWide, small ? 0x83 : 0x81, operation, operand, small ? 1 : sizeof value);
    } else {
      encode(kWide, small ? 0x83 : 0x81, operation, operand);
    }
    small ? bytes(value) : data(value);
  }

  void at_return_table(uint8_t opcode) {
    bytes(kGsPrefix, 0x4a, opcode, modrm(0, kRcx, 4), modrm(3, kR10, 5));
    data(kReturnTableOffset);
  }

  void through(unsigned operation, const void* table) {
    bytes(0xff, modrm(0, operation, 4), 0xcd);
    field_log.note(at_, Field::kTable);
    data(static_cast<uint32_t>(address_of(table)));
  }

  // A branch whose displacement is patched while other threads run it. That store is atomic only
  // within one cache line, so redundant prefixes move the field into one.
  template <typename... Bytes>
  Displacement patchable(Bytes... opcode) {
    constexpr uint8_t kCsPrefix = 0x2e;
    while ((address_of(at_) + sizeof...(opcode)) % 64 > 60) bytes(kCsPrefix);
    bytes(opcode...);
    return skip_displacement();
  }

  uint8_t* at_;
};

}  // namespace perfslice::runtime

#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

namespace perfslice::runtime {

// A field of emitted code whose value depends on where something lies.
enum class Field : uint8_t {
  kSlot,            // A Slot, relative to the instruction.
  kJump,            // A displacement within the code cache.
  kJumpToCold,      // The same, once it is known to lead to the fragment's exit stubs.
  kTable,           // The address of a lookup table.
  kNearOffset,      // An offset in the code cache, in the same arena as the field.
  kHotOffset,       // An offset in the fragment's hot code.
  kFragmentNumber,  // ExitRecord::fragment.
  kToProgram,       // A displacement that reaches into the program.
  kAddress,         // An address in the program. This and the next have 64 bits.
  kNegatedAddress,
};

// Lists such fields while a fragment is emitted, so that its code can be moved to another process.
class FieldLog {
 public:
  struct Entry {
    const uint8_t* at;
    Field field;
  };
  static constexpr size_t kCapacity = 1024;

  void start() { room_ = kCapacity; }
  void note(const uint8_t* at, Field field) {
    if (room_ != 0) entries_[--room_] = {at, field};
  }
  // Returns false if there were too many.
  bool stop(std::span<const Entry>& entries) {
    entries = std::span(entries_).subspan(room_);
    room_ = 0;
    return entries.size() < kCapacity;
  }

 private:
  size_t room_ = 0;
  std::array<Entry, kCapacity> entries_ = {};
};

inline constinit FieldLog field_log;

}  // namespace perfslice::runtime

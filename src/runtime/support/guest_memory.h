// Access to the memory of the program (the *guest*), where any address may be bad.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

#include "runtime/support/address.h"

namespace perfslice::runtime {

// Each returns 0, or the signal that it would have died of.
extern "C" int perfslice_guarded_copy(void* to, const void* from, size_t size);
extern "C" int perfslice_guarded_restore_vectors(const void* area, uint64_t components);
extern "C" int perfslice_guarded_illegal_instruction();
// `int 0x80` with the first eight general registers; the result replaces the first. It gives
// kSignalFirst if a signal is pending, or arrives between the two labels.
extern "C" int perfslice_legacy_syscall(uint64_t* registers, const std::atomic<uint32_t>* pending);
inline constexpr int kSignalFirst = -1;
extern "C" const char perfslice_legacy_gate_begin[];
extern "C" const char perfslice_legacy_gate_end[];

extern "C" const char perfslice_guarded_begin[];
extern "C" const char perfslice_guarded_end[];

inline bool read_guest(uint64_t address, void* buffer, size_t size) {
  return perfslice_guarded_copy(buffer, pointer_to(address), size) == 0;
}

template <typename T>
bool read_guest(uint64_t address, T& value) {
  return read_guest(address, &value, sizeof value);
}

// The length without the terminator; -1 if it is unreadable.
inline int64_t guest_string_length(uint64_t address) {
  std::array<char, 128> chunk;  // Aligned chunks never reach into a page that is not needed.
  for (uint64_t at = address;;) {
    const size_t size = chunk.size() - at % chunk.size();
    if (!read_guest(at, chunk.data(), size)) return -1;
    for (size_t index = 0; index < size; ++index, ++at) {
      if (chunk[index] == '\0') return static_cast<int64_t>(at - address);
    }
  }
}

// False if it is unreadable or does not fit.
inline bool read_guest_string(uint64_t address, std::span<char> buffer) {
  constexpr size_t kChunk = 128;  // Aligned chunks never reach into a page that is not needed.
  for (size_t at = 0; at < buffer.size();) {
    const size_t aligned = kChunk - (address + at) % kChunk;
    const size_t size = aligned < buffer.size() - at ? aligned : buffer.size() - at;
    if (!read_guest(address + at, &buffer[at], size)) return false;
    for (const size_t end = at + size; at < end; ++at) {
      if (buffer[at] == '\0') return true;
    }
  }
  return false;
}

}  // namespace perfslice::runtime

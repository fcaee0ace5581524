#pragma once

#include <cstdint>

namespace perfslice::runtime {

inline constexpr uint64_t kPageSize = 4096;
inline constexpr uint64_t kHugePage = 2 << 20;
inline constexpr uint64_t kUserSpaceEnd = 0x7fff'ffff'f000;

constexpr uint64_t align_down(uint64_t value, uint64_t unit) { return value & ~(unit - 1); }
constexpr uint64_t align_up(uint64_t value, uint64_t unit) {
  return align_down(value + unit - 1, unit);
}
constexpr uint64_t page_of(uint64_t address) { return align_down(address, kPageSize); }
constexpr uint64_t page_end(uint64_t address) { return align_up(address, kPageSize); }

constexpr bool fits_int8(int64_t value) { return value == static_cast<int8_t>(value); }
constexpr bool fits_int32(int64_t value) { return value == static_cast<int32_t>(value); }

template <typename T>
uint64_t address_of(T* pointer) {
  return reinterpret_cast<uint64_t>(pointer);
}

template <typename T = uint8_t>
T* pointer_to(uint64_t address) {
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
}

// The addresses from `begin` up to, but not including, `end`.
struct Range {
  uint64_t begin = 0;
  uint64_t end = 0;

  constexpr uint64_t size() const { return end - begin; }
  constexpr bool contains(uint64_t address) const { return begin <= address && address < end; }
  constexpr bool overlaps(Range other) const { return begin < other.end && other.begin < end; }
  constexpr Range overlap_with(Range other) const {
    return {begin > other.begin ? begin : other.begin, end < other.end ? end : other.end};
  }
};

// The pages that hold `size` bytes at `address`.
constexpr Range pages_of(uint64_t address, uint64_t size) {
  const bool wraps = address + size < address || address + size > ~kPageSize;
  return {page_of(address), wraps ? page_of(~uint64_t{0}) : page_end(address + size)};
}

}  // namespace perfslice::runtime

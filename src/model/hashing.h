#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

namespace perfslice::model {

// The golden ratio, which spreads neighbouring numbers over the high bits of a product.
inline constexpr uint64_t kFactor = 0x9e37'79b9'7f4a'7c15;

// The oldest part of a history reaches only the top bits of its hash, so those choose the entry.
// Otherwise histories that differ only there would take turns to evict each other.
constexpr int index_shift(uint32_t entries) { return 64 - std::countr_zero(entries); }
constexpr uint16_t tag_of(uint64_t hash) { return static_cast<uint16_t>(hash >> 32); }

// Passes over the first table one time in four, so that two histories that want the same entry
// there come apart.
class Allocator {
 public:
  size_t first_table(size_t first, size_t tables) {
    state_ = state_ * kFactor + 1;
    return first + (state_ >> 62 == 0 && first + 1 < tables);
  }

 private:
  uint64_t state_ = 0;
};

}  // namespace perfslice::model

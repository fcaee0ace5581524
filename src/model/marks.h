#pragma once

#include <cstdint>

namespace perfslice::model {

// Spreads eight one-bit events over a word, so that one addition sums them all.
constexpr uint64_t byte_per_bit(uint8_t bits) {
  constexpr uint64_t kOnes = 0x0101'0101'0101'0101;
  return ((((bits * kOnes) & 0x8040'2010'0804'0201) + 0x7f * kOnes) >> 7) & kOnes;
}

}  // namespace perfslice::model

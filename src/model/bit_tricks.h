// Hashing, branch-free arithmetic and hints to the host, which the models share.
#pragma once

#include <array>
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

// Chooses the first tagged table in which a predictor tries to allocate. It skips one table one
// time in four, so that two histories that compete for an entry there come apart.
class TablePicker {
 public:
  size_t first_table(size_t first, size_t tables) {
    state_ = state_ * kFactor + 1;
    return first + (state_ >> 62 == 0 && first + 1 < tables);
  }

 private:
  uint64_t state_ = 0;
};

// A conditional move. Simulated outcomes are close to random, so the host would mispredict a branch
// on them.
template <typename T>
[[gnu::always_inline]] inline T select(bool first, T if_first, T otherwise) {
  // With both in registers, the compiler has no work to save by branching.
  asm("" : "+r"(if_first), "+r"(otherwise));
  T chosen = first ? if_first : otherwise;
  asm("" : "+r"(chosen));
  return chosen;
}

// Writes past the host's caches, for another core to read after a store fence. An ordinary store
// would first take the line back from that core, which on AMD's servers can take 300 ns.
template <typename T>
[[gnu::always_inline]] inline void stream(T& to, const T& value) {
#ifdef __x86_64__
  auto* word = reinterpret_cast<std::array<std::byte, sizeof(uint64_t)>*>(&to);
#pragma GCC unroll 2
  for (const uint64_t part : std::bit_cast<std::array<uint64_t, sizeof(T) / sizeof *word>>(value))
    asm("movnti %1, %0" : "=m"(*word++) : "r"(part));
#else
  to = value;
#endif
}

inline void prefetch_lines(const void* first, size_t lines) {
  for (size_t line = 0; line < lines; ++line)
    __builtin_prefetch(static_cast<const char*>(first) + 64 * line);
}

// Spreads eight one-bit events over a word, so that one addition sums them all.
constexpr uint64_t byte_per_bit(uint8_t bits) {
  constexpr uint64_t kOnes = 0x0101'0101'0101'0101;
  return ((((bits * kOnes) & 0x8040'2010'0804'0201) + 0x7f * kOnes) >> 7) & kOnes;
}

}  // namespace perfslice::model

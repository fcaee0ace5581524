// SplitMix64. The runtime shares it, so that a seed gives the same numbers under every engine.
#pragma once

#include <array>
#include <cstdint>

namespace perfslice {

inline constexpr uint64_t kSplitMixStep = 0x9e37'79b9'7f4a'7c15;

// A hash in which each bit of the result depends on every bit of `value`.
constexpr uint64_t scrambled(uint64_t value) {
  value = (value ^ value >> 30) * 0xbf58'476d'1ce4'e5b9;
  value = (value ^ value >> 27) * 0x94d0'49bb'1331'11eb;
  return value ^ value >> 31;
}

constexpr uint64_t next_random(uint64_t& state) { return scrambled(state += kSplitMixStep); }

// The bytes that AT_RANDOM points at under --reproducible.
inline constexpr std::array<uint64_t, 2> kFixedAtRandom = {0x243f6a8885a308d3, 0x13198a2e03707344};

}  // namespace perfslice

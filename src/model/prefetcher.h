#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "model/bit_tricks.h"
#include "model/parameters.h"
#include "model/space.h"

namespace perfslice::model {

// Tells, for each miss in the first level, whether a stream or stride prefetcher would have asked
// for the line already. Useless prefetches are not modelled.
class Prefetcher {
 public:
  explicit Prefetcher(Space& space)
      : streams_(space.table<Stream>(kStreams)), strides_(space.table<Stride>(kStrides)) {}

  // The lead is for how many lines in a row it has been right, up to kLongestLead; 0 if it did not
  // foresee this address.
  static constexpr uint32_t kLongestLead = 6;
  uint32_t lead(uint64_t address, uint8_t instruction_key) const {
    return std::max(follow_stream(address >> kLineBits), follow_stride(address, instruction_key));
  }

 private:
  static constexpr size_t kStreams = 128;
  static constexpr size_t kStrides = 256;
  static constexpr int64_t kLongestStride = 1 << 16;

  // A recent line, and how many adjacent lines led up to it.
  struct Stream {
    uint64_t line;
    uint32_t length;
  };
  struct Stride {
    uint64_t address;
    int32_t bytes;
    uint32_t repeats;
  };

  Stream& stream_at(uint64_t line) const { return streams_[(line * kFactor >> 32) % kStreams]; }

  // Two adjacent lines start a stream.
  uint32_t follow_stream(uint64_t line) const {
    const Stream& below = stream_at(line - 1);
    const Stream& above = stream_at(line + 1);
    const uint32_t before =
        std::max(below.length * (below.line == line - 1), above.length * (above.line == line + 1));
    stream_at(line) = {line, std::min(before, kLongestLead) + 1};
    return before - (before != 0);
  }

  uint32_t follow_stride(uint64_t address, uint8_t key) const {
    Stride& stride = strides_[key];
    const auto bytes = static_cast<int64_t>(address - stride.address);
    const bool repeats = (bytes == stride.bytes) & (bytes != 0) &
                         (static_cast<uint64_t>(bytes + kLongestStride) <= 2 * kLongestStride);
    stride = {address, static_cast<int32_t>(bytes),
              repeats * (std::min(stride.repeats, kLongestLead) + 1)};
    return stride.repeats - repeats;
  }

  Stream* streams_;
  Stride* strides_;
};

}  // namespace perfslice::model

// Set-associative caches that evict the least recently used entry.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "model/parameters.h"
#include "model/slice.h"
#include "model/space.h"

namespace perfslice::model {

// A first level, where a hit must be cheap. It guesses a line's way, and keeps the time of its last
// use. It has a power of two of sets.
class InnerCache {
 public:
  InnerCache(const CacheParameters& cache, Space& space)
      : guesses_(space.table<uint16_t>(kGuesses)),
        entries_(space.table<Entry>(cache.bytes / kLineBytes + 1)),
        ways_(cache.ways),
        sets_(cache.bytes / kLineBytes / cache.ways) {}

  // If this fails, call use(). `now` grows from one call to the next.
  bool try_use(uint64_t line, uint64_t now) const {
    Entry& entry = entries_[guesses_[line % kGuesses]];
    if (entry.line != line) [[unlikely]]
      return false;
    entry.used = now;
    return true;
  }

  // Returns whether the line was there.
  bool use(uint64_t line, uint64_t now) const {
    if (line == Slice::kNoAddress >> kLineBits) return put(line, now, sets_ * ways_);
    const size_t first = (line & (sets_ - 1)) * ways_;
    uint64_t best = ~uint64_t{0};
    for (size_t way = 0; way < ways_; ++way) {
      const Entry& entry = entries_[first + way];
      best = std::min(best, (entry.line == line ? 0 : entry.used + 1) << kWayBits | way);
    }
    const size_t index = first + best % (1 << kWayBits);
    const bool hit = entries_[index].line == line;
    return put(line, now, index) && hit;
  }

 private:
  static constexpr size_t kGuesses = 8192;
  static constexpr int kWayBits = 6;

  struct Entry {
    uint64_t line;
    uint64_t used;
  };

  bool put(uint64_t line, uint64_t now, size_t index) const {
    entries_[index] = {line, now};
    guesses_[line % kGuesses] = static_cast<uint16_t>(index);
    return true;
  }

  uint16_t* guesses_;
  Entry* entries_;
  size_t ways_;
  size_t sets_;
};

// An outer cache or a TLB, with any number of sets, each in order of use.
class OuterCache {
 public:
  OuterCache(uint32_t entries, uint32_t ways, Space& space)
      : tags_(space.table<uint32_t>(entries)),
        ways_(std::min(entries, ways)),
        sets_(entries / ways_),
        set_bits_(std::bit_width(sets_) - 1),
        reciprocal_(~uint64_t{0} / sets_ + 1) {}

  // Returns whether it was there.
  bool use(uint64_t number) const {
    const auto tag = static_cast<uint32_t>(number + (number >> 32) * 0x9e37'79b1 + 1);
    uint32_t* way = set_of(number);
    uint32_t displaced = tag;
    for (const uint32_t* end = way + ways_; way != end; ++way) {
      std::swap(displaced, *way);
      if (displaced == tag) return true;
    }
    return false;
  }

 private:
  // Real ones see physical addresses, so large strides do not all meet in one set. Here each
  // stretch that covers the sets once starts at a set of its own.
  uint32_t* set_of(uint64_t number) const {
    const auto mixed =
        static_cast<uint32_t>(number + ((number >> set_bits_) * 0x9e37'79b9'7f4a'7c15 >> 40));
    __extension__ using Wide = unsigned __int128;
    return tags_ + static_cast<size_t>(Wide{reciprocal_ * mixed} * sets_ >> 64) * ways_;
  }

  uint32_t* tags_;
  size_t ways_;
  size_t sets_;
  int set_bits_;
  uint64_t reciprocal_;  // For the remainder without a division.
};

class Tlb {
 public:
  enum class Result : uint8_t { kFirstLevel, kSecondLevel, kWalk };

  Tlb(const TlbParameters& tlb, Space& space)
      : first_(tlb.first_entries, kWays, space), second_(tlb.second_entries, kWays, space) {}

  Result use(uint64_t line) const {
    const uint64_t page = line >> (kPageBits - kLineBits);
    if (first_.use(page)) return Result::kFirstLevel;
    return second_.use(page) ? Result::kSecondLevel : Result::kWalk;
  }

 private:
  static constexpr uint32_t kWays = 8;

  OuterCache first_;
  OuterCache second_;
};

}  // namespace perfslice::model

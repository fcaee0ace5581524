// Set-associative caches that evict the least recently used entry.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "model/bit_tricks.h"
#include "model/lru_set.h"
#include "model/parameters.h"
#include "model/space.h"

namespace perfslice::model {

// A first-level cache, where simulating a hit must be cheap. It predicts a line's way from the
// line's low 16 bits, and keeps the time of each line's last use. The number of sets is a power of
// two.
class InnerCache {
 public:
  // Times are multiples of this, and grow from one use to the next.
  static constexpr uint64_t kTick = 64;

  InnerCache(const CacheParameters& cache, Space& space)
      : tables_(space.table<CacheTables>(1)),
        ways_(cache.ways),
        sets_(cache.bytes / kLineBytes / cache.ways) {}

  // The fast path: true if the line is in the predicted way. Otherwise call use().
  bool try_use(uint32_t line, uint64_t now) const {
    const size_t guess = tables_->guesses[static_cast<uint16_t>(line)];
    if (tables_->lines[guess] != line) [[unlikely]]
      return false;
    tables_->used[guess] = now;
    return true;
  }

  // Returns whether the line was there.
  bool use(uint32_t line, uint64_t now) const {
    const size_t first = (line & (sets_ - 1)) * ways_;
    // The prediction for a cached line is wrong only if a later line with the same low 16 bits has
    // overwritten it. That line is evicted after ours, so the set needs a search only if it is
    // found.
    const uint32_t guessed = tables_->lines[tables_->guesses[static_cast<uint16_t>(line)]];
    if (static_cast<uint16_t>(guessed ^ line) == 0) [[unlikely]] {
      for (size_t index = first; index < first + ways_; ++index) {
        if (tables_->lines[index] != line) continue;
        put(line, now, index);
        return true;
      }
    }
    put(line, now,
        first + (ways_ == 8    ? oldest_way(first, 8)
                 : ways_ == 12 ? oldest_way(first, 12)
                               : oldest_way(first, ways_)));
    return false;
  }

  // Makes try_use() succeed for this line, without giving it room in any set.
  void ignore(uint32_t line) const { put(line, 0, kMostLines); }

 private:
  static constexpr size_t kMostLines = kLargestFirstLevel / kLineBytes;
  static constexpr size_t kGuesses = 1 << 16;

  // Whatever a guess is, it stays within these.
  struct CacheTables {
    std::array<uint16_t, kGuesses> guesses;
    std::array<uint32_t, kGuesses + 528> lines;
    std::array<uint64_t, kGuesses> used;
  };

  [[gnu::always_inline]] size_t oldest_way(size_t first, size_t ways) const {
    uint64_t oldest = ~uint64_t{0};
#pragma GCC unroll 12
    for (size_t way = 0; way < ways; ++way)
      oldest = std::min(oldest, tables_->used[first + way] + way);
    return oldest % kTick;
  }

  void put(uint32_t line, uint64_t now, size_t index) const {
    tables_->lines[index] = line;
    tables_->used[index] = now;
    tables_->guesses[static_cast<uint16_t>(line)] = static_cast<uint16_t>(index);
  }

  CacheTables* tables_;
  size_t ways_;
  size_t sets_;
};

// An outer cache or a TLB, with any number of sets. Each set is kept in order of last use.
class OuterCache {
 public:
  OuterCache(uint32_t entries, uint32_t ways, Space& space)
      : tags_(space.table<uint32_t>(entries)),
        ways_(std::min(entries, ways)),
        sets_(entries / ways_),
        set_bits_(std::bit_width(sets_) - 1),
        reciprocal_(~uint64_t{0} / sets_ + 1) {}

  // Returns whether the line or page was there.
  bool use(uint64_t number) const { return promote(number) != ways_; }

  // Makes the entry the most recent of its set. Returns its former rank, or the number of ways on a
  // miss.
  size_t promote(uint64_t number) const {
    const auto tag = static_cast<uint32_t>(number + (number >> 32) * 0x9e37'79b1 + 1);
    return move_to_front(tag, set_of(number), ways_);
  }

  void prefetch(uint64_t number) const { __builtin_prefetch(set_of(number)); }

 private:
  // Real caches see physical addresses, so large strides do not all meet in one set. To imitate
  // that, each address range that covers the sets once starts at a hashed set.
  uint32_t* set_of(uint64_t number) const {
    const auto mixed = static_cast<uint32_t>(number + ((number >> set_bits_) * kFactor >> 40));
    __extension__ using Uint128 = unsigned __int128;
    return tags_ + static_cast<size_t>(Uint128{reciprocal_ * mixed} * sets_ >> 64) * ways_;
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

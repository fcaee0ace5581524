// Where taken branches go.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "model/history.h"
#include "model/parameters.h"
#include "model/space.h"

namespace perfslice::model {

// The taken branches that fetch knows of. A set is four 16-bit tags in a word, the oldest on top.
class TargetBuffer {
 public:
  TargetBuffer(uint32_t entries, Space& space)
      : sets_(space.table<uint64_t>(entries / 4)), shift_(32 - std::countr_zero(entries / 4)) {}

  // Afterwards it does.
  bool knows(uint32_t key) {
    constexpr uint64_t kOnes = 0x0001'0001'0001'0001;
    const uint32_t hash = key * 0x9e37'79b1;
    const uint64_t tag = (hash & 0x7fff) + 1;
    uint64_t& set = sets_[hash >> shift_];
    const uint64_t differences = set ^ tag * kOnes;
    if (((differences - kOnes) & ~differences & kOnes << 15) != 0) [[likely]]
      return true;
    set = set << 16 | tag;
    return false;
  }

 private:
  uint64_t* sets_;
  int shift_;
};

// Deep recursion overwrites the oldest entries.
class ReturnStack {
 public:
  explicit ReturnStack(uint32_t entries) : entries_(entries) {}

  void push(uint64_t address) {
    top_ = top_ + 1 == entries_ ? 0 : top_ + 1;
    addresses_[top_] = address;
  }
  uint64_t pop() {
    const uint64_t address = addresses_[top_];
    top_ = (top_ == 0 ? entries_ : top_) - 1;
    return address;
  }

 private:
  size_t entries_;
  size_t top_ = 0;
  std::array<uint64_t, kMostQueued> addresses_ = {};
};

// The last target of each indirect branch and, for those that have had several, its target after
// each of three lengths of history.
class IndirectPredictor {
 public:
  IndirectPredictor(uint32_t entries, Space& space)
      : latest_(space.table<Latest>(kSites)),
        tagged_(space.table<Entry>(kTables * entries)),
        entries_(entries),
        index_shift_(64 - std::countr_zero(entries)) {}

  // Learns the target, and returns whether it was foreseen.
  bool predict(uint32_t key, uint64_t address, History& history) {
    const auto target = static_cast<uint32_t>(address);
    Latest& latest = latest_[key % kSites];
    const bool repeats = latest.target == target;
    if (repeats && latest.doubt == 0) return true;
    latest = {target, repeats ? latest.doubt - 1 : latest.target == 0 ? 0 : kMostDoubt};

    const uint64_t point = history.point(key);
    const std::array<uint64_t, kTables> hashes = {
        history.window<1>(point), history.window<5>(point), history.window<20>(point)};
    history.add(point, target);

    size_t longer = kTables;
    while (longer != 0 && entry_for(longer - 1, hashes).tag != tag_of(hashes[longer - 1])) --longer;
    if (longer == 0 && repeats) return true;
    if (longer != 0) {
      Entry& provider = entry_for(longer - 1, hashes);
      if (provider.target == target) {
        provider.confidence = kMostConfidence;
        return true;
      }
      if (provider.confidence == 0) provider.target = target;
      provider.confidence /= 2;
    }
    for (; longer < kTables; ++longer) {
      Entry& entry = entry_for(longer, hashes);
      if (entry.confidence == 0) {
        entry = {target, tag_of(hashes[longer]), 0};
        break;
      }
      --entry.confidence;
    }
    return false;
  }

 private:
  static constexpr size_t kTables = 3;
  static constexpr size_t kSites = 8192;
  static constexpr uint32_t kMostDoubt = 127;
  static constexpr uint16_t kMostConfidence = 2;

  struct Latest {
    uint32_t target;
    uint32_t doubt;
  };
  struct Entry {
    uint32_t target;
    uint16_t tag;
    uint16_t confidence;
  };

  Entry& entry_for(size_t table, const std::array<uint64_t, kTables>& hashes) const {
    return tagged_[(hashes[table] >> index_shift_) + table * entries_];
  }
  static uint16_t tag_of(uint64_t hash) { return static_cast<uint16_t>(hash >> 30); }

  Latest* latest_;
  Entry* tagged_;
  size_t entries_;
  int index_shift_;
};

}  // namespace perfslice::model

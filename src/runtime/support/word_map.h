#pragma once

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>

#include "runtime/support/arena.h"

namespace perfslice::runtime {

// A hash table from non-zero words to values that start as zero bytes. Nothing is ever removed,
// and an outgrown table stays in the arena, so one thread may insert while others find. Keys
// that differ only in their low `kKinBits` lie side by side.
template <typename Value, int kKinBits = 0>
class WordMap {
 public:
  struct Bucket {
    std::atomic<uint64_t> key;
    Value value;
  };

  Value* find(uint64_t key) const {
    const Buckets* table = table_.load(std::memory_order_acquire);
    if (table == nullptr) return nullptr;
    Bucket& bucket = probe(*table, key);
    return bucket.key.load(std::memory_order_acquire) == key && key != 0 ? &bucket.value : nullptr;
  }

  void prefetch(uint64_t key) const {
    const Buckets table = buckets();
    __builtin_prefetch(table.data() + first_index(table, key));
  }

  // May take room_needed() bytes from the arena.
  Value& insert(uint64_t key, Arena& arena) {
    if (2 * size_ >= capacity()) grow(next_capacity(), arena);
    Bucket& bucket = probe(*table_.load(std::memory_order_relaxed), key);
    if (bucket.key.load(std::memory_order_relaxed) == 0) {
      bucket.key.store(key, std::memory_order_release);
      ++size_;
    }
    return bucket.value;
  }

  // Grows at once to hold so many more. It takes no more than room_needed() for them.
  void reserve(size_t insertions, Arena& arena) {
    const size_t needed = std::bit_ceil(2 * (size_ + insertions));
    if (needed > std::max(capacity(), kFirstCapacity)) grow(needed, arena);
  }

  // Enough for so many insertions.
  size_t room_needed(size_t insertions = kFewInsertions) const {
    size_t bytes = 0;
    for (size_t buckets = capacity(); 2 * (size_ + insertions) >= buckets;) {
      buckets = std::max(2 * buckets, kFirstCapacity);
      bytes += buckets * sizeof(Bucket) + 2 * sizeof(Buckets);
    }
    return bytes;
  }

  // Buckets with a key of 0 are empty.
  std::span<Bucket> buckets() const {
    const Buckets* table = table_.load(std::memory_order_relaxed);
    return table == nullptr ? std::span<Bucket>() : *table;
  }

  // For when the arena is reset.
  void forget() {
    table_.store(nullptr, std::memory_order_relaxed);
    size_ = 0;
  }

 private:
  using Buckets = std::span<Bucket>;
  static constexpr size_t kFirstCapacity = 4096;
  static constexpr size_t kFewInsertions = 4;

  size_t capacity() const { return buckets().size(); }
  size_t next_capacity() const { return capacity() == 0 ? kFirstCapacity : 2 * capacity(); }

  static size_t first_index(Buckets table, uint64_t key) {
    constexpr uint64_t kGoldenRatio = 0x9e37'79b9'7f4a'7c15;
    return (((key >> kKinBits) * kGoldenRatio) >> 32) * table.size() >> 32;
  }

  static Bucket& probe(Buckets table, uint64_t key) {
    for (size_t at = first_index(table, key);; ++at) {
      Bucket& bucket = table[at & (table.size() - 1)];
      const uint64_t found = bucket.key.load(std::memory_order_acquire);
      if (found == key || found == 0) return bucket;
    }
  }

  void grow(size_t new_capacity, Arena& arena) {
    auto& table = arena.take<Buckets>();
    table = arena.take<Bucket>(new_capacity);
    for (const Bucket& old : buckets()) {
      const uint64_t key = old.key.load(std::memory_order_relaxed);
      if (key == 0) continue;
      Bucket& bucket = probe(table, key);
      bucket.key.store(key, std::memory_order_relaxed);
      bucket.value = old.value;
    }
    table_.store(&table, std::memory_order_release);
  }

  std::atomic<const Buckets*> table_ = nullptr;
  size_t size_ = 0;
};

}  // namespace perfslice::runtime

#pragma once

#include <atomic>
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
  struct Slot {
    std::atomic<uint64_t> key;
    Value value;
  };

  Value* find(uint64_t key) const {
    const Table* table = table_.load(std::memory_order_acquire);
    if (table == nullptr) return nullptr;
    Slot& slot = probe(*table, key);
    return slot.key.load(std::memory_order_acquire) == key && key != 0 ? &slot.value : nullptr;
  }

  void prefetch(uint64_t key) const {
    const Table table = slots();
    __builtin_prefetch(table.data() + first_place(table, key));
  }

  // May take room_needed() bytes from the arena.
  Value& insert(uint64_t key, Arena& arena) {
    if (2 * size_ >= capacity()) grow(arena);
    Slot& slot = probe(*table_.load(std::memory_order_relaxed), key);
    if (slot.key.load(std::memory_order_relaxed) == 0) {
      slot.key.store(key, std::memory_order_release);
      ++size_;
    }
    return slot.value;
  }

  // Enough for the next few insertions.
  size_t room_needed() const {
    const bool will_grow = 2 * (size_ + kFewInsertions) >= capacity();
    return will_grow ? next_capacity() * sizeof(Slot) + 2 * sizeof(Table) : 0;
  }

  // Slots with a key of 0 are empty.
  std::span<Slot> slots() const {
    const Table* table = table_.load(std::memory_order_relaxed);
    return table == nullptr ? std::span<Slot>() : *table;
  }

  // For when the arena is reset.
  void forget() {
    table_.store(nullptr, std::memory_order_relaxed);
    size_ = 0;
  }

 private:
  using Table = std::span<Slot>;
  static constexpr size_t kFirstCapacity = 4096;
  static constexpr size_t kFewInsertions = 4;

  size_t capacity() const { return slots().size(); }
  size_t next_capacity() const { return capacity() == 0 ? kFirstCapacity : 2 * capacity(); }

  static size_t first_place(Table table, uint64_t key) {
    constexpr uint64_t kGoldenRatio = 0x9e37'79b9'7f4a'7c15;
    return (((key >> kKinBits) * kGoldenRatio) >> 32) * table.size() >> 32;
  }

  static Slot& probe(Table table, uint64_t key) {
    for (size_t at = first_place(table, key);; ++at) {
      Slot& slot = table[at & (table.size() - 1)];
      const uint64_t found = slot.key.load(std::memory_order_acquire);
      if (found == key || found == 0) return slot;
    }
  }

  void grow(Arena& arena) {
    auto& table = arena.take<Table>();
    table = arena.take<Slot>(next_capacity());
    for (const Slot& old : slots()) {
      const uint64_t key = old.key.load(std::memory_order_relaxed);
      if (key == 0) continue;
      Slot& slot = probe(table, key);
      slot.key.store(key, std::memory_order_relaxed);
      slot.value = old.value;
    }
    table_.store(&table, std::memory_order_release);
  }

  std::atomic<const Table*> table_ = nullptr;
  size_t size_ = 0;
};

}  // namespace perfslice::runtime

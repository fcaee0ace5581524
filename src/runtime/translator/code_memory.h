#pragma once

#include <sys/mman.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

#include "runtime/support/arena.h"
#include "runtime/support/range_tree.h"
#include "runtime/support/word_map.h"

namespace perfslice::runtime {

// Whether a page's code can change after it has been translated.
enum class PageKind : uint8_t {
  kNotCode,
  // Not unnoticed: it is read-only, or it is *watched*, which means write-protected by us.
  kStable,
  kWatchable,  // Writable. Its fragments verify their source until the page proves hot.
  kVolatile,   // Shared, or a stack: its fragments always verify their source.
};

struct MemoryArea {
  Range range;
  int protection = PROT_NONE;
  bool shared = false;
  bool stack = false;
  // Private data that has been made read-only, as the GOT is. The second tier relies on its
  // pointers.
  bool constant = false;
  MemoryArea* left = nullptr;
  MemoryArea* right = nullptr;

  bool executable() const { return (protection & PROT_EXEC) != 0; }
  bool writable() const { return (protection & PROT_WRITE) != 0; }
  bool watchable() const { return executable() && writable() && !shared && !stack; }
};

// Which of the program's memory may be executed, and which of that may change. It follows the
// program's system calls, and keeps only areas that are executable, shared, constant or the stack.
class CodeMemory {
 public:
  constexpr CodeMemory() = default;
  void keep_in(Range memory) { arena_ = Arena(memory); }
  Arena& arena() { return arena_; }

  PageKind kind_of(uint64_t address) const;
  const MemoryArea* area_at(uint64_t address) const { return areas_.at(address); }
  const RangeTree<MemoryArea>& areas() const { return areas_; }
  // The start of `range`, as far as it lies in one area or in none.
  MemoryArea first_piece_of(Range range) const;
  bool has_code_in(Range range) const;
  uint64_t code_bytes() const { return code_bytes_; }  // Executable bytes, without the stack.

  // Watched pages must be released first. These return false if there is no room.
  bool set(const MemoryArea& area);
  bool protect(Range range, int protection);

  // Notes that code on a watchable page is hot. Returns true if the page is watched from now on.
  bool note_hot(uint64_t page);

  enum class WrittenBy : uint8_t { kNone, kProgram, kKernel };
  // Makes a page of a watchable area writable again. Each write
  // by the program doubles the wait before it is watched again. The kernel's writes cannot be
  // retried, so they end watching of the page for good.
  void release(uint64_t page, WrittenBy written_by);

  // While the kernel may write anywhere, no page starts to be watched. These nest.
  void suspend_watching() { ++suspensions_; }
  void resume_watching() { --suspensions_; }
  // Calls `visit` with each watched page, which it may release.
  template <typename Visit>
  void for_each_watched(Visit visit) const {
    for (const auto& bucket : watches_.buckets()) {
      if (watched_count_ == 0) return;
      if (bucket.value.active) visit(bucket.key.load(std::memory_order_relaxed));
    }
  }

  // May be asked without the runtime lock.
  bool might_be_watchable(Range range) const {
    return range.overlaps({watchable_begin_.load(std::memory_order_relaxed),
                           watchable_end_.load(std::memory_order_relaxed)});
  }

 private:
  struct Watch {
    bool active;
    uint8_t writes;
    uint16_t heat;
  };

  Watch* watch_of(uint64_t page);
  void add(const MemoryArea& area);
  void remove(MemoryArea& area);

  RangeTree<MemoryArea> areas_;
  NodePool<MemoryArea> pool_;
  uint64_t code_bytes_ = 0;
  uint64_t watched_count_ = 0;
  uint32_t suspensions_ = 0;
  Arena arena_;
  WordMap<Watch> watches_;
  std::atomic<uint64_t> watchable_begin_ = 0;
  std::atomic<uint64_t> watchable_end_ = 0;
};

}  // namespace perfslice::runtime

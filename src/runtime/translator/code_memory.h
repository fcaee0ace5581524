#pragma once

#include <sys/mman.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

#include "runtime/support/arena.h"
#include "runtime/support/word_map.h"

namespace perfslice::runtime {

// How far a translation of a page can be trusted.
enum class PageKind : uint8_t {
  kNotCode,
  kStable,     // It cannot change unnoticed: it is read-only, or we have write-protected it.
  kWatchable,  // Writable. Its fragments verify their source until the page proves hot.
  kVolatile,   // Shared, or a stack: its fragments always verify their source.
};

struct Region {
  Range range;
  int protection = PROT_NONE;
  bool shared = false;
  bool stack = false;

  bool executable() const { return (protection & PROT_EXEC) != 0; }
  bool writable() const { return (protection & PROT_WRITE) != 0; }
  bool watchable() const { return executable() && writable() && !shared && !stack; }
};

// Which of the program's memory may be executed, and which of that may change. It follows the
// program's system calls, and keeps only regions that are executable, shared or the stack.
class CodeMemory {
 public:
  static constexpr size_t kMemoryNeeded = 16 << 20;

  constexpr CodeMemory() = default;
  void keep_in(Range memory);

  PageKind kind_of(uint64_t address) const;
  const Region* region_at(uint64_t address) const;
  std::span<const Region> regions_in(Range range) const;

  // Watched pages must be released first. These return false if there is no room.
  bool set(const Region& region);
  bool protect(Range range, int protection);

  // Notes that a watchable page was found executing. Returns true if it is watched from now on.
  bool warm(uint64_t page);

  enum class Writer : uint8_t { kNone, kProgram, kKernel };
  // Makes a page of a watchable region writable again, and returns whether it was watched. It will
  // be slower to be watched next time. The kernel's writes cannot be retried, so they end watching.
  bool release(uint64_t page, Writer writer);

  // May be asked without the engine lock.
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
  std::span<Region> regions() const { return storage_.first(count_); }
  void replace(size_t first, size_t last, std::span<const Region> with);

  std::span<Region> storage_;
  size_t count_ = 0;
  Arena arena_;
  WordMap<Watch> watches_;
  std::atomic<uint64_t> watchable_begin_ = 0;
  std::atomic<uint64_t> watchable_end_ = 0;
};

}  // namespace perfslice::runtime

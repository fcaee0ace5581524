// What first-tier code has been seen to do, for the second tier.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

#include "runtime/support/arena.h"
#include "runtime/support/word_map.h"
#include "runtime/translator/assembly.h"
#include "runtime/translator/fragment.h"

namespace perfslice::runtime {

// Adds 1 to a counter in the code cache's records. Threads may lose each other's additions.
void emit_increment(Assembly& code, const uint32_t* counter, bool flags_dead);

// Probabilities are fractions of this.
inline constexpr uint32_t kCertain = 1 << 16;

// Only pages that have proved hot are profiled, since that slows code by a fifth. There a fragment
// has a counter for each of its conditional branches, and one for the code after the last. An
// indirect branch logs its latest targets. All of it is only a hint. Hold the runtime lock.
class Profile {
 public:
  struct ConditionalBranch {
    struct Way {
      uint32_t count : 31;
      bool wanted : 1;  // A cluster left it out, and it proved frequent.
    };

    std::array<Way, 2> ways;  // Not taken, and taken.
  };

  struct IndirectBranch {
    static constexpr size_t kLogged = 32;
    struct Target {
      uint64_t pc;
      uint32_t share;
    };

    std::span<const uint64_t, kLogged> log() const;

    // Points into a log that is aligned to its size, so that adding to the low byte wraps around.
    uint64_t* next_in_log;
    uint64_t table;               // The latest base of a TableJump, or 0.
    std::array<Target, 4> usual;  // The likeliest first. The share of a missing one is 0.
    bool settled;                 // `usual` no longer follows the log.
    bool varies;                  // A cluster has met other targets too.
  };

  constexpr explicit Profile(Arena& records) : records_(records) {}

  // What the next fragment may take from the records, beyond a fixed few kilobytes.
  size_t room_needed() const { return indirect_.room_needed(); }
  // For when the records are reset.
  void forget() {
    counters_ = {};
    pages_.forget();
    covered_pages_ = 0;
    conditional_.forget();
    indirect_.forget();
    callee_sizes_.forget();
  }

  // Whether fragments that start at `pc` are profiled.
  bool covers(uint64_t pc) const { return pages_.find(page_of(pc) | 1) != nullptr; }
  void cover(uint64_t pc) {
    entry_in(pages_, page_of(pc) | 1);
    covered_pages_.store(covered_pages() + 1, std::memory_order_relaxed);
  }
  uint32_t covered_pages() const {
    return covered_pages_.load(std::memory_order_relaxed);
  }  // Needs no lock.

  uint32_t* take_counters(size_t count);
  // For a TableJump, right after its addition.
  void emit_table_note(Assembly& code, uint64_t pc, Gpr base) {
    code.hot.store(Nearby{&add_indirect(pc).table}, base);
  }
  // Logs the target in r10, using rcx.
  void emit_target_log(Assembly& code, uint64_t pc);

  // Moves the fragment's counts to its branches.
  void absorb(Fragment& fragment);
  // These return a blank that is not kept if the records are full.
  ConditionalBranch& conditional(uint64_t pc) { return entry_in(conditional_, pc); }
  IndirectBranch& indirect(uint64_t pc);
  // The function is known to need at least so many instructions if it is inlined.
  uint32_t& callee_size(uint64_t pc) { return entry_in(callee_sizes_, pc); }

 private:
  template <typename Value, int kKinBits>
  Value& entry_in(WordMap<Value, kKinBits>& map, uint64_t pc);
  IndirectBranch& add_indirect(uint64_t pc);
  bool has_room(size_t bytes) const {
    constexpr size_t kReserve = 16 << 10;
    return records_.room() > bytes + kReserve;
  }

  Arena& records_;
  std::span<uint32_t> counters_;  // They lie together, to share cache lines.
  WordMap<bool> pages_;
  std::atomic<uint32_t> covered_pages_ = 0;
  WordMap<ConditionalBranch, 5> conditional_;
  WordMap<IndirectBranch*> indirect_;
  WordMap<uint32_t> callee_sizes_;
};

template <typename Value, int kKinBits>
Value& Profile::entry_in(WordMap<Value, kKinBits>& map, uint64_t pc) {
  if (Value* known = map.find(pc)) return *known;
  if (pc != 0 && has_room(map.room_needed())) return map.insert(pc, records_);
  static constinit Value blank = {};
  return blank = {};
}

}  // namespace perfslice::runtime

#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "model/counter.h"
#include "model/passage.h"
#include "model/space.h"

namespace perfslice::model {

// What waits for a data miss.
enum class Waiter : uint8_t { kNobody, kLoad, kStore, kGather, kString };

// A miss, a misprediction or a stall at one instruction.
struct Incident {
  uint32_t instruction;  // Its index in the chunk.
  CounterSet counters;   // Each of them goes up by `amount`.
  uint16_t site = 0;     // A hash of the instruction's address.
  Waiter waiter = Waiter::kNobody;
  Time latency = 0;  // On top of the latency of a hit.
  uint64_t amount = 1;
  uint64_t line = 0;
  uint64_t busy = 0;   // How long it occupies the bus from the outer caches.
  uint64_t stall = 0;  // The cycles that it cost. They go to its list's cause.
};

// A list in the order of the instructions. close() ends it with a sentinel at kNever.
class Incidents {
 public:
  static constexpr uint32_t kNever = ~uint32_t{0};

  Incidents(Counter cause, size_t capacity, Space& space)
      : cause_(cause), begin_(space.table<Incident>(capacity + 1)), end_(begin_) {}

  Counter cause() const { return cause_; }  // A part of the CPI stack.
  Incident* begin() const { return begin_; }
  Incident* end() const { return end_; }

  void clear() { end_ = begin_; }
  Incident& add(const Incident& incident) { return *end_++ = incident; }
  void close() { end_->instruction = kNever; }

 private:
  Counter cause_;
  Incident* begin_;
  Incident* end_;
};

// Times that are summed from means need more precision than a Time has.
inline constexpr int kFineBits = 12;
inline constexpr uint64_t kFineCycle = uint64_t{kCycle} << kFineBits;

// One execution of a passage, and where that lies in its chunk.
struct ExecutedPassage {
  const ModelledPassage* passage;
  uint16_t word;  // The index of its label.
  uint16_t instruction;
  uint16_t timing_site;  // Its passage's, which by now has left the host's first-level cache.
  bool decodes;          // It was not in the op cache. Only the Pipeline sets this.
  uint64_t base_time;    // The time before it, less the stalls, in units of kFineCycle.

  // The chunk's base cycles after so many of its instructions, which share its time evenly.
  uint64_t base_cycles(size_t instructions) const {
    return (base_time + (this[1].base_time - base_time) * instructions / passage->instructions) /
           kFineCycle;
  }
};

// A piece of the trace, and what the models found in it. It is small enough to stay in the host's
// caches while each model goes over it in turn.
struct ReplayChunk {
  static constexpr size_t kMostWords = FetchWork::kMostPassages;
  static_assert(kMostWords > kMostPassageWords);
  static constexpr size_t kEnoughInstructions = 8000;
  static constexpr size_t kMostInstructions = kEnoughInstructions + kMostPassageInstructions;
  static_assert(FetchWork::kMostMisses > 3 * kMostInstructions + kMostWords);
  // A kRange access has only two words, but can make an incident for every counter of the memory
  // system.
  static constexpr size_t kMostDataIncidents = 8 * kMostWords;
  // Each label is overwritten with this, and its passage's index on top, so that the data cache can
  // treat every word as an address.
  static constexpr uint64_t kNoAddress = 0x0000'ffff'ffff'ffff;
  static constexpr int kPassageShift = 48;

  explicit ReplayChunk(Space& space)
      : incidents{Incidents(kBranchCycles, kMostInstructions, space),
                  Incidents(kBranchCycles, kMostWords, space),
                  Incidents(kBranchCycles, kMostWords, space),
                  Incidents(kFrontendCycles, kMostWords, space),
                  Incidents(kFrontendCycles, 2 * kMostInstructions, space),
                  Incidents(kMemoryCycles, kMostDataIncidents, space),
                  Incidents(kFrontendCycles, kMostWords + 1, space)} {}

  std::span<const ExecutedPassage> passages() const { return {executed_passages, passage_count}; }
  // One past the last passage. It tells only where control went next.
  const ExecutedPassage& end() const { return executed_passages[passage_count]; }

  const ExecutedPassage& passage_with(size_t instruction) const {
    return std::ranges::upper_bound(passages(), instruction, {}, &ExecutedPassage::instruction)[-1];
  }
  const ExecutedPassage& passage_at(size_t word) const {
    for (;; --word) {
      const size_t number = words[word] >> kPassageShift;
      if ((words[word] & kNoAddress) == kNoAddress && number < passage_count &&
          executed_passages[number].word == word) {
        return executed_passages[number];
      }
    }
  }

  const uint64_t* words = nullptr;
  ExecutedPassage* executed_passages = nullptr;
  size_t passage_count = 0;
  // The passages whose words are not all plain addresses.
  std::span<const ExecutedPassage* const> irregular;

  enum List : uint8_t {
    kConditional = FetchMiss::kConditional,
    kReturn = FetchMiss::kReturn,
    kIndirect = FetchMiss::kIndirect,
    kRedirect = FetchMiss::kRedirect,  // It has no counter.
    kFetch = FetchMiss::kLine,
    kData,
    kBubble,  // The core found that the decoders or a taken branch held it up.
    kLists,
  };
  std::array<Incidents, kLists> incidents;
};

}  // namespace perfslice::model

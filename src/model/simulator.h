#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "model/core.h"
#include "model/count_cursor.h"
#include "model/fetch_unit.h"
#include "model/memory_system.h"
#include "model/replay_chunk.h"

namespace perfslice::model {

// The simulated CPU of one thread. Each chunk of the trace goes through read(), a FetchUnit and
// finish(). Up to FetchUnit::kQueued chunks may have been read and not finished.
class Simulator {
 public:
  // Its tables are taken from `space`, and are the same size whatever is wanted.
  Simulator(const Parameters& cpu, CounterSet wanted, bool events_wanted, Space& space);
  Simulator(const Simulator&) = delete;
  Simulator& operator=(const Simulator&) = delete;

  static size_t table_bytes(const Parameters& cpu);

  // A trace's last passage only tells where control went, so this returns whether it has others.
  static bool has_work(std::span<const uint64_t> trace) {
    return ModelledPassage::words_of(trace.front()) < trace.size();
  }
  struct Reading {
    bool only_memory;  // For warming the caches. The counts of the other parts then mean nothing.
    // Another core will run `work`, after a store fence, and the trace will be written again before
    // the chunk is finished.
    bool for_later;
  };
  // Takes a chunk off the front of `trace`, overwrites it, and outlines it in `work`. Returns its
  // instructions.
  size_t read(std::span<uint64_t>& trace, FetchWork& work, Reading reading = {});
  // Finishes the oldest chunk, whose `work` has been run. The cursor is valid until the next call
  // of this or of read().
  CountCursor finish(const FetchWork& work);

 private:
  struct ReadChunk {
    const uint64_t* words;
    size_t passage_count;
    size_t irregular_count;
    bool timed;
    TimingStretches::Mode mode;
    std::array<ExecutedPassage, ReplayChunk::kMostWords + 1> passages;
    std::array<const ExecutedPassage*, ReplayChunk::kMostWords> irregular;
    std::array<uint64_t, ReplayChunk::kMostWords> kept_words;
  };

  template <bool kStreams>
  void take_passages(std::span<uint64_t> trace, size_t enough, ReadChunk& chunk,
                     Outline* outline) const;
  void take_misses(const FetchWork& work);

  const Parameters cpu_;
  const CounterSet wanted_;
  const bool events_wanted_;
  const SimulatedParts parts_;
  ReadChunk* queue_;
  size_t read_ = 0;
  size_t finished_ = 0;
  TimingStretches stretches_;
  ReplayChunk chunk_;
  MemorySystem memory_;
  Core core_;
};

}  // namespace perfslice::model

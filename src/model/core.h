#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "model/bit_tricks.h"
#include "model/parameters.h"
#include "model/replay_chunk.h"
#include "model/schedule.h"

namespace perfslice::model {

// An interval model of an out-of-order core. Passages are dispatched as fast as the width and the
// units allow until something gets in the way: a bubble in fetch, or a chain of dependencies or a
// miss that fills the window. Nothing is simulated cycle by cycle.
class Core {
 public:
  Core(const Parameters& cpu, Space& space);

  // Runs after the branch and memory models. Adds the stalls and the base cycles to the chunk.
  void run(ReplayChunk& chunk);

 private:
  using Moment = int64_t;

  // The time of retirement is kept for each group of this many instructions.
  static constexpr size_t kGroup = 16;
  static constexpr size_t kGroups = 2 * kMostWindow / kGroup;
  static constexpr size_t kRecentLines = 256;

  struct LineInFlight {
    uint64_t number;
    Moment arrival;
  };
  struct StoreMiss {
    uint64_t blocks_at;  // The count of stores at which the queue behind this one is full.
    Moment arrival;
  };
  // A cheap FIFO cache of branch sites: one stays in until `capacity` more has come in after it.
  struct Recency {
    Recency(uint32_t room, Space& space)
        : capacity(room), count(room), since(space.table<uint32_t>(kBranchSites)) {}

    bool misses(uint16_t site, uint32_t size) {
      const bool missing = count - since[site] >= capacity;
      count += missing * size;
      since[site] = select(missing, count, since[site]);
      return missing;
    }

    uint32_t capacity;
    uint32_t count;
    uint32_t* since;
  };
  struct PipelineTimes {
    Moment dispatched = 0;
    Moment retired = 0;
  };

  template <bool kLinesInFlight>
  Moment execute(std::span<const Op> ops, const uint64_t* words, PipelineTimes times);
  PipelineTimes execute_eventful(const ExecutedPassage& executed, PipelineTimes times,
                                 ReplayChunk& chunk);
  void miss_fetch(const Incident& miss, PipelineTimes& times, ReplayChunk& chunk);
  void miss_data(const Incident& miss, const ScheduleEntry& progress, PipelineTimes& times,
                 ReplayChunk& chunk);
  void wait_for_stores(uint32_t instruction, PipelineTimes& times, ReplayChunk& chunk);
  Time gap_after(const ModelledPassage& passage);
  void stall(PipelineTimes& times, Moment until, Counter cause, uint32_t instruction,
             ReplayChunk& chunk);
  void block(PipelineTimes& times, Moment until, Counter cause, uint32_t instruction,
             ReplayChunk& chunk);
  uint32_t next_incident() const;

  const Parameters cpu_;

  PipelineTimes times_;
  uint64_t instructions_ = 0;
  uint64_t stalled_cycles_ = 0;
  std::array<const Incident*, 4> branch_ = {};
  const Incident* fetch_ = nullptr;
  const Incident* data_ = nullptr;

  Moment bus_free_ = 0;
  Moment last_arrival_ = 0;
  uint64_t misses_ = 0;
  uint64_t latest_fetch_miss_ = 0;
  uint64_t stores_ = 0;
  uint64_t store_misses_ = 0;
  uint64_t store_misses_done_ = 0;

  Recency near_targets_;
  Recency decoded_;
  Time decode_time_;
  Moment* ready_;  // When each register, and each cell of memory (kCellBits), has its value.
  Moment* retired_;
  Moment* arrivals_;
  StoreMiss* store_queue_;
  LineInFlight* lines_;
};

}  // namespace perfslice::model

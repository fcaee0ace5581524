#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "model/front_end.h"
#include "model/parameters.h"
#include "model/replay_chunk.h"
#include "model/schedule.h"
#include "model/wrong_path.h"

namespace perfslice::model {

// An interval model of an out-of-order core. Passages are dispatched as fast as the width and the
// units allow until something gets in the way: a bubble in fetch, or a chain of dependencies or a
// miss that fills the scheduler or the window. Nothing is simulated cycle by cycle.
class Pipeline {
 public:
  Pipeline(const Parameters& cpu, Space& space);

  // Fills in the base times of the chunk, and the stalls of its incidents.
  void run(ReplayChunk& chunk, FrontEnd& front_end);

 private:
  // The time of retirement is kept for each group of this many instructions.
  static constexpr size_t kGroup = 16;
  static constexpr size_t kGroups = 2 * kMostWindow / kGroup;
  static constexpr size_t kRecentLines = 256;
  static constexpr size_t kRecentStores = 256;

  struct LineInFlight {
    uint64_t number;
    Moment arrival;
  };
  struct StoreMiss {
    uint64_t blocks_at;  // The count of stores at which the queue behind this one is full.
    Moment arrival;
  };
  struct IssueQueue {
    Moment* free;  // For each slot.
    size_t slots;
    size_t next = 0;

    // Returns when an op that waits until `start` gets a slot.
    Moment enter(Moment dispatched, Moment start);
  };
  // The latest store to some 16 bytes.
  struct QueuedStore {
    uint64_t begin;
    uint64_t end;
    Moment executed;
    Moment retired;
  };

  void execute(std::span<const Op> ops, const uint64_t* words);
  void execute_early(std::span<const Op> ops, const uint64_t* words);
  Moment data_present(const Op& op, uint64_t address, Moment start) const;
  void execute_eventful(const ExecutedPassage& executed, const uint64_t* words);
  void miss_fetch(Incident& miss);
  void miss_data(Incident& miss, const ScheduleEntry& entry);
  Moment resolution(const ScheduleEntry& branch) const;
  void go_wrong_way(const ModelledPassage& passage, size_t at, uint64_t next_pc);
  void wait_for_stores();
  uint64_t stall(Moment until);
  uint64_t block(Moment until);
  void find_next_incident();

  const Parameters& cpu_;

  Moment dispatched_ = 0;
  Moment retired_ = 0;
  uint64_t instructions_ = 0;
  uint64_t stalled_cycles_ = 0;
  std::array<Incident*, ReplayChunk::kBubble> incidents_ = {};
  uint32_t next_incident_ = 0;

  Moment bus_free_ = 0;
  uint64_t misses_ = 0;
  uint64_t latest_fetch_miss_ = 0;
  uint64_t stores_ = 0;
  uint64_t store_misses_ = 0;
  uint64_t store_misses_done_ = 0;
  uint64_t stall_for_stores_ = 0;  // The next store that misses is charged with it.

  Moment* ready_;  // When each register, and each cell of memory, has its value.
  Moment* group_retired_;
  std::array<IssueQueue, 2> schedulers_;  // By Op::vector.
  Moment* arrivals_;
  StoreMiss* store_queue_;
  QueuedStore* recent_stores_;
  LineInFlight* lines_;
  WrongPath wrong_path_;
};

}  // namespace perfslice::model

#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "model/front_end.h"
#include "model/replay_chunk.h"
#include "model/space.h"

namespace perfslice::model {

// What the Pipeline found lately: the base time of each passage, and the stall of each kind of miss
// at each instruction. Adding those up is many times as fast as running it again.
class TimingMemo {
 public:
  explicit TimingMemo(Space& space);

  // For a chunk that the Pipeline has timed.
  void learn(const ReplayChunk& chunk);
  // Does what Pipeline::run() does.
  void recall(ReplayChunk& chunk, FrontEnd& front_end);

 private:
  static constexpr size_t kMissLists = ReplayChunk::kBubble;
  static constexpr size_t kMagnitudes = 16;
  static constexpr size_t kMissSites = 1024;

  // A time for each unit of size, with kFineBits more bits than a Time. A *weight* tells how much
  // size it is the mean of.
  using Rate = uint32_t;
  struct PassageRates {
    Rate base;
    Rate bubbles;
  };
  // By timing site. The last entry stands in for the sites that have no weight yet, and learns from
  // those that get their first.
  struct PassageTimings {
    std::array<PassageRates, kBranchSites + 1> rates;
    std::array<uint32_t, kBranchSites + 1> weights;
  };
  struct MissTiming {
    Rate stall;
    uint32_t weight;
  };
  // The misses of a list whose latencies are within a factor of two.
  struct MissTimings {
    std::array<MissTiming, kMissSites + 1> sites;  // With a last entry like that.
    // A site that seldom misses has an old rate, so all are scaled by how far off they have been.
    uint64_t recent_stalls;
    uint64_t recent_forecasts;
    Rate scale;

    Rate rate_at(uint16_t site) const {
      const MissTiming& own = sites[site % kMissSites];
      return own.weight != 0 ? own.stall : sites.back().stall;
    }
    void learn(const Incident& miss);
  };

  void learn_passages(const ReplayChunk& chunk);
  void recall_passages(ReplayChunk& chunk, FrontEnd& front_end);
  void recall_stalls(ReplayChunk& chunk);
  const PassageRates* rates_if_decoded(uint16_t site);

  PassageTimings* passages_;                      // From the op cache, and then from the decoders.
  std::array<MissTimings, kMagnitudes>* misses_;  // By list.
  // The times that have yet to be charged.
  std::array<uint64_t, ReplayChunk::kLists> owed_ = {};
};

}  // namespace perfslice::model

#pragma once

#include <cstddef>
#include <cstdint>

#include "model/caches.h"
#include "model/counter.h"
#include "model/parameters.h"
#include "model/prefetcher.h"
#include "model/replay_chunk.h"

namespace perfslice::model {

// The caches and TLBs of one thread, other than the FetchUnit's. Hits in the first level leave no
// incident, and do not reach the TLBs.
class MemorySystem {
 public:
  MemorySystem(const Parameters& cpu, SimulatedParts parts, Space& space);

  // The chunk has the misses of the instruction cache already, with their lines.
  void run(ReplayChunk& chunk);

 private:
  // A lookup in the last level, put off while the host prefetches that set, which is seldom in the
  // host's own caches.
  struct LlcLookup {
    Incident* miss;
    CounterSet if_missing;
    uint32_t lead;
  };

  // A miss in the first level, put off in the same way for its AccessSite and its set in L2.
  struct PlainMiss {
    const ExecutedPassage* executed;
    size_t word;
  };

  void finish_fetches_up_to(uint32_t instruction);

  void access_plain(ReplayChunk& chunk, size_t word, size_t end);
  void miss_plain(ReplayChunk& chunk, size_t word, uint64_t now);
  void finish_plain_misses(ReplayChunk& chunk);
  bool hits(uint64_t address);
  void access_irregular(ReplayChunk& chunk, const ExecutedPassage& executed);
  void access_one(ReplayChunk& chunk, uint64_t address, AccessSite site, uint32_t instruction);
  void access_range(ReplayChunk& chunk, const uint64_t* words, AccessSite site,
                    uint32_t instruction);
  void access_lanes(ReplayChunk& chunk, const uint64_t* words, AccessSite site,
                    uint32_t instruction);
  void miss_data(Incident& miss, uint64_t address, AccessSite site);

  void translate(const Tlb& tlb, Counter walks, Incident& miss) const;
  void find_line(LlcLookup lookup, CounterSet if_beyond_l2);
  void finish_lookups();
  void add_cost(const LlcLookup& lookup, Cost cost) const;

  const Parameters& cpu_;
  SimulatedParts parts_;
  InnerCache l1d_;
  OuterCache l2_;
  OuterCache llc_;
  size_t own_ways_;
  Tlb itlb_;
  Tlb dtlb_;
  Prefetcher prefetcher_;

  uint64_t data_time_ = 0;
  PlainMiss* plain_misses_;
  size_t plain_miss_count_ = 0;
  LlcLookup* lookups_;
  size_t lookup_count_ = 0;
  Incident* next_fetch_miss_ = nullptr;  // The first that the outer caches have not seen.
};

}  // namespace perfslice::model

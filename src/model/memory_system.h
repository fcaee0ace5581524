#pragma once

#include <cstddef>
#include <cstdint>

#include "model/caches.h"
#include "model/counter.h"
#include "model/parameters.h"
#include "model/prefetcher.h"
#include "model/slice.h"

namespace perfslice::model {

// The caches and TLBs of one thread. Hits in the first level leave no incident, and do not reach
// the TLBs.
class MemorySystem {
 public:
  MemorySystem(const Parameters& cpu, Parts parts, Space& space);

  void run(Slice& slice);

 private:
  void fetch(Slice& slice);
  void miss_fetch(Slice& slice, const Place& place, uint64_t line, uint64_t now);
  void finish_fetches_up_to(uint32_t instruction);

  void access_plain(Slice& slice, size_t word, size_t end);
  void miss_plain(Slice& slice, size_t word);
  void access_irregular(Slice& slice, const Place& place);
  void access_one(Slice& slice, uint64_t address, AccessSite site, uint32_t instruction);
  void access_range(Slice& slice, const uint64_t* words, AccessSite site, uint32_t instruction);
  void access_lanes(Slice& slice, const uint64_t* words, AccessSite site, uint32_t instruction);
  Incident miss_data(uint64_t address, AccessSite site, uint32_t instruction);

  void translate(const Tlb& tlb, Counter walks, Incident& miss) const;
  Cost find_line(Incident& miss, CounterSet llc_access, CounterSet llc_miss) const;

  const Parameters& cpu_;
  Parts parts_;
  InnerCache l1i_;
  InnerCache l1d_;
  OuterCache l2_;
  OuterCache llc_;
  Tlb itlb_;
  Tlb dtlb_;
  Prefetcher prefetcher_;

  uint64_t fetch_time_ = 0;
  uint64_t data_time_ = 0;
  const Place* place_ = nullptr;         // Of the latest miss of data.
  Incident* next_fetch_miss_ = nullptr;  // The outer caches have not seen it yet.
};

}  // namespace perfslice::model

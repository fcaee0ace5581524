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
  // A line on its way to the last level. Its set is fetched meanwhile: that is a miss of our own.
  struct Request {
    Incident* miss;
    CounterSet if_missing;
    uint32_t lead;
  };

  void fetch(Slice& slice);
  void fetch_lines(Slice& slice, const Place& place, uint64_t now);
  void finish_fetches_up_to(uint32_t instruction);

  void access_plain(Slice& slice, size_t word, size_t end);
  void miss_plain(Slice& slice, size_t word, uint64_t now);
  bool hits(uint64_t address);
  void access_irregular(Slice& slice, const Place& place);
  void access_one(Slice& slice, uint64_t address, AccessSite site, uint32_t instruction);
  void access_range(Slice& slice, const uint64_t* words, AccessSite site, uint32_t instruction);
  void access_lanes(Slice& slice, const uint64_t* words, AccessSite site, uint32_t instruction);
  void miss_data(Incident& miss, uint64_t address, AccessSite site);

  void translate(const Tlb& tlb, Counter walks, Incident& miss) const;
  void find_line(Request request, CounterSet if_beyond_l2);
  void finish_requests();
  void add_cost(const Request& request, Cost cost) const;

  const Parameters& cpu_;
  Parts parts_;
  InnerCache l1i_;
  InnerCache l1d_;
  OuterCache l2_;
  OuterCache llc_;
  size_t own_ways_;
  Tlb itlb_;
  Tlb dtlb_;
  Prefetcher prefetcher_;

  uint64_t fetch_time_ = 0;
  uint64_t data_time_ = 0;
  Request* requests_;
  size_t request_count_ = 0;
  Incident* next_fetch_miss_ = nullptr;  // The outer caches have not seen it yet.
};

}  // namespace perfslice::model

#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "analysis/metrics/distribution.h"
#include "analysis/regions/open_regions.h"
#include "analysis/rows/query.h"
#include "analysis/rows/totals.h"
#include "core/snapshot.h"

namespace perfslice {

// Counts the marks of each name, and sums the events in the regions of each name, workers included.
// If the query has a range, only marks and regions wholly within it count.
class RegionTotals {
 public:
  static constexpr size_t kMostNames = 1000;
  static constexpr const char* kOtherNames = "[other names]";

  // `key` is the recorded column by which one region is slower than another.
  RegionTotals(const Query& query, size_t key) : query_(query), key_(key) {}

  void marked(const Thread& thread, const Mark& mark);
  // Ends the thread's open regions too.
  void thread_ended(const Thread& thread, uint64_t position, std::span<const uint64_t> counts);

  // In order of each name's first appearance, with the columns in `order`.
  std::vector<RegionTotal> finish(const std::vector<size_t>& order);
  uint64_t too_deep() const { return too_deep_; }  // Regions left out for their depth.

 private:
  // Of each name. Beyond it, percentiles come from a histogram.
  static constexpr size_t kExactRegions = 1 << 16;

  struct Open {
    std::optional<size_t> total;  // Into `totals_`; nullopt if it began out of range.
    // The counts at its start, plus what nested regions of the same name have already added.
    std::vector<uint64_t> counts;
    uint64_t position = 0;
    uint64_t key_count = 0;
  };

  struct Nest {
    int32_t pid = 0;
    int32_t tid = 0;
    OpenRegions<Open> own;
    std::map<std::string, Open> joined;  // The regions in which it is a worker.
  };

  size_t index_of(const Mark& mark);
  bool in_range(const Mark& mark) const;
  Open open(const Mark& mark);
  void close(Nest& nest, const Mark& end);
  void close_all(Nest& nest, const Mark& end);
  // Adds the region's counts to its total, and returns them.
  std::vector<uint64_t> add(const Open& region, const Mark& end);

  const Query& query_;
  const size_t key_;
  std::vector<RegionTotal> totals_;
  std::map<size_t, Distribution> distributions_;
  std::map<std::pair<Mark::Kind, std::string>, size_t> indices_;
  std::map<ThreadKey, Nest> threads_;
  uint64_t too_deep_ = 0;
};

}  // namespace perfslice

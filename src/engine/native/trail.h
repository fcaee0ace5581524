#pragma once

#include <cstddef>
#include <cstdint>
#include <unordered_map>
#include <vector>

#include "wire/landmarks.h"

namespace perfslice {

// The landmarks that one thread passed in one run, system calls among them. The terms are those of
// wire/landmarks.h.
template <typename Place>
struct Trail {
  struct Step {
    uint32_t site;
    uint32_t flags;
    uint64_t ordinal;
    uint64_t outcome;   // Of a system call; 0 if there is nothing to compare.
    size_t counts_end;  // For a checkpoint: so many of `counts` came before it.
    Place place;

    bool is_call() const { return (site & wire::kSystemCallSite) != 0; }
    bool is_checkpoint() const { return (flags & wire::kCheckpoint) != 0; }
  };

  std::vector<Step> steps;
  std::vector<wire::HitCount> counts;
  std::unordered_map<uint32_t, uint64_t> totals;  // Hits by site.
  Place end = {};
};

// In the trails that are compared, a site's number tells its life and its index in the plan.
constexpr uint32_t planned_site(size_t life, uint32_t index) {
  return static_cast<uint32_t>(life * wire::kMostPlannedSites + index) & ~wire::kSystemCallSite;
}

// The chosen landmarks of a thread, in order of progress.
using Route = Trail<wire::Moment>;

// All that a thread offered in the finding pass. Its sites are numbered by their index in `sites`.
struct FoundThread : Trail<wire::Moment> {
  struct FoundSite {
    wire::Site site;
    uint32_t life;
    bool hot = false;
  };

  std::vector<uint64_t> lineages;  // Of its lives.
  std::vector<FoundSite> sites;
  std::vector<wire::Site> copies;  // See wire::Packet::kCopiedSite.
};

struct TimedThread : Trail<wire::Readings> {
  uint64_t lineage = 0;  // Of its first life.
};

}  // namespace perfslice

#pragma once

#include <algorithm>
#include <cstdint>

#include "model/parameters.h"
#include "model/passage.h"
#include "model/space.h"

namespace perfslice::model {

// The op cache and the first level of the target buffer, which set how fast passages can follow
// one another. Both are cheap FIFO caches: a passage stays in until their capacity has come in
// after it.
class FrontEnd {
 public:
  struct Supply {
    bool decodes;  // The passage was not in the op cache.
    bool far;      // Its branch was not in the first level.
  };

  FrontEnd(const Parameters& cpu, Space& space)
      : capacity_{cpu.op_cache, cpu.near_target_entries},
        leaves_at_(space.table<Ages>(kBranchSites)) {}

  [[gnu::always_inline]] Supply fetch(uint16_t timing_site, uint32_t instructions) {
    Ages& leaves = leaves_at_[timing_site];
    Supply supply = {};
    if (now_.instructions >= leaves.instructions) [[unlikely]] {
      supply.decodes = true;
      leaves.instructions = (now_.instructions += instructions) + capacity_.instructions;
    }
    if (now_.branches >= leaves.branches) [[unlikely]] {
      supply.far = true;
      leaves.branches = ++now_.branches + capacity_.branches;
    }
    return supply;
  }

  // Call it now and then, so that the ages cannot wrap around.
  void start_again_if_old() {
    constexpr uint32_t kOldest = 1U << 31;
    if (std::max(now_.instructions, now_.branches) <= kOldest) return;
    now_ = {};
    std::fill_n(leaves_at_, kBranchSites, now_);
  }

  // The least time that it takes to get to the next passage.
  static Time gap_after(const ModelledPassage& passage, Supply supply, const Parameters& cpu) {
    const Time decoding = supply.decodes ? passage.instructions * kCycle / cpu.decode_width : 0;
    if (passage.taken() == Transfer::kNone) return decoding;
    // The decoders' last cycle before a taken branch is half empty, on average.
    return std::max({supply.far ? cpu.far_taken : cpu.near_taken, decoding + kCycle / 2,
                     calls_or_returns(passage.taken()) * cpu.call_taken,
                     is_indirect(passage.taken()) * cpu.indirect_taken});
  }

 private:
  struct Ages {
    uint32_t instructions;
    uint32_t branches;
  };

  Ages capacity_;
  Ages now_ = {};  // All that has come in.
  Ages* leaves_at_;
};

}  // namespace perfslice::model

#pragma once

#include <cstdint>

#include "core/random.h"

namespace perfslice {

// The clock counts at which a thread's rows end. Each row's width is drawn uniformly from period -
// jitter to period + jitter, and depends only on the seed and the row's number. The offsets
// accumulate, so boundaries drift over the whole period and no loop stays in step with them.
class Boundaries {
 public:
  constexpr Boundaries() = default;
  // `jitter` is less than `period`.
  constexpr Boundaries(uint64_t period, uint64_t jitter, uint64_t seed)
      : period_(period), jitter_(jitter), seed_(next_random(seed)), next_(width()) {}

  // The end and the width of the current row.
  constexpr uint64_t next() const { return next_; }
  constexpr uint64_t width() const {
    if (jitter_ == 0) return period_;
    const __uint128_t draw = scrambled(seed_ + (row_ + 1) * kSplitMixStep);
    return period_ - jitter_ + static_cast<uint64_t>(draw * (2 * jitter_ + 1) >> 64);
  }

  constexpr void advance() {
    ++row_;
    next_ += width();
  }
  constexpr void retreat() {
    next_ -= width();
    --row_;
  }
  // Moves on to the first boundary beyond `position`.
  constexpr void advance_past(uint64_t position) {
    if (next_ <= position) advance();
    if (next_ <= position && jitter_ == 0) {
      row_ = position / period_;
      next_ = (row_ + 1) * period_;
    }
    while (next_ <= position) advance();
  }

 private:
  uint64_t period_ = 0;
  uint64_t jitter_ = 0;
  uint64_t seed_ = 0;
  uint64_t row_ = 0;
  uint64_t next_ = 0;
};

}  // namespace perfslice

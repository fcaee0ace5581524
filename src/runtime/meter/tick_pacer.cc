#include "runtime/meter/tick_pacer.h"

#include <algorithm>

namespace perfslice::runtime {
namespace {

// The overshoot to aim for, in ticks, when the period is long enough to tolerate more.
constexpr uint64_t kMostSkid = 2000;
// An exit to the runtime disturbs the program for some hundred cycles. So a shorter row cannot be
// cut to within 5%, and each further step towards its end only inflates it.
constexpr uint64_t kShortestCarefulRow = 3000;
constexpr uint64_t kShortestStep = 100;
// With more ticks than this to go, the budget is at its limit anyway.
constexpr uint64_t kFarEnough = 1 << 28;

}  // namespace

uint64_t TickPacer::budget(uint64_t ticks, uint64_t instructions, uint64_t elapsed) {
  latest_.add(instructions, elapsed, 1);
  usual_.add(instructions, elapsed, 4);

  const uint64_t remaining = std::min(deadline() - ticks, kFarEnough);
  if (boundaries_.width() < kShortestCarefulRow)
    return latest_.instructions_in(remaining + boundaries_.width() / 8) + 1;
  const uint64_t aim = std::max(remaining * boldness_ / kWhole, kShortestStep);
  const Speed& slower = latest_.slower_than(usual_) ? latest_ : usual_;
  return slower.instructions_in(aim) + 1;
}

bool TickPacer::end_row(uint64_t ticks) {
  // A row should be within 5% of the period. Nothing can be learnt from a page fault or an
  // interrupt, which overshoots by far more.
  const uint64_t period = boundaries_.width();
  const uint64_t tolerance = period / 21;
  const uint64_t overshoot = ticks - deadline();
  if (overshoot <= std::min(tolerance, kMostSkid)) {
    boldness_ = std::min(boldness_ + 8, kWhole * 3 / 4);
  } else if (overshoot < period / 2) {
    boldness_ = std::max(boldness_ - boldness_ / 8, kWhole / 6);
  }

  boundaries_.advance();
  const bool late = ticks >= boundaries_.next();
  boundaries_.advance_past(ticks);
  // A cache miss or a page fault overshoots. Taking all of that back at once would make the next
  // row as much too narrow, so it is taken back over several rows, unless those might then be late.
  const uint64_t skid = ticks - (boundaries_.next() - boundaries_.width());
  carried_ = skid > tolerance && skid < period - 2 * tolerance && period >= kShortestCarefulRow
                 ? skid - tolerance
                 : 0;
  return late;
}

}  // namespace perfslice::runtime

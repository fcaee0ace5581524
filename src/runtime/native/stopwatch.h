#pragma once

#include <cstdint>
#include <span>

#include "runtime/meter/row_writer.h"
#include "runtime/meter/tick_clock.h"
#include "runtime/native/hardware_counters.h"
#include "runtime/translator/context.h"
#include "wire/landmarks.h"

namespace perfslice::runtime {

// Times one thread in the native pass, and tells the tool the readings at its landmarks. It takes
// the Meter's place, and the memory that the Meter would need.
class Stopwatch {
 public:
  // Without a channel it times nothing.
  void start(Context& context, wire::Channel* channel, uint64_t lineage);

  // As ExitCost::needs_trial(), which it includes.
  bool needs_trial(uint64_t exited_at);

  // Each gap from resume() to pause() is timed, less its `overhead` in ticks. The `flags` are
  // HitFlags.
  void resume();
  void pause(uint64_t now, uint32_t flags, uint64_t overhead);

  // The rest need it to be paused.

  // For a hit whose stub was interrupted before it could count it.
  void count_hit(uint32_t site) { --countdowns_[site]; }
  // After a hit, which may be a landmark.
  void note_hit(uint32_t site);
  // `site` is a system call's, or kNoSite.
  void note_checkpoint(uint32_t site);
  // As in LandmarkFinder.
  void note_outcome(uint64_t hash) { outcome_ = hash; }

 private:
  struct Cursor {
    uint64_t due;  // The ordinal at which the countdown is 0.
    uint64_t sent_hits;
    const wire::NativePlan::Due* next;
    const wire::NativePlan::Due* end;
  };

  void open_counters(uint64_t pages);
  void arm(uint32_t site);
  void send_counts();
  void send_hit(uint32_t site, uint32_t flags, uint64_t ordinal);

  bool active_ = false;
  RowWriter writer_;
  TickClock clock_;
  HardwareCounters<Rdpmc> counters_;
  std::span<const wire::NativePlan::Watch> watches_;
  int64_t* countdowns_ = nullptr;  // These two are by site.
  Cursor* cursors_ = nullptr;
  uint32_t trials_ = 0;
  uint32_t flags_ = 0;
  uint64_t outcome_ = 0;
};

}  // namespace perfslice::runtime

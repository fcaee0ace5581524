#include "engine/step/stepped_alarms.h"

#include <algorithm>
#include <utility>

#include "os/tracee.h"

namespace perfslice {

std::optional<size_t> SteppedAlarms::free_place() const {
  for (size_t place = 0; place < kOfJob; ++place) {
    if (places_[place].remaining == 0) return place;
  }
  return std::nullopt;
}

void SteppedAlarms::program_replaced() {
  std::fill_n(places_.begin(), kOfJob, Place{});
  places_[kOfJob].handler = uncounted_handler_ = {};
}

void SteppedAlarms::count(const Thread& thread, const SteppedInstruction& instruction) {
  for (Place& place : places_) {
    const Setting& setting = place.setting;
    if (place.remaining == 0 || !instruction.counts_as(setting.event)) continue;
    if (--place.remaining != 0) continue;
    if (setting.repeats) place.remaining = setting.period;
    if (place.handler.inside()) continue;
    place.raised = true;
    tracee::send_signal(thread.pid, thread.tid, setting.signal, setting.value);
  }
}

void SteppedAlarms::observe(const SteppedInstruction& instruction) {
  for (Place& place : places_) place.handler.observe(instruction.stack, instruction.is_sigreturn);
  uncounted_handler_.observe(instruction.stack, instruction.is_sigreturn);
}

void SteppedAlarms::handler_entered(int signal, uint64_t stack) {
  for (Place& place : places_) {
    if (place.setting.signal != signal || !std::exchange(place.raised, false)) continue;
    (place.setting.uncounted ? uncounted_handler_ : place.handler).enter(stack);
  }
}

}  // namespace perfslice

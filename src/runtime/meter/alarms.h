#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "runtime/translator/counting_plan.h"
#include "wire/events.h"
#include "wire/host_call.h"

namespace perfslice::runtime {

// An action that must happen when a thread's count of an event reaches `due`.
struct CountAlarm {
  uint64_t due = 0;
  uint64_t period = 0;  // 0 if it does not repeat.
  wire::Event event = wire::kInstructions;
  bool armed = false;
  bool uncounted = false;  // See wire::kAlarmUncounted.
  int signal = 0;
  uint64_t value = 0;
  uint64_t handler_frame = 0;  // The signal frame of its handler, while that runs.

  // The count of an event that is not a column may start at any value, and may wrap.
  int64_t remaining(const wire::Counts& counts) const {
    return static_cast<int64_t>(due - counts[event]);
  }
  // Moves `due` past the count, and returns how many times the alarm has come due.
  uint64_t advance(const wire::Counts& counts);
};

// A thread's alarms. Translated code overshoots its budgets, so it is stopped well short of an
// alarm, and single-stepped from there.
class AlarmSet {
 public:
  static constexpr size_t kLimit = 0;
  static constexpr size_t kCommand = 1;
  static constexpr size_t kFirstHosted = 2;

  bool ever_set() const { return ever_set_; }
  std::span<CountAlarm> all() { return alarms_; }
  void set(size_t index, const CountAlarm& alarm);

  // How far translated code may run without passing an alarm.
  struct Room {
    uint64_t instructions = ~uint64_t{0};
    uint64_t clock_in_memory = ~uint64_t{0};
  };
  // If there is no room, stepping() holds until stop_stepping().
  Room room(const wire::Counts& counts, const CountingPlan& plan);
  bool stepping() const { return stepping_; }
  void stop_stepping() { stepping_ = false; }

 private:
  std::array<CountAlarm, kFirstHosted + wire::kHostAlarms> alarms_ = {};
  bool ever_set_ = false;
  bool stepping_ = false;
};

}  // namespace perfslice::runtime

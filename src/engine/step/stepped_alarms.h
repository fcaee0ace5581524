#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "core/snapshot.h"
#include "engine/step/instruction.h"
#include "os/handler_watch.h"
#include "wire/host_call.h"

namespace perfslice {

// The signals that one stepped thread is to get: the job's, and those that it asks the library for.
class SteppedAlarms {
 public:
  static constexpr size_t kOfJob = wire::kHostAlarms;  // The library's places come first.

  struct Setting {
    CountedEvent event = CountedEvent::kInstructions;
    uint64_t period = 0;
    int signal = 0;
    bool repeats = false;
    bool uncounted = false;  // Its handler is the library's.
    uint64_t value = 0;      // The signal's si_value.
  };

  std::optional<size_t> free_place() const;
  void set(size_t place, const Setting& setting) { places_[place] = {setting, setting.period}; }
  void cancel(size_t place) { places_[place].remaining = 0; }
  // Only the job's outlasts an exec.
  void program_replaced();

  // For each instruction that is counted. Raises the signals that it makes due.
  void count(const Thread& thread, const SteppedInstruction& instruction);
  // For each instruction, after that.
  void observe(const SteppedInstruction& instruction);
  void handler_entered(int signal, uint64_t stack);

  bool in_uncounted_handler() const { return uncounted_handler_.inside(); }

 private:
  struct Place {
    Setting setting;
    uint64_t remaining = 0;  // 0 if it is not set.
    bool raised = false;     // And not yet delivered.
    HandlerWatch handler;
  };

  std::array<Place, kOfJob + 1> places_;
  HandlerWatch uncounted_handler_;
};

}  // namespace perfslice

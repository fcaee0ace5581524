#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "core/code.h"
#include "core/snapshot.h"

namespace perfslice {

// A counter's value when a sample was taken.
struct CounterReading {
  uint32_t event = 0;
  uint64_t id = 0;
  uint64_t value = 0;
  CounterTime time;  // 0 unless the file has both.
};

// A parsed perf.data record, which is queued so that items can be played in time order.
struct Item {
  enum class Kind : uint8_t {
    kSample,  // `value` is its period, unless `detail` holds readings.
    kGap,     // Samples are missing until the time `value`, for the reason `note`.
    kName,    // The thread's new name is in `detail`.
    kFork,    // `value` is the parent's tid, and `address` its pid.
    kExit,
    kMapping,  // A new mapping of the process is in `detail`.
  };
  static constexpr uint32_t kAnyEvent = UINT32_MAX;
  using Detail = std::variant<std::vector<CounterReading>, std::string, CodeMapping>;

  Kind kind = Kind::kSample;
  uint8_t note = 0;    // A single flag of Notes.
  uint32_t event = 0;  // May be kAnyEvent for a gap.
  int32_t pid = -1;
  int32_t tid = -1;
  uint64_t time = 0;
  uint64_t value = 0;
  uint64_t address = 0;
  std::unique_ptr<Detail> detail;
  std::unique_ptr<std::vector<uint64_t>> chain;  // As in Sink::stack_sampled().
};

}  // namespace perfslice

#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <variant>

#include "core/callee.h"
#include "core/perf_encoding.h"

namespace perfslice {

// Where a number comes from, strongest first.
enum class Origin : uint8_t {
  kMeasured,   // By the kernel.
  kCounted,    // Exactly, instruction by instruction.
  kPerturbed,  // Really measured, but inflated by the cost of counting.
  kModelled,
};

// What the engines that see every instruction can count.
enum class CountedEvent : uint8_t {
  kInstructions,
  kBranches,
  kConditionalBranches,
  kTakenBranches,
  kCalls,
  kReturns,
  kLoads,
  kStores,
  kSyscalls,
  kTscCycles,
};
inline constexpr size_t kCountedEvents = static_cast<size_t>(CountedEvent::kTscCycles) + 1;

// A counter of the simulated CPU.
struct ModelledEvent {
  uint8_t counter = 0;

  bool operator==(const ModelledEvent&) const = default;
};

using Encoding = std::variant<CountedEvent, PerfEncoding, ModelledEvent, Callee>;

enum class Unit : uint8_t { kEvents, kNanoseconds };

// What the note `estimated` on a row says of one of its columns.
enum class Estimation : uint8_t {
  kScaled,       // It was worked out from a part that was seen, and so is any sum of it.
  kApportioned,  // A known count was shared out between rows, so their sum is not estimated.
  kNever,        // Nothing: the note is about other columns.
};

struct Column {
  std::string name;  // As printed, with its origin and scope: "tsc/cycles/", "instructions:u".
  Origin origin = Origin::kMeasured;
  Encoding encoding;
  std::string event;  // The canonical name alone, which ratios look for: "cycles".
  Unit unit = Unit::kEvents;
  Estimation estimation = Estimation::kScaled;
};

}  // namespace perfslice

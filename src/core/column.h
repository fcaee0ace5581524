#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <variant>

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

// The fields of perf_event_attr that select an event.
struct PerfEncoding {
  uint32_t type = 0;
  uint64_t config = 0;
  bool exclude_user = false;
  bool exclude_kernel = false;
  bool exclude_hypervisor = false;

  bool operator==(const PerfEncoding&) const = default;
};

using Encoding = std::variant<CountedEvent, PerfEncoding>;

enum class Unit : uint8_t { kEvents, kNanoseconds };

struct Column {
  std::string name;  // As printed, with its origin and scope: "tsc/cycles/", "instructions:u".
  Origin origin = Origin::kMeasured;
  Encoding encoding;
  std::string event;  // The canonical name alone, which ratios look for: "cycles".
  Unit unit = Unit::kEvents;
};

}  // namespace perfslice

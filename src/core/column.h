#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/code.h"

namespace perfslice {

// The fields of perf_event_attr that select an event.
struct PerfEncoding {
  static constexpr uint8_t kMostPrecise = 4;  // The highest level that the CPU accepts.

  uint32_t type = 0;
  uint64_t config = 0;
  bool exclude_user = false;
  bool exclude_kernel = false;
  bool exclude_hypervisor = false;
  bool exclude_idle = false;
  bool exclude_host = false;
  bool exclude_guest = false;
  bool pinned = false;
  bool exclusive = false;
  uint8_t precision = 0;
  uint64_t config1 = 0;  // Or a breakpoint's address.
  uint64_t config2 = 0;  // Or its length.
  uint32_t breakpoint_type = 0;

  bool operator==(const PerfEncoding&) const = default;
};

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
  bool counts_samples = false;  // It counts the samples from which another column is estimated.

  // Whether it is the kernel's count under the translator, such as translated/task-clock/.
  bool is_translated() const {
    return origin == Origin::kPerturbed && std::holds_alternative<PerfEncoding>(encoding);
  }
};

// The columns that `name` may mean, in any case: the one that is called so, or else all that count
// this event, so that "cycles" finds "tsc/cycles/" and "cycles:u".
std::vector<size_t> columns_named(const std::vector<Column>& columns, std::string_view name);

// For a column that is estimated from samples: the name and the place of the one that counts them.
inline std::string samples_name(const Column& column) { return "samples:" + column.name; }
std::optional<size_t> samples_of(const std::vector<Column>& columns, size_t index);

// "a, b, c", without the columns of samples.
std::string column_names(const std::vector<Column>& columns);

// Whether the hardware counts this canonical event alike each time the same code runs. Only such an
// event can be stepped to, or have a known overcount taken off.
inline bool is_repeatable(std::string_view event) {
  return event == "instructions" || event == "branches";
}

// An event that a program under the translator may ask for, through the library.
struct HostedEvent {
  std::string typed;  // In lower case.
  Column column;
};

}  // namespace perfslice

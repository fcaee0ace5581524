// A column of counts: its event's encoding, its origin and its printed name.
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
  static constexpr uint8_t kMostPrecise = 4;  // :P, the highest precise_ip that the CPU accepts.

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
  uint64_t config1 = 0;  // For a breakpoint, bp_addr.
  uint64_t config2 = 0;  // For a breakpoint, bp_len.
  uint32_t breakpoint_type = 0;

  bool operator==(const PerfEncoding&) const = default;
};

// Where a number comes from, strongest first.
enum class Origin : uint8_t {
  kMeasured,   // By the kernel, or in a native pass.
  kCounted,    // Exactly, instruction by instruction.
  kPerturbed,  // Really measured, but inflated by the cost of counting.
  kModelled,
};

// The events that the translate and step engines count themselves. All but the last two are exact.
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
  kTscCycles,  // The core's cycles, from the time-stamp counter and the core's measured rate.
  kTscTicks,
};
inline constexpr size_t kCountedEvents = static_cast<size_t>(CountedEvent::kTscTicks) + 1;

inline bool is_timed(std::optional<CountedEvent> event) {
  return event == CountedEvent::kTscCycles || event == CountedEvent::kTscTicks;
}

// A counter of the simulated CPU.
struct ModelledEvent {
  uint8_t counter = 0;

  bool operator==(const ModelledEvent&) const = default;
};

// What the native pass of --passes reads at its landmarks.
struct NativeEvent {
  // The least and the most are sums of each stretch's extremes over several native passes.
  enum class Kind : uint8_t { kCycles, kTicks, kOther, kLeastCycles, kMostCycles };

  Kind kind = Kind::kCycles;
  std::optional<PerfEncoding> counter;  // If not set, it comes from the time-stamp counter.

  bool operator==(const NativeEvent&) const = default;
};

using Encoding = std::variant<CountedEvent, PerfEncoding, ModelledEvent, Callee, NativeEvent>;

enum class Unit : uint8_t { kEvents, kNanoseconds };

// What a row's `estimated` note means for one column.
enum class Estimation : uint8_t {
  kScaled,       // Scaled up from a measured part, so sums of rows are estimates too.
  kApportioned,  // A known count was divided among rows, so the sum of the rows is exact.
  kNever,        // Not estimated: the note is about other columns.
};

struct Column {
  std::string name;  // As printed, with its origin and scope: "tsc/cycles/", "instructions:u".
  Origin origin = Origin::kMeasured;
  Encoding encoding;
  std::string event;  // The bare canonical name, by which ratios find it: "cycles".
  Unit unit = Unit::kEvents;
  Estimation estimation = Estimation::kScaled;
  bool counts_samples = false;  // It counts the samples behind another column's estimate.

  // Whether it counts at a fixed rate, whatever the core's. Such counts cannot be compared with
  // cycles.
  bool counts_ticks() const {
    return event == "ref-cycles" || encoding == Encoding(CountedEvent::kTscTicks);
  }
  bool is_native() const { return std::holds_alternative<NativeEvent>(encoding); }
  // Whether it is native/cycles-min/ or native/cycles-max/.
  bool is_spread() const {
    const auto* native = std::get_if<NativeEvent>(&encoding);
    return native != nullptr && native->kind >= NativeEvent::Kind::kLeastCycles;
  }
  // Whether it is the kernel's count under the translator, such as translated/task-clock/.
  bool is_translated() const {
    return origin == Origin::kPerturbed && std::holds_alternative<PerfEncoding>(encoding);
  }
};

// The indices of the columns that `name` may mean, ignoring case: the column with exactly that
// name, or else all that count that event, so that "cycles" finds "tsc/cycles/" and "cycles:u".
std::vector<size_t> columns_named(const std::vector<Column>& columns, std::string_view name);

// A column that is estimated from samples has a companion that counts those samples. These return
// the companion's name and index.
inline std::string samples_name(const Column& column) { return "samples:" + column.name; }
std::optional<size_t> samples_of(const std::vector<Column>& columns, size_t index);

// "a, b, c", leaving out the columns that count samples.
std::string column_names(const std::vector<Column>& columns);

// Whether the hardware gives the same count of this canonical event each time the same code runs.
// Only such an event can be reached by single-stepping, or have a known overcount subtracted.
inline bool is_repeatable(std::string_view event) {
  return event == "instructions" || event == "branches";
}

// An event that a translated program may open through libperfslice.
struct HostedEvent {
  std::string typed;  // The name that the program passes, in lower case.
  Column column;
};

}  // namespace perfslice

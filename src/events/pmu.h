#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "events/event.h"

namespace perfslice {

// Where the value of a term goes in perf_event_attr.
struct Field {
  std::string name;
  std::string place;  // As sysfs writes it: "config:0-7,32-35".
  uint64_t PerfEncoding::*word = nullptr;
  uint64_t mask = 0;

  uint64_t value_in(const PerfEncoding& encoding) const;
  // False if the value has too many bits.
  bool store(uint64_t value, PerfEncoding& encoding) const;
};

// A source of events, as sysfs describes it.
struct Pmu {
  std::string name;
  uint32_t type = 0;
  Family family = Family::kOtherPmu;
  std::vector<int32_t> cpus;  // Empty if sysfs lists none.
  std::string folder;         // Its sysfs folder; empty for a built-in PMU.

  std::vector<Field> fields() const;  // In the order of their bits.
  std::vector<std::string> event_names() const;
  // The terms that one of event_names() stands for, such as "event=0xc0".
  std::optional<std::string> terms_of(const std::string& event_name) const;

  std::optional<Vendor> vendor;  // Set only for a built-in PMU.
};

// The PMUs in sysfs, sorted by name. On x86 there is always a core PMU: if the kernel has none, a
// built-in one is appended, so that its events can be explained, and refused for the right reason.
std::vector<Pmu> find_pmus(const Machine& machine);

// The pieces between commas, trimmed.
std::vector<std::string> split_terms(std::string_view text);

// Decimal, or hexadecimal after 0x.
std::optional<uint64_t> parse_integer(std::string_view text);
// Parses rNNNN.
std::optional<uint64_t> parse_raw_code(std::string_view text);

// The event `PMU/TERMS/`. Throws Error.
Event pmu_event(const Pmu& pmu, const std::vector<std::string>& terms);

}  // namespace perfslice

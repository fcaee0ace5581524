#include "store/perf_data/attribute.h"

#include <fmt/core.h>
#include <linux/perf_event.h>

#include <algorithm>
#include <array>

namespace perfslice {
namespace {

// Positions among perf_event_attr's bit fields.
enum Flag : uint8_t {
  kInherit = 1,
  kExcludeUser = 4,
  kExcludeKernel = 5,
  kExcludeHypervisor = 6,
  kFrequency = 10,
  kPreciseLow = 15,
  kPreciseHigh = 16,
  kSampleIdAll = 18,
  kExcludeHost = 19,
  kExcludeGuest = 20,
};

bool has(uint64_t flags, Flag flag) { return (flags >> flag & 1) != 0; }

// A big-endian compiler fills bit fields from the top, each with its own bits in order.
uint64_t little_endian_flags(uint64_t flags) {
  uint64_t result = 0;
  for (int bit = 0; bit < 64; ++bit) {
    const int place =
        bit == kPreciseLow || bit == kPreciseHigh ? kPreciseLow + kPreciseHigh - bit : bit;
    result |= (flags >> (63 - bit) & 1) << place;
  }
  return result;
}

std::string cache_event(uint64_t config) {
  constexpr std::array kCaches = {"L1-dcache", "L1-icache", "LLC", "dTLB",
                                  "iTLB",      "branch",    "node"};
  constexpr std::array kAccesses = {"loads", "stores", "prefetches"};
  constexpr std::array kMisses = {"load-misses", "store-misses", "prefetch-misses"};
  const size_t cache = config & 0xff;
  const size_t operation = config >> 8 & 0xff;
  if (cache >= kCaches.size() || operation >= kAccesses.size()) return "";
  return fmt::format("{}-{}", kCaches[cache],
                     (config >> 16 & 0xff) == 0 ? kAccesses[operation] : kMisses[operation]);
}

// The name of a generic event, such as "cycles"; empty for any other event.
std::string generic_event(uint32_t type, uint64_t config) {
  constexpr std::array kHardware = {"cycles",
                                    "instructions",
                                    "cache-references",
                                    "cache-misses",
                                    "branches",
                                    "branch-misses",
                                    "bus-cycles",
                                    "stalled-cycles-frontend",
                                    "stalled-cycles-backend",
                                    "ref-cycles"};
  constexpr std::array kSoftware = {
      "cpu-clock",    "task-clock",   "page-faults",      "context-switches", "cpu-migrations",
      "minor-faults", "major-faults", "alignment-faults", "emulation-faults", "dummy"};
  // On a hybrid CPU, the top half names the PMU.
  const auto number = static_cast<uint32_t>(config);
  if (type == PERF_TYPE_HARDWARE && number < kHardware.size()) return kHardware[number];
  if (type == PERF_TYPE_SOFTWARE && config < kSoftware.size()) return kSoftware[config];
  return type == PERF_TYPE_HW_CACHE ? cache_event(config) : "";
}

// The PMU in "cpu_core/cycles/u", if it is a core's.
std::string core_pmu_in(const std::string& name) {
  const std::string pmu = name.substr(0, name.find('/'));
  const bool is_core = pmu == "cpu" || pmu.starts_with("cpu_") || pmu.starts_with("armv") ||
                       pmu.starts_with("apple_");
  return is_core && std::ranges::count(name, '/') == 2 ? pmu : "";
}

// Newer perf gives generic events their PMU's own codes, so only the name tells what they are.
std::string generic_event_named(std::string name) {
  name = name.substr(0, name.find(':'));
  std::ranges::replace(name, '_', '-');
  if (name == "cpu-cycles") return "cycles";
  if (name == "branch-instructions") return "branches";
  if (name == "inst-retired") return "instructions";
  for (uint64_t config = 0; config < PERF_COUNT_HW_MAX; ++config) {
    if (generic_event(PERF_TYPE_HARDWARE, config) == name) return name;
  }
  return "";
}

// The event's modifiers, as `perf evlist` spells them.
std::string modifiers(uint64_t flags) {
  std::string letters;
  const auto unless = [&](Flag excluded, char letter) {
    if (!has(flags, excluded)) letters += letter;
  };
  const bool scoped =
      has(flags, kExcludeKernel) || has(flags, kExcludeUser) || has(flags, kExcludeHypervisor);
  if (scoped) {
    unless(kExcludeKernel, 'k');
    unless(kExcludeUser, 'u');
    unless(kExcludeHypervisor, 'h');
  }
  const size_t precision = flags >> kPreciseLow & 3;
  letters.append(precision, 'p');
  if (has(flags, kExcludeHost) || has(flags, kExcludeGuest) == (scoped || precision != 0)) {
    unless(kExcludeHost, 'H');
    unless(kExcludeGuest, 'G');
  }
  return letters.empty() ? "" : ":" + letters;
}

}  // namespace

Attribute Attribute::parse(ByteReader bytes) {
  Attribute attribute;
  attribute.type = bytes.u32();
  bytes.u32();  // The size.
  attribute.config = bytes.u64();
  attribute.period = bytes.u64();
  attribute.sample_type = bytes.u64();
  attribute.read_format = bytes.u64();
  attribute.flags = bytes.swapped() ? little_endian_flags(bytes.u64()) : bytes.u64();
  return attribute;
}

bool Attribute::inherits() const { return has(flags, kInherit); }
bool Attribute::has_frequency() const { return has(flags, kFrequency); }
bool Attribute::has_sample_id() const { return has(flags, kSampleIdAll); }

bool Attribute::is_trace() const {
  constexpr std::array kTracers = {"intel_pt", "intel_bts", "cs_etm", "arm_spe", "hisi_ptt"};
  return std::ranges::any_of(kTracers, [&](const char* pmu) { return name.starts_with(pmu); });
}

bool Attribute::counts_events() const {
  return !is_trace() && !(type == PERF_TYPE_SOFTWARE && config == PERF_COUNT_SW_DUMMY);
}

bool Attribute::needs_counter() const {
  return type != PERF_TYPE_SOFTWARE && type != PERF_TYPE_TRACEPOINT && type != PERF_TYPE_BREAKPOINT;
}

bool Attribute::reads_times() const {
  constexpr uint64_t kBoth = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
  return (sample_type & PERF_SAMPLE_READ) != 0 && (read_format & kBoth) == kBoth;
}

bool Attribute::takes_samples() const {
  // simpleperf gives the members of a group a period that is never reached.
  constexpr uint64_t kNever = uint64_t{1} << 62;
  return period != 0 && period < kNever;
}

std::string Attribute::full_name() const {
  if (!name.empty()) return name;
  std::string event = generic_event(type, config);
  if (event.empty()) {
    event = type == PERF_TYPE_RAW ? fmt::format("raw {:#x}", config)
                                  : fmt::format("type {} {:#x}", type, config);
  }
  return event + modifiers(flags);
}

std::string Attribute::core_kind() const {
  const bool names_pmu = (type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE) &&
                         config >> PERF_PMU_TYPE_SHIFT != 0;
  return names_pmu ? std::to_string(config >> PERF_PMU_TYPE_SHIFT) : core_pmu_in(name);
}

std::string Attribute::name_on_any_core() const {
  if (core_pmu_in(name).empty()) return full_name();
  const size_t first = name.find('/') + 1;
  const size_t end = name.rfind('/');
  std::string letters = name.substr(end + 1);
  std::erase(letters, ':');
  return name.substr(first, end - first) + (letters.empty() ? "" : ":" + letters);
}

Column Attribute::column(std::string_view architecture) const {
  constexpr uint64_t kX86Instructions = 0xc0;
  Column column;
  column.name = full_name();
  column.event = generic_event(type, config);
  if (column.event.empty() && type >= PERF_TYPE_RAW)
    column.event = generic_event_named(name_on_any_core());
  if (type == PERF_TYPE_RAW && config == kX86Instructions && architecture == "x86_64")
    column.event = "instructions";
  if (column.event.ends_with("-clock")) column.unit = Unit::kNanoseconds;
  PerfEncoding& encoding = column.encoding.emplace<PerfEncoding>();
  encoding.type = type;
  encoding.config = config;
  encoding.exclude_user = has(flags, kExcludeUser);
  encoding.exclude_kernel = has(flags, kExcludeKernel);
  encoding.exclude_hypervisor = has(flags, kExcludeHypervisor);
  return column;
}

}  // namespace perfslice

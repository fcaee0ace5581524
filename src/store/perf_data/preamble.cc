#include "store/perf_data/preamble.h"

#include <fmt/core.h>

#include <algorithm>

#include "store/header.h"

namespace perfslice {
namespace {

enum Feature : uint8_t {
  kBuildIds = 2,
  kHostname = 3,
  kOsRelease = 4,
  kVersion = 5,
  kArchitecture = 6,
  kCpuDescription = 8,
  kCommandLine = 11,
  kEventDescriptions = 12,
  kStat = 19,
  kDirectory = 24,
};

const char* fact_of(uint64_t feature) {
  switch (feature) {
    case kHostname:
      return fact::kHost;
    case kOsRelease:
      return fact::kKernel;
    case kVersion:
      return fact::kRecorder;
    case kArchitecture:
      return fact::kArchitecture;
    case kCpuDescription:
      return fact::kCpu;
    default:
      return nullptr;
  }
}

std::string counted_string(ByteReader& from) { return c_string(from.bytes(from.u32())); }

}  // namespace

std::string c_string(std::string_view bytes) {
  return std::string(bytes.substr(0, bytes.find('\0')));
}

std::string hex_digits(std::string_view bytes) {
  std::string digits;
  for (const unsigned char byte : bytes) digits += fmt::format("{:02x}", byte);
  return digits;
}

bool Preamble::wants_feature(uint64_t feature) {
  return fact_of(feature) != nullptr || feature == kBuildIds || feature == kCommandLine ||
         feature == kEventDescriptions || feature == kStat || feature == kDirectory;
}

void Preamble::add_event(ByteReader attribute, ByteReader ids) {
  within(events.size() + 1, kMostPerfEvents, "the number of events");
  ids_ = within(ids_ + ids.size() / sizeof(uint64_t), kMostPerfIds, "the number of counters");
  Attribute& event = events.emplace_back(Attribute::parse(attribute));
  while (ids.size() >= sizeof(uint64_t)) event.ids.push_back(ids.u64());
}

void Preamble::add_feature(uint64_t feature, ByteReader contents) {
  constexpr size_t kMostArguments = 1'000'000;
  if (feature == kStat) from_perf_stat = true;
  if (feature == kDirectory) has_data_beside = true;
  // perf leaves a feature empty if the machine does not provide the information.
  if (contents.empty()) return;
  if (const char* key = fact_of(feature)) {
    facts[key] = (feature == kVersion ? "perf " : "") + counted_string(contents);
  } else if (feature == kCommandLine) {
    command.clear();
    for (size_t left = within(contents.u32(), kMostArguments, "the number of arguments"); left != 0;
         --left) {
      command.push_back(counted_string(contents));
    }
  } else if (feature == kEventDescriptions) {
    add_event_names(contents);
  }
  while (feature == kBuildIds && !contents.empty()) {
    contents.u32();  // The type of the record.
    const uint16_t misc = contents.u16();
    add_build_id(misc, contents.part(contents.u16() - uint64_t{8}));
  }
}

void Preamble::add_event_names(ByteReader contents) {
  const size_t count = within(contents.u32(), kMostPerfEvents, "the number of events");
  const uint32_t attribute_size = contents.u32();
  for (size_t index = 0; index < count; ++index) {
    contents.bytes(attribute_size);
    const uint64_t id_count = contents.u32();
    const std::string name = counted_string(contents).substr(0, kLongestName);
    ByteReader ids = contents.part(id_count * sizeof(uint64_t));
    if (count == events.size()) {
      events[index].name = name;
    } else if (!ids.empty()) {
      name_event(ids.u64(), name);
    }
  }
}

void Preamble::name_event(uint64_t id, const std::string& name) {
  for (Attribute& event : events) {
    if (std::ranges::count(event.ids, id) != 0) event.name = name.substr(0, kLongestName);
  }
}

void Preamble::add_build_id(uint16_t misc, ByteReader body) {
  constexpr uint16_t kHasSize = 1 << 15;
  constexpr size_t kLongest = 20;
  body.i32();  // The machine's pid.
  const std::string_view field = body.bytes(kLongest + 4);
  const size_t size = (misc & kHasSize) != 0 ? static_cast<uint8_t>(field[kLongest]) : kLongest;
  build_ids[c_string(body.rest())] = hex_digits(field.substr(0, std::min(size, kLongest)));
}

}  // namespace perfslice

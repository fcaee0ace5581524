#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "store/perf_data/item.h"
#include "store/perf_data/preamble.h"
#include "store/perf_data/record.h"

namespace perfslice {

// Turns the kernel's records into items.
class ItemParser {
 public:
  // Throws Malformed if the samples do not identify their events.
  explicit ItemParser(const Preamble& preamble);

  // Appends the items of `record`, if any. Throws Malformed.
  void parse(PerfRecord record, std::vector<Item>& items);

  uint64_t latest_time() const { return latest_time_; }
  // Lines about the samples that were lost, throttled or skipped.
  std::vector<std::string> notices() const;
  std::vector<std::string> omissions() const;

 private:
  // A record's sample_id: where and when it was written.
  struct Stamp {
    int32_t pid = -1;
    int32_t tid = -1;
    uint64_t time = 0;
    int32_t ring = 0;  // Identifies the ring buffer: the CPU if known, otherwise the tid.
  };

  std::optional<uint32_t> event_of(uint64_t id) const;
  void parse_sample(ByteReader body, std::vector<Item>& items);
  std::vector<CounterReading> parse_readings(ByteReader& body, uint32_t event) const;
  Stamp take_stamp(ByteReader& body) const;
  std::optional<CodeMapping> parse_mapping(PerfRecord record) const;
  void parse_gap(PerfRecord record, const Stamp& stamp, std::vector<Item>& items);

  const Preamble& preamble_;
  std::unordered_map<uint64_t, uint32_t> events_by_id_;
  std::optional<size_t> id_offset_;  // Offset of the id in a sample, if there are several events.
  uint64_t latest_time_ = 0;
  std::unordered_map<int32_t, uint64_t> last_sample_times_;  // By ring.
  std::unordered_map<uint64_t, uint64_t> throttle_times_;    // By stream id.
  uint64_t lost_records_ = 0;
  uint64_t lost_samples_ = 0;
  uint64_t throttles_ = 0;
  uint64_t strays_ = 0;
};

}  // namespace perfslice

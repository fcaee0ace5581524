#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "core/code.h"
#include "core/snapshot.h"

// Parsers for the ring buffer records of our groups. Every function checks lengths.
namespace perfslice {

struct Record {
  uint32_t type = 0;
  std::span<const uint64_t> body;
  uint16_t misc = 0;
};

// Removes the first record from `words`; nullopt if there is no complete record.
std::optional<Record> take_record(std::span<const uint64_t>& words);

// A group's values, as read() and samples both lay them out.
class GroupValues {
 public:
  static constexpr size_t words_for(size_t events) { return kHeaderWords + events; }

  explicit GroupValues(std::span<const uint64_t> words) : words_(words) {}

  CounterTime time() const { return {words_[1], words_[2]}; }
  uint64_t count(size_t event) const { return words_[kHeaderWords + event]; }

 private:
  static constexpr size_t kHeaderWords = 3;

  std::span<const uint64_t> words_;
};

struct Sample {
  GroupValues values;
  uint64_t address = 0;
  std::span<const uint64_t> chain;
};

// `words` starts at the values of a group with `events` events.
std::optional<Sample> parse_sample(std::span<const uint64_t> words, size_t events,
                                   bool has_chain = false);
std::optional<CodeMapping> parse_mapping(const Record& record);

// The rest is for groups with GroupOptions::follows_threads.

// A record, with its tid and time fields parsed and removed from the body.
struct ThreadRecord {
  Record record;
  uint64_t time_ns = 0;
  int32_t pid = 0;
  int32_t tid = 0;
  int32_t parent_pid = 0;  // For FORK and EXIT.
  int32_t parent_tid = 0;
};

std::optional<ThreadRecord> parse_thread_record(const Record& record);
// The name in a PERF_RECORD_COMM.
std::string parse_name(const ThreadRecord& record);

}  // namespace perfslice

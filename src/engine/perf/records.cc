#include "engine/perf/records.h"

#include <linux/perf_event.h>

#include <array>
#include <bit>
#include <cstring>

namespace perfslice {
namespace {

std::array<int32_t, 2> halves(uint64_t word) { return std::bit_cast<std::array<int32_t, 2>>(word); }

std::string text_of(std::span<const uint64_t> words) {
  const auto* bytes = reinterpret_cast<const char*>(words.data());
  return {bytes, strnlen(bytes, words.size_bytes())};
}

}  // namespace

std::optional<Record> take_record(std::span<const uint64_t>& words) {
  if (words.empty()) return std::nullopt;
  const auto header = std::bit_cast<perf_event_header>(words.front());
  const size_t size = header.size / sizeof(uint64_t);
  if (size == 0 || size > words.size()) return std::nullopt;
  const Record record{header.type, words.subspan(1, size - 1), header.misc};
  words = words.subspan(size);
  return record;
}

std::optional<Sample> parse_sample(std::span<const uint64_t> words, size_t events, bool has_chain) {
  const size_t size = GroupValues::words_for(events);
  if (words.size() < size || words[0] != events) return std::nullopt;
  Sample sample = {GroupValues(words)};
  words = words.subspan(size);
  if (has_chain && !words.empty()) {
    if (words[0] >= words.size()) return std::nullopt;
    sample.chain = words.subspan(1, words[0]);
    words = words.subspan(1 + words[0]);
    if (!sample.chain.empty() && sample.chain[0] == PERF_CONTEXT_USER)
      sample.chain = sample.chain.subspan(1);
  }
  // Next come the register ABI and, unless that is NONE, the instruction pointer.
  if (words.size() >= 2) sample.address = words[1];
  return sample;
}

std::optional<CodeMapping> parse_mapping(const Record& record) {
  const auto& words = record.body;
  if (record.type != PERF_RECORD_MMAP || words.size() < 5) return std::nullopt;
  CodeMapping mapping{halves(words[0])[0], words[1], words[1] + words[2], words[3],
                      text_of(words.subspan(4))};
  if (mapping.path == "//anon") mapping = {mapping.pid, mapping.start, mapping.end};
  return mapping;
}

std::optional<ThreadRecord> parse_thread_record(const Record& record) {
  const auto& words = record.body;
  if (words.size() < 3) return std::nullopt;
  const bool is_sample = record.type == PERF_RECORD_SAMPLE;
  const auto identity = is_sample ? words.first(2) : words.last(2);
  ThreadRecord result{
      {record.type, is_sample ? words.subspan(2) : words.first(words.size() - 2), record.misc},
      identity[1],
      halves(identity[0])[0],
      halves(identity[0])[1]};
  // These may be about another thread than the one that was running.
  if (record.type == PERF_RECORD_COMM || record.type == PERF_RECORD_READ) {
    result.pid = halves(words[0])[0];
    result.tid = halves(words[0])[1];
    result.record.body = result.record.body.subspan(1);
  } else if (record.type == PERF_RECORD_FORK || record.type == PERF_RECORD_EXIT) {
    result.pid = halves(words[0])[0];
    result.parent_pid = halves(words[0])[1];
    result.tid = halves(words[1])[0];
    result.parent_tid = halves(words[1])[1];
  }
  return result;
}

std::string parse_name(const ThreadRecord& record) { return text_of(record.record.body); }

}  // namespace perfslice

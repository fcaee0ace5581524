#include "engine/translate/mark_reader.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "wire/channel.h"

namespace perfslice {
namespace {

using wire::MarkHeader;

constexpr size_t kMostMarkWords = MarkHeader::kWords + MarkHeader::kMostNameWords;
static_assert(MarkHeader::kLongestName == Mark::kLongestName);

}  // namespace

void MarkReader::take(uint64_t word) {
  if (words_.size() < kMostMarkWords) words_.push_back(word);
}

std::vector<Mark> MarkReader::finish(uint64_t origin_ns, std::vector<uint64_t> counts,
                                     bool event_clock) {
  words_.resize(kMostMarkWords);
  MarkHeader header = {};
  std::memcpy(&header, words_.data(), sizeof header);
  Mark mark = {.kind = static_cast<Mark::Kind>(std::min(header.kind, MarkHeader::kLeave)),
               .name = {reinterpret_cast<const char*>(&words_[MarkHeader::kWords]),
                        std::min<size_t>(header.name_bytes, Mark::kLongestName)},
               .position = header.monotonic_ns - std::min(header.monotonic_ns, origin_ns)};
  words_.clear();
  if (event_clock) mark.position = counts[0];
  mark.counts = std::move(counts);
  if (header.kind >= MarkHeader::kZero)
    return marks_for_callgrind(std::move(mark), header.kind == MarkHeader::kDump);
  if (mark.kind == Mark::Kind::kJoin) joined_[header.tie] = mark.name;
  if (mark.kind == Mark::Kind::kLeave) mark.name = joined_[header.tie];
  return {mark};
}

// A dump is a region from the latest zeroing or dump. Only its end knows its name.
std::vector<Mark> MarkReader::marks_for_callgrind(Mark mark, bool dumps) {
  Mark begin = std::exchange(stats_zeroed_, mark);
  mark.kind = dumps ? Mark::Kind::kEnd : Mark::Kind::kPoint;
  begin.kind = Mark::Kind::kBegin;
  begin.name = std::exchange(mark.name, dumps ? "" : "zero-stats");
  if (begin.name.empty()) begin.name = "dump";
  begin.counts.resize(mark.counts.size());
  return dumps ? std::vector{begin, mark} : std::vector{mark};
}

}  // namespace perfslice

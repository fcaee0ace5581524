#include "engine/translate/mark_reader.h"

#include <algorithm>
#include <cstring>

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

Mark MarkReader::finish(uint64_t origin_ns) {
  words_.resize(kMostMarkWords);
  MarkHeader header = {};
  std::memcpy(&header, words_.data(), sizeof header);
  Mark mark = {.kind = static_cast<Mark::Kind>(std::min(header.kind, MarkHeader::kLeave)),
               .name = {reinterpret_cast<const char*>(&words_[MarkHeader::kWords]),
                        std::min<size_t>(header.name_bytes, Mark::kLongestName)},
               .position = header.monotonic_ns - std::min(header.monotonic_ns, origin_ns)};
  if (mark.kind == Mark::Kind::kJoin) joined_[header.tie] = mark.name;
  if (mark.kind == Mark::Kind::kLeave) mark.name = joined_[header.tie];
  words_.clear();
  return mark;
}

}  // namespace perfslice

#include "store/marks_chunk.h"

#include <algorithm>
#include <utility>

#include "store/header.h"
#include "store/rows_chunk.h"

namespace perfslice {
namespace {

constexpr size_t kMostMarks = 16'384;

}  // namespace

bool MarksEncoder::has_room() const {
  constexpr size_t kEnoughMarkBytes = size_t{4} << 20;
  return marks_ < kMostMarks && list_.size() < kEnoughMarkBytes;
}

void MarksEncoder::add(size_t steps_before, const Thread& thread, const Mark& mark) {
  ++marks_;
  put_varint(list_, steps_before - std::exchange(steps_before_, steps_before));
  for (const int32_t id : {thread.pid, thread.tid, thread.cpu}) put_id(list_, id);
  put_text(list_, thread.name);
  put_varint(list_, static_cast<uint64_t>(mark.kind));
  put_text(list_, std::string_view(mark.name).substr(0, Mark::kLongestName));
  put_varint(list_, mark.position - std::exchange(position_, mark.position));
  put_varint(list_, mark.counts.empty() ? 0 : 1);
  for (size_t column = 0; column < mark.counts.size(); ++column) {
    put_varint(list_, mark.counts[column] - std::exchange(counts_[column], mark.counts[column]));
  }
}

std::string MarksEncoder::take() {
  std::string payload;
  blocks_.put(payload, list_);
  list_.clear();
  marks_ = steps_before_ = position_ = 0;
  std::ranges::fill(counts_, 0);
  return payload;
}

std::vector<StoredMark> decode_marks(std::string_view payload, size_t columns) {
  ByteReader chunk(payload);
  BlockReader blocks;
  std::vector<StoredMark> marks;
  size_t steps_before = 0;
  uint64_t position = 0;
  std::vector<uint64_t> counts(columns);
  for (ByteReader list = blocks.read(chunk); !list.empty();) {
    within(marks.size() + 1, kMostMarks, "the number of marks");
    auto& [steps, thread, mark] = marks.emplace_back();
    steps = steps_before += within(list.varint(), kMostSteps, "the place of a mark");
    for (int32_t* id : {&thread.pid, &thread.tid, &thread.cpu}) *id = list.id();
    thread.name = list.bytes(within(list.varint(), kLongestName, "the length of a name"));
    mark.kind = static_cast<Mark::Kind>(
        within(list.varint(), static_cast<uint64_t>(Mark::Kind::kEnd), "the kind of a mark"));
    mark.name =
        list.bytes(within(list.varint(), Mark::kLongestName, "the length of a mark's name"));
    mark.position = position += list.varint();
    if (list.varint() == 0) continue;
    for (uint64_t& count : counts) count += list.varint();
    mark.counts = counts;
  }
  return marks;
}

}  // namespace perfslice

#include "store/marks_chunk.h"

#include <algorithm>
#include <utility>

#include "store/header.h"
#include "store/rows_chunk.h"

namespace perfslice {
namespace {

constexpr size_t kMostMarks = 16'384;

}  // namespace

void MarkList::put(std::string& out, size_t steps, const Thread& thread, const Mark& mark) {
  put_varint(out, steps - std::exchange(steps_before, steps));
  for (const int32_t id : {thread.pid, thread.tid, thread.cpu}) put_id(out, id);
  put_text(out, thread.name);
  put_varint(out, static_cast<uint64_t>(mark.kind));
  put_text(out, std::string_view(mark.name).substr(0, Mark::kLongestName));
  put_varint(out, mark.position - std::exchange(position, mark.position));
  put_varint(out, mark.counts.empty() ? 0 : 1);
  for (size_t column = 0; column < mark.counts.size(); ++column) {
    put_varint(out, mark.counts[column] - std::exchange(counts[column], mark.counts[column]));
  }
}

StoredMark MarkList::take(ByteReader& in, Mark::Kind last_kind) {
  StoredMark stored;
  auto& [steps, thread, mark] = stored;
  steps = steps_before += within(in.varint(), kMostSteps, "the place of a mark");
  for (int32_t* id : {&thread.pid, &thread.tid, &thread.cpu}) *id = in.id();
  thread.name = in.bytes(within(in.varint(), kLongestName, "the length of a name"));
  mark.kind = static_cast<Mark::Kind>(
      within(in.varint(), static_cast<uint64_t>(last_kind), "the kind of a mark"));
  mark.name = in.bytes(within(in.varint(), Mark::kLongestName, "the length of a mark's name"));
  mark.position = position += in.varint();
  if (in.varint() == 0) return stored;
  for (uint64_t& count : counts) count += in.varint();
  mark.counts = counts;
  return stored;
}

bool MarksEncoder::has_room() const {
  constexpr size_t kEnoughMarkBytes = size_t{4} << 20;
  return marks_ < kMostMarks && own_bytes_.size() + workers_bytes_.size() < kEnoughMarkBytes;
}

void MarksEncoder::add(size_t steps_before, const Thread& thread, const Mark& mark) {
  ++marks_;
  if (mark.of_worker()) {
    put_varint(workers_bytes_, std::exchange(own_since_worker_, 0));
    of_workers_.put(workers_bytes_, steps_before, thread, mark);
  } else {
    ++own_since_worker_;
    own_.put(own_bytes_, steps_before, thread, mark);
  }
}

std::string MarksEncoder::take() {
  std::string payload;
  blocks_.put(payload, own_bytes_);
  if (!workers_bytes_.empty()) blocks_.put(payload, workers_bytes_);
  own_bytes_.clear();
  workers_bytes_.clear();
  marks_ = own_since_worker_ = 0;
  own_ = of_workers_ = MarkList(own_.counts.size());
  return payload;
}

std::vector<StoredMark> decode_marks(std::string_view payload, size_t columns) {
  ByteReader chunk(payload);
  std::vector<StoredMark> marks;
  const auto add = [&](MarkList& list, ByteReader& bytes, Mark::Kind last_kind) {
    within(marks.size() + 1, kMostMarks, "the number of marks");
    marks.push_back(list.take(bytes, last_kind));
  };

  BlockReader own_block;
  BlockReader workers_block;
  MarkList own(columns);
  MarkList of_workers(columns);
  ByteReader own_bytes = own_block.read(chunk);
  for (ByteReader bytes = chunk.empty() ? chunk : workers_block.read(chunk); !bytes.empty();) {
    for (uint64_t before = bytes.varint(); before != 0; --before)
      add(own, own_bytes, Mark::Kind::kEnd);
    add(of_workers, bytes, Mark::Kind::kLeave);
  }
  while (!own_bytes.empty()) add(own, own_bytes, Mark::Kind::kEnd);
  return marks;
}

}  // namespace perfslice

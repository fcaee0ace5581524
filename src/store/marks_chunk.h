#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "core/snapshot.h"
#include "store/blocks.h"

namespace perfslice {

// A call to Sink::marked, and its position among the calls of the next ROWS chunk.
struct StoredMark {
  size_t steps_before = 0;
  Thread thread;
  Mark mark;
};

// Delta-codes marks, each against the previous one, so that they compress better.
struct MarkList {
  explicit MarkList(size_t columns) : counts(columns) {}

  void put(std::string& out, size_t steps, const Thread& thread, const Mark& mark);
  StoredMark take(ByteReader& in, Mark::Kind last_kind);

  size_t steps_before = 0;
  uint64_t position = 0;
  std::vector<uint64_t> counts;
};

// Collects marks into `mrks` chunks. Before each add(), call take() if has_room() is false.
class MarksEncoder {
 public:
  explicit MarksEncoder(size_t columns) : own_(columns), of_workers_(columns) {}

  bool empty() const { return marks_ == 0; }
  bool has_room() const;
  void add(size_t steps_before, const Thread& thread, const Mark& mark);

  // Returns the chunk's payload, and starts the next chunk.
  std::string take();

 private:
  // Joins and leaves have their own block, which older readers skip.
  MarkList own_;
  MarkList of_workers_;
  std::string own_bytes_;
  std::string workers_bytes_;
  size_t marks_ = 0;
  size_t own_since_worker_ = 0;
  BlockWriter blocks_;
};

// Throws Malformed.
std::vector<StoredMark> decode_marks(std::string_view payload, size_t columns);

}  // namespace perfslice

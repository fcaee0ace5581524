#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "core/mark.h"
#include "core/snapshot.h"
#include "store/blocks.h"

namespace perfslice {

// A call to Sink::marked, and its place among the calls of the next ROWS chunk.
struct StoredMark {
  size_t steps_before = 0;
  Thread thread;
  Mark mark;
};

// Collects marks into `mrks` chunks. Before each, take() unless has_room().
class MarksEncoder {
 public:
  explicit MarksEncoder(size_t columns) : counts_(columns) {}

  bool empty() const { return marks_ == 0; }
  bool has_room() const;
  void add(size_t steps_before, const Thread& thread, const Mark& mark);

  // The chunk's payload. The next chunk begins.
  std::string take();

 private:
  std::string list_;
  size_t marks_ = 0;
  // Of the mark before, since differences compress better.
  size_t steps_before_ = 0;
  uint64_t position_ = 0;
  std::vector<uint64_t> counts_;
  BlockWriter blocks_;
};

// Throws Malformed.
std::vector<StoredMark> decode_marks(std::string_view payload, size_t columns);

}  // namespace perfslice

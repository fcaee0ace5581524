#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "core/snapshot.h"

namespace perfslice {

// Assembles one thread's marks from the words in its ring.
class MarkReader {
 public:
  void take(uint64_t word);
  // The mark made of the words taken so far. `position` is its time since `origin_ns`, or 0.
  std::vector<Mark> finish(uint64_t origin_ns, std::vector<uint64_t> counts, bool event_clock);

 private:
  std::vector<Mark> marks_for_callgrind(Mark mark, bool dumps);

  Mark stats_zeroed_;
  std::vector<uint64_t> words_;
  std::map<uint16_t, std::string> joined_;  // Names of joined regions, by MarkHeader::tie.
};

}  // namespace perfslice

#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "core/snapshot.h"

namespace perfslice {

// Puts together the marks of one thread from the words of its ring.
class MarkReader {
 public:
  void take(uint64_t word);
  // The mark whose words have been taken. `position` is 0 unless it has a time after `origin_ns`.
  Mark finish(uint64_t origin_ns);

 private:
  std::vector<uint64_t> words_;
  std::map<uint16_t, std::string> joined_;  // The names of regions, by the thread's tie to them.
};

}  // namespace perfslice

#pragma once

#include <cstdint>
#include <vector>

#include "core/mark.h"

namespace perfslice {

// Puts together the marks of one thread from the words of its ring.
class MarkReader {
 public:
  void take(uint64_t word);
  // The mark whose words have been taken. `position` is 0 unless it has a time after `origin_ns`.
  Mark finish(uint64_t origin_ns);

 private:
  std::vector<uint64_t> words_;
};

}  // namespace perfslice

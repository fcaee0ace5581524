#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "store/blocks.h"

// A series of numbers is stored as its minimum, and then, of each number's excess over that, all
// the lowest bytes, all the second bytes, and so on. Like bytes thus lie together and compress
// well.
namespace perfslice {

using Series = std::vector<uint64_t>;

class PlaneWriter {
 public:
  // Appends one block that holds them all.
  void put(std::string& out, std::span<const Series> all, BlockWriter& blocks);

 private:
  std::string bytes_;
};

// Fills `series` with `size` numbers. Throws Malformed.
void read_series(ByteReader& from, size_t size, Series& series);

}  // namespace perfslice

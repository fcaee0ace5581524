#pragma once

#include <zstd.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "store/bytes.h"

namespace perfslice {

// Writes a compressed *block*: the uncompressed size, then a length-prefixed zstd frame.
class BlockWriter {
 public:
  // Each of the `parts` gets its own entropy tables, unless it is too short to pay for them.
  void put(std::string& out, std::span<const std::string_view> parts);
  void put(std::string& out, std::string_view bytes) { put(out, {&bytes, 1}); }

 private:
  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context_{ZSTD_createCCtx(), ZSTD_freeCCtx};
  std::string frame_;
};

class BlockReader {
 public:
  // The result is valid until the next call. Throws Malformed.
  ByteReader read(ByteReader& from);

 private:
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
  std::string bytes_;
};

// A series is stored as its minimum, then the numbers minus that minimum in *byte planes*: all the
// lowest bytes, all the second bytes, and so on. Similar bytes thus lie together and compress well.
using Series = std::vector<uint64_t>;

class PlaneWriter {
 public:
  // Appends one block that holds all the series.
  void put(std::string& out, std::span<const Series> all, BlockWriter& blocks);

 private:
  std::string bytes_;
};

// Fills `series` with `size` numbers. Throws Malformed.
void read_series(ByteReader& from, size_t size, Series& series);

}  // namespace perfslice

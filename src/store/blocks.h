#pragma once

#include <zstd.h>

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "store/bytes.h"

// A block is some bytes, compressed: their size, then a zstd frame as text.
namespace perfslice {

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
  // The result lasts until the next call. Throws Malformed.
  ByteReader read(ByteReader& from);

 private:
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
  std::string bytes_;
};

}  // namespace perfslice

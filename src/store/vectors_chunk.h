// The `bbvs` chunk: basic-block vectors.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/source.h"
#include "core/trace.h"
#include "store/blocks.h"

namespace perfslice {

// Appends a vector's counts in the chunk's encoding, about three bytes each.
void put_block_counts(std::string& out, std::span<const BlockCount> counts);
// Throws Malformed if a count is 0, or its block number is not below `blocks`.
void read_block_counts(ByteReader& from, size_t blocks, std::vector<BlockCount>& counts);

class VectorsEncoder {
 public:
  bool empty() const { return vectors_.empty(); }
  bool full() const { return vectors_.size() >= kEnoughBytes; }

  void add(const Thread& thread, const BlockVector& vector);
  // Returns the chunk's payload, and starts the next chunk.
  std::string take();

 private:
  static constexpr size_t kEnoughBytes = size_t{2} << 20;

  std::string vectors_;
  BlockWriter blocks_;
};

// Decodes the chunks of one run.
class VectorsDecoder {
 public:
  // Throws Malformed.
  void replay(std::string_view payload, Sink& sink);

 private:
  size_t known_blocks_ = 0;
  BlockReader blocks_;
  std::vector<BlockCount> counts_;
};

}  // namespace perfslice

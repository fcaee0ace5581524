#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace perfslice {

// A basic block: from where control came in, to the next branch.
struct CodeBlock {
  // Of its file among those that its process mapped, from 1 for the program itself; 0 without a
  // file.
  uint32_t load_order = 0;
  std::string path;
  uint64_t offset = 0;  // In the file, or else its address.
};

struct BlockCount {
  uint32_t block;
  uint64_t instructions;
};

// Where the instructions of one row ran.
struct BlockVector {
  uint64_t clock = 0;  // The thread's cumulative count of the clock, at the end of the row.
  // The blocks of a run are numbered from 0 as they come here, whatever their thread or process.
  std::span<const CodeBlock> new_blocks;
  std::span<const BlockCount> counts;  // In the order of their numbers. None is 0.
};

}  // namespace perfslice

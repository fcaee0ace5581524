#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "analysis/kmeans.h"
#include "core/block_vector.h"

namespace perfslice {

// Shortens vectors by a random projection, which keeps the distances between them nearly as they
// were. It depends on the seed and on the blocks' files and offsets, and not on their numbers.
class Projection {
 public:
  explicit Projection(uint64_t seed) : seed_(seed) {}

  // Its weight is its instructions, and its last axis is left free. `blocks` may have grown since
  // the last call.
  WeightedPoint of(std::span<const BlockCount> vector, std::span<const CodeBlock> blocks);

 private:
  uint64_t seed_;
  std::vector<uint64_t> signs_;  // Of each block, a bit for each axis.
};

// The rows of one thread.
struct ProjectedRows {
  std::vector<WeightedPoint> points;
  bool last_is_partial = false;  // Then it is chosen only if it is alone.
};

struct SimPoint {
  size_t row;
  double weight;  // The share of the instructions that it stands for.
};

// At most `most`, in the order of their rows. The same code can run at very different speeds, so
// `cpi` may give each row's as a guide; otherwise it is empty.
std::vector<SimPoint> choose_simpoints(ProjectedRows rows, std::span<const double> cpi, size_t most,
                                       uint64_t seed);

}  // namespace perfslice

#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <random>
#include <span>
#include <vector>

#include "core/trace.h"

namespace perfslice {

struct WeightedPoint {
  static constexpr size_t kDimensions = 64;
  using Coordinates = std::array<float, kDimensions>;

  Coordinates place;
  double weight;
};

float squared_distance(const WeightedPoint::Coordinates& one,
                       const WeightedPoint::Coordinates& other);

struct Clustering {
  std::vector<WeightedPoint::Coordinates> centres;
  double distortion = 0;  // The weighted sum of the points' squared distances to their centres.

  size_t nearest(const WeightedPoint::Coordinates& place) const;
};

// Lloyd's algorithm from a k-means++ start. Gives at most one centre per distinct point.
Clustering k_means(std::span<const WeightedPoint> points, size_t centres, std::mt19937_64& random);

// Reduces vectors by a random projection, which roughly preserves distances. The projection depends
// on the seed and on the blocks' files and offsets, not on their numbers.
class Projection {
 public:
  explicit Projection(uint64_t seed) : seed_(seed) {}

  // The point's weight is the vector's instruction count, and its last axis is left 0, for the CPI.
  // `blocks` may have grown since the last call.
  WeightedPoint of(std::span<const BlockCount> vector, std::span<const CodeBlock> blocks);

 private:
  uint64_t seed_;
  std::vector<uint64_t> signs_;  // For each block, one sign bit per axis.
};

// The rows of one thread.
struct ProjectedRows {
  std::vector<WeightedPoint> points;
  bool last_is_partial = false;  // A partial row is chosen only if it is the only row.
};

struct SimPoint {
  size_t row;
  double weight;  // The share of the instructions that it stands for.
};

// Returns at most `most` points, in row order. The same code can run at very different speeds, so
// `cpi` may give each row's CPI as a guide; otherwise it is empty.
std::vector<SimPoint> choose_simpoints(ProjectedRows rows, std::span<const double> cpi, size_t most,
                                       uint64_t seed);

}  // namespace perfslice

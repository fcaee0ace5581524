#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <random>
#include <span>
#include <vector>

namespace perfslice {

struct WeightedPoint {
  static constexpr size_t kDimensions = 64;
  using Place = std::array<float, kDimensions>;

  Place place;
  double weight;
};

float squared_distance(const WeightedPoint::Place& one, const WeightedPoint::Place& other);

struct Clustering {
  std::vector<WeightedPoint::Place> centres;
  double distortion = 0;  // The weighted sum of the squared distances to them.

  size_t nearest(const WeightedPoint::Place& place) const;
};

// Lloyd's algorithm from a k-means++ start. It has fewer centres if there are fewer places.
Clustering k_means(std::span<const WeightedPoint> points, size_t centres, std::mt19937_64& random);

}  // namespace perfslice

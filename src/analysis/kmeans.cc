#include "analysis/kmeans.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <tuple>
#include <utility>

namespace perfslice {
namespace {

// The standard's distributions differ between libraries, and a seed must not.
size_t draw(const std::vector<double>& chances, std::mt19937_64& random) {
  double left =
      std::reduce(chances.begin(), chances.end()) * static_cast<double>(random() >> 11) * 0x1p-53;
  size_t drawn = 0;
  for (size_t at = 0; at < chances.size() && left >= 0; left -= chances[at++]) {
    if (chances[at] > 0) drawn = at;
  }
  return drawn;
}

Clustering spread_centres(std::span<const WeightedPoint> points, size_t centres,
                          std::mt19937_64& random) {
  Clustering result;
  std::vector<double> chances;
  for (const WeightedPoint& point : points) chances.push_back(point.weight);
  while (result.centres.size() < centres && std::ranges::max(chances) > 0) {
    const WeightedPoint::Place& centre =
        result.centres.emplace_back(points[draw(chances, random)].place);
    for (size_t at = 0; at < points.size(); ++at) {
      const double chance = points[at].weight * squared_distance(points[at].place, centre);
      chances[at] = result.centres.size() == 1 ? chance : std::min(chances[at], chance);
    }
  }
  return result;
}

void move_centres(std::span<const WeightedPoint> points, const std::vector<size_t>& clusters,
                  Clustering& clustering) {
  std::vector<std::array<double, WeightedPoint::kDimensions>> sums(clustering.centres.size());
  std::vector<double> weights(sums.size());
  for (size_t at = 0; at < points.size(); ++at) {
    weights[clusters[at]] += points[at].weight;
    for (size_t axis = 0; axis < WeightedPoint::kDimensions; ++axis) {
      sums[clusters[at]][axis] += points[at].weight * points[at].place[axis];
    }
  }
  for (size_t cluster = 0; cluster < sums.size(); ++cluster) {
    for (size_t axis = 0; weights[cluster] > 0 && axis < WeightedPoint::kDimensions; ++axis) {
      clustering.centres[cluster][axis] =
          static_cast<float>(sums[cluster][axis] / weights[cluster]);
    }
  }
}

}  // namespace

// In separate sums, which the compiler can keep in one vector.
float squared_distance(const WeightedPoint::Place& one, const WeightedPoint::Place& other) {
  std::array<float, 8> sums = {};
  for (size_t axis = 0; axis < one.size(); axis += sums.size()) {
    for (size_t lane = 0; lane < sums.size(); ++lane) {
      const float difference = one[axis + lane] - other[axis + lane];
      sums[lane] += difference * difference;
    }
  }
  return std::accumulate(sums.begin(), sums.end(), 0.0F);
}

size_t Clustering::nearest(const WeightedPoint::Place& place) const {
  size_t best = 0;
  float least = std::numeric_limits<float>::max();
  for (size_t at = 0; at < centres.size(); ++at) {
    const float distance = squared_distance(place, centres[at]);
    if (distance < least) std::tie(best, least) = std::pair(at, distance);
  }
  return best;
}

Clustering k_means(std::span<const WeightedPoint> points, size_t centres, std::mt19937_64& random) {
  constexpr int kMostRounds = 100;
  Clustering result = spread_centres(points, centres, random);
  std::vector<size_t> clusters(points.size(), centres);
  for (int round = 0; round < kMostRounds; ++round) {
    bool moved = false;
    for (size_t at = 0; at < points.size(); ++at) {
      const size_t cluster = result.nearest(points[at].place);
      moved |= std::exchange(clusters[at], cluster) != cluster;
    }
    if (!moved) break;
    move_centres(points, clusters, result);
  }
  for (size_t at = 0; at < points.size(); ++at) {
    result.distortion +=
        points[at].weight * squared_distance(points[at].place, result.centres[clusters[at]]);
  }
  return result;
}

}  // namespace perfslice

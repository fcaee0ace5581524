#include "analysis/simpoints.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

namespace perfslice {
namespace {

// SplitMix64's finaliser.
uint64_t scrambled(uint64_t value) {
  value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
  value = (value ^ value >> 27) * 0x94d049bb133111eb;
  return value ^ value >> 31;
}

Clustering best_of_several(std::span<const WeightedPoint> points, size_t centres,
                           std::mt19937_64& random) {
  constexpr int kStarts = 10;
  Clustering best = k_means(points, centres, random);
  for (int start = 1; start < kStarts; ++start) {
    Clustering other = k_means(points, centres, random);
    if (other.distortion < best.distortion) best = std::move(other);
  }
  return best;
}

}  // namespace

WeightedPoint Projection::of(std::span<const BlockCount> vector,
                             std::span<const CodeBlock> blocks) {
  for (size_t at = signs_.size(); at < blocks.size(); ++at) {
    const CodeBlock& block = blocks[at];
    const uint64_t file = scrambled(scrambled(seed_ + 1) + block.load_order);
    signs_.push_back(scrambled(file + (block.path.empty() ? at : block.offset)));
  }
  WeightedPoint point = {};
  for (const BlockCount& count : vector) point.weight += static_cast<double>(count.instructions);
  for (const BlockCount& count : vector) {
    const auto share = static_cast<float>(static_cast<double>(count.instructions) / point.weight);
    for (size_t axis = 0; axis < point.place.size(); ++axis) {
      point.place[axis] += (signs_[count.block] >> axis & 1) != 0 ? share : -share;
    }
  }
  return point;
}

std::vector<SimPoint> choose_simpoints(std::span<const WeightedPoint> rows, bool last_is_partial,
                                       size_t most, uint64_t seed) {
  const auto whole = rows.first(rows.size() - (last_is_partial && rows.size() > 1 ? 1 : 0));
  std::mt19937_64 random(seed);
  const Clustering clustering = best_of_several(whole, most, random);
  std::vector<SimPoint> chosen(clustering.centres.size());
  std::vector<float> least(chosen.size(), std::numeric_limits<float>::max());
  double all = 0;
  for (size_t row = 0; row < rows.size(); ++row) {
    const size_t cluster = clustering.nearest(rows[row].place);
    chosen[cluster].weight += rows[row].weight;
    all += rows[row].weight;
    const float distance = squared_distance(rows[row].place, clustering.centres[cluster]);
    if (row < whole.size() && distance < least[cluster]) {
      least[cluster] = distance;
      chosen[cluster].row = row;
    }
  }
  for (SimPoint& point : chosen) point.weight /= all;
  std::ranges::sort(chosen, {}, &SimPoint::row);
  return chosen;
}

}  // namespace perfslice

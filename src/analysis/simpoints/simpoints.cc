#include "analysis/simpoints/simpoints.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <tuple>
#include <utility>

#include "core/random.h"

namespace perfslice {
namespace {

// A weighted draw. The std:: distributions differ between libraries, and a seed's results must not.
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
    const WeightedPoint::Coordinates& centre =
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

constexpr size_t kSpeedAxis = WeightedPoint::kDimensions - 1;

// Puts the CPI on the last axis, scaled so that the rows spread twice as much in speed as in code.
void add_speeds(std::vector<WeightedPoint>& points, std::span<const double> cpi,
                std::mt19937_64& random) {
  std::vector<WeightedPoint> speeds(points.size());
  for (size_t row = 0; row < points.size(); ++row) {
    speeds[row] = {{static_cast<float>(cpi[row])}, points[row].weight};
  }
  const double in_code = k_means(points, 1, random).distortion;
  const double in_speed = k_means(speeds, 1, random).distortion;
  const double scale = in_code > 0 && in_speed > 0 ? 2 * std::sqrt(in_code / in_speed) : 1;
  for (size_t row = 0; row < points.size(); ++row) {
    points[row].place[kSpeedAxis] = static_cast<float>(scale * cpi[row]);
  }
}

// The best of several k-means runs. With very many rows, a sample of them finds the same centres.
Clustering best_clustering(std::span<const WeightedPoint> points, size_t centres,
                           std::mt19937_64& random) {
  constexpr size_t kMostPoints = 10'000;
  constexpr int kStarts = 10;
  std::vector<WeightedPoint> sample;
  if (points.size() > kMostPoints) {
    while (sample.size() < kMostPoints) sample.push_back(points[random() % points.size()]);
    points = sample;
  }
  Clustering best = k_means(points, centres, random);
  for (int start = 1; start < kStarts; ++start) {
    Clustering other = k_means(points, centres, random);
    if (other.distortion < best.distortion) best = std::move(other);
  }
  return best;
}

// The member nearest to the cluster's mean, with speed weighted most.
SimPoint representative(const std::vector<WeightedPoint>& points,
                        const std::vector<size_t>& members, size_t whole_rows,
                        const WeightedPoint::Coordinates& centre) {
  constexpr double kSpeedEmphasis = 100;
  double weight = 0;
  double speed = 0;
  for (const size_t row : members) {
    weight += points[row].weight;
    speed += points[row].weight * points[row].place[kSpeedAxis];
  }
  const auto distance = [&](size_t row) {
    if (row >= whole_rows) return std::numeric_limits<double>::max();
    const double off = points[row].place[kSpeedAxis] - speed / weight;
    return squared_distance(points[row].place, centre) + kSpeedEmphasis * off * off;
  };
  // Among ties take the middle row, as the first ran with cold caches.
  const double least = distance(std::ranges::min(members, {}, distance));
  std::vector<size_t> nearest;
  std::ranges::copy_if(members, std::back_inserter(nearest),
                       [&](size_t row) { return distance(row) <= least; });
  return {nearest[nearest.size() / 2], weight};
}

}  // namespace

// Uses eight partial sums, so that the compiler can vectorise the loop.
float squared_distance(const WeightedPoint::Coordinates& one,
                       const WeightedPoint::Coordinates& other) {
  std::array<float, 8> sums = {};
  for (size_t axis = 0; axis < one.size(); axis += sums.size()) {
    for (size_t lane = 0; lane < sums.size(); ++lane) {
      const float difference = one[axis + lane] - other[axis + lane];
      sums[lane] += difference * difference;
    }
  }
  return std::accumulate(sums.begin(), sums.end(), 0.0F);
}

size_t Clustering::nearest(const WeightedPoint::Coordinates& place) const {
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

// Taking the square root of each share keeps a few hot blocks from hiding all other differences.
WeightedPoint Projection::of(std::span<const BlockCount> vector,
                             std::span<const CodeBlock> blocks) {
  for (size_t at = signs_.size(); at < blocks.size(); ++at) {
    const CodeBlock& block = blocks[at];
    const uint64_t file = scrambled(scrambled(seed_ + 1) + block.load_order);
    signs_.push_back(scrambled(file + (block.path.empty() ? at : block.offset)));
  }
  static constexpr auto kSigns = [] {
    std::array<std::array<float, 8>, 256> signs = {};
    for (size_t bit = 0; bit < 8 * signs.size(); ++bit) {
      signs[bit / 8][bit % 8] = (bit / 8 >> bit % 8 & 1) != 0 ? 1 : -1;
    }
    return signs;
  }();
  WeightedPoint point = {};
  for (const BlockCount& count : vector) point.weight += static_cast<double>(count.instructions);
  for (const BlockCount& count : vector) {
    const auto root =
        static_cast<float>(std::sqrt(static_cast<double>(count.instructions) / point.weight));
    for (size_t axis = 0; axis < point.place.size(); axis += 8) {
      const std::array<float, 8>& signs = kSigns[signs_[count.block] >> axis & 0xff];
      for (size_t lane = 0; lane < 8; ++lane) point.place[axis + lane] += root * signs[lane];
    }
  }
  point.place[kSpeedAxis] = 0;
  return point;
}

std::vector<SimPoint> choose_simpoints(ProjectedRows rows, std::span<const double> cpi, size_t most,
                                       uint64_t seed) {
  std::vector<WeightedPoint>& points = rows.points;
  const size_t whole_rows = points.size() - (rows.last_is_partial && points.size() > 1 ? 1 : 0);
  std::mt19937_64 random(seed);
  if (!cpi.empty()) add_speeds(points, cpi, random);
  Clustering clustering = best_clustering(std::span(points).first(whole_rows), most, random);

  std::vector<std::vector<size_t>> members(clustering.centres.size());
  double all = 0;
  for (size_t row = 0; row < points.size(); ++row) {
    size_t cluster = clustering.nearest(points[row].place);
    // A centre may have lost all its rows; the partial row must not form a cluster there alone.
    if (row >= whole_rows && members[cluster].empty())
      cluster = clustering.nearest(points[row - 1].place);
    members[cluster].push_back(row);
    all += points[row].weight;
  }
  std::vector<SimPoint> chosen;
  for (size_t cluster = 0; cluster < members.size(); ++cluster) {
    if (members[cluster].empty()) continue;
    chosen.push_back(
        representative(points, members[cluster], whole_rows, clustering.centres[cluster]));
    chosen.back().weight /= all;
  }
  std::ranges::sort(chosen, {}, &SimPoint::row);
  return chosen;
}

}  // namespace perfslice

#include "model/lru_set.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <random>

namespace perfslice::model {
namespace {

TEST(LruSet, AgreesWithARotationForEveryNumberOfWays) {
  std::mt19937 random(1);
  for (size_t ways = 1; ways <= 20; ++ways) {
    alignas(16) std::array<uint32_t, 24> set = {};
    std::array<uint32_t, 24> expected = {};
    for (int step = 0; step < 2000; ++step) {
      const uint32_t tag = 0x9e37'79b1 * static_cast<uint32_t>(1 + random() % (2 * ways));
      const size_t rank =
          std::find(expected.begin(), expected.begin() + ways, tag) - expected.begin();
      const auto last = expected.begin() + std::min(rank, ways - 1);
      std::rotate(expected.begin(), last, last + 1);
      expected[0] = tag;
      ASSERT_EQ(move_to_front(tag, set.data(), ways), rank) << ways;
      ASSERT_EQ(set, expected) << ways;
    }
  }
}

}  // namespace
}  // namespace perfslice::model

// The runtime's tree of ranges, against a map of every address.
#include <gtest/gtest.h>

#include <list>
#include <random>
#include <vector>

#include "runtime/support/range_tree.h"

namespace perfslice::runtime {
namespace {

struct Span {
  Range range;
  Span* left = nullptr;
  Span* right = nullptr;
};

TEST(RangeTree, FindsTheLowestOverlapAfterAnyChanges) {
  constexpr uint64_t kAddresses = 2000;
  std::mt19937 random(1);
  std::list<Span> spans;
  RangeTree<Span> tree;
  std::vector<Span*> owners(kAddresses + 10);
  for (int round = 0; round < 20'000; ++round) {
    const uint64_t begin = random() % kAddresses;
    const Range range = {begin, begin + 1 + random() % 8};
    Span* lowest = nullptr;
    for (uint64_t at = range.end; at-- != range.begin;)
      lowest = owners[at] != nullptr ? owners[at] : lowest;
    ASSERT_EQ(tree.first_in(range), lowest);

    Span& span = lowest != nullptr ? *lowest : spans.emplace_back(Span{range});
    lowest != nullptr ? tree.erase(span) : tree.insert(span);
    std::fill(&owners[span.range.begin], &owners[span.range.end],
              lowest != nullptr ? nullptr : &span);
  }
}

}  // namespace
}  // namespace perfslice::runtime
